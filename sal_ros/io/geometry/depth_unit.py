"""Holds the length of one depth unit, and checks that the scene is plausible in that unit.

Images alone cannot tell a scene from its enlargement. So a unit that nothing states is accepted
only if it gives the distances of a table top or a room.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from sal_ros.data.depth_image import PLAUSIBLE_DEPTH, rough_median
from sal_ros.errors import InputError
from sal_ros.preprocessing.checks.metric_depth import INVERSE, is_inverse

MILLIMETRE = 0.001
COMMON_UNITS = (1.0, 0.01, MILLIMETRE, 0.00025, 0.0002, 0.0001)  # metres

NEAR_PERCENTILE = 5
FARTHEST_NEAR = 1.9  # metres; indoors, `NEAR_PERCENTILE` of most views is nearer, if only the floor
NEAREST_MEDIAN = 0.3  # metres; few cameras measure much nearer
ROOM_DEPTH = 6.0  # metres
FLOAT_MEDIANS = (PLAUSIBLE_DEPTH[0], 20.0)  # metres; floats in other units are far outside this
# Triangulated depth comes in steps that grow with its square. This range of step over depth
# squared, in 1/m, goes from a RealSense D435 to a Kinect. Too large a unit makes the steps seem
# finer.
STEPS_PER_SQUARE = (0.001, 0.005)
FEWEST_LEVELS = 20  # distinct depth values that are needed to measure the steps
SAMPLE_PIXELS = 20_000
FRAMES_CHECKED = 3


class DepthUnit(NamedTuple):
    """The length of one unit of a depth image, and how it is known."""

    metres: float
    origin: str = ""  # what states the unit; empty if it is only assumed
    alternative: float = 0.0  # another unit in metres that such input often has, or 0

    @classmethod
    def usual(cls, is_float: bool) -> "DepthUnit":
        """Return the assumed unit of REP 118: metres for floats and millimetres for integers."""
        return cls(1.0 if is_float else MILLIMETRE)

    def __str__(self) -> str:
        length = "1 m" if self.metres == 1 else f"{1000 * self.metres:.4g} mm"
        return f"{length} ({self.origin or 'assumed'})"


class _Profile(NamedTuple):
    """The statistics of one depth image, in its raw units."""

    near: float
    median: float
    step_per_square: float  # 0 if unknown
    divisor: float  # the greatest common divisor of all values
    farthest: float

    @classmethod
    def of(cls, depth: np.ndarray, unit: DepthUnit) -> "_Profile | None":
        stride = max(int((depth.size / SAMPLE_PIXELS) ** 0.5), 1)
        sample = depth[::stride, ::stride].astype(float)
        values = sample[(sample > 0) & (sample < np.inf)] / unit.metres
        if not values.size:
            return None
        near, median = np.percentile(values, [NEAR_PERCENTILE, 50])
        levels = np.unique(np.rint(values.clip(1, 2**31)).astype(np.int64))
        if len(levels) < FEWEST_LEVELS:
            return cls(near, median, 0, 1, values.max())
        steps = np.diff(levels) / levels[1:] ** 2
        return cls(
            near, median, float(np.median(steps)), float(np.gcd.reduce(levels)), values.max()
        )

    def is_ordinary(self, unit: float) -> bool:
        if unit == 1:
            return FLOAT_MEDIANS[0] <= self.median <= FLOAT_MEDIANS[1]
        has_true_steps = STEPS_PER_SQUARE[0] < self.step_per_square / unit < STEPS_PER_SQUARE[1]
        is_near = self.near * unit <= FARTHEST_NEAR or has_true_steps
        return is_near and self.median * unit >= NEAREST_MEDIAN

    def likely_units(self) -> list[float]:
        """Return the plausible units in metres, the likeliest first.

        Whole millimetres that were multiplied by a factor have that factor as their common divisor.
        """
        if self.divisor > 1 and self.is_ordinary(MILLIMETRE / self.divisor):
            return [MILLIMETRE / self.divisor]
        fitting = [
            unit
            for unit in COMMON_UNITS
            if self.is_ordinary(unit) and self.median * unit > NEAREST_MEDIAN
        ]
        return sorted(fitting, key=lambda unit: abs(np.log(self.median * unit)))

    def advice(self, unit: DepthUnit) -> str:
        likely = self.likely_units()[:3]
        if MILLIMETRE not in likely and NEAREST_MEDIAN < self.median * MILLIMETRE < ROOM_DEPTH:
            likely.append(MILLIMETRE)  # Offer the usual unit even if nothing in view is near.
        others = [each for each in likely if each != unit.metres]
        choices = [f"{each:.6g} gives {self.median * each:.2g} m" for each in others]
        advice = "Set depth_scale (--depth-scale) to the metres in one unit" + (
            f": {', '.join(choices)}." if choices else "."
        )
        for scale in (255, 65535):
            if 0.9 < self.farthest / scale < 1.001:
                advice += (
                    f" The values end near {scale}: if each frame was normalised to that, the "
                    "depth is not metric, and no unit fits."
                )
        return advice


def refuse_absurd_depth(depth: np.ndarray, unit: DepthUnit) -> None:
    """Raise an error if depth in metres has a median that no camera measures, whatever its unit."""
    if PLAUSIBLE_DEPTH[0] <= rough_median(depth) <= PLAUSIBLE_DEPTH[1]:
        return
    profile = _Profile.of(depth[::4, ::4], unit)
    if profile and not PLAUSIBLE_DEPTH[0] <= profile.median * unit.metres <= PLAUSIBLE_DEPTH[1]:
        if is_inverse(depth):
            raise InputError(INVERSE)
        raise InputError(
            f"The median depth is {profile.median * unit.metres:.3g} m, so the depth unit must be "
            f"wrong. {profile.advice(unit)}"
        )


class UnitCheck:
    """Checks an assumed depth unit against the last few frames, until they confirm it once."""

    def __init__(self, unit: DepthUnit) -> None:
        self._unit = unit
        self._profiles: deque[_Profile] = deque(maxlen=FRAMES_CHECKED)
        self.is_settled = bool(unit.origin)
        self.fault: str | None = None

    def add(self, depth: np.ndarray) -> None:
        """Check one more depth image in metres, and update `fault` and `is_settled`."""
        if self.is_settled or not (profile := _Profile.of(depth, self._unit)):
            return
        self._profiles.append(profile)
        self.fault = self._fault_of(_Profile(*np.median(self._profiles, axis=0)))
        self.is_settled = not self.fault and len(self._profiles) == FRAMES_CHECKED

    def _fault_of(self, profile: _Profile) -> str | None:
        unit, likely = self._unit, profile.likely_units()
        alternatives = {
            unit.alternative,
            MILLIMETRE / profile.divisor if profile.divisor > 1 else 0,
        }
        is_ambiguous = unit.metres != 1 and bool(alternatives & {*likely} - {unit.metres})
        if profile.is_ordinary(unit.metres) and not is_ambiguous:
            return None
        return (
            f"Nothing states the depth unit, and the usual {1000 * unit.metres:g} mm is doubtful: "
            f"it puts the scene at {profile.median * unit.metres:.2g} m. {profile.advice(unit)} "
            f"If that distance is right, set it to {unit.metres:g}."
        )
