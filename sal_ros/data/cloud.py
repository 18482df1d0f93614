"""A candidate's coloured points, thinned to one per voxel."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.box import Box, Supports, fit_box, transform
from sal_ros.geometry.cloud_filters import are_dense
from sal_ros.runtime.kernel import kernel


class CloudRules(NamedTuple):
    """Limits on the resolution, size and point weights of a cloud."""

    voxel: float = 0.005  # metres, unless the cloud would get too large
    voxel_growth: float = 1.4  # Each such step halves a surface's points.
    most_points: int = 3000  # bounds a candidate's memory
    coarse_points: int = 150  # the most points that a stored candidate keeps
    most_weight: int = 6  # frames; the cap lets a few contrary frames still remove a point
    trusted_weight: int = 2  # frames; a point that only one of many shows is likely a mask error


CLOUD = CloudRules()


@dataclass(frozen=True, eq=False)
class Cloud:
    """An object's coloured points in the coordinate frame `frame_id`."""

    frame_id: str
    points: np.ndarray = field(repr=False)  # Nx3 metres
    colors: np.ndarray = field(repr=False)  # Nx3 RGB uint8
    # N: frames that confirm each point, less those that contradict it
    weights: np.ndarray = field(repr=False)
    supports: Supports | None = field(repr=False)
    _known_box: Box | None = field(default=None, repr=False)  # kept from before points were dropped

    @cached_property
    def box(self) -> Box | None:
        """The 3D box that is fitted to the points, or None if they are too few."""
        if self._known_box:
            return self._known_box
        return fit_box(self.points, self.frame_id, self.supports)

    def without_strays(self) -> "Cloud":
        """Return the cloud with the same box, less the stray points that the box leaves out."""
        if not self.box:
            return self
        return self._subset(self.box.contains(self.points, CLOUD.voxel))

    def transformed(self, motion: np.ndarray, frame_id: str) -> "Cloud":
        """Return the cloud moved by a 4x4 `motion` into the coordinate frame `frame_id`."""
        supports = self.supports and self.supports.transformed(motion)
        box = self._known_box and self._known_box.transformed(motion, frame_id)
        return Cloud(
            frame_id, transform(motion, self.points), self.colors, self.weights, supports, box
        )

    def coarsened(self) -> "Cloud":
        """Return the cloud with only a few of its points, and the same box."""
        step = len(self.points) // CLOUD.coarse_points + 1
        return self._subset(np.arange(0, len(self.points), step))

    def _subset(self, kept: np.ndarray) -> "Cloud":
        return Cloud(
            self.frame_id,
            self.points[kept],
            self.colors[kept],
            self.weights[kept],
            self.supports,
            self.box,
        )

    def extended(self, other: "Cloud", votes: np.ndarray | int = 0) -> "Cloud":
        """Return the cloud fused with `other`, after adding `votes` to this one's weights."""
        weights = np.concatenate(
            [np.minimum(self.weights + votes, CLOUD.most_weight), other.weights]
        )
        points = np.concatenate([self.points, other.points])
        colors = np.concatenate([self.colors, other.colors])
        voxel = CLOUD.voxel
        while len(kept := _one_per_voxel(points, weights, voxel)) > CLOUD.most_points:
            voxel *= CLOUD.voxel_growth
        kept = kept[
            are_dense(points.take(kept, axis=0), np.minimum(weights[kept], CLOUD.trusted_weight))
        ]
        supports = other.supports or self.supports
        points, colors = points.take(kept, axis=0), colors.take(kept, axis=0)
        return Cloud(self.frame_id, points, colors, weights[kept], supports)


@kernel
def _one_per_voxel(points: np.ndarray, weights: np.ndarray, voxel: float) -> np.ndarray:
    """Return the index of the first of Nx3 points with a positive weight in each voxel."""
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
