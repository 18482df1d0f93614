# An oriented box, in the frame that the enclosing message's header names.

# False if there was no depth to fit a box to, or if its place in that frame is not known.
bool valid

# The box's z axis points up if a support was seen, and its x axis along the longer level side.
geometry_msgs/Pose center

# Metres along the box's own axes.
geometry_msgs/Vector3 size
