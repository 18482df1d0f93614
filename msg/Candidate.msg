# One physical object, as known so far.

uint8 VISIBLE=0      # It is one of the latest frame's objects.
uint8 OUT_OF_VIEW=1
uint8 GONE=2         # Its place was seen without it.

uint32 id

# Other ids that turned out to be this object.
uint32[] merged

# The chance that it is one whole object, by all that was seen of it.
float32 score

uint8 state

builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen

# The number of frames in which it was found.
uint32 sightings

Box3D box
