"""The places that a camera has looked at from near one keyframe, and when it last did."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.geometry.box import transform
from sal_ros.geometry.poses import Pose

VOXEL = 0.2  # metres; a footprint has one point in each cube of this side
# An offset is in metres in the keyframe's optical frame, so that it moves with the keyframe.
SPOT = np.dtype([("offset", "<f4", 3), ("visit", "<i4"), ("stamp_ns", "<i8")])


@dataclass(frozen=True, eq=False)
class Footprint:
    """An array of `SPOT` records, which is never changed in place."""

    spots: np.ndarray = field(default_factory=lambda: np.zeros(0, SPOT))

    def points(self, pose: Pose) -> np.ndarray:
        """Return the Nx3 world points, given the keyframe's pose."""
        return transform(pose.matrix, self.spots["offset"].astype(float))

    def with_spots(
        self, pose: Pose, points: np.ndarray, visit: ArrayLike, stamp_ns: ArrayLike
    ) -> "Footprint":
        """Return the footprint with Nx3 more world points. The latest look at a voxel stays."""
        new = np.zeros(len(points), SPOT)
        new["offset"], new["visit"], new["stamp_ns"] = (
            transform(pose.inverse, points),
            visit,
            stamp_ns,
        )
        spots, keys = (
            np.concatenate([self.spots, new]),
            voxel_keys(np.vstack([self.points(pose), points])),
        )
        order = np.lexsort((spots["stamp_ns"], spots["visit"]))[::-1]
        return Footprint(spots[order[np.unique(keys[order], return_index=True)[1]]])


def voxel_keys(points: np.ndarray) -> np.ndarray:
    """Return a number for the voxel of each of Nx3 points, which is unique within 200 km."""
    return (np.rint(points / VOXEL).astype(np.int64) % 2**20) @ np.array([1, 2**20, 2**40])
