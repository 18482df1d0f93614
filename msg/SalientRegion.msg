# A peak of a saliency map, with the area that belongs to it.

# The saliency at the peak, from 0 to 1.
float32 peak

# The mask's bounding box, in the colour image's pixels.
sensor_msgs/RegionOfInterest roi

# Run lengths within the roi, as in a Proposal.
uint32[] mask
