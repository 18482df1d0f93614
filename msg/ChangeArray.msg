# The changes since the last message. Each is published once, and replaces any earlier one of its id.

# The same header as in CandidateArray: the latest frame's stamp, and the boxes' frame.
std_msgs/Header header
string run_id

Change[] changes
