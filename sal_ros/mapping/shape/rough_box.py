"""Gives a rough box to an object that has no depth of its own."""

import cv2
import numpy as np

from sal_ros.data.cloud import CLOUD
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation
from sal_ros.geometry.box import Box, Supports, fit_box, transform

AVERAGED_VIEWS = 4  # over about so many, an object's distance is averaged


def rough_box(seen: Observation, index: int, earlier: Box | None) -> Box | None:
    """Return the rough box in the world of a frame's detection `index`, given the box so far.

    The box lies on the latest line of sight, at a distance that is averaged over the recent views.
    A frame that cannot improve on the `earlier` box returns it.
    """
    located, detection, pose = seen.located, seen.detections[index], seen.located.pose
    if not (pose and seen.places.is_rough[index] and located.tells_distances):
        return earlier
    known = earlier if earlier and earlier.frame_id == pose.world.name else None
    if known and detection.is_truncated:
        return earlier
    depth = transform(pose.inverse, seen.places.centers[index])[2]
    if known and (expected := transform(pose.inverse, known.center)[2]) > 0:
        depth = expected + (depth - expected) / AVERAGED_VIEWS

    roi, inside = detection.cells
    contours = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    cells = np.concatenate([detection.samples, *(each[:, 0] + roi[:2] for each in contours)])
    flat = fit_box(located.camera.rays(cells) * depth, "", detection.supports or _upright(located))
    assert flat
    length, width, height = np.maximum(flat.size, CLOUD.voxel)
    size = np.array([length, max(width, min(length, height)), height])  # Its far side is unseen.
    return Box("", flat.center, flat.rotation, size).transformed(pose.matrix, pose.world.name)


def _upright(located: LocatedFrame) -> Supports:
    """Take for up the axis of the world that is nearest to the image's top."""
    assert located.pose
    axes = located.pose.matrix[:3, :3]
    nearest = axes[np.abs(axes[:, 1]).argmax()]
    return Supports(-np.sign(nearest[1]) * nearest, np.empty(0))
