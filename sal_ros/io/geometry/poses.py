"""Builds pose matrices, and interpolates poses over time."""

import bisect
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

LONGEST_GAP = 1_000_000_000  # ns between two poses that may still be interpolated


def pose_matrix(translation: Sequence[float], quaternion: Sequence[float]) -> np.ndarray:
    """Return the 4x4 pose of a translation and a quaternion (x, y, z, w)."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), translation
    return pose


def is_pose(values: Sequence[float]) -> bool:
    """Return whether (x, y, z, qx, qy, qz, qw) is finite, with a quaternion of about length 1."""
    return all(map(math.isfinite, values)) and 0.9 < math.hypot(*values[3:]) < 1.1


class Trajectory:
    """A sequence of poses (x, y, z, qx, qy, qz, qw), ordered by their stamps in ns."""

    def __init__(self) -> None:
        self._stamps: list[int] = []
        self._poses: list[Sequence[float]] = []

    @property
    def end(self) -> int:
        """The last stamp, or 0 if there is none."""
        return self._stamps[-1] if self._stamps else 0

    def add(self, stamp: int, pose: Sequence[float]) -> None:
        """Insert a pose in order, replacing any that has the same stamp."""
        index = bisect.bisect_left(self._stamps, stamp)
        replaced = int(self._stamps[index : index + 1] == [stamp])
        self._stamps[index : index + replaced] = [stamp]
        self._poses[index : index + replaced] = [pose]

    def keep(self, first: int, last: int) -> None:
        """Drop all poses but those stamped from `first` to `last`, inclusive."""
        kept = slice(
            bisect.bisect_left(self._stamps, first), bisect.bisect_right(self._stamps, last)
        )
        del self._stamps[kept.stop :], self._poses[kept.stop :]
        del self._stamps[: kept.start], self._poses[: kept.start]

    def at(self, stamp: int, longest_gap: float = LONGEST_GAP) -> np.ndarray | None:
        """Return the interpolated 4x4 pose, or None in a gap longer than `longest_gap` ns.

        Beyond the ends the result is None too, because the latest pose would be a wrong one.
        """
        values = self.values_at(stamp, longest_gap)
        return None if values is None else pose_matrix(values[:3], values[3:])

    def values_at(self, stamp: int, longest_gap: float) -> list[float] | None:
        """Return the pose that `at` gives, as (x, y, z, qx, qy, qz, qw)."""
        index = bisect.bisect_left(self._stamps, stamp)
        if index == len(self._stamps):
            return None
        after = np.array(self._poses[index])
        if self._stamps[index] != stamp:
            gap = self._stamps[index] - self._stamps[index - 1]
            if index == 0 or gap > longest_gap:
                return None
            before = np.array(self._poses[index - 1])
            share = (stamp - self._stamps[index - 1]) / gap
            first, second = Rotation.from_quat(before[3:]), Rotation.from_quat(after[3:])
            turned = first * Rotation.from_rotvec(share * (first.inv() * second).as_rotvec())
            after = np.append(before[:3] + share * (after[:3] - before[:3]), turned.as_quat())
        return list(after)
