# The candidates that have a label, or whose label was cleared. Each message replaces the last.

# The same header as in CandidateArray: the latest frame's stamp, and the boxes' frame.
std_msgs/Header header
string run_id

Name[] names
