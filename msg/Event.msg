# Something that happened to a candidate, or was decided about it.

# One of first_seen, added, moved, gone, back, unchanged, withdrawn, merged, split, labelled,
# picked_up and left.
string kind

# The evidence in words. For labelled, it is the new label.
string reason

# The number of the visit, from 1. The stamps of two visits may be unrelated.
uint32 visit
builtin_interfaces/Time stamp

# For merged and split: the other candidate. Otherwise 0.
uint32 other_id

# For picked_up and left: where, in the frame that the enclosing message's header names.
bool has_position
geometry_msgs/Point position
