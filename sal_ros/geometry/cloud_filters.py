"""What keeps a cloud from swelling: no background, no strays, no smear from poor poses."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.box import FEWEST_POINTS, Supports
from sal_ros.runtime.kernel import kernel


class BleedRules(NamedTuple):
    """Where depth lies a little beside its colour, a mask's rim gets the background's."""

    gap: float = 0.02  # metres of depth without points, which part two groups
    gap_growth: float = 0.012  # further metres at one metre, for the sensor's steps
    least_group: float = 0.12  # of the points
    on_support: float = 0.012  # metres
    most_on_support: float = 0.35  # of the points; with more, the object is itself flat


class AlignmentRules(NamedTuple):
    reach: float = 0.03  # metres within which two points may be the same
    least_overlap: float = 0.6  # of the new points; another side must not be drawn onto this one
    iterations: int = 8
    new_points: int = 64
    old_points: int = 1000


class DensityRules(NamedTuple):
    voxel_share: float = 0.25  # of the cloud's RMS radius
    side: int = 40  # voxels
    least_share: float = 0.15  # of the median weight within a voxel of a point


BLEED, ALIGNMENT, DENSITY = BleedRules(), AlignmentRules(), DensityRules()
INDEX_BITS = 1023  # enough for `old_points`


def own_points(points: np.ndarray, supports: Supports | None) -> np.ndarray:
    """A mask of those of a detection's Nx3 points that are not the background's."""
    depths = np.sort(points[:, 2])
    is_gap = np.diff(depths) > BLEED.gap + BLEED.gap_growth * depths[1:] ** 2
    groups = np.searchsorted(depths[1:][is_gap], points[:, 2], side="right")
    is_own = np.bincount(groups)[groups] >= BLEED.least_group * len(points)
    if supports and len(supports.levels):
        heights = points @ supports.up
        level = supports.levels[np.abs(supports.levels - heights.min()).argmin()]
        is_on_support = np.abs(heights - level) < BLEED.on_support
        if is_on_support.mean() < BLEED.most_on_support:
            is_own &= ~is_on_support
    return is_own if is_own.sum() >= FEWEST_POINTS else np.ones(len(points), bool)


def shift_onto(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The 4x4 shift that brings a cloud's points onto a new sighting's, by point-to-point ICP."""
    origin = new[0]  # The world's own may be too far away for float32.
    old = (old[:: len(old) // ALIGNMENT.old_points + 1] - origin).T.astype(np.float32, order="C")
    new = (new[:: len(new) // ALIGNMENT.new_points + 1] - origin).astype(np.float32, order="C")
    motion = np.eye(4)
    motion[:3, 3] = _shift(old, new)
    return motion


def are_dense(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A mask that leaves out the strays among a cloud's Nx3 points."""
    offsets = points - points.mean(axis=0)
    voxel = DENSITY.voxel_share * np.sqrt(np.square(offsets).sum() / len(points)) + 1e-6
    voxels = np.clip(offsets / voxel + DENSITY.side / 2, 1, DENSITY.side - 2).astype(np.int64)
    densities = _densities(voxels, weights)
    return densities >= DENSITY.least_share * np.median(densities)


@kernel
def _densities(voxels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    side = DENSITY.side
    totals, densities = np.zeros(side**3, np.int32), np.zeros(len(voxels), np.int64)
    for index in range(len(voxels)):
        totals[(voxels[index, 0] * side + voxels[index, 1]) * side + voxels[index, 2]] += weights[
            index
        ]
    for index in range(len(voxels)):
        for x in range(voxels[index, 0] - 1, voxels[index, 0] + 2):
            for y in range(voxels[index, 1] - 1, voxels[index, 1] + 2):
                for z in range(voxels[index, 2] - 1, voxels[index, 2] + 2):
                    densities[index] += totals[(x * side + y) * side + z]
    return densities


@kernel
def _shift(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`old` is 3xN, so that the search is vector code, and `new` is Mx3."""
    shift, step = np.zeros(3, np.float32), np.zeros(3, np.float32)
    squares, count = np.empty(old.shape[1], np.float32), 0
    bits = squares.view(np.int32)  # Positive floats have the order of their bits.
    for _ in range(ALIGNMENT.iterations):
        step[:] = count = 0
        for index in range(len(new)):
            x, y, z = new[index, 0] - shift[0], new[index, 1] - shift[1], new[index, 2] - shift[2]
            for n in range(len(squares)):
                squares[n] = (old[0, n] - x) ** 2 + (old[1, n] - y) ** 2 + (old[2, n] - z) ** 2
            # With the index in its last bits, the least is found by vector code too.
            least = np.int32(2**31 - 1)
            for n in range(len(bits)):
                least = min(least, np.int32(bits[n] & ~INDEX_BITS | n))
            nearest = least & INDEX_BITS
            if squares[nearest] < ALIGNMENT.reach**2:
                count += 1
                for axis in range(3):
                    step[axis] += new[index, axis] - shift[axis] - old[axis, nearest]
        for axis in range(3):
            shift[axis] += step[axis] / max(count, 1)
    for axis in range(3):
        shift[axis] *= count >= ALIGNMENT.least_overlap * len(new)
    return shift
