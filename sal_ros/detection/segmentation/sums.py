"""Defines the records of regions and borders. All fields are sums, so merging is addition."""

from sal_ros.runtime.records import record

# Each field is a sum over the region's cells.
REGION = record(
    "area",
    "u v uu uv vv",  # position in the grid
    "light green_red blue_yellow light_squared chroma_squared",  # Lab, with grey at zero
    "measured",  # cells with the sensor's own depth
    "solid",  # cells with a point, filled in or not
    "x y z xx xy xz yy yz zz",
    "noise",  # the sensor's noise at one metre, for each cell with a point
    "oriented nx ny nz",  # cells with a normal
    "perimeter",  # cell sides towards other regions
    "cut_off",  # cell sides on the image border or towards ignored cells
    "ignored",
    "contrast_saliency graph_saliency",
    "backdrop clearance",  # see `planes.py`
    "objectness person",  # the U-Net's probabilities; see `votes.py`
    "votes vote_u vote_v vote_uu vote_vv vote_log_width vote_log_height",
)

# Each field is a sum over the pairs of cells that face each other across the border.
BORDER = record(
    "length",
    "light_step chroma_step",  # Lab levels
    "sharp",  # pairs whose colours clearly differ
    "groove",  # Lab levels by which the border is darker than both sides, as where things touch
    "edge",  # the U-Net's probability that an object ends here
    "hole",  # pairs with a cell that has no measured depth
    "solid",  # pairs with two points
    "step",  # pairs with a depth step
    "gap",  # metres between the points, up to a cap
    "oriented",  # pairs with two normals and no step
    "concave convex",  # radians of bend
    "crease",  # oriented pairs that are clearly concave
    "wide_bend wide_ledge",  # bend and ledge, measured between cells twice as far from the border
    "smooth",  # oriented pairs that continue one surface
    "ledge",  # the offset between the two sides' tangent planes, in multiples of the depth noise
    "in_front",  # +1 for a step with the first region in front, -1 with it behind
    "above",  # the first side's height above the second, in multiples of the depth noise
)
# The last fields of a border change their sign when its regions swap places.
SIGNED_FIELDS = 2
