# A mask in one frame that may be an object.

# The object's lasting id, as in the label image; 0 unless it is one of the frame's objects.
uint32 id

# The confidence that the mask is one whole object, from 0 to 1.
float32 score

# The mean saliency within the mask, from 0 to 1.
float32 saliency

# The share of pairs of the mask's surface points that form a convex shape; 0 without depth.
float32 convexity

# The mask's bounding box, in the colour image's pixels.
sensor_msgs/RegionOfInterest roi

# The roi's pixels row by row, as the lengths of alternating runs: outside the mask, inside,
# outside, and so on. The first may be 0, and they add up to the roi's area.
uint32[] mask

# The box around the visible part of the object.
Box3D box
