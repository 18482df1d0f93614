# When each candidate's place was last checked: a frame showed the object there, or showed it gone.

# The same header as in CandidateArray.
std_msgs/Header header
string run_id

uint32[] ids

# One stamp for each id.
builtin_interfaces/Time[] last_checked
