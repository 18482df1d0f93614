"""Records which objects one frame shows side by side, since those are not the same object."""

import itertools

import numpy as np

from sal_ros.data.observation import Observation
from sal_ros.mapping.objects import Objects


def note_side_by_side(objects: Objects, seen: Observation) -> None:
    """Record a frame's objects as distinct or, if their boxes touch, as possibly pieces of one.

    What comes into view at the image's rim is often found in pieces. So a frame does not count for
    two that touch if one of them is cut off and has no depth to outline it.
    """
    rois = np.array([each.cells.roi for each in seen.detections]).reshape(-1, 4)
    reaches = (rois[:, None, :2] <= rois[:, :2] + rois[:, 2:] + 1).all(axis=2)
    touches = reaches & reaches.T
    is_piece = np.array([each.is_truncated for each in seen.detections], bool)
    is_piece &= ~seen.places.is_placed
    for id, row in zip(seen.ids, (~touches).tolist(), strict=True):
        objects.note_together([id], {id, *itertools.compress(seen.ids, row)})
    for first, second in np.argwhere(touches).tolist():
        if first < second:
            frames = int(not (is_piece[first] or is_piece[second]))
            objects.note_touching(seen.ids[first], seen.ids[second], frames)
