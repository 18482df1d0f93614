# One image's most salient regions.

# The colour image's header.
std_msgs/Header header

# The colour image's size.
uint32 width
uint32 height

# The saliency method that found the regions.
string method

# Sorted with the most salient region first.
SalientRegion[] regions
