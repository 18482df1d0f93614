# How a candidate differs from the map that the node was started with.

uint8 ADDED=0
uint8 MOVED=1
uint8 GONE=2
uint8 NOT_SEEN=3  # Neither the object nor its empty place was seen. Sent when the node ends.
uint8 RETRACTED=4  # The last change that was sent for this id has turned out not to hold.

uint8 kind

# The candidate's current state.
Candidate candidate
string label

# The candidate's box in the earlier map. It is not valid for an added candidate.
Box3D before
