"""Change detection: how each candidate compares with the map that this visit began from."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Before, Change
from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Box


class ShiftRules(NamedTuple):
    """Tolerances for how far two visits may disagree on a place. Lengths are in metres."""

    floor: float = 0.02  # the tolerance that always applies
    distance_share: float = 0.02  # share of the distance from which the object was seen
    size_share: float = 0.2  # share of the object's length, since each visit sees other parts
    # A shift that an object shares with its neighbours is taken for an error of the poses.
    neighbourhood: float = 1.5
    fewest_neighbours: int = 3
    most_pose_error: float = 0.2


SHIFTS = ShiftRules()


class SeenAgain(NamedTuple):
    """An object that both visits have placed."""

    box: Box  # from the earlier visit
    cloud: Cloud  # from this visit
    distance: float  # mean metres from the camera


class VisitComparison:
    """A snapshot of the candidates that both visits have placed. It does no work until asked."""

    def __init__(self, pairs: dict[int, SeenAgain]) -> None:
        self._pairs = pairs

    def has_moved(self, id: int) -> bool:
        """Return whether the object has moved by more than noise and pose error explain."""
        pair = self._pairs.get(id)
        if not (pair and (now := pair.cloud.box)):
            return False
        rules, length = SHIFTS, max(pair.box.size[0], now.size[0])
        allowed = rules.floor + rules.distance_share * pair.distance + rules.size_share * length
        return _displacement(pair.box, now, 0) > allowed and (
            _displacement(pair.box, now, self._pose_error(id, now)) > allowed
        )

    def _pose_error(self, id: int, box: Box) -> np.ndarray:
        shifts = [
            shift
            for other, (now, shift) in self._shifts.items()
            if other != id
            and now.frame_id == box.frame_id
            and math.dist(now.center, box.center) < SHIFTS.neighbourhood
        ]
        return np.median(shifts, axis=0) if len(shifts) >= SHIFTS.fewest_neighbours else np.zeros(3)

    @cached_property
    def _shifts(self) -> dict[int, tuple[Box, np.ndarray]]:
        return {
            id: (now, now.center - before.center)
            for id, (before, cloud, _) in self._pairs.items()
            if (now := cloud.box) and math.dist(now.center, before.center) < SHIFTS.most_pose_error
        }


def change_of(before: Before | None, is_gone: bool, was_seen: bool) -> Change | None:
    """Return an object's change, or None if it was present at neither visit.

    Any object that was seen again is `UNCHANGED` here; `VisitComparison` tells if it has moved.
    """
    if not before or before.was_gone:
        return None if is_gone or not was_seen else Change.ADDED
    return Change.GONE if is_gone else Change.UNCHANGED if was_seen else Change.NOT_SEEN


def _displacement(before: Box, now: Box, pose_error: np.ndarray | float) -> float:
    """Return the metres by which neither box lies within the other, as a part's box would."""
    offsets = np.abs((now.center - pose_error - before.center) @ before.rotation)
    extents = np.abs(before.rotation.T @ now.rotation) @ now.size
    return float(np.linalg.norm(np.maximum(offsets - np.abs(extents - before.size) / 2, 0)))
