# All candidates. Each message replaces the last.

# The latest frame's stamp, and the boxes' frame: the world frame if the camera's pose is given,
# otherwise the camera's optical frame at that stamp.
std_msgs/Header header

# Identifies the run, which lasts as long as the node's process. Candidate ids are unique within a
# run and the earlier runs whose map it continues.
string run_id

# Sorted with the best candidate first.
Candidate[] candidates
