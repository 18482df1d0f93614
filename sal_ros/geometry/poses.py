"""Coordinate frames, and poses in them."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_ESTIMATED, _UNSCALED = "sal_ros_odometry_", "sal_ros_unscaled_"
METRES_PER_RADIAN = 1.0  # A turn counts for as far as it moves a point one metre away.
FLOAT32_REACH = 2048.0  # metres from the origin, within which float32 errs by under 0.1 mm


def orthonormal(matrix: np.ndarray) -> np.ndarray:
    """Return a 4x4 pose with the nearest exact rotation, which undoes rounding."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    exact = matrix.copy()
    exact[:3, :3] = left @ right
    return exact


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """Return a 3x3 rotation as a quaternion (x, y, z, w)."""
    turn = cv2.Rodrigues(rotation)[0].ravel().tolist()  # SciPy takes ten times as long.
    angle = math.hypot(*turn)
    scale = math.sin(angle / 2) / angle if angle else 0
    return np.array([*(scale * part for part in turn), math.cos(angle / 2)])


def scale_of(similarity: np.ndarray) -> float:
    """Return the factor by which a 4x4 similarity enlarges things."""
    return math.hypot(*similarity[:3, 0])


def moved_poses(similarity: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Return 4x4 poses moved by a 4x4 similarity of the world. They stay rigid."""
    moved = similarity @ poses
    moved[..., :3, :3] /= scale_of(similarity)
    return moved


def fits_float32(points: np.ndarray) -> bool:
    """Return whether points are near enough to the origin for float32, unlike those in UTM."""
    return bool(np.abs(points).max(initial=0) < FLOAT32_REACH)


@dataclass(frozen=True)
class CoordinateFrame:
    """The world of given poses, or one whose origin is the first camera of our own odometry."""

    name: str
    number: int | None = None  # counts the odometry's frames from 1; None for given poses

    @classmethod
    def estimated(cls, number: int, is_metric: bool = True) -> "CoordinateFrame":
        """Make the odometry's coordinate frame with that number."""
        return cls(f"{_ESTIMATED if is_metric else _UNSCALED}{number}", number)

    @classmethod
    def named(cls, name: str) -> "CoordinateFrame":
        """Make a coordinate frame from its name alone, as it is stored in a file."""
        number = name.removeprefix(_ESTIMATED).removeprefix(_UNSCALED)
        return cls(name, int(number) if number != name and number.isdecimal() else None)

    @property
    def is_metric(self) -> bool:
        """False if the poses come from colour alone, so that the unit of length is unknown."""
        return not (self.is_estimated and self.name.startswith(_UNSCALED))

    @property
    def is_estimated(self) -> bool:
        """True if the frame comes from our own odometry, and not from given poses."""
        return self.number is not None


@dataclass(frozen=True, eq=False)
class Pose:
    """A camera's position and orientation in a coordinate frame."""

    matrix: np.ndarray  # 4x4 camera-to-world
    world: CoordinateFrame

    @property
    def position(self) -> np.ndarray:
        """The camera's position (x, y, z) in the world, in metres."""
        return self.matrix[:3, 3]

    @cached_property
    def inverse(self) -> np.ndarray:
        """The 4x4 world-to-camera matrix."""
        return np.linalg.inv(self.matrix)

    def distance_to(self, other: "Pose") -> float:
        """Return the distance to another pose in metres, with the rotation counted in too."""
        (ours, here), (theirs, there) = self._numbers, other._numbers
        chord = math.dist(ours, theirs) / math.sqrt(8)  # the sine of half the angle
        return math.dist(here, there) + METRES_PER_RADIAN * 2 * math.asin(min(chord, 1))

    @cached_property
    def _numbers(self) -> tuple[list[float], list[float]]:
        """The rotation and position as lists, on which `math` is far quicker than NumPy."""
        return self.matrix[:3, :3].ravel().tolist(), self.position.tolist()
