"""Finds the plane that an object rests on in one frame, also where its foot is hidden."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.data.detection import Mask
from sal_ros.data.frame import Frame
from sal_ros.geometry.box import OUTLIER_SHARE, Box
from sal_ros.geometry.visibility import NEAR_PLANE


class SupportRules(NamedTuple):
    """Thresholds for finding the plane under an object. Lengths are in metres."""

    ring: float = 0.04  # width of the band around the mask in which the plane is fitted
    reaches: tuple[float, ...] = (0.03, 0.012, 0.006)  # inlier distance in each round of the fit
    least_share: float = 0.2  # share of the ring's points that must be inliers
    fewest_points: int = 30
    most_points: int = 4000  # A larger ring is subsampled evenly.
    least_cosine: float = 0.7  # between the plane's normal and the box's z axis
    longest_foot: float = 0.3  # how far an object may reach unseen below its visible part
    step: float = 0.005  # between the points at which the space under an object is checked
    # A surface this far behind a point, per metre of distance, shows that the point is in the air.
    clearance: float = 0.015


SUPPORT = SupportRules()
Pixels = tuple[np.ndarray, np.ndarray]  # rows and columns


class Plane(NamedTuple):
    """The plane that an object rests on, as a point and a normal."""

    point: np.ndarray  # metres, under the object's centre
    normal: np.ndarray  # unit vector that points towards the object


def back_project(frame: Frame, mask: Mask, step: int = 1) -> tuple[np.ndarray, Pixels]:
    """Return the Nx3 points of each `step`th pixel of a mask, with their rows and columns.

    Pixels that are ignored or have no depth are left out.
    """
    assert frame.depth is not None and frame.camera
    is_usable = mask.inside & np.isfinite(frame.depth[mask.roi.slices])
    if frame.ignore is not None:
        is_usable &= ~frame.ignore[mask.roi.slices]
    y, x = np.nonzero(is_usable)
    y, x = y[::step] + mask.roi.y, x[::step] + mask.roi.x
    return frame.camera.rays(np.column_stack([x, y])) * frame.depth[y, x, None], (y, x)


def hidden_length(frame: Frame, box: Box) -> float:
    """Return the metres under a box's middle that the frame does not show to be empty.

    That space is hidden by the object's own top in a view from above, or by something in front.
    """
    assert frame.depth is not None and frame.camera
    drops = np.arange(0, SUPPORT.longest_foot, SUPPORT.step)
    column = box.base - drops[:, None] * box.rotation[:, 2]
    column[column[:, 2] < NEAR_PLANE] = np.nan
    pixels = np.rint(frame.camera.project(column))
    is_shown = ((pixels >= 0) & (pixels < frame.depth.shape[::-1])).all(axis=1)
    (x, y), depths = pixels[is_shown].astype(int).T, column[is_shown, 2]
    is_empty = frame.depth[y, x] > depths + SUPPORT.clearance * np.maximum(depths, 1)
    return float(drops[is_shown][is_empty].min(initial=SUPPORT.longest_foot))


def support_plane(
    frame: Frame, mask: Mask, cloud: Cloud, lower: Cloud | None, hidden: float
) -> Plane | None:
    """Return the plane under an object, in the camera's frame, or None if there seems to be none.

    `lower` is the object that it rests on, if any, and `hidden` is its `hidden_length`.
    """
    box = cloud.box
    assert box
    ring, up = _ring(frame, mask, box), box.rotation[:, 2]
    if plane := _fitted(ring, box, box.base):
        return plane
    if lower:
        top = min(np.quantile((lower.points - box.base) @ up, 1 - OUTLIER_SHARE), 0)
        # A top that does not show lies no higher than the base, so that is the safe guess.
        return _fitted(ring, box, box.base + top * up) or Plane(box.base, up)
    drops = box.base @ up - (cloud.supports.levels if cloud.supports else np.empty(0))
    drops = drops[(drops > -SUPPORT.step) & (drops < hidden + SUPPORT.step)]
    if not len(drops):
        return None
    foot = box.base - drops.min() * up
    return _fitted(ring, box, foot) or Plane(foot, up)


def _ring(frame: Frame, mask: Mask, box: Box) -> np.ndarray:
    """Return the Nx3 points that the frame shows in a band around the mask."""
    assert frame.camera
    width = SUPPORT.ring * frame.camera.fx / box.center[2]
    (x, y, *size), pad = mask.roi, int(width) + 1
    left, top = min(pad, x), min(pad, y)
    right, bottom = np.minimum(pad, np.subtract(frame.color.shape[1::-1], size) - (x, y))
    outside = np.pad(~mask.inside, ((top, bottom), (left, right)), constant_values=True)
    gaps = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 3)
    band = Mask.cropped((gaps > 1) & (gaps <= width), x - left, y - top)
    return back_project(frame, band, int(band.inside.sum()) // SUPPORT.most_points + 1)[0]


def _fitted(ring: np.ndarray, box: Box, point: np.ndarray) -> Plane | None:
    """Fit a plane to the ring by trimmed least squares, starting level through `point`."""
    up = normal = box.rotation[:, 2]
    for reach in SUPPORT.reaches:
        inliers = ring[abs((ring - point) @ normal) < reach * max(box.center[2], 1)]
        if len(inliers) < max(SUPPORT.fewest_points, SUPPORT.least_share * len(ring)):
            return None
        point, normal = inliers.mean(axis=0), np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
    if abs(normal @ up) < SUPPORT.least_cosine:
        return None
    normal = normal * np.sign(normal @ up)
    return Plane(box.center - (box.center - point) @ normal * normal, normal)
