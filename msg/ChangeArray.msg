# News: each change is in one message only.

# As a CandidateArray's.
std_msgs/Header header
string run_id

Change[] changes
