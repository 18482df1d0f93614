# An oriented box, in the frame that the enclosing message's header names.

# False if there was no depth to fit a box to, or if its place in that frame is not known.
bool valid

# The box's z axis points up if a supporting surface was seen, and its x axis lies along the longer
# horizontal side.
geometry_msgs/Pose center

# The side lengths in metres, along the box's own axes.
geometry_msgs/Vector3 size
