"""Interpolates one link of `/tf` between its samples, and holds it beyond them where safe."""

import bisect
import itertools
import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from sal_ros.io.geometry.poses import Trajectory

SLOW_PERIOD = 250_000_000  # ns; a faster link's next sample is worth waiting for
MISSED_PERIODS = 2.5  # A link that is silent for longer has stopped.
CORRECTION_LIFETIME = 10_000_000_000  # ns for which a localiser's correction stays valid at least
TOLERANCE = 0.02  # metres by which a pose that was not measured may misplace a point 1 m away
MOST_OUT_OF_ORDER = 1000  # samples that are remembered as having come out of order
FEWEST_KEPT = 9  # Samples are kept down to this number however old, to show a slow link's period.


class Link(Trajectory):
    """The poses of one coordinate frame in its parent over time.

    A link may be a localiser's correction, such as map to odom, which is valid until its next
    sample (REP 105). Callers say so with `is_correction`.
    """

    def __init__(self) -> None:
        super().__init__()
        # the largest distance between successive samples, even dropped ones
        self._largest_step = 0.0
        self._out_of_order: deque[tuple[int, Sequence[float]]] = deque(maxlen=MOST_OUT_OF_ORDER)

    def add(self, stamp: int, pose: Sequence[float]) -> None:
        """Add a pose (x, y, z, qx, qy, qz, qw) at a stamp in ns, which may be out of order."""
        if self._poses and self._largest_step <= TOLERANCE:
            self._largest_step = max(self._largest_step, _distance(self._poses[-1], pose))
        if stamp > self.end:
            self._out_of_order.clear()
        else:
            self._out_of_order.append((stamp, pose))
        super().add(stamp, pose)

    def rewind(self, stamp: int) -> None:
        """Drop the samples from before time jumped back to about `stamp`.

        Samples that came out of order belong to the time after the jump, and are kept.
        """
        out_of_order = [*self._out_of_order]
        self._out_of_order.clear()
        self.keep(0, min([stamp + 1, *(each for each, _ in out_of_order)]) - 1)
        for sample in out_of_order:
            super().add(*sample)

    def forget_before(self, stamp: int) -> None:
        """Drop the samples that are older than `stamp`, but keep at least `FEWEST_KEPT`."""
        if len(self._stamps) > FEWEST_KEPT:
            self.keep(min(stamp, self._stamps[-FEWEST_KEPT]), self.end)

    def period(self, stamp: int) -> int:
        """Return the median ns between the samples around `stamp`, or 0 if there is only one."""
        index, reach = bisect.bisect_left(self._stamps, stamp), FEWEST_KEPT // 2 + 1
        near = self._stamps[max(index - reach, 0) : index + reach]
        return statistics.median_low([b - a for a, b in itertools.pairwise(near)] or [0])

    def interpolated(self, stamp: int, is_correction: bool) -> np.ndarray | None:
        """Return the 4x4 pose at a stamp between two samples, or None if it is not reliable.

        A long gap is bridged only if it is usual for the link, and the link is a correction or
        moves evenly.
        """
        pose, index = self.at(stamp), bisect.bisect_left(self._stamps, stamp)
        if pose is not None or not 0 < index < len(self._stamps):
            return pose
        gap = self._stamps[index] - self._stamps[index - 1]
        is_bridged = gap <= self._lifetime(stamp, is_correction) and (
            is_correction or self._interpolation_error(index) <= TOLERANCE
        )
        return self.at(stamp, longest_gap=gap) if is_bridged else None

    def held(self, stamp: int, is_correction: bool) -> np.ndarray | None:
        """Return the nearest 4x4 pose for a stamp beyond the samples, unless it may have moved."""
        if not self._stamps or self._stamps[0] <= stamp <= self.end:
            return None
        nearest, period = min(max(stamp, self._stamps[0]), self.end), self.period(stamp)
        age = abs(stamp - nearest)
        is_still = period >= SLOW_PERIOD and self._largest_step * max(age / period, 1) <= TOLERANCE
        is_valid = (is_correction or is_still) and age <= self._lifetime(stamp, is_correction)
        return self.at(nearest) if is_valid else None

    def explain_gap(self, stamp: int) -> str:
        """Say why there is no pose at `stamp`, as the rest of a sentence about the link."""
        period, start = self.period(stamp), self._stamps[0] if self._stamps else 0
        lag = stamp - min(max(stamp, start), self.end)
        if period >= SLOW_PERIOD and abs(lag) <= MISSED_PERIODS * period:
            return f"moves, but comes only every {period / 1e9:.1f} s. Publish it more often."
        if not lag:
            return "has a gap. Check its publisher."
        side = "behind" if lag > 0 else "ahead of"
        return f"is {abs(lag) / 1e9:.2f} s {side} the images. Check that both use one clock."

    def _lifetime(self, stamp: int, is_correction: bool) -> float:
        return max(MISSED_PERIODS * self.period(stamp), CORRECTION_LIFETIME * is_correction)

    def _interpolation_error(self, index: int) -> float:
        """Estimate the error in metres of interpolating across the gap before sample `index`."""
        misses = []
        for end in (index - 1, index):
            if 0 < end < len(self._stamps) - 1:
                chord = Trajectory()
                for neighbour in (end - 1, end + 1):
                    chord.add(self._stamps[neighbour], self._poses[neighbour])
                between = chord.values_at(self._stamps[end], math.inf)
                assert between is not None
                # Under constant acceleration, half the gap gives a quarter of the error.
                misses.append(_distance(between, self._poses[end]) / 4)
        return max(misses, default=_distance(self._poses[index - 1], self._poses[index]))


def _distance(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the most metres that a point 1 m away moves from one pose to the other."""
    cosine = abs(sum(a * b for a, b in zip(first[3:], second[3:], strict=True)))
    cosine /= math.hypot(*first[3:]) * math.hypot(*second[3:])
    return math.dist(first[:3], second[:3]) + 2 * math.acos(min(cosine, 1))
