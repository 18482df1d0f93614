# One frame's proposals.

# The colour image's header.
std_msgs/Header header

# Ids are unique within one run, which lasts as long as the node's process.
string run_id

# The colour image's size.
uint32 width
uint32 height

# Best first. They overlap, but those with an id don't overlap each other.
Proposal[] proposals
