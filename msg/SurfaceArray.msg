# The level surfaces whose place in the header's frame is known. Each message replaces the last.

# The same header as in CandidateArray: the latest frame's stamp, and the outlines' frame.
std_msgs/Header header
string run_id

# In the order of their ids.
Surface[] surfaces
