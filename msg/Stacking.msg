# Which candidates rest on another. Each message replaces the last.

# The same header as in CandidateArray: the latest frame's stamp, and the boxes' frame.
std_msgs/Header header
string run_id

# The candidate ids[n] rests on, or in, the candidate rests_on[n].
uint32[] ids
uint32[] rests_on
