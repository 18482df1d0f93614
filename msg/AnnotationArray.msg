# The candidates that have a label or are held. Each message replaces the last.

# As a CandidateArray's.
std_msgs/Header header
string run_id

Annotation[] annotations
