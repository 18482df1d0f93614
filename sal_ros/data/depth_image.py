"""Turns a depth image, whatever software has touched it, into metres that every stage can trust."""

import cv2
import numpy as np

from sal_ros.errors import InputError
from sal_ros.geometry.camera import MEASURABLE_DEPTH

# A median depth outside this range, in metres, means that the unit is wrong.
PLAUSIBLE_DEPTH = (0.03, 100.0)
# Depth is rounded to this many steps per metre, so that millimetres times 0.001 and millimetres
# divided by 1000 give the same result.
DEPTH_STEPS = 20_000

# Maps the maximum of a normalised image to a value that no sensor would measure in such an image,
# because it is too near.
FULL_SCALES = {1: 0.01, 255: 2.0, 65535: 130.0}
MOST_AT_FULL_SCALE = 0.05  # share of the pixels; with more at the maximum, the depth was clipped
METRIC_REMEDY = "Give depth from a sensor or from a metric network, or use colour alone."

# These four serve to find depth that a filter has blended with the zeros of its holes.
SAMPLED_ROWS = 24
RIM = 10  # pixels beside a hole that are examined
FEWEST_RIMS = 20
BLENDED_SHARE = 0.3  # of the rims; in a sensor's own image, a few fall away by chance


def checked_depth(depth: np.ndarray) -> np.ndarray | None:
    """Return float32 metres with NaN for "no depth", or None if nothing was measured."""
    depth = np.asarray(depth)
    if depth.dtype.kind != "f":
        raise InputError(
            f"The depth image is {depth.dtype}. Pass floats in metres: for millimetres, "
            "depth / 1000."
        )
    refuse_normalised(depth)
    with np.errstate(all="ignore"):
        metres = np.multiply(depth, DEPTH_STEPS, dtype=np.float32, order="C")
        np.rint(metres, out=metres)
        metres /= DEPTH_STEPS
    if np.isnan(median := rough_median(metres)):
        return None
    if not PLAUSIBLE_DEPTH[0] <= median <= PLAUSIBLE_DEPTH[1]:
        raise InputError(
            f"The median depth is {median:.3g} m, so the depth unit must be wrong, or the depth is "
            "not metric. Set depth_scale to the metres in one unit."
        )
    np.copyto(metres, np.nan, where=(metres < MEASURABLE_DEPTH[0]) | (metres > MEASURABLE_DEPTH[1]))
    if width := _blended_width(metres):
        _remove_blended(metres, width)
    return metres


def rough_median(depth: np.ndarray) -> float:
    """Return about the median of the measurements, or NaN if there is none."""
    for sample in (depth[::23, ::23], depth):
        if (known := np.sort(sample[(sample > 0) & (sample < np.inf)])).size:
            return float(known[len(known) // 2])
    return np.nan


def refuse_normalised(raw: np.ndarray) -> None:
    """Refuse an image that was stretched to run from 0 to 1, 255 or 65535.

    Depth that was clipped or cut off may end at such a value too, but none of its surfaces
    reaches the lens.
    """
    top = float(np.fmax.reduce(raw, axis=None, initial=0))
    scale = next((each for each in FULL_SCALES if abs(top / each - 1) < 1e-4), None)
    if scale is None:
        return
    sample = raw[::8, ::8][raw[::8, ::8] > 0]
    below = sample[sample < top]
    if len(below) <= (1 - MOST_AT_FULL_SCALE) * len(sample) or below.max() < top / 2:
        return
    values = np.where(raw > 0, raw, top).astype(np.float32, order="C")
    # A whole patch has to be near, since interpolation leaves single small values beside holes.
    nearest_patch = cv2.dilate(values, np.ones((5, 5))).min()
    if values.min() <= FULL_SCALES[scale] and nearest_patch < 0.05 * top:
        raise InputError(
            f"The depth is not metric: it is normalised to run from 0 to {scale}, as a network's "
            f"relative depth or a picture of depth is. {METRIC_REMEDY}"
        )


def _blended_width(metres: np.ndarray) -> int:
    """Count the pixels beside each hole that were mixed with its zeros; 0 for a sensor's own image.

    Undistorting, blurring or resizing makes the depth fall towards zero at every hole.
    """
    line = metres[:: len(metres) // SAMPLED_ROWS + 1].ravel()
    is_hole = np.isnan(line)
    starts = np.flatnonzero(is_hole[: -RIM - 1] > is_hole[1:-RIM]) + 1
    rims = line[starts[:, None] + np.arange(RIM + 1)]
    rims = rims[np.isfinite(rims.sum(axis=1))]
    if len(rims) < FEWEST_RIMS:
        return 0
    # An object's edge gives one step, whereas blending starts right at the hole.
    is_rising = (rims[:, :-1] < 0.95 * rims[:, 1:]).mean(axis=0) > BLENDED_SHARE
    return int(np.cumprod(is_rising).sum())


def _remove_blended(metres: np.ndarray, width: int) -> None:
    """Make holes of the rims, and of the dents that are left of holes narrower than the filter."""
    known = np.nan_to_num(metres)
    closed = cv2.morphologyEx(known, cv2.MORPH_CLOSE, np.ones((2 * width + 3,) * 2))
    rims = cv2.dilate((known == 0).view(np.uint8), np.ones((2 * width + 1,) * 2))
    metres[(rims > 0) | (known < 0.97 * closed)] = np.nan
