"""Compares given poses with the odometry, because they may jump, stall or arrive late."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import Pose
from sal_ros.localization.icp import evaluate_motion
from sal_ros.localization.keyframe import RgbdImage
from sal_ros.localization.odometry import Estimate


class DisagreementRules(NamedTuple):
    """Thresholds for deciding that the images contradict a given pose."""

    floor: float = 0.03  # metres of disagreement that are always tolerated
    # The share of the distance from the keyframe that is also tolerated, for a rough calibration or
    # clock.
    motion_share: float = 0.25
    score_ratio: float = 1.15  # the factor by which the odometry's pose must score better
    least_correction: float = 0.005  # metres; a smaller correction is not worth its time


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


class _Step(NamedTuple):
    stamp_ns: int
    pose: Pose
    odometer: float


class _Jump(NamedTuple):
    time: float
    length: float
    start: float
    end: float


def refutes(estimate: Estimate, image: RgbdImage, given: Pose) -> bool:
    """Return whether the image was clearly not taken from the given pose.

    The pose of the estimate's reference keyframe is assumed to be right.
    """
    reference, rules = estimate.reference, DISAGREEMENT
    tolerance = rules.floor + rules.motion_share * reference.pose.distance_to(estimate.pose)
    if estimate.pose.distance_to(given) < tolerance or estimate.alignment.is_unconstrained:
        return False
    as_given = estimate.alignment.motion @ estimate.pose.inverse @ given.matrix
    fit = evaluate_motion(image.surface, reference.image.surface, as_given)
    return estimate.alignment.is_valid and estimate.alignment.score > rules.score_ratio * fit.score


class GivenPoses:
    """Turns differences between given poses and the odometry's path into map corrections."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._has_moved = self._repeats = False
        self._last_late_ns: int | None = None
        self._own_path: deque[_Step] = deque()  # the odometry's path since the last given pose
        self._jumps: deque[_Jump] = deque(maxlen=JUMPS.remembered)
        # A drift that a loop closure found before the given poses corrected it.
        self._offset: MapCorrection | None = None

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

    def record(self, stamp_ns: int, pose: Pose, odometer: float, is_given: bool) -> None:
        """Append a frame's pose to the path. A given pose restarts the path."""
        path = self._own_path
        if is_given or (path and stamp_ns < path[-1].stamp_ns):
            path.clear()
        path.append(_Step(stamp_ns, pose, odometer))
        while len(path) > 2 and stamp_ns - path[1].stamp_ns > LONGEST_LAG:
            del path[1]  # The first step stays, to mark where the given poses stopped.

    def late_correction(self, stamp_ns: int, given: Pose, time: float) -> MapCorrection | None:
        """Return the correction, if any, from a given pose that arrived late for `stamp_ns`."""
        path = self._own_path
        index = next((n for n, step in enumerate(path) if step.stamp_ns >= stamp_ns), None)
        if index is None or stamp_ns == self._last_late_ns:
            return None
        self._last_late_ns = stamp_ns
        before, after = path[max(index - 1, 0)], path[index]
        own = after.pose if after.stamp_ns == stamp_ns else _between(before, after, stamp_ns)
        if not own:
            return None
        correction = self.correction(own, given, after.odometer, time)
        for _ in range(index - 1):
            path.popleft()
        return correction

    def correction(
        self, own: Pose, given: Pose, odometer: float, time: float
    ) -> MapCorrection | None:
        """Return the correction, if any, from the odometry's pose to the given one of that time."""
        whole = MapCorrection.of_pose(own, given)
        if own.world != given.world:
            return whole if own.world.is_estimated else None
        if whole.length < DISAGREEMENT.least_correction:
            return None
        start = self._own_path[0].odometer if self.were_missing else odometer
        own_error = DISAGREEMENT.floor + DISAGREEMENT.motion_share * (odometer - start)
        if self.were_missing and whole.length < own_error:
            return whole._replace(start=start, end=odometer)
        return self._jump(whole, odometer, time)

    def correct(self, correction: MapCorrection) -> None:
        """Apply a map correction to the recorded path and jumps."""
        highest = correction.highest_reading
        for index, (stamp_ns, pose, odometer) in enumerate(list(self._own_path)):
            pose = correction.applied_to(pose, odometer)
            self._own_path[index] = _Step(stamp_ns, pose, min(odometer, highest))
        for index, jump in enumerate(list(self._jumps) if correction.closes_loop else []):
            self._jumps[index] = jump._replace(
                start=min(jump.start, highest), end=min(jump.end, highest)
            )
        if correction.moves_past and correction.length > DISAGREEMENT.floor:
            self._offset = correction

    def _jump(self, whole: MapCorrection, odometer: float, time: float) -> MapCorrection:
        length, last = whole.length, self._jumps[-1] if self._jumps else None
        if last and time - last.time < JUMPS.same_jump:
            self._jumps.pop()
            length, start = length + last.length, last.start
        elif self._undoes_offset(whole):
            start = -math.inf
        else:
            similar = [each for each in self._jumps if each.length > JUMPS.similar_size * length]
            start = similar[-1].end if similar else 0.0
        start = min(start, odometer - length / JUMPS.fastest_drift)
        self._jumps.append(_Jump(time, length, start, odometer))
        if start == -math.inf:
            return whole._replace(is_jump=True)
        return whole._replace(start=start, end=odometer, is_jump=True)

    def _undoes_offset(self, jump: MapCorrection) -> bool:
        offset, self._offset = self._offset, None
        if offset is None:
            return False
        return offset._replace(motion=jump.motion @ offset.motion).length < offset.length


def _between(before: _Step, after: _Step, stamp_ns: int) -> Pose | None:
    is_short = 0 < after.stamp_ns - before.stamp_ns <= LONGEST_STEP
    if not (is_short and before.pose.world == after.pose.world):
        return None
    way = MapCorrection.of_pose(before.pose, after.pose)
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    return way._replace(start=0, end=1).applied_to(before.pose, share)
