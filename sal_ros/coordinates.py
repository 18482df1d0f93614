"""Coordinate frames, poses in them, and what follows when two turn out to be one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class CoordinateFrame:
    """The world of given poses, or one whose origin is the first camera of our own odometry."""

    name: str
    number: int | None = None  # counts the odometry's frames from 1; None if given

    @classmethod
    def estimated(cls, number: int) -> "CoordinateFrame":
        return cls(f"sal_ros_odometry_{number}", number)

    @property
    def is_estimated(self) -> bool:
        return self.number is not None


@dataclass(frozen=True, eq=False)
class Pose:
    matrix: np.ndarray  # 4x4 camera-to-world
    world: CoordinateFrame

    @property
    def position(self) -> np.ndarray:
        return self.matrix[:3, 3]

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.matrix)


class FrameMerge(NamedTuple):
    """Two estimated coordinate frames are of one place, and the younger goes out of use."""

    younger: CoordinateFrame
    older: CoordinateFrame
    motion: np.ndarray  # 4x4, from the younger's coordinates to the older's

    @classmethod
    def of(
        cls, first: CoordinateFrame, second: CoordinateFrame, motion: np.ndarray
    ) -> "FrameMerge":
        """`motion` leads from the first to the second."""
        assert first.number is not None and second.number is not None
        if first.number > second.number:
            return cls(first, second, motion)
        return cls(second, first, np.linalg.inv(motion))

    def applied_to(self, pose: Pose) -> Pose:
        return Pose(self.motion @ pose.matrix, self.older) if pose.world == self.younger else pose
