# The changes since the last message. Each change is published only once.

# The same header as in CandidateArray: the latest frame's stamp, and the boxes' frame.
std_msgs/Header header
string run_id

Change[] changes
