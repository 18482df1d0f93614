"""Checks time stamps in nanoseconds, and turns them into elapsed seconds."""

import numbers
from typing import Any, NamedTuple

from sal_ros.errors import InputError

UNSET = 0  # the stamp of a ROS header that nobody has filled in
SHORTEST_STEP = 500_000  # ns between frames; half that of the highest `fps`
LONGEST_STEP = 0.5  # seconds; the most evidence that one frame counts for, however long the gap
ROUNDING = 1e-6  # seconds by which a sum of steps may fall short of its true value
LONGEST_STEP_BACK = 2 * 10**9  # ns by which a clock may be set back; a recording loops by more
# seconds after which the last frame is too old: for a fast camera, and for any
STALE, STALEST = 1.0, 10.0
FEWEST_SHORT_STEPS = 5
# With fewer short steps per usual one, they are bursts in a sound stream.
SHORT_STEPS_PER_USUAL = 4
# The largest mean step in each unit, for a camera of 1 to 300 Hz.
_UNITS = (("seconds", 3, "10**9"), ("milliseconds", 3000, "10**6"), ("microseconds", None, "1000"))


def checked_stamp(stamp: Any) -> int:
    """Return the stamp as whole nanoseconds, or raise InputError. A float is rounded."""
    if (
        isinstance(stamp, bool)
        or not isinstance(stamp, numbers.Real)
        or not abs(float(stamp)) < 2**63
    ):
        raise InputError(f"stamp_ns is {stamp!r}. Pass a whole number of nanoseconds.")
    whole = int(stamp) if isinstance(stamp, numbers.Integral) else round(float(stamp))
    if whole != stamp and abs(whole) < SHORTEST_STEP:
        raise InputError(
            f"stamp_ns is {stamp}, which looks like seconds or milliseconds. "
            "Pass nanoseconds: round(seconds * 10**9)."
        )
    return whole


def has_stopped(silence: float, period: float) -> bool:
    """Return whether a camera with that `period` has been silent too long. Both are seconds."""
    return silence > min(max(STALE, 3 * period), STALEST)


class Moment(NamedTuple):
    """A frame's stamp, its time within the run, and the duration that it stands for."""

    stamp_ns: int
    time: float  # seconds since the first frame, which never run backwards for one camera
    step: float  # seconds of evidence that the frame counts for


class Clock:
    """Turns one camera's stamps into elapsed time.

    Stamps that hardly advance are refused, because no object could ever be confirmed with them.
    """

    def __init__(self, time: float = 0.0) -> None:
        # seconds: the latest frame's time, and the gap before it
        self.time, self.period = time, 0.0
        self._last: int | None = None
        self._usual_steps = self._short_steps = self._short_total = 0

    @property
    def has_begun(self) -> bool:
        """True once the clock has had a frame."""
        return self._last is not None

    def tick(self, stamp: int, fps: float, earliest: float = 0.0) -> Moment:
        """Return the next frame's moment, whose time is at least `earliest` seconds.

        A frame whose stamp does not advance counts as `1 / fps` after the last.
        """
        last, self._last = self._last, stamp
        if last is not None and stamp >= last and stamp != UNSET:
            self._check(stamp - last)
        gap = (stamp - last) / 1e9 if last is not None and stamp > last else 1 / fps
        self.time, self.period = max(self.time + (0 if last is None else gap), earliest), gap
        return Moment(stamp, self.time, min(gap, LONGEST_STEP))

    def _check(self, step: int) -> None:
        if step >= SHORTEST_STEP:
            self._usual_steps += 1
            return
        self._short_steps += 1
        self._short_total += step
        if self._short_steps >= FEWEST_SHORT_STEPS + SHORT_STEPS_PER_USUAL * self._usual_steps:
            raise _refusal(self._short_total / self._short_steps)


def _refusal(step: float) -> InputError:
    if step == 0:
        return InputError(
            "stamp_ns does not advance from frame to frame, as if it were in whole seconds. "
            "Pass each frame's time in nanoseconds, or none."
        )
    unit, factor = next((unit, factor) for unit, most, factor in _UNITS if not most or step < most)
    return InputError(
        f"stamp_ns advances by only {step:.6g} a frame, so it seems to be in {unit}. "
        f"Pass nanoseconds: multiply it by {factor}."
    )
