# A floor, a table, a counter or a shelf, in the frame that the enclosing message's header names.

# The id lasts through visits. Surfaces are numbered apart from candidates.
uint32 id

# A name such as "table", or empty. A suggested one is a recogniser's guess, and not a person's word.
string label
bool is_label_suggested

# The unit vector against gravity.
geometry_msgs/Vector3 up

# The distance in metres from the frame's origin along up. If the z axis points up, this is z.
float64 height

# In metres: 0 for a floor itself, and NaN if no floor is known.
float64 height_above_floor

# The corners of the part that has been seen. They run anticlockwise when seen from above, and the
# polygon need not be convex.
geometry_msgs/Point[] outline
