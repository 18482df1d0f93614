# The candidates that were seen to move in somebody's hand. Each message replaces the last.

# The same header as in CandidateArray: the latest frame's stamp, and the boxes' frame.
std_msgs/Header header
string run_id

uint32[] ids
