"""Tells metric depth from a disparity image and from a network's relative depth."""

import itertools
from collections import deque

import numpy as np

from sal_ros.data.depth_image import METRIC_REMEDY

SAMPLES_ACROSS = 80
RUN = 7  # samples along a row or column, which may lie on one plane
LEAST_BEND = 0.004  # a share of the depth; a run that bends less in metric depth tells nothing
RAMP_ERROR = 0.0006  # the share of the depth that rounding alone can cause
FEWEST_RUNS = 20
CLEAR_MAJORITY = 3
FRAMES_CHECKED = 3
MOST_FRAMES = 20  # frames after which depth without a fault is trusted

_OVERRIDE = "If it is metric after all, set check_images to false."
INVERSE = (
    "The depth is not metric: its planes are straight as only inverse depth or disparity shows "
    f"them. Convert a disparity with focal length * baseline / disparity. {METRIC_REMEDY} "
    f"{_OVERRIDE}"
)
RELATIVE = (
    "The depth is not metric: the farthest point of each frame is at exactly 1, as in normalised "
    f"or relative depth. {METRIC_REMEDY} {_OVERRIDE}"
)


class MetricDepthCheck:
    """Checks that a camera's first depth images are metric, and costs nothing once they pass."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self.is_settled = False
        self._runs: deque[np.ndarray] = deque(maxlen=FRAMES_CHECKED)
        # These are the median depths of consecutive frames whose largest value is 1.
        self._medians: deque[float] = deque(maxlen=FRAMES_CHECKED)
        self._passed = 0

    def add(self, depth: np.ndarray) -> None:
        """Look at one more depth image, in metres with NaN for holes, and update `fault`."""
        if self.is_settled:
            return
        self._runs.append(_count_straight_runs(depth))
        metric, inverse = np.sum(self._runs, axis=0)
        if _ends_at_one(depth):
            self._medians.append(float(np.nanmedian(depth)))
        else:
            self._medians.clear()
        # In a view that does not change, one far corner may be clipped at a metre.
        is_relative = len(self._medians) == FRAMES_CHECKED and (
            self.fault == RELATIVE or np.ptp(self._medians) > 0.005
        )
        self.fault = INVERSE if _outvotes(inverse, metric) else RELATIVE if is_relative else None
        self._passed = 0 if self.fault else self._passed + 1
        is_clear = _outvotes(metric, inverse) and not self._medians
        self.is_settled = self._passed >= (FRAMES_CHECKED if is_clear else MOST_FRAMES)


def is_inverse(depth: np.ndarray) -> bool:
    """True if one image, in any unit, is clearly inverse depth or disparity."""
    metric, inverse = _count_straight_runs(depth)
    return _outvotes(inverse, metric)


def _outvotes(runs: int, others: int) -> bool:
    return bool(runs >= FEWEST_RUNS + CLEAR_MAJORITY * others)


def _count_straight_runs(depth: np.ndarray) -> np.ndarray:
    """Count the runs of samples that are planes if the image is depth, and if it is its inverse.

    Along a plane, inverse depth changes linearly from pixel to pixel, and depth itself does not.
    """
    stride = max(max(depth.shape) // SAMPLES_ACROSS, 1)
    samples = depth[::stride, ::stride]
    samples = np.where((samples > 0) & (samples < 1e30), samples, np.nan).astype(np.float32)
    counts, along = np.zeros(2, int), np.linspace(0, 1, RUN, dtype=np.float32)[:, None]
    for image, spacing in itertools.product([samples, samples.T], [2, 4]):
        starts = max(len(image) - (RUN - 1) * spacing, 0)
        runs = np.stack([image[n * spacing :][:starts].ravel() for n in range(RUN)])
        with np.errstate(all="ignore"):
            linear = runs[0] * (1 - along) + runs[-1] * along
            harmonic = 1 / ((1 - along) / runs[0] + along / runs[-1])
            bend, *errors = (
                np.abs(difference).max(axis=0) / runs[RUN // 2]
                for difference in (linear - harmonic, runs - harmonic, runs - linear)
            )
        as_depth, as_inverse = ((bend > LEAST_BEND) & (error < 0.35 * bend) for error in errors)
        counts[0] += as_depth.sum()
        # Hand-made test depth is often linear too. A measured disparity differs from it in being
        # noisy, and in having either several slopes or a floor's, which grows down the image.
        if as_inverse.any() and np.median(errors[1][as_inverse]) > RAMP_ERROR:
            usual = np.median(rises := (runs[-1] - runs[0])[as_inverse])
            is_floor = image is samples and usual > 0
            counts[1] += (is_floor | (np.abs(rises - usual) > 0.3 * abs(usual))).sum()
    return counts


def _ends_at_one(depth: np.ndarray) -> bool:
    """True if a few pixels alone have the largest value 1, and the others are not millimetres."""
    if np.fmax.reduce(depth, axis=None) != 1 or (depth == 1).mean() > 0.002:
        return False
    millimetres = 1000 * depth[depth > 0]
    return bool(np.abs(millimetres - np.rint(millimetres)).max() > 0.01)
