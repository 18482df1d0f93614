# One physical object, as known so far.

uint8 VISIBLE=0      # The object is one of the latest frame's objects.
uint8 OUT_OF_VIEW=1
uint8 GONE=2         # The object's place was seen to be empty.

uint32 id

# Other ids that turned out to be this object.
uint32[] merged

# The confidence, from 0 to 1, that this is one whole object, given all observations of it.
float32 score

uint8 state

builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen

# The number of frames in which the object was found.
uint32 sightings

Box3D box
