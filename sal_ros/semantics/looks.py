"""Prepares a candidate's views for the network, and sums up their embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

VIEWS = 2  # of a candidate, the best; a third adds nothing
# The best view is also shown without its surroundings, which else lend their name to small things.
CUT_OUT_WEIGHT = 0.5
FEATHER = 0.02  # of a picture's longer side, over which a cut-out fades
LEAST_QUALITY = 1e-3
LIGHTNESS_WEIGHT = 0.5  # It depends on the light more than the hue does.
UNKNOWN_COLOR = np.full(3, np.nan)


class Look(NamedTuple):
    """How a candidate looks to the network."""

    views: np.ndarray  # the embeddings of its views, as rows
    mean: np.ndarray  # of unit length; better views count more
    color: np.ndarray  # from `color_of`; embeddings hardly tell a blue bowl from a white one

    @classmethod
    def of(
        cls,
        views: Sequence[np.ndarray],
        qualities: Sequence[float],
        cut_out: np.ndarray | None = None,
        color: np.ndarray = UNKNOWN_COLOR,
    ) -> "Look":
        """Sum up the embeddings of some views, best first, and of the best one's cut-out."""
        rows, weights = np.array(views, np.float32), np.maximum(qualities, LEAST_QUALITY)
        total = weights @ rows + (0 if cut_out is None else CUT_OUT_WEIGHT * weights[0] * cut_out)
        return cls(rows, (total / np.linalg.norm(total)).astype(np.float32), color)


def color_of(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the mean colour under a mask in CIELAB, with the lightness weighted down."""
    mean = np.array([[cv2.mean(rgb, (mask > 0).view(np.uint8))[:3]]], np.float32)
    return cv2.cvtColor(mean / 255, cv2.COLOR_RGB2Lab)[0, 0] * (LIGHTNESS_WEIGHT, 1, 1)


def upright(image: np.ndarray, orientation: Sequence[float] | None) -> np.ndarray:
    """Turn a view by quarters, so that its object's box stands upright in it.

    `orientation` is the box's quaternion (x, y, z, w) in the camera's frame, if it has one.
    """
    # This brings in Numba, which a question does without once the embeddings are kept.
    from sal_ros.geometry.gravity import quarter_turns_of

    if orientation is None or not np.any(orientation):
        return image
    up = Rotation.from_quat(orientation).as_matrix()[:, 2]
    return np.ascontiguousarray(np.rot90(image, quarter_turns_of(up)))


def cut_out(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return a view on white. The mask's convex hull is kept, since masks miss thin parts."""
    if not mask.any():
        return rgb
    hull = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero((mask > 0).view(np.uint8))), (1,))
    blurred = cv2.GaussianBlur(hull.astype(np.float32), (0, 0), FEATHER * max(mask.shape))
    share = np.minimum(2 * blurred, 1)[..., None]
    return (share * rgb + (1 - share) * 255).astype(np.uint8)
