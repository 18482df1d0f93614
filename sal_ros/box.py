"""Oriented 3D boxes, and fitting one to points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.kernel import kernel

FEWEST_POINTS = 12
STRAY_SHARE = 0.01  # of the points at each end of each axis, which the box may leave out
HIDDEN_FOOT = 0.04  # metres; a box this near to a support stands on it, as a bowl's does
YAW_STEPS = 45  # in a quarter turn


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4x4 rigid motion to one point or to Nx3."""
    return points @ pose[:3, :3].T + pose[:3, 3]


class Supports(NamedTuple):
    """Level planes that objects may stand on."""

    up: np.ndarray
    levels: np.ndarray  # metres along `up`

    def transformed(self, pose: np.ndarray) -> "Supports":
        up = pose[:3, :3] @ self.up
        return Supports(up, self.levels + up @ pose[:3, 3])


@dataclass(frozen=True, eq=False)
class Box:
    """A box in the frame `frame_id`: z up if a support was seen, x along the longer side."""

    frame_id: str
    center: np.ndarray  # metres
    rotation: np.ndarray  # 3x3; the columns are the box's axes
    size: np.ndarray  # metres along those axes

    @property
    def orientation(self) -> np.ndarray:
        """The quaternion (x, y, z, w)."""
        return Rotation.from_matrix(self.rotation).as_quat()

    @property
    def corners(self) -> np.ndarray:
        """8x3. Two corners share an edge if their indices differ in one bit."""
        signs = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
        return self.center + (signs * self.size) @ self.rotation.T

    def transformed(self, pose: np.ndarray, frame_id: str) -> "Box":
        return Box(frame_id, transform(pose, self.center), pose[:3, :3] @ self.rotation, self.size)


def fit_box(points: np.ndarray, frame_id: str, supports: Supports | None) -> Box | None:
    """A tight box around Nx3 points, or None if they are too few."""
    if len(points) < FEWEST_POINTS:
        return None
    points = np.array(points, float, order="C")
    up = supports.up if supports else np.linalg.eigh(np.cov(points.T))[1][:, 0]
    rotation = _tightest_turn(points, np.array(up, float))
    strays = int(STRAY_SHARE * len(points))
    low, high = np.sort(points @ rotation, axis=0)[[strays, -1 - strays]]
    if supports:
        feet = supports.levels[np.abs(supports.levels - low[2]) < HIDDEN_FOOT]
        low[2] = min(feet.max(), high[2]) if feet.size else low[2]
    return Box(frame_id, rotation @ (low + high) / 2, rotation, high - low)


@kernel
def _tightest_turn(points: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The axes about `up` that give the least perimeter.

    The least area would not do: seen from a corner, a box's diagonal ties with its sides.
    """
    first = np.cross(up, np.eye(3)[np.argmin(np.abs(up))])
    first /= np.sqrt(np.sum(first**2))
    second = np.cross(up, first)
    u, v = np.sum(points * first, axis=1), np.sum(points * second, axis=1)
    least, best_yaw = np.inf, 0.0
    for step in range(YAW_STEPS):
        yaw = step * np.pi / 2 / YAW_STEPS
        cosine, sine = np.cos(yaw), np.sin(yaw)
        left, right, near, far = np.inf, -np.inf, np.inf, -np.inf
        for index in range(len(u)):
            along, across = cosine * u[index] + sine * v[index], cosine * v[index] - sine * u[index]
            left, right = min(left, along), max(right, along)
            near, far = min(near, across), max(far, across)
        if right - left + far - near < least:
            least = right - left + far - near
            best_yaw = yaw if right - left >= far - near else yaw + np.pi / 2
    x = np.cos(best_yaw) * first + np.sin(best_yaw) * second
    return np.column_stack((x, np.cross(up, x), up))
