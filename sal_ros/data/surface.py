"""A level surface of the map, as it is handed to users."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Surface:
    """A floor, a table, a counter or a shelf, as it was known when it was listed.

    Attributes:
        id: The surface's id, which lasts through visits. Surfaces are numbered apart from objects.
        frame_id: The name of the coordinate frame that the surface is in.
        height: Its distance in metres from that frame's origin along `up`. If the frame's z axis
            points up, this is the surface's z.
        up: The unit vector against gravity.
        outline: The Nx3 corners of the part that has been seen, in metres. They run anticlockwise
            when seen from above, and the polygon need not be convex.
        height_above_floor: Its height in metres above the floor, which is 0 for a floor itself,
            or None if no floor is known.
        label: Its name, such as "table", or None.
        label_score: The probability that the label is right, or None without a label.
        is_label_suggested: Whether the label is only a suggestion, which any other replaces.
    """

    id: int
    frame_id: str
    height: float
    up: np.ndarray
    outline: np.ndarray = field(repr=False)
    height_above_floor: float | None = None
    label: str | None = None
    label_score: float | None = None
    is_label_suggested: bool = False
