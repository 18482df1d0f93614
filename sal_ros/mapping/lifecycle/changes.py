"""Change detection: how each candidate compares with the map that this visit began from."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Before, Change
from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Box


class ShiftRules(NamedTuple):
    """By how many metres two visits may disagree on a place."""

    floor: float = 0.02
    distance_share: float = 0.02  # of that from which it was seen
    size_share: float = 0.2  # of its length, since each visit sees other parts
    # A shift that its neighbours share is the poses' error.
    neighbourhood: float = 1.5
    fewest_neighbours: int = 3
    most_pose_error: float = 0.2


SHIFTS = ShiftRules()


class SeenAgain(NamedTuple):
    box: Box  # as it was
    cloud: Cloud  # as it is
    distance: float


class VisitComparison:
    """A snapshot of the candidates that both visits have placed. It does no work until asked."""

    def __init__(self, pairs: dict[int, SeenAgain]) -> None:
        self._pairs = pairs

    def has_moved(self, id: int) -> bool:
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
    """`UNCHANGED` stands for any that was seen again. None if it was there at neither visit."""
    if not before or before.was_gone:
        return None if is_gone or not was_seen else Change.ADDED
    return Change.GONE if is_gone else Change.UNCHANGED if was_seen else Change.NOT_SEEN


def _displacement(before: Box, now: Box, pose_error: np.ndarray | float) -> float:
    """How far one is from lying within the other, as the box of a part does."""
    offsets = np.abs((now.center - pose_error - before.center) @ before.rotation)
    extents = np.abs(before.rotation.T @ now.rotation) @ now.size
    return float(np.linalg.norm(np.maximum(offsets - np.abs(extents - before.size) / 2, 0)))
