# The candidates that were seen to move in somebody's hand. Each message replaces the last.

# As a CandidateArray's.
std_msgs/Header header
string run_id

uint32[] ids
