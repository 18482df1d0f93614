"""Prepares the views of a candidate or a surface for the network, and embeds them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.data.look import EMBEDDING_WIDTH, Crop, Look
from sal_ros.errors import DamagedFrameError

VIEWS = 2  # of a candidate, the best; a third adds nothing
# The best view is also shown without its surroundings, which else lend their name to small things.
CUT_OUT_WEIGHT = 0.5
FEATHER = 0.02  # of a picture's longer side, over which a cut-out fades
LEAST_QUALITY = 1e-3
LIGHTNESS_WEIGHT = 0.5  # It depends on the light more than the hue does.
UNKNOWN_COLOR = np.full(3, np.nan)

logger = logging.getLogger(__name__)


class LazyView(NamedTuple):
    """A view whose pixels are fetched only if the map has no embedding of it."""

    crop: Crop
    quality: float
    rgb: Callable[[], np.ndarray]
    mask: Callable[[], np.ndarray] | None = None  # A surface has none.
    orientation: Callable[[], Sequence[float] | None] = lambda: None  # as for `upright`


def crop_of(view: Mapping[str, Any]) -> Crop:
    """Return what identifies a view of `candidates.json`."""
    x, y, width, height = map(int, view["roi"])
    return Crop(int(view["stamp_ns"]), x, y, width, height)


def is_current(look: Look | None, entry: Mapping[str, Any]) -> bool:
    """Return whether a look was made of the views that are now a candidate's best."""
    best = [*map(crop_of, entry["views"][:VIEWS])]
    return look is not None and [each for each in look.crops if not each.is_cut_out] == best


def embed_views(
    embed: Callable[[np.ndarray], np.ndarray],
    views: Sequence[LazyView],
    extent: float,
    before: Look | None,
) -> Look:
    """Return the look of some views, best first. What `before` has is not embedded again."""
    known = dict(zip(before.crops, before.embeddings, strict=True)) if before else {}
    color, weights = UNKNOWN_COLOR, dict[Crop, float]()
    for view in views:
        alone, weight = view.crop._replace(is_cut_out=True), max(view.quality, LEAST_QUALITY)
        try:
            if view.crop not in known:
                known[view.crop] = embed(upright(view.rgb(), view.orientation()))
            weights[view.crop] = weight
            if not view.mask or any(each.is_cut_out for each in weights):
                continue
            if before and alone in known:
                color = before.color
            else:
                rgb, mask = view.rgb(), view.mask()
                if mask.shape != rgb.shape[:2]:
                    raise DamagedFrameError("A view's mask has the wrong size.")
                known[alone] = embed(upright(cut_out(rgb, mask), view.orientation()))
                color = color_of(rgb, mask)
            weights[alone] = CUT_OUT_WEIGHT * weight
        except DamagedFrameError as error:
            logger.warning("A picture is left out: %s", error)
    rows = np.array([known[each] for each in weights], np.float16).reshape(-1, EMBEDDING_WIDTH)
    return Look((*weights,), np.array([*weights.values()], np.float32), rows, color, extent)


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
