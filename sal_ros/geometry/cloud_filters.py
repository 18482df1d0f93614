"""Filters that keep background points, strays and pose errors out of an object's cloud."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.box import FEWEST_POINTS, Supports
from sal_ros.runtime.kernel import kernel


class BleedRules(NamedTuple):
    """Thresholds for removing background depth that has bled into the rim of a mask."""

    gap: float = 0.02  # metres of depth without points that separate two groups of points
    # The gap grows by these metres times the squared depth, for the sensor's depth steps.
    gap_growth: float = 0.012
    least_group: float = 0.12  # share of the points; a smaller group is background
    on_support: float = 0.012  # metres within which a point lies on the support plane
    most_on_support: float = 0.35  # share of the points; with more, the object is itself flat


class AlignmentRules(NamedTuple):
    """Settings of the ICP that aligns a cloud with a new sighting."""

    reach: float = 0.03  # metres within which two points may be the same
    least_overlap: float = 0.6  # share of the new points; with less, they show another side
    iterations: int = 8
    new_points: int = 64  # the most points that are sampled from the sighting
    old_points: int = 1000  # the most points that are sampled from the cloud


class DensityRules(NamedTuple):
    """Settings of the density filter that removes stray points."""

    voxel_share: float = 0.25  # a voxel's side, as a share of the cloud's RMS radius
    side: int = 40  # voxels along each axis of the counting grid
    least_share: float = 0.15  # share of the median density, below which a point is a stray


BLEED, ALIGNMENT, DENSITY = BleedRules(), AlignmentRules(), DensityRules()
INDEX_BITS = 1023  # bit mask that can hold any index below `old_points`


def own_points(points: np.ndarray, supports: Supports | None) -> np.ndarray:
    """Return a mask of a detection's Nx3 points that lie on the object, not the background."""
    up, levels = supports or (np.zeros(3), np.empty(0))
    arrays = points, np.sort(points[:, 2]), up, levels
    return _own_points(*(np.ascontiguousarray(each, float) for each in arrays))


@kernel
def _own_points(
    points: np.ndarray, depths: np.ndarray, up: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Compute `own_points`, given the points' sorted depths and the fields of `Supports`."""
    count, start = len(points), 0
    is_own = np.zeros(count, np.bool_)
    for end in range(1, count + 1):
        z = depths[min(end, count - 1)]
        if end == count or z - depths[end - 1] > BLEED.gap + BLEED.gap_growth * z**2:
            for index in range(count if end - start >= BLEED.least_group * count else 0):
                is_own[index] |= depths[start] <= points[index, 2] <= depths[end - 1]
            start = end
    heights, lowest, support = np.empty(count), np.inf, np.inf
    for index in range(count):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        heights[index] = x * up[0] + y * up[1] + z * up[2]
        lowest = min(lowest, heights[index])
    for level in levels:
        support = level if abs(level - lowest) < abs(support - lowest) else support
    is_on_support = np.abs(heights - support) < BLEED.on_support
    if is_on_support.sum() < BLEED.most_on_support * count:
        is_own &= ~is_on_support
    return is_own if is_own.sum() >= FEWEST_POINTS else np.ones(count, np.bool_)


def shift_onto(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the 4x4 shift that brings a cloud's points onto a sighting's, found by ICP."""
    motion, origin = np.eye(4), new[0]
    motion[:3, 3] = _shift(
        _sampled(old, origin, ALIGNMENT.old_points), _sampled(new, origin, ALIGNMENT.new_points)
    )
    return motion


@kernel
def _sampled(points: np.ndarray, origin: np.ndarray, most: int) -> np.ndarray:
    """Return some of Nx3 points as 3xM float32, from an origin that is near enough for that."""
    some = points[:: len(points) // most + 1]
    sampled = np.empty((3, len(some)), np.float32)
    for index in range(len(some)):
        for axis in range(3):
            sampled[axis, index] = some[index, axis] - origin[axis]
    return sampled


def are_dense(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a mask of a cloud's Nx3 points that is false for the strays."""
    densities = _densities(_voxels(points), weights)
    median = np.partition(densities, len(points) // 2)[len(points) // 2] if len(points) else 0
    return densities >= DENSITY.least_share * median


@kernel
def _voxels(points: np.ndarray) -> np.ndarray:
    """Return the flat index of each of Nx3 points in a counting grid around their mean."""
    side, mean, squares = DENSITY.side, np.zeros(3), 0.0
    for axis in range(3):
        mean[axis] = points[:, axis].sum() / len(points)
        for value in points[:, axis]:
            squares += (value - mean[axis]) ** 2
    voxel = DENSITY.voxel_share * np.sqrt(squares / len(points)) + 1e-6
    voxels = np.zeros(len(points), np.int64)
    for index in range(len(points)):
        for axis in range(3):
            place = (points[index, axis] - mean[axis]) / voxel + side / 2
            voxels[index] = side * voxels[index] + int(min(max(place, 1), side - 2))
    return voxels


@kernel
def _densities(voxels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the total weight in the 3x3x3 block around each of N flat voxel indices."""
    side = DENSITY.side
    columns, densities = np.zeros(side**3, np.int16), np.zeros(len(voxels), np.int64)
    for index, voxel in enumerate(voxels):
        for z in range(-1, 2):
            columns[np.uint32(voxel + z)] += weights[index]
    for index, voxel in enumerate(voxels):
        for x in range(-1, 2):
            for y in range(-1, 2):
                densities[index] += columns[np.uint32(voxel + (x * side + y) * side)]
    return densities


@kernel
def _shift(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the shift in metres from `old` onto `new` points; zero if they overlap too little.

    Both are 3xN, so that the search for the nearest point is vectorised.
    """
    shift, step = np.zeros(3, np.float32), np.zeros(3, np.float32)
    squares, count = np.empty(old.shape[1], np.float32), 0
    bits = squares.view(np.int32)  # Positive floats have the order of their bits.
    for _ in range(ALIGNMENT.iterations):
        step[:] = count = 0
        for index in range(new.shape[1]):
            x, y, z = new[0, index] - shift[0], new[1, index] - shift[1], new[2, index] - shift[2]
            for n in range(len(squares)):
                squares[n] = (old[0, n] - x) ** 2 + (old[1, n] - y) ** 2 + (old[2, n] - z) ** 2
            # Packing the index into the low bits lets the search for the minimum be vectorised too.
            least = np.int32(2**31 - 1)
            for n in range(len(bits)):
                least = min(least, np.int32(bits[n] & ~INDEX_BITS | n))
            nearest = least & INDEX_BITS
            if squares[nearest] < ALIGNMENT.reach**2:
                count += 1
                for axis in range(3):
                    step[axis] += new[axis, index] - shift[axis] - old[axis, nearest]
        for axis in range(3):
            shift[axis] += step[axis] / max(count, 1)
    for axis in range(3):
        shift[axis] *= count >= ALIGNMENT.least_overlap * new.shape[1]
    return shift
