# One image's most salient regions.

# The colour image's header.
std_msgs/Header header

# The colour image's size.
uint32 width
uint32 height

# The saliency method that found them.
string method

# The most salient first.
SalientRegion[] regions
