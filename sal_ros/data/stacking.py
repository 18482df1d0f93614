"""Which object rests on which: a laptop on a book, a bag on a chair, a can in a bowl."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import OUTLIER_SHARE, Box


class StackingRules(NamedTuple):
    """Thresholds for deciding that one object rests on another. Lengths are in metres."""

    # The upper base must lie this far over the lower, or else both stand on one plane.
    least_lift: float = 0.015
    # The lower surface must show this near to the upper base, which hides what it covers.
    gap: float = 0.04


STACKING = StackingRules()


class Stacking:
    """A snapshot of the objects that are in their places. It does no work until it is asked.

    `hidden` has the metres by which some of them may reach unseen below their clouds.
    """

    def __init__(self, clouds: dict[int, Cloud], hidden: dict[int, float] | None = None) -> None:
        self._clouds, self._hidden = clouds, hidden or {}

    def support_of(self, id: int) -> int | None:
        """Return the id of the highest object that this one rests on, or None."""
        cloud = self._clouds.get(id)
        if not (cloud and cloud.supports and (box := cloud.box)):
            return None
        ids, centers, reaches = self._spheres
        drop = STACKING.gap + self._hidden.get(id, 0)
        offsets = centers - box.center
        is_near = np.einsum("ij,ij->i", offsets, offsets) < (reaches + box.size[2] + drop) ** 2
        feet = {
            other: foot
            for other in ids[is_near].tolist()
            if other != id
            and (foot := _foot_if_under(self._clouds[other], cloud, drop)) is not None
        }
        return max(feet, key=feet.__getitem__, default=None)

    @cached_property
    def _spheres(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids, and the centres and radii of the spheres around their boxes."""
        boxes = {id: cloud.box for id, cloud in self._clouds.items() if cloud.box}
        centers = np.array([box.center for box in boxes.values()])
        radii = np.linalg.norm([box.size for box in boxes.values()], axis=1) / 2
        return np.array(list(boxes)), centers, radii


def _foot_if_under(lower: Cloud, upper: Cloud, drop: float) -> float | None:
    """Return the height of the lower base relative to the upper; None if it is no support.

    The lower object must show within `drop` metres under the upper base.
    """
    below, box = lower.box, upper.box
    if not (below and box and lower.frame_id == upper.frame_id):
        return None
    # The box's own base will not do, because it is extended down to a table that is near.
    up = box.rotation[:, 2]
    base = box.center + up * np.quantile((upper.points - box.center) @ up, OUTLIER_SHARE)
    foot = ((below.corners - base) @ up).min()
    if foot >= -STACKING.least_lift:
        return None
    offsets, half = (lower.points - base) @ box.rotation, box.size[:2] / 2
    # A narrow support is covered, so it shows only below the base.
    top = offsets[:, 2].max()
    if _is_within_footprint(below.center, box) and -drop < top < STACKING.least_lift:
        return float(foot)
    if not _is_within_footprint(box.center, below):
        return None
    is_beside = (abs(offsets[:, :2]) < half + STACKING.gap).all(axis=1)
    touching = offsets[is_beside & (offsets[:, 2] > -drop) & (offsets[:, 2] < STACKING.gap), :2]
    # A support shows on two opposite sides, and a neighbour on only one.
    is_on_both_sides = (touching > half / 2).any(axis=0) & (touching < -half / 2).any(axis=0)
    return float(foot) if is_on_both_sides.any() else None


def _is_within_footprint(point: np.ndarray, box: Box) -> bool:
    return bool((abs((point - box.center) @ box.rotation) < box.size / 2)[:2].all())
