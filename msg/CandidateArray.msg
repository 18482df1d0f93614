# All candidates. Each message replaces the last.

# The latest frame's stamp, and the boxes' frame: the world frame if the camera's pose is given,
# otherwise the camera's optical frame at that stamp.
std_msgs/Header header

# A run lasts as long as the node's process. Ids are unique within it, and those it goes on from.
string run_id

# Best first.
Candidate[] candidates
