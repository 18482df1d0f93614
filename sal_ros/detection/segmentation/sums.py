"""What is gathered about regions and borders: plain sums, so that merging is addition."""

from sal_ros.runtime.records import record

# Each field is a sum over the region's cells.
REGION = record(
    "area",
    "u v uu uv vv",  # position in the grid
    "light green_red blue_yellow light_squared chroma_squared",  # Lab, with grey at zero
    "measured",  # cells with the sensor's own depth
    "solid",  # cells with a point, filled in or not
    "x y z xx xy xz yy yz zz",
    "noise",  # the sensor's at one metre, for each of those cells
    "oriented nx ny nz",  # cells with a normal
    "perimeter",  # cell sides towards other regions
    "cut_off",  # cell sides on the image's rim or towards ignored cells
    "ignored",
    "contrast_saliency graph_saliency",
    "backdrop clearance",  # see `planes.py`
    "objectness person",  # the network's chances; see `votes.py`
    "votes vote_u vote_v vote_uu vote_vv vote_log_width vote_log_height",
)

# Each field is a sum over the pairs of cells that face each other across the border.
BORDER = record(
    "length",
    "light_step chroma_step",  # Lab levels
    "sharp",  # pairs whose colours clearly differ
    "groove",  # Lab levels by which the border is darker than both sides, as where things touch
    "edge",  # the network's chance that something ends here
    "hole",  # pairs with a cell that has no measured depth
    "solid",  # pairs with two points
    "step",  # pairs with a depth step
    "gap",  # metres between the points, up to a cap
    "oriented",  # pairs with two normals and no step
    "concave convex",  # radians of bend
    "crease",  # oriented pairs that are clearly concave
    "wide_bend wide_ledge",  # as bend and ledge, between cells twice as far from the border
    "smooth",  # oriented pairs that continue one surface
    "ledge",  # how far the two sides lie off each other's tangent planes, in depth noises
    "in_front",  # +1 for a step with the first region in front, -1 with it behind
    "above",  # how far the first side stands above the second, in depth noises
)
# The last fields of a border change their sign when its regions swap places.
SIGNED_FIELDS = 2
