"""Which candidate rests on which: a laptop on a book, a bag on a chair, a can in a bowl."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud


class StackingRules(NamedTuple):
    """Lengths are metres."""

    least_lift: float = 0.015  # of its foot over the other's; with less, both stand on one plane
    gap: float = 0.035  # between its foot and the other's surface, which the depth blurs
    margin: float = 0.04  # around its footprint, since what it covers cannot be seen
    fewest_points: int = 4  # of that surface, on either side
    stray_share: float = 0.02  # of its points, which may lie below its foot


STACKING = StackingRules()


class Stacking:
    """A snapshot of the candidates that are in their places. It does no work until it is asked."""

    def __init__(self, clouds: dict[int, Cloud]) -> None:
        self._clouds = clouds

    def support_of(self, id: int) -> int | None:
        """The highest of those that bear the candidate."""
        cloud = self._clouds.get(id)
        if not (cloud and cloud.supports and (box := cloud.box)):
            return None
        ids, centers, reaches = self._spheres
        is_near = (
            np.linalg.norm(centers - box.center, axis=1) < reaches + box.size[2] + STACKING.gap
        )
        feet = {
            other: foot
            for other in ids[is_near].tolist()
            if other != id and (foot := _foot_if_under(self._clouds[other], cloud)) is not None
        }
        return max(feet, key=feet.__getitem__, default=None)

    @cached_property
    def _spheres(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ids, and the centres and radii of spheres around their boxes."""
        boxes = {id: cloud.box for id, cloud in self._clouds.items() if cloud.box}
        centers = np.array([box.center for box in boxes.values()])
        radii = np.linalg.norm([box.size for box in boxes.values()], axis=1) / 2
        return np.array(list(boxes)), centers, radii


def _foot_if_under(lower: Cloud, upper: Cloud) -> float | None:
    """The height of the lower one's foot, counted from the upper one's, if it bears that."""
    below, box = lower.box, upper.box
    if not (below and box and lower.frame_id == upper.frame_id):
        return None
    # Not the box's own foot, which is drawn down to a table if that is near.
    up = box.rotation[:, 2]
    base = box.center + up * np.quantile((upper.points - box.center) @ up, STACKING.stray_share)
    foot = ((below.corners - base) @ up).min()
    is_over = (abs((base - below.center) @ below.rotation) < below.size / 2 + STACKING.gap).all()
    has_balance = (abs((box.center - below.center) @ below.rotation) < below.size / 2)[:2].all()
    if not (is_over and has_balance and foot < -STACKING.least_lift):
        return None
    reach = (*box.size[:2] / 2 + STACKING.margin, STACKING.gap)
    offsets = (lower.points - base) @ box.rotation
    touching = offsets[(abs(offsets) < reach).all(axis=1), :2]
    # What bears it shows on two opposite sides; a neighbour on one only.
    sides = [(sign * touching > box.size[:2] / 4).sum(axis=0) for sign in (-1, 1)]
    return float(foot) if np.min(sides, axis=0).max() >= STACKING.fewest_points else None
