# One object in one frame, in the coordinate frame that the enclosing message's header names.

# The id that it has as a candidate, or will have once it is confirmed or held.
uint32 id

# The confidence that the mask is one whole object, from 0 to 1.
float32 score

# The mask's bounding box, in the colour image's pixels.
sensor_msgs/RegionOfInterest roi

# mono8, with the colour image's header and the roi's size: 255 on the object, 0 elsewhere.
sensor_msgs/Image mask

# A point for each of the object's pixels that has depth, with the fields x, y, z, rgb and label.
sensor_msgs/PointCloud2 cloud

# It holds the whole cloud, and reaches down to the support.
Box3D box

# The plane that the object rests on: the point under the object's centre, and the normal, which
# points up. has_support is false if nothing seems to be under it, or there is no depth.
bool has_support
geometry_msgs/Point support_point
geometry_msgs/Vector3 support_normal

# The id of the object in the same frame that this one rests on or in; 0 for none.
uint32 rests_on
