"""Whether given poses move as the images do, and if not, which convention they follow."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.box import transform
from sal_ros.frame import Frame

WORKING_WIDTH = 480  # pixels
FEATURES = 500
FEWEST_INLIERS = 20
FEWEST_WITNESSES = 10  # features that follow the given motion, and not the measured one
FIXED_CAMERA_ODDS = 1.1  # A thing carried past a bare wall looks just like a moving camera.
INLIER_ANGLE = 0.008  # radians
DEPTH_TOLERANCE = 0.03  # of the distance
DEPTH_GRID = 40  # samples along the image's width

# Motions are angles in radians: the turn itself, and the shift as seen from the scene.
STILL = 0.005
SHORTEST_BASELINE = 0.15  # below this, noise and latency would decide
ERROR_FLOOR = 0.02
ERROR_SHARE = 0.4  # of the motion; far above odometry's error, and below any convention's
SHORTEST_SHIFT = 0.04  # whose length means something
MOST_STRETCH = 1.7  # between the given shift's length and the measured one's
STEPS_JUDGED = 5
STEPS_TO_DECIDE = 3
TURNS_TO_DECIDE = 10  # of a camera that turns on the spot, and so never shows the scale

_OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_OPTICAL_IN_OPENGL = np.diag([1, -1, -1, 1])


def _with_quaternion_rolled(pose: np.ndarray, places: int) -> np.ndarray:
    quaternion = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), places)
    return np.block([[Rotation.from_quat(quaternion).as_matrix(), pose[:3, 3:]], [pose[3:]]])


def _with_rotation_inverted(pose: np.ndarray) -> np.ndarray:
    return np.block([[pose[:3, :3].T, pose[:3, 3:]], [pose[3:]]])


# What the poses may really be, and what makes them camera-to-world of the optical frame.
CONVENTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "": lambda pose: pose,
    "They seem to be world-to-camera: invert them.": np.linalg.inv,
    "They seem to be those of a body frame (x forward, z up): give the optical frame's, "
    "from TF with optical_frame (--optical-frame).": lambda pose: pose @ _OPTICAL_IN_BODY,
    "They seem to have OpenGL's or ARKit's axes (y up, z back): negate each rotation's second and "
    "third column.": lambda pose: pose @ _OPTICAL_IN_OPENGL,
    "They seem to be OpenGL view matrices: invert them, and negate each rotation's second and "
    "third column.": lambda pose: np.linalg.inv(pose) @ _OPTICAL_IN_OPENGL,
    "Their quaternions seem to be w, x, y, z: put w last.": (
        lambda pose: _with_quaternion_rolled(pose, -1)
    ),
    "Their quaternions seem to be x, y, z, w where w should come first.": (
        lambda pose: _with_quaternion_rolled(pose, 1)
    ),
    "Their rotations seem to be transposed.": _with_rotation_inverted,
}


class _Keyframe:
    def __init__(self, frame: Frame) -> None:
        assert frame.camera and frame.depth is not None and frame.pose is not None
        self.color, self.camera, self.depth = frame.color, frame.camera, frame.depth
        self.pose = frame.pose

    @cached_property
    def features(self) -> tuple[np.ndarray, np.ndarray | None]:
        """ORB features' Nx2 pixels and their descriptors."""
        zoom = min(WORKING_WIDTH / self.color.shape[1], 1)
        grey = cv2.cvtColor(self.color, cv2.COLOR_RGB2GRAY)
        if min(grey.shape) * zoom < 32:  # ORB's pyramid would run out of pixels.
            return np.empty((0, 2)), None
        small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        orb = cv2.ORB.create(FEATURES, nlevels=4, edgeThreshold=19, fastThreshold=8)
        corners, descriptors = orb.detectAndCompute(small, None)
        return (np.array([corner.pt for corner in corners]) + 0.5) / zoom - 0.5, descriptors

    def points_at(self, pixels: np.ndarray) -> np.ndarray:
        """Nx3, NaN without depth."""
        x, y = np.rint(pixels).astype(int).T
        return self.camera.rays(pixels) * self.depth[y, x, None]


class _Step(NamedTuple):
    """The camera's motion between two frames, as given and as the images show it."""

    poses: tuple[np.ndarray, np.ndarray]
    measured: np.ndarray  # 4x4, from the first camera's frame to the second's
    distance: float  # of the scene, in metres

    def given(self, convention: str = "", scale: float = 1.0) -> np.ndarray:
        before, after = map(CONVENTIONS[convention], self.poses)
        motion = np.linalg.inv(after) @ before
        motion[:3, 3] *= scale
        return motion

    def angles(self, motion: np.ndarray) -> np.ndarray:
        turn = Rotation.from_matrix(motion[:3, :3]).magnitude()
        return np.array([turn, np.linalg.norm(motion[:3, 3]) / self.distance])

    @property
    def stands_still(self) -> bool:
        return bool(self.angles(self.given()).sum() < STILL)

    def error(self, convention: str = "", scale: float = 1.0) -> float:
        """Above 1, the poses contradict the images."""
        given, sizes = self.given(convention, scale), self.angles(self.measured)
        errors = self.angles(np.linalg.inv(self.measured) @ given)
        shorter, longer = sorted([sizes[1], self.angles(given)[1]])
        stretch = longer / max(shorter, SHORTEST_SHIFT / MOST_STRETCH)
        return float(max(*errors / (ERROR_FLOOR + ERROR_SHARE * sizes), stretch / MOST_STRETCH))


class PoseCheck:
    """Give it frames with depth and a pose, a few a second."""

    def __init__(self) -> None:
        self._keyframe: _Keyframe | None = None
        self._steps: deque[_Step] = deque(maxlen=STEPS_JUDGED)
        self._agreeing_steps = self._agreeing_shifts = 0

    @property
    def is_settled(self) -> bool:
        return self.confirms_scale or self._agreeing_steps >= TURNS_TO_DECIDE

    @property
    def confirms_scale(self) -> bool:
        """Whether the camera has moved far enough to show that the depth is in the poses' unit."""
        return self._agreeing_shifts >= STEPS_TO_DECIDE

    def has_moved(self, frame: Frame) -> bool:
        assert frame.pose is not None
        return not self._keyframe or np.abs(frame.pose - self._keyframe.pose).max() > STILL

    def add(self, frame: Frame) -> None:
        before, after = self._keyframe, _Keyframe(frame)
        step = before and _measure(before, after)
        if step:
            baseline = max(step.angles(motion).sum() for motion in (step.measured, step.given()))
            if baseline < SHORTEST_BASELINE:
                return
            self._steps.append(step)
            if step.error() <= 1:
                self._agreeing_steps += 1
                self._agreeing_shifts += int(step.angles(step.measured)[1] > SHORTEST_SHIFT)
        self._keyframe = after

    def contradiction(self, is_final: bool = False) -> str | None:
        """One wrong step may be a loop closure. `is_final`: no further frames will come."""
        wrong = [step for step in self._steps if step.error() > 1]
        is_unanimous = is_final and len(wrong) == len(self._steps) > 1
        if len(wrong) < STEPS_TO_DECIDE and not is_unanimous:
            return None
        return f"The given poses contradict the motion in the images. {_diagnosis(wrong)}"


def _measure(before: _Keyframe, after: _Keyframe) -> _Step | None:
    """None if the images don't tell, or if it may be things that move and not the camera."""
    (pixels, descriptors), (later_pixels, later_descriptors) = before.features, after.features
    if descriptors is None or later_descriptors is None:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(descriptors, later_descriptors)
    points = before.points_at(pixels[[match.queryIdx for match in matches]])
    rays = after.camera.rays(later_pixels[[match.trainIdx for match in matches]])
    known = np.isfinite(points[:, 2] + rays[:, 0])
    points, rays = points[known], np.ascontiguousarray(rays[known, :2])
    if len(points) < FEWEST_INLIERS:
        return None
    is_found, turn, shift, inliers = cv2.solvePnPRansac(
        points, rays, np.eye(3), np.zeros(4), iterationsCount=200, reprojectionError=INLIER_ANGLE
    )
    if not is_found or inliers is None or len(inliers) < FEWEST_INLIERS:
        return None
    measured = np.block([[cv2.Rodrigues(turn)[0], shift], [np.array([0, 0, 0, 1])]])
    step = _Step((before.pose, after.pose), measured, float(np.median(points[inliers, 2])))
    if step.error() <= 1:
        return step
    given = step.given()
    witnesses = _follow(points, rays, given) & ~_follow(points, rays, measured)
    as_given, as_measured = (_depth_agreement(before, after, each) for each in (given, measured))
    is_outweighed = as_measured > as_given * (FIXED_CAMERA_ODDS if step.stands_still else 1)
    return step if is_outweighed and witnesses.sum() < FEWEST_WITNESSES else None


def _follow(points: np.ndarray, rays: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Which of the points the motion brings onto their rays."""
    moved = transform(motion, points)
    return np.linalg.norm(moved[:, :2] - rays * moved[:, 2:], axis=1) < INLIER_ANGLE * moved[:, 2]


def _depth_agreement(before: _Keyframe, after: _Keyframe, motion: np.ndarray) -> int:
    """How many samples of the first depth image the motion brings onto the second."""
    height, width = before.depth.shape
    stride = max(width // DEPTH_GRID, 1)
    grid = np.mgrid[:width:stride, :height:stride].reshape(2, -1).T
    moved = transform(motion, before.points_at(grid))
    moved = moved[moved[:, 2] > 0]
    pixels = np.rint(after.camera.project(moved))
    inside = ((pixels >= 0) & (pixels < after.depth.shape[::-1])).all(axis=1)
    (x, y), expected = pixels[inside].astype(int).T, moved[inside, 2]
    return int((np.abs(after.depth[y, x] / expected - 1) < DEPTH_TOLERANCE).sum())


def _diagnosis(steps: Sequence[_Step]) -> str:
    if all(step.stands_still for step in steps):
        return "They stand still while the camera moves: give poses in a fixed frame."

    def misfit(convention: str, scale: float) -> float:
        return float(np.median([step.error(convention, scale) for step in steps]))

    for scale_of in (lambda _: 1.0, lambda convention: _scale(steps, convention)):
        best = min(CONVENTIONS, key=lambda each: misfit(each, scale_of(each)))
        if misfit(best, scale := scale_of(best)) <= 1:
            return f"{best} {_scale_advice(scale)}".strip()
    return (
        "Check that they are camera-to-world poses of the optical frame, on the images' clock, "
        "and that the intrinsics are this camera's."
    )


def _scale(steps: Sequence[_Step], convention: str) -> float:
    """The factor that gives the poses' shifts the measured lengths."""
    measured = sum(np.linalg.norm(step.measured[:3, 3]) for step in steps)
    given = sum(np.linalg.norm(step.given(convention)[:3, 3]) for step in steps)
    return float(max(measured, 1e-9) / max(given, 1e-9))


def _scale_advice(scale: float) -> str:
    if scale == 1:
        return ""
    for name, length in [("millimetres", 0.001), ("centimetres", 0.01)]:
        if 0.5 < scale / length < 2:
            return f"Their positions seem to be in {name}: give metres."
    return (
        f"They move {1 / scale:.2g} times as far as the depth shows. Give them in metres; if they "
        f"are, the depth unit is wrong: set depth_scale (--depth-scale) to about {1 / scale:.2g} "
        "times the present one."
    )
