# One frame's proposals.

# The colour image's header.
std_msgs/Header header

# Ids are unique within one run, which lasts as long as the node's process.
string run_id

# The colour image's size.
uint32 width
uint32 height

# Sorted with the best proposal first. Proposals may overlap, but those with an id do not overlap
# each other.
Proposal[] proposals
