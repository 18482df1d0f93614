"""Checks that given poses move as the images do, and diagnoses them if they don't."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.data.frame import Frame
from sal_ros.geometry.box import transform
from sal_ros.geometry.feature_tracking import solve_pnp
from sal_ros.io.geometry.pose_conventions import (
    AS_GIVEN,
    CONVENTIONS,
    ConventionVote,
    Matches,
    motion_between,
)
from sal_ros.preprocessing.checks.features import Features
from sal_ros.preprocessing.checks.freeze import sampled_rows
from sal_ros.preprocessing.checks.reprojection import depth_agreement

FEWEST_INLIERS = 20
FEWEST_GIVEN_INLIERS = 10  # So many features that follow only the given motion clear the poses.
# If the poses stand still, the measured motion must fit this much better, because a thing that is
# moved past a bare wall looks just like a moving camera.
FIXED_CAMERA_ODDS = 1.1
# If this share of the depth follows the given motion, that may be right.
AGREEING_DEPTH_SHARE = 0.9
INLIER_ANGLE = 0.008  # radians

# Motions are measured in radians: the rotation, plus the translation over the scene's distance.
STILL = 0.005
SHORTEST_BASELINE = 0.15  # In a shorter motion, noise and latency would decide.
ERROR_FLOOR = 0.02
ERROR_SHARE = 0.4  # of the motion; far above odometry's error, and below a wrong convention's
SHORTEST_SHIFT = 0.04  # The length of a shorter translation is too noisy to compare.
MOST_STRETCH = 1.7  # the largest allowed ratio between given and measured translation lengths
STEPS_KEPT = 5
STEPS_TO_DECIDE = 3
TURNS_TO_DECIDE = 10  # agreeing steps that suffice if the camera only turns, and so shows no scale
# So many image pairs must agree with the poses: fewer if no other convention fits, more if one
# does.
PAIRS_TO_SETTLE, MOST_PAIRS = 8, 100

_GENERAL_ADVICE = (
    "Check that they are camera-to-world poses of the optical frame, on the images' clock, "
    "and that the intrinsics are this camera's."
)


class _PosedFrame:
    def __init__(self, frame: Frame) -> None:
        assert frame.camera and frame.pose is not None
        self.frame, self.camera, self.pose = frame, frame.camera, frame.pose

    @cached_property
    def features(self) -> Features:
        return Features.of(self.frame.color)

    def matches(self, later: "_PosedFrame") -> Matches:
        pixels, later_pixels = self.features.matches(later.features)
        (x, y), depth = np.rint(pixels).astype(int).T, self.frame.depth
        depths = np.full(len(x), np.nan) if depth is None else depth[y, x]
        before, after = self.camera.rays(pixels), later.camera.rays(later_pixels)
        known = np.isfinite(before[:, 0] + after[:, 0])
        return Matches(before[known], after[known], depths[known])


class _Step(NamedTuple):
    """The camera's motion between two frames, as given and as the images show it."""

    poses: tuple[np.ndarray, np.ndarray]
    measured: np.ndarray  # 4x4, from the first camera's frame to the second's
    distance: float  # the scene's median depth in metres

    def given(self, convention: str = AS_GIVEN, scale: float = 1.0) -> np.ndarray:
        motion = motion_between(self.poses, convention)
        motion[:3, 3] *= scale
        return motion

    def angles(self, motion: np.ndarray) -> np.ndarray:
        turn = Rotation.from_matrix(motion[:3, :3]).magnitude()
        return np.array([turn, np.linalg.norm(motion[:3, 3]) / self.distance])

    @property
    def stands_still(self) -> bool:
        return bool(self.angles(self.given()).sum() < STILL)

    def error(self, convention: str = AS_GIVEN, scale: float = 1.0) -> float:
        """Return the difference between given and measured motion; above 1 they contradict."""
        given, sizes = self.given(convention, scale), self.angles(self.measured)
        errors = self.angles(np.linalg.inv(self.measured) @ given)
        shorter, longer = sorted([sizes[1], self.angles(given)[1]])
        stretch = longer / max(shorter, SHORTEST_SHIFT / MOST_STRETCH)
        return float(max(*errors / (ERROR_FLOOR + ERROR_SHARE * sizes), stretch / MOST_STRETCH))


class PoseCheck:
    """Compares given poses with the motion in the images, for a few frames per second.

    The frames need intrinsics. The pose conventions are tried on any motion. If there is depth,
    longer steps are measured as well, which shows a wrong scale and poses that follow no
    convention.
    """

    def __init__(self) -> None:
        self.contradiction: str | None = None
        self._reference: _PosedFrame | None = None
        self._last_rows = b""
        self._vote = ConventionVote()
        self._steps: deque[_Step] = deque(maxlen=STEPS_KEPT)
        self._agreeing_steps = self._agreeing_shifts = 0

    @property
    def is_settled(self) -> bool:
        """True once the poses have agreed with the images, and no other convention has."""
        vote, has_depth = self._vote, self._reference and self._reference.frame.depth is not None
        if self.contradiction or (vote.is_ambiguous and vote.agreeing_pairs < MOST_PAIRS):
            return False
        if has_depth:
            return self.confirms_scale or self._agreeing_steps >= TURNS_TO_DECIDE
        return vote.agreeing_pairs >= PAIRS_TO_SETTLE

    @property
    def confirms_scale(self) -> bool:
        """True if the camera has moved far enough to show that the depth is in the poses' unit."""
        return self._agreeing_shifts >= STEPS_TO_DECIDE

    @property
    def warning(self) -> str | None:
        """The message for poses that do not fit, where no depth tells what has moved."""
        if not (self._reference and self._reference.frame.depth is None):
            return None
        is_doubtful = self._vote.is_unexplained and not self.contradiction
        text = f"The given poses do not explain the motion in the images. {_GENERAL_ADVICE}"
        return text if is_doubtful else None

    def has_moved(self, frame: Frame) -> bool:
        """Return whether the frame's pose differs from that of the frame it is compared with."""
        assert frame.pose is not None
        return not self._reference or np.abs(frame.pose - self._reference.pose).max() > STILL

    def add(self, frame: Frame) -> None:
        """Compare one more frame with an earlier one, and update `contradiction`."""
        before, after = self._reference, _PosedFrame(frame)
        last_rows, self._last_rows = self._last_rows, sampled_rows(frame.color)
        if self._last_rows == last_rows:  # A frozen camera is no fault of the poses.
            return
        if before:
            matches = before.matches(after)
            baseline = self._vote.add((before.pose, after.pose), matches)
            if before.frame.depth is not None and frame.depth is not None:
                step = _measure(before, after, matches)
                baseline = self._add_step(step) if step else np.inf
            self.update_contradiction()
            if baseline < SHORTEST_BASELINE:
                return
        self._reference = after

    def update_contradiction(self, is_final: bool = False) -> None:
        """Update `contradiction` from the evidence so far, of which less suffices if `is_final`."""
        # A single one may be a loop closure.
        wrong = [step for step in self._steps if step.error() > 1]
        is_unanimous = is_final and len(wrong) == len(self._steps) > 1
        cause = self._vote.better_convention(is_final)
        if not cause and (len(wrong) >= STEPS_TO_DECIDE or is_unanimous):
            cause = _diagnosis(wrong)
        self.contradiction = (
            cause and f"The given poses contradict the motion in the images. {cause}"
        )

    def _add_step(self, step: _Step) -> float:
        """Count the step if it is long enough, and return its length as an angle."""
        baseline = max(step.angles(motion).sum() for motion in (step.measured, step.given()))
        if baseline >= SHORTEST_BASELINE:
            self._steps.append(step)
            if step.error() <= 1:
                self._agreeing_steps += 1
                self._agreeing_shifts += int(step.angles(step.measured)[1] > SHORTEST_SHIFT)
        return float(baseline)


def _measure(before: _PosedFrame, after: _PosedFrame, matches: Matches) -> _Step | None:
    """Measure the camera's motion, or return None if it is unclear or objects may have moved."""
    known = np.isfinite(matches.depths)
    points, rays = (matches.before * matches.depths[:, None])[known], matches.after[known, :2]
    if len(points) < FEWEST_INLIERS:
        return None
    measured, inliers = solve_pnp(points, rays, INLIER_ANGLE, 200, cv2.SOLVEPNP_ITERATIVE)
    if len(inliers) < FEWEST_INLIERS:
        return None
    step = _Step((before.pose, after.pose), measured, float(np.median(points[inliers, 2])))
    if step.error() <= 1:
        return step
    given = step.given()
    given_inliers = _follow(points, rays, given) & ~_follow(points, rays, measured)
    (as_given, landed), (as_measured, _) = (
        depth_agreement(before.frame, after.frame, each) for each in (given, measured)
    )
    if as_given > max(AGREEING_DEPTH_SHARE * landed, as_measured / 2):
        return None  # In a row of equal things, the features may have matched their neighbours.
    is_outweighed = as_measured > as_given * (FIXED_CAMERA_ODDS if step.stands_still else 1)
    return step if is_outweighed and given_inliers.sum() < FEWEST_GIVEN_INLIERS else None


def _follow(points: np.ndarray, rays: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """Return which of the Nx3 points the motion brings onto their Nx2 rays."""
    moved = transform(motion, points)
    return np.linalg.norm(moved[:, :2] - rays * moved[:, 2:], axis=1) < INLIER_ANGLE * moved[:, 2]


def _diagnosis(steps: Sequence[_Step]) -> str:
    if all(step.stands_still for step in steps):
        return "They stand still while the camera moves: give poses in a fixed frame."

    def misfit(convention: str, scale: float) -> float:
        return float(np.median([step.error(convention, scale) for step in steps]))

    for scale_of in (lambda _: 1.0, lambda convention: _scale(steps, convention)):
        best = min(CONVENTIONS, key=lambda each: misfit(each, scale_of(each)))
        if misfit(best, scale := scale_of(best)) <= 1:
            return f"{best} {_scale_advice(scale)}".strip()
    return _GENERAL_ADVICE


def _scale(steps: Sequence[_Step], convention: str) -> float:
    """Return the factor that gives the poses' translations the measured lengths."""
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
