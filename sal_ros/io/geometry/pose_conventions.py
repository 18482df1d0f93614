"""Finds which of the common pose conventions explains the motion in the images."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

# All angles here are in radians.
LEAST_FLOW = 0.02  # With less feature motion and less camera rotation, noise would decide.
ERROR_FLOOR = 0.004
ERROR_SHARE = 0.25  # of the flow, to allow for rough poses and intrinsics
NEAREST = 0.15  # metres; a feature without depth is assumed to be at least this far away
DEPTH_ERROR = 1.2  # the factor by which a feature's depth may be off
FEWEST_MATCHES = 20
FITTING_SHARE = 0.65  # A convention fits if this share of the matches follows it.
# A convention beats the given one if the given one's error is large, and this many times its own.
ERROR_RATIO, LARGE_ERROR = 2.0, 0.5
# A convention does not win if this share of the matches follows the given one and not it, since the
# other matches may be on things that move or repeat.
GIVEN_INLIER_SHARE = 0.04
PAIRS_KEPT = 10
PAIRS_TO_DECIDE = 3
MAJORITY = 0.8  # of the pairs kept

_OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_OPTICAL_IN_OPENGL = np.diag([1, -1, -1, 1])
_MIRRORED_Y = np.diag([1, -1, 1, 1])


def _with_quaternion_rolled(pose: np.ndarray, places: int) -> np.ndarray:
    quaternion = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), places)
    return np.block([[Rotation.from_quat(quaternion).as_matrix(), pose[:3, 3:]], [pose[3:]]])


def _with_rotation_inverted(pose: np.ndarray) -> np.ndarray:
    return np.block([[pose[:3, :3].T, pose[:3, 3:]], [pose[3:]]])


AS_GIVEN = ""
# Each key says what the poses may really be, the commonest first. Its function converts such a pose
# to a camera-to-world pose of the optical frame.
CONVENTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    AS_GIVEN: lambda pose: pose,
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
    "They seem to be left-handed, as Unity's are (y up, z forward): negate each matrix's second "
    "row and second column.": lambda pose: _MIRRORED_Y @ pose @ _MIRRORED_Y,
    "They seem to have x left and y up, as in PyTorch3D or beside an image that was turned over: "
    "negate each rotation's first and second column.": lambda pose: pose @ np.diag([-1, -1, 1, 1]),
}


def motion_between(poses: tuple[np.ndarray, np.ndarray], convention: str) -> np.ndarray:
    """Return the 4x4 motion from the first camera's frame to the second's, under a convention."""
    before, after = map(CONVENTIONS[convention], poses)
    return np.linalg.inv(after) @ before


class Matches(NamedTuple):
    """Features that were matched between two images, as Nx3 rays with z = 1."""

    before: np.ndarray
    after: np.ndarray
    depths: np.ndarray  # metres in the first image; NaN where unknown

    @property
    def flow(self) -> float:
        """The median angle by which the features have moved in the image."""
        return float(np.median(np.linalg.norm(self.after - self.before, axis=1)))

    def errors(self, motion: np.ndarray) -> np.ndarray:
        """Return the angle between each feature and the nearest place that a 4x4 motion allows.

        The allowed places are a piece of the epipolar line, which is short if the depth is known
        and otherwise reaches to infinity.
        """
        turned, shift = self.before @ motion[:3, :3].T, motion[:3, 3]
        far, near = (
            _unit(turned + np.outer(np.nan_to_num(factor / self.depths, nan=otherwise), shift))
            for factor, otherwise in [(1 / DEPTH_ERROR, 0.0), (DEPTH_ERROR, 1 / NEAREST)]
        )
        seen, line = _unit(self.after), near - far
        along = ((seen - far) * line).sum(axis=1) / ((line * line).sum(axis=1) + 1e-18)
        return np.linalg.norm(seen - _unit(far + along.clip(0, 1)[:, None] * line), axis=1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-18)


class _Scores(NamedTuple):
    """The scores of each convention on one pair of images."""

    shares: np.ndarray  # the share of the matches that follow the convention
    errors: np.ndarray  # the mean error of the matches, from 0 to 1
    wins: np.ndarray  # whether the convention clearly beats the given one

    @classmethod
    def of(cls, errors: np.ndarray) -> "_Scores":
        """Score errors with a row per convention and a column per match. Inliers are below 1."""
        shares, means = (errors < 1).mean(axis=1), errors.clip(0, 1).mean(axis=1)
        given_inliers = ((errors[0] < 0.5) & (errors > 1)).mean(axis=1)
        is_closer = means[0] > np.maximum(ERROR_RATIO * means, LARGE_ERROR)
        return cls(shares, means, is_closer & (given_inliers < GIVEN_INLIER_SHARE))


class ConventionVote:
    """Tries every convention on pairs of images, with or without depth."""

    def __init__(self) -> None:
        self._pairs: deque[_Scores] = deque(maxlen=PAIRS_KEPT)
        self._is_ruled_out = np.zeros(len(CONVENTIONS), bool)
        self.agreeing_pairs = 0

    @property
    def is_ambiguous(self) -> bool:
        """True while the motion so far fits another convention as well as the given one."""
        return not self._is_ruled_out[1:].all()

    def add(self, poses: tuple[np.ndarray, np.ndarray], matches: Matches) -> float:
        """Score a pair of images, and return how far the camera has moved, as an angle."""
        if len(matches.before) < FEWEST_MATCHES:
            return np.inf
        turn = Rotation.from_matrix(motion_between(poses, AS_GIVEN)[:3, :3]).magnitude()
        if (flow := max(matches.flow, float(turn))) < LEAST_FLOW:
            return flow
        errors = np.array([matches.errors(motion_between(poses, each)) for each in CONVENTIONS])
        self._pairs.append(scores := _Scores.of(errors / (ERROR_FLOOR + ERROR_SHARE * flow)))
        if scores.shares[0] >= FITTING_SHARE and scores.errors[0] < LARGE_ERROR:
            self.agreeing_pairs += 1
            self._is_ruled_out |= scores.errors > max(scores.errors[0] + 0.1, LARGE_ERROR)
        return flow

    def better_convention(self, is_final: bool = False) -> str | None:
        """Name the convention that fits where the poses as given do not, if there is one.

        Set `is_final` if no further pairs will come; a single pair may then decide.
        """
        if not self._pairs:
            return None
        shares, errors, wins = np.stack(self._pairs, axis=1)
        needed = min(PAIRS_TO_DECIDE, (len(wins) + 1) // 2) if is_final else PAIRS_TO_DECIDE
        is_better = (wins.sum(axis=0) >= needed) & (
            (shares >= FITTING_SHARE).mean(axis=0) >= MAJORITY
        )
        if not is_better.any():
            return None
        error = np.where(is_better, errors.mean(axis=0), np.inf)
        return [*CONVENTIONS][int(np.argmax(error <= 1.2 * error.min()))]

    @property
    def is_unexplained(self) -> bool:
        """True if the poses as given have failed on nearly all of the latest pairs."""
        refuted = sum(pair.shares[0] < GIVEN_INLIER_SHARE for pair in self._pairs)
        return bool(refuted >= max(PAIRS_KEPT / 2, MAJORITY * len(self._pairs)))
