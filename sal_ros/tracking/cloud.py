"""A candidate's coloured points, thinned to one per voxel."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sal_ros.box import Box, Supports, fit_box, transform
from sal_ros.kernel import kernel

VOXEL = 0.005  # metres, unless the cloud would get too large
MOST_POINTS = 3000
COARSE_POINTS = 150
MOST_WEIGHT = 6  # so that a few contrary frames can still remove a point


@dataclass(frozen=True, eq=False)
class Cloud:
    frame_id: str
    points: np.ndarray = field(repr=False)  # Nx3 metres
    colors: np.ndarray = field(repr=False)  # Nx3 RGB uint8
    weights: np.ndarray = field(repr=False)  # N: frames for the point, less frames against
    supports: Supports | None = field(repr=False)
    _known_box: Box | None = field(default=None, repr=False)  # from before it was coarsened

    @cached_property
    def box(self) -> Box | None:
        if self._known_box:
            return self._known_box
        # What only one of many frames has shown is more likely a slip of that frame's mask.
        trusted = self.weights >= min(2, np.median(self.weights))
        return fit_box(self.points[trusted], self.frame_id, self.supports)

    def transformed(self, motion: np.ndarray, frame_id: str) -> "Cloud":
        supports = self.supports and self.supports.transformed(motion)
        box = self._known_box and self._known_box.transformed(motion, frame_id)
        return Cloud(
            frame_id, transform(motion, self.points), self.colors, self.weights, supports, box
        )

    def coarsened(self) -> "Cloud":
        """Few points, and the same box."""
        kept = np.arange(0, len(self.points), len(self.points) // COARSE_POINTS + 1)
        return Cloud(
            self.frame_id,
            self.points[kept],
            self.colors[kept],
            self.weights[kept],
            self.supports,
            self.box,
        )

    def extended(self, other: "Cloud", votes: np.ndarray | int = 0) -> "Cloud":
        """Add `other`, after `votes` for or against each point here."""
        weights = np.concatenate([np.minimum(self.weights + votes, MOST_WEIGHT), other.weights])
        points = np.concatenate([self.points, other.points])
        colors = np.concatenate([self.colors, other.colors])
        voxel = VOXEL
        while len(kept := _one_per_voxel(points, weights, voxel)) > MOST_POINTS:
            voxel *= 1.4
        supports = other.supports or self.supports
        points, colors = points.take(kept, axis=0), colors.take(kept, axis=0)
        return Cloud(self.frame_id, points, colors, weights[kept], supports)


@kernel
def _one_per_voxel(points: np.ndarray, weights: np.ndarray, voxel: float) -> np.ndarray:
    """The index of the first point with a positive weight in each voxel."""
    # A hash set with linear probing. Its size is a power of two, which spares it a division.
    table = np.full(4 << int(np.log2(len(points) + 1)), -1, np.int64)
    kept = np.empty(len(points), np.int64)
    count = 0
    for index in range(len(points)):
        if weights[index] <= 0:
            continue
        key = 0
        for axis in range(3):
            key = key << 20 | int(np.floor(points[index, axis] / voxel)) & 0xFFFFF
        slot = (key * 0x1E3779B97F4A7C15 >> 44) & (len(table) - 1)
        while table[slot] != -1 and table[slot] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] == -1:
            table[slot], kept[count] = key, index
            count += 1
    return kept[:count]
