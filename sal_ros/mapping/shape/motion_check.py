"""Compares an earlier sighting's points with a later frame, to tell if the object has moved."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES
from sal_ros.data.observation import Observation
from sal_ros.geometry.box import transform
from sal_ros.geometry.depth_noise import depth_noise, is_depth_step
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.runtime.kernel import kernel


class MotionRules(NamedTuple):
    """Thresholds for deciding that an object has moved since a sighting."""

    least_shift: float = 0.003  # share of the distance: the noise of a mask's centre and extent
    pose_error: float = 0.3  # share of the camera's motion between the two frames
    # A smaller shift of the camera, as a share of the distance, shows the same side of an object.
    same_side: float = 0.12
    # A point lies on a surface within so many metres beyond the sensor's noise, from any viewpoint.
    on_surface: float = 0.008
    least_share: float = 0.06  # share of the points that depth must refute, with a still camera
    most_share: float = 0.4  # the largest share of the points that a pose error may explain


MOTION = MotionRules()


@dataclass(frozen=True, eq=False)
class Sighting:
    """One detection's points, with the pose of the camera that saw them."""

    pose: Pose
    points: np.ndarray  # Nx3, in the camera's frame

    @classmethod
    def of(cls, seen: Observation, index: int) -> "Sighting":
        """Make the sighting of a frame's detection `index`. The frame must have a pose."""
        assert seen.located.pose
        return cls(seen.located.pose, seen.detections[index].points)

    @cached_property
    def _moments(self) -> tuple[list[float], list[float], float]:
        """The centre, covariance and radius. `math` is far quicker on lists than on arrays."""
        center, covariance, radius = _moments(self.points, self.pose.matrix)
        return center.tolist(), covariance.tolist(), radius

    @property
    def distance(self) -> float:
        """The distance from the camera to the points' centre, in metres."""
        return math.dist(self._moments[0], self.pose.position.tolist())

    @property
    def radius(self) -> float:
        """The RMS distance of the points from their centre, in metres."""
        return self._moments[2]

    @property
    def noise(self) -> float:
        """The metres by which the centre and the radius vary while nothing moves."""
        return MOTION.least_shift * self.distance

    def has_pose_of(self, other: "Sighting") -> bool:
        """Return whether the camera has moved so little that its pose errs less than a mask."""
        return self._pose_error(other.pose) < self.noise

    def shows_side_of(self, other: "Sighting") -> bool:
        """Return whether both sightings are from so near each other that they show one side."""
        shift = math.dist(self.pose.position.tolist(), other.pose.position.tolist())
        return shift < MOTION.same_side * self.distance

    def shift_from(self, other: "Sighting") -> float:
        """Return the distance between the centres of two sightings, in metres."""
        return math.dist(self._moments[0], other._moments[0])

    def shift_since(self, other: "Sighting") -> np.ndarray:
        """Return the 4x4 translation from the other sighting's centre to this one's."""
        motion = np.eye(4)
        motion[:3, 3] = np.subtract(self._moments[0], other._moments[0])
        return motion

    def differs_from(self, other: "Sighting") -> bool:
        """Return whether place, size or orientation differ beyond noise and pose error."""
        (_, ours, radius), (_, theirs, _) = self._moments, other._moments
        reshaping = math.dist(ours, theirs) / max(radius, 1e-6)
        allowed = self.noise + self._pose_error(other.pose) / 2
        return max(self.shift_from(other), reshaping) > allowed

    def is_refuted(self, now: "Sighting", seen: Observation, index: int) -> bool:
        """Return whether the depth shows that the object has moved since this sighting.

        `now` is the sighting of the frame's detection `index`.
        """
        error, level = self._pose_error(now.pose), seen.located.grid.noise
        gap = min(depth_noise(now.distance, level) + error, MOTION.on_surface)
        cells, gaps = seen.located.visibility(transform(self.pose.matrix, self.points))
        refuted = np.count_nonzero(gaps > gap)
        if now.shows_side_of(self):  # Points behind the object's own mask mean that it came nearer.
            labels = seen.labels.ravel()
            refuted += _count_buried(cells, gaps, labels, index + 1, gap, now.distance, level)
        needed = min(MOTION.least_share + error / max(self.radius, 1e-6), MOTION.most_share)
        return bool(refuted > needed * len(self.points))

    def moved(self, motion: np.ndarray, world: CoordinateFrame) -> "Sighting":
        """Return the sighting with its pose moved by a 4x4 motion into `world`."""
        return Sighting(Pose(motion @ self.pose.matrix, world), self.points)

    def thinned(self) -> "Sighting":
        """Return the sighting with at most `SAMPLES` of its points."""
        return Sighting(self.pose, self.points[:: len(self.points) // SAMPLES + 1].copy())

    def _pose_error(self, later: Pose) -> float:
        return MOTION.pose_error * self.pose.distance_to(later)


@kernel
def _moments(points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the world mean, flattened covariance and RMS radius of Nx3 camera points."""
    mean, covariance, point = np.zeros(3), np.zeros(9), np.empty(3)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for axis in range(3):
            point[axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z
            mean[axis] += point[axis] / len(points)
        for entry in range(9):
            covariance[entry] += point[entry // 3] * point[entry % 3] / len(points)
    for entry in range(9):
        covariance[entry] -= mean[entry // 3] * mean[entry % 3]
    for axis in range(3):
        mean[axis] += pose[axis, 3]
    return mean, covariance, np.sqrt(max(covariance[0] + covariance[4] + covariance[8], 0))


@kernel
def _count_buried(
    cells: np.ndarray,
    gaps: np.ndarray,
    labels: np.ndarray,
    number: int,
    least_gap: float,
    distance: float,
    level: np.float32,
) -> int:
    """Count the points that lie more than `least_gap` metres behind detection `number`.

    Points that are a whole depth step behind it count only if they are the majority, since a few
    may be behind fingers that the mask has taken in. `level` is the sensor's noise level.
    """
    buried = covered = 0
    for index, cell in enumerate(cells):
        if cell >= 0 and labels[cell] == number and gaps[index] < -least_gap:
            buried += 1
            covered += is_depth_step(distance, distance - gaps[index], level)
    return buried if 2 * covered > len(cells) else buried - covered
