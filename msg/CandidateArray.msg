# All candidates. Each message replaces the last.

# The latest frame's stamp, and the boxes' frame: the world frame if the camera's pose is given,
# otherwise the camera's optical frame at that stamp.
std_msgs/Header header

# Ids are unique within one run, which lasts as long as the node's process.
string run_id

# Best first.
Candidate[] candidates
