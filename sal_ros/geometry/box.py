"""Oriented 3D boxes, and fitting one to points."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.poses import CoordinateFrame, quaternion_of, scale_of
from sal_ros.runtime.kernel import kernel

FEWEST_POINTS = 12
OUTLIER_SHARE = 0.01  # of the points at each end of each axis, which the box may leave out
HIDDEN_FOOT = 0.04  # metres; a box this little above a support reaches down to it, as a bowl's does
LEVEL_ERROR = 0.01  # metres by which a support may seem to lie above the foot of what stands on it
YAW_STEPS = 45  # rotations that are tried within a quarter turn


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4x4 rigid motion to one point or to Nx3 points."""
    pixels = np.asarray(points, float).reshape(-1, 1, 3)  # NumPy is slow along so short an axis.
    return (cv2.transform(pixels, pose[:3]) if len(pixels) else pixels).reshape(np.shape(points))


class Planes(NamedTuple):
    """A frame's walls, floors and table tops, the largest first."""

    normals: np.ndarray  # Nx3, facing the camera
    centers: np.ndarray  # Nx3 metres


class Supports(NamedTuple):
    """Level planes that objects may stand on."""

    up: np.ndarray  # unit vector against gravity
    levels: np.ndarray  # each plane's height in metres along `up`

    def transformed(self, pose: np.ndarray) -> "Supports":
        """Return the same planes after a 4x4 rigid motion."""
        up = pose[:3, :3] @ self.up
        up /= math.hypot(*up)  # Far from the origin, float32's error in its length would be metres.
        return Supports(up, self.levels + up @ pose[:3, 3])


@dataclass(frozen=True, eq=False)
class Box:
    """An oriented 3D box. Its z axis points up if that is known, and x along the longer side.

    Attributes:
        frame_id: The name of the coordinate frame that the box is in.
        center: The centre (x, y, z), in metres.
        rotation: A 3x3 matrix whose columns are the box's axes.
        size: The full lengths along those axes, in metres.
    """

    frame_id: str
    center: np.ndarray
    rotation: np.ndarray
    size: np.ndarray

    @property
    def orientation(self) -> np.ndarray:
        """The box's rotation as a quaternion (x, y, z, w)."""
        return quaternion_of(self.rotation)

    @property
    def corners(self) -> np.ndarray:
        """The 8x3 corners. Two of them share an edge if their indices differ in one bit."""
        signs = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
        return self.center + (signs * self.size) @ self.rotation.T

    @property
    def base(self) -> np.ndarray:
        """The middle of the bottom face."""
        return self.center - self.rotation[:, 2] * self.size[2] / 2

    def reaching_down_to(self, point: np.ndarray) -> "Box":
        """Return the box with its bottom face lowered to a point's height, if that is lower."""
        up = self.rotation[:, 2]
        drop = max((self.base - point) @ up, 0)
        size = self.size + np.array([0, 0, drop])
        return Box(self.frame_id, self.center - up * drop / 2, self.rotation, size)

    def share_of(self, points: np.ndarray, margin: float) -> float:
        """Return the share of Nx3 points that lie within `margin` metres of the box."""
        return float(self.contains(points, margin).mean())

    def contains(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Return a mask of the Nx3 points that lie within `margin` metres of the box."""
        offsets = abs((points - self.center) @ self.rotation)
        x, y, z = (offsets < self.size / 2 + margin).T
        return x & y & z

    def distance_to(self, point: np.ndarray) -> float:
        """Return the distance in metres from a point to the box, or 0 if it lies inside."""
        offsets = abs((point - self.center) @ self.rotation) - self.size / 2
        return math.hypot(*np.maximum(offsets, 0))

    def copy(self) -> "Box":
        """Return a copy that shares no array with this box."""
        return Box(self.frame_id, self.center.copy(), self.rotation.copy(), self.size.copy())

    @property
    def is_metric(self) -> bool:
        """False if the box comes from colour alone, so that its lengths are not in metres."""
        return CoordinateFrame.named(self.frame_id).is_metric

    def transformed(self, pose: np.ndarray, frame_id: str) -> "Box":
        """Return the box moved by a 4x4 `pose` into the coordinate frame `frame_id`.

        The pose may be a similarity, which scales the box too.
        """
        scale = round(scale_of(pose), 6)  # A rigid motion must leave the size as it is.
        rotation = pose[:3, :3] @ self.rotation / scale
        return Box(frame_id, transform(pose, self.center), rotation, scale * self.size)


def fit_box(points: np.ndarray, frame_id: str, supports: Supports | None) -> Box | None:
    """Fit a box that holds Nx3 points except for a few strays, or None if they are too few."""
    if len(points) < FEWEST_POINTS:
        return None
    points = np.require(points, float, ["C", "W"])
    up, levels = supports or (np.linalg.eigh(np.cov(points.T))[1][:, 0], np.empty(0))
    rotation = _tightest_rotation(points, np.array(up, float))
    return Box(frame_id, *_bounds(points, rotation, np.array(levels, float)))


@kernel
def _bounds(
    points: np.ndarray, rotation: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the centre, rotation and size of the box with those axes around Nx3 points."""
    center, size, along = np.zeros(3), np.empty(3), np.empty(len(points))
    for axis in range(3):
        x, y, z = rotation[0, axis], rotation[1, axis], rotation[2, axis]
        for index in range(len(points)):
            along[index] = x * points[index, 0] + y * points[index, 1] + z * points[index, 2]
        low, high = _least_but_outliers(along, 1), -_least_but_outliers(along, -1)
        if axis == 2:
            low = _foot(low, high, levels)
        size[axis] = high - low
        for row in range(3):
            center[row] += rotation[row, axis] * (low + high) / 2
    return center, rotation, size


@kernel
def _foot(low: float, high: float, levels: np.ndarray) -> float:
    """Extend the heights from `low` to `high` down to their support, and return the lower end.

    The foot never rises, because in clutter the tops of the neighbours are levels too.
    """
    support = -np.inf
    for level in levels:
        # A flat object's own top may be one of the levels.
        if low - HIDDEN_FOOT < level < min(low + LEVEL_ERROR, (low + high) / 2):
            support = max(support, level)
    return min(low, support) if support > -np.inf else low


@kernel
def _least_but_outliers(values: np.ndarray, factor: int) -> float:
    """Return the minimum of `factor * values`, as if the outliers were as dense as the rest."""
    count = int(OUTLIER_SHARE * len(values))
    least = np.full(2 * count + 1, np.inf)
    for value in values:  # So few are kept that inserting them beats any sort.
        place = len(least) - 1
        if factor * value < least[place]:
            while place and least[place - 1] > factor * value:
                least[place], place = least[place - 1], place - 1
            least[place] = factor * value
    return max(2 * least[count] - least[-1], least[0])


@kernel
def _tightest_rotation(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return the 3x3 axes about `up` that give the footprint of Nx3 points the least perimeter.

    The least area would not do: seen from a corner, a box's diagonal ties with its sides.
    """
    first = _unit_cross(up, np.eye(3)[np.argmin(np.abs(up))])
    second = _unit_cross(up, first)
    yaws = np.arange(YAW_STEPS) * np.pi / 2 / YAW_STEPS
    # Axis k + YAW_STEPS is perpendicular to axis k. One loop over all of them is vectorised.
    cosines = np.concatenate((np.cos(yaws), -np.sin(yaws)))
    sines = np.concatenate((np.sin(yaws), np.cos(yaws)))
    lows, highs = np.full(len(sines), np.inf), np.full(len(sines), -np.inf)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        u = x * first[0] + y * first[1] + z * first[2]
        v = x * second[0] + y * second[1] + z * second[2]
        for axis in range(len(sines)):
            along = cosines[axis] * u + sines[axis] * v
            lows[axis] = along if along < lows[axis] else lows[axis]
            highs[axis] = along if along > highs[axis] else highs[axis]
    lengths, widths = (highs - lows)[:YAW_STEPS], (highs - lows)[YAW_STEPS:]
    best = np.argmin(lengths + widths)
    best_yaw = yaws[best] if lengths[best] >= widths[best] else yaws[best] + np.pi / 2
    axes, longer = np.empty((3, 3)), np.cos(best_yaw) * first + np.sin(best_yaw) * second
    shorter = _unit_cross(up, longer)
    for row in range(3):
        axes[row, 0], axes[row, 1], axes[row, 2] = longer[row], shorter[row], up[row]
    return axes


@kernel
def _unit_cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    length = np.sqrt(x * x + y * y + z * z)
    return np.array([x / length, y / length, z / length])
