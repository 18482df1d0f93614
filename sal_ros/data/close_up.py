"""One object in one frame at full resolution, with the plane that it rests on."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.geometry.box import Box, transform
from sal_ros.geometry.cloud_filters import own_points


class SupportRules(NamedTuple):
    """Thresholds for fitting the plane under an object. Lengths are in metres."""

    margin: float = 0.015  # A point of the mask this far outside the box is background.
    ring: float = 0.04  # width of the band around the mask in which the plane is fitted
    reaches: tuple[float, ...] = (0.03, 0.012, 0.006)  # inlier distance in each round of the fit
    least_share: float = 0.2  # share of the ring's points that must be inliers
    fewest_points: int = 30
    least_cosine: float = 0.7  # between the plane's normal and the box's z axis


SUPPORT = SupportRules()


class Plane(NamedTuple):
    """The plane that an object rests on, as a point and a normal."""

    point: np.ndarray  # metres, under the object's centre
    normal: np.ndarray  # unit vector that points towards the object


class CloseUp(NamedTuple):
    """One object's mask, full-resolution points and support plane in one frame."""

    # coordinate frame of the points and plane: the pose's world, or else the camera's
    frame_id: str
    mask: np.ndarray  # HxW bool
    points: np.ndarray  # Nx3 metres: one for each pixel of the mask that has the object's depth
    colors: np.ndarray  # Nx3 RGB uint8
    support: Plane | None  # None if too little of the plane shows, as under an object in a hand


def close_up(
    frame: Frame, mask: np.ndarray, box: Box | None, pose: np.ndarray | None, world: str | None
) -> CloseUp:
    """Return the close-up of the object with that HxW `mask` and `box` in the camera's frame."""
    if not box:
        raise InputError(f"Frame {frame.name} has no depth on that object. Try a later one.")
    points, colors = _back_project(frame, mask)
    is_own = box.contains(points, SUPPORT.margin) & own_points(points, None)
    points, colors, support = points[is_own], colors[is_own], _support(frame, mask, box)
    if pose is None or world is None:
        return CloseUp(frame.frame_id, mask, points, colors, support)
    support = support and Plane(transform(pose, support.point), pose[:3, :3] @ support.normal)
    return CloseUp(world, mask, transform(pose, points), colors, support)


def _back_project(frame: Frame, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    assert frame.depth is not None and frame.camera
    y, x = np.nonzero(mask & np.isfinite(frame.depth))
    return frame.camera.rays(np.column_stack([x, y])) * frame.depth[y, x, None], frame.color[y, x]


def _support(frame: Frame, mask: np.ndarray, box: Box) -> Plane | None:
    """Fit a plane around the mask by trimmed least squares, starting from the box's base."""
    assert frame.camera
    gaps = cv2.distanceTransform(np.logical_not(mask).view(np.uint8), cv2.DIST_L2, 3)
    width = SUPPORT.ring * frame.camera.fx / box.center[2]
    ring, _ = _back_project(frame, (gaps > 1) & (gaps <= width))
    up = normal = box.rotation[:, 2]
    point = box.center - up * box.size[2] / 2
    for reach in SUPPORT.reaches:
        inliers = ring[abs((ring - point) @ normal) < reach * max(box.center[2], 1)]
        if len(inliers) < max(SUPPORT.fewest_points, SUPPORT.least_share * len(ring)):
            return None
        point, normal = inliers.mean(axis=0), np.linalg.eigh(np.cov(inliers.T))[1][:, 0]
    if abs(normal @ up) < SUPPORT.least_cosine:
        return None
    normal = normal * np.sign(normal @ up)
    return Plane(box.center - (box.center - point) @ normal * normal, normal)
