"""Compares given poses with the odometry, because they may jump, stall or arrive late."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import Discrepancy
from sal_ros.geometry.poses import Pose
from sal_ros.geometry.twists import share_of
from sal_ros.localization.icp import MIN_OVERLAP, evaluate_motion
from sal_ros.localization.odometry import Estimate
from sal_ros.localization.rgbd_image import RgbdImage


class DisagreementRules(NamedTuple):
    """Thresholds for deciding that the images contradict a given pose."""

    floor: float = 0.03  # metres of disagreement that are always tolerated
    # The share of the distance from the keyframe that is also tolerated, for a rough calibration or
    # clock.
    motion_share: float = 0.25
    score_ratio: float = 1.15  # the factor by which the odometry's pose must score better
    least_correction: float = 0.005  # metres; a smaller correction is not worth its time
    # Poses run on smoothly if the camera can have got there with this change of speed.
    acceleration: float = 0.5  # metres per second squared


class JumpRules(NamedTuple):
    """Parameters for spreading a pose jump over the path since the previous similar jump."""

    # An earlier jump below this share of the new one's size is taken to have left the drift in
    # place.
    similar_size: float = 0.5
    # Metres per metre of path; a jump is spread over at least the path that this rate needs.
    fastest_drift: float = 0.1
    same_jump: float = 1.5  # seconds within which jumps count as one, since TF interpolates a jump
    remembered: int = 100  # the number of jumps that are kept


DISAGREEMENT, JUMPS = DisagreementRules(), JumpRules()
LONGEST_LAG = 10 * 10**9  # ns by which a pose may be late
# The longest gap between two frames, in ns, in which a late pose is interpolated.
LONGEST_STEP = 300_000_000
_WHOLE_MAP = -1  # in place of the keyframe at which a drift began


class _Step(NamedTuple):
    stamp_ns: int
    pose: Pose
    keyframe: int  # the id of the newest keyframe at that time
    travelled: float  # metres of path since the last given pose, turns included


class _Jump(NamedTuple):
    time: float
    length: float
    start: int  # the keyframe at which the drift that it corrects began
    end: int


class Gap(NamedTuple):
    """The odometry's error after a stretch without given poses, between two keyframe ids."""

    discrepancy: Discrepancy
    start: int  # This keyframe and older ones stay in place.
    end: int  # Younger ones than this move in full.


class Jump(NamedTuple):
    """A jump of the given poses, by which their source has corrected its own drift."""

    discrepancy: Discrepancy
    start: int  # the id of the keyframe at which the drift began; 0 for the camera's first
    least_path: float  # metres over which the drift has built up, at least


def is_smooth(last: Pose, given: Pose, speed: float, seconds: float) -> bool:
    """Return whether a camera with that speed in metres per second can have made this step."""
    rules = DISAGREEMENT
    reach = (1 + rules.motion_share) * speed * seconds + rules.acceleration * seconds**2 / 2
    return last.world == given.world and last.distance_to(given) < reach


def disagrees(estimate: Estimate, given: Pose) -> bool:
    """Return whether an estimate is farther from the given pose than calibration explains."""
    moved = estimate.reference.pose.distance_to(estimate.pose)
    return (
        estimate.pose.distance_to(given) >= DISAGREEMENT.floor + DISAGREEMENT.motion_share * moved
    )


def refutes(estimate: Estimate, image: RgbdImage, given: Pose, is_smooth: bool = False) -> bool:
    """Return whether the image was clearly not taken from the given pose.

    The pose of the estimate's reference keyframe is assumed to be right. Against a pose that
    `is_smooth`, it is not enough that more of the image fits elsewhere, as a look-alike's would.
    """
    alignment = estimate.alignment
    if not (disagrees(estimate, given) and alignment.is_valid) or alignment.is_unconstrained:
        return False
    as_given = alignment.motion @ estimate.pose.inverse @ given.matrix
    fit = evaluate_motion(image.surface, estimate.reference.image.surface, as_given)
    if is_smooth and fit.overlap < MIN_OVERLAP:
        return False
    for_overlap = alignment.overlap / fit.overlap if is_smooth else 1
    return alignment.score > DISAGREEMENT.score_ratio * fit.score * for_overlap


class GivenPoses:
    """Explains differences between given poses and the odometry's path as gaps or jumps."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._has_moved = self._repeats = False
        self._last_late_ns: int | None = None
        self._own_path: deque[_Step] = deque()  # the odometry's path since the last given pose
        self._jumps: deque[_Jump] = deque(maxlen=JUMPS.remembered)
        # A drift that a loop closure found before the given poses corrected it.
        self._offset: Discrepancy | None = None

    @property
    def may_be_stale(self) -> bool:
        """True if the given pose repeats after having moved. A fixed camera's never moves."""
        return self._repeats and self._has_moved

    @property
    def repeats(self) -> bool:
        """True if the latest given pose equals the one before it."""
        return self._repeats

    def note(self, matrix: np.ndarray) -> None:
        """Take the next given 4x4 pose, and update `repeats` and `may_be_stale`."""
        self._repeats = self._last is not None and np.allclose(matrix, self._last, 0, 1e-9)
        self._has_moved |= self._last is not None and not self._repeats
        self._last = matrix

    @property
    def were_missing(self) -> bool:
        """True if the odometry has located frames without a given pose since the last one."""
        return len(self._own_path) > 1

    def record(self, stamp_ns: int, pose: Pose, keyframe: int, is_given: bool) -> None:
        """Append a frame's pose and the newest keyframe's id. A given pose restarts the path."""
        path = self._own_path
        if is_given or (path and stamp_ns < path[-1].stamp_ns):
            path.clear()
        travelled = path[-1].travelled + path[-1].pose.distance_to(pose) if path else 0.0
        path.append(_Step(stamp_ns, pose, keyframe, travelled))
        while len(path) > 2 and stamp_ns - path[1].stamp_ns > LONGEST_LAG:
            del path[1]  # The first step stays, to mark where the given poses stopped.

    def explain_late(self, stamp_ns: int, given: Pose, time: float) -> Gap | Jump | None:
        """Explain how a given pose that arrived late for `stamp_ns` differs, if it does."""
        path = self._own_path
        index = next((n for n, step in enumerate(path) if step.stamp_ns >= stamp_ns), None)
        if index is None or stamp_ns == self._last_late_ns:
            return None
        self._last_late_ns = stamp_ns
        before, after = path[max(index - 1, 0)], path[index]
        own = after.pose if after.stamp_ns == stamp_ns else _between(before, after, stamp_ns)
        if not own:
            return None
        explanation = self.explain(Discrepancy(own, given), time, after)
        for _ in range(index - 1):
            path.popleft()
        return explanation

    def explain(
        self, discrepancy: Discrepancy, time: float, step: _Step | None = None
    ) -> Gap | Jump | None:
        """Explain how the odometry's pose differs from the given one, by default at the latest."""
        first, step = self._own_path[0], step or self._own_path[-1]
        gap, (own, given, _) = Gap(discrepancy, first.keyframe, step.keyframe), discrepancy
        if own.world != given.world:
            return gap if own.world.is_estimated else None
        if discrepancy.length < DISAGREEMENT.least_correction:
            return None
        travelled = step.travelled - first.travelled
        own_error = DISAGREEMENT.floor + DISAGREEMENT.motion_share * travelled
        if self.were_missing and discrepancy.length < own_error:
            return gap
        return self._jump(discrepancy, step.keyframe, time)

    def move(self, discrepancy: Discrepancy) -> None:
        """Correct the recorded path, as the camera's latest pose was."""
        motion, (assumed, actual, _) = discrepancy.motion, discrepancy
        self._own_path = deque(
            step._replace(pose=Pose(motion @ step.pose.matrix, actual.world))
            if step.pose.world == assumed.world
            else step
            for step in self._own_path
        )

    def note_drift(self, discrepancy: Discrepancy) -> None:
        """Remember by how much a loop closure has moved the past, to suit the given poses."""
        self._offset = discrepancy

    def _jump(self, discrepancy: Discrepancy, keyframe: int, time: float) -> Jump:
        length, last = discrepancy.length, self._jumps[-1] if self._jumps else None
        if last and time - last.time < JUMPS.same_jump:
            self._jumps.pop()
            length, start = length + last.length, last.start
        elif self._undoes_offset(discrepancy):
            start = _WHOLE_MAP
        else:
            similar = [each for each in self._jumps if each.length > JUMPS.similar_size * length]
            start = similar[-1].end if similar else 0
        self._jumps.append(_Jump(time, length, start, keyframe))
        least_path = math.inf if start == _WHOLE_MAP else length / JUMPS.fastest_drift
        return Jump(discrepancy, max(start, 0), least_path)

    def _undoes_offset(self, jump: Discrepancy) -> bool:
        offset, self._offset = self._offset, None
        if offset is None:
            return False
        after_both = Pose(jump.motion @ offset.actual.matrix, offset.actual.world)
        return Discrepancy(offset.assumed, after_both).length < offset.length


def _between(before: _Step, after: _Step, stamp_ns: int) -> Pose | None:
    is_short = 0 < after.stamp_ns - before.stamp_ns <= LONGEST_STEP
    if not (is_short and before.pose.world == after.pose.world):
        return None
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    part = share_of(Discrepancy(before.pose, after.pose).motion, share, before.pose.position)
    return Pose(part @ before.pose.matrix, before.pose.world)
