"""Decides which of a frame's detections are surely different objects."""

import numpy as np

from sal_ros.data.observation import Observation
from sal_ros.xp import x


def side_by_side(seen: Observation) -> list[set[int]]:
    """Return for each detection the ids of those that cannot be the same object.

    What comes into view at the image's rim is often found in pieces. So two that touch may yet be
    one, if one of them is cut off and has no depth to outline it.
    """
    rois = np.array([each.cells.roi for each in seen.detections]).reshape(-1, 4)
    starts, ends = rois[:, :2], rois[:, :2] + rois[:, 2:]
    touch = (starts[:, None] <= ends + 1).all(axis=2)
    is_piece = (
        np.array(
            [
                each.is_truncated and x("sbs", 1) or each.quality < x("sq", 0)
                for each in seen.detections
            ],
            bool,
        )
        & ~seen.places.is_placed
    )
    may_be_one = touch & touch.T & (is_piece | is_piece[:, None])
    np.fill_diagonal(may_be_one, False)
    ids = np.array(seen.ids, int)
    return [set(ids[~row].tolist()) for row in may_be_one]
