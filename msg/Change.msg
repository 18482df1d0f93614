# How a candidate differs from the map that the node was started with.

uint8 ADDED=0
uint8 MOVED=1
uint8 GONE=2
uint8 NOT_SEEN=3  # Neither it nor its empty place was seen. This is said when the node ends.

uint8 kind

# As it is now.
Candidate candidate
string label

# Where it was. Not valid for one that was added.
Box3D before
