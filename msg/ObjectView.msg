# A picture of a candidate that is fit for a recogniser. One is sent when the candidate is
# confirmed, and another only if it is clearly better or shows another side, or if a
# subscriber joins and the candidate has no label yet.

# The header of the colour image that it was cut from, which may be an earlier one.
std_msgs/Header header

string run_id
uint32 candidate_id

# The view's quality from 0 to 1. It is high if the object is large, sharp, and neither cut off nor
# occluded.
float32 quality

# rgb8: an unmasked crop at full resolution, with a margin.
sensor_msgs/Image image

# mono8, the size of the crop: 255 on the object, 0 elsewhere.
sensor_msgs/Image mask

# Where the crop lies in the colour image.
sensor_msgs/RegionOfInterest roi

# The box around the visible part of the object.
Box3D box
