"""Decides which pixels are private, and blanks them before a picture is resized or encoded."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.config import Workspace
from sal_ros.data.frame import Frame
from sal_ros.geometry.box import Box
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import Pose

BLANK = 128  # A recogniser is misled less by grey than by black.
# Margins are shares of the frame's longer side.
MARGIN = 1 / 320  # around private pixels, since depth and masks never fit the colour exactly
PEOPLE_MARGIN = 1 / 50

Window = tuple[slice, slice]
WHOLE: Window = np.s_[:, :]

_ray_image = functools.lru_cache(maxsize=4)(Camera.ray_image)


class Privacy(NamedTuple):
    """A workspace and the name of its coordinate frame. Everything outside it is private."""

    workspace: Workspace = Workspace()
    world_frame: str = "world"

    def hidden(
        self, frame: Frame, pose: Pose | None, objects: np.ndarray | None, window: Window = WHOLE
    ) -> np.ndarray | None:
        """Return a mask of the window's pixels that are ignored or not known to be inside.

        `objects` is not zero on the reported objects in the window, which stay unless they are
        ignored. Without an ignore mask and a workspace, the result is None.
        """
        if frame.ignore is None and not self.workspace.is_bounded:
            return None
        ignored = False if frame.ignore is None else frame.ignore[window]
        hidden = widened(self._outside_pixels(frame, pose, window) | ignored, frame, MARGIN)
        return hidden if objects is None else (hidden & (objects == 0)) | ignored

    def outside(self, points: np.ndarray, pose: Pose | None) -> np.ndarray:
        """Return which of a camera's HxWx3 points are not known to be in the workspace."""
        if not pose or pose.world.name != self.world_frame:
            return np.ones(points.shape[:2], bool)
        # The bounds are moved to the camera, since float32 cannot hold coordinates like UTM's.
        low, high = np.transpose(self.workspace.spans) - pose.position
        turned = cv2.transform(points, pose.matrix[:3, :3])
        return (cv2.inRange(turned, tuple(low), tuple(high)) == 0) | ~(points[..., 2] > 0)

    def exit_depths(self, points: np.ndarray, pose: Pose | None) -> np.ndarray:
        """Return the depth at which the ray to each of HxWx3 points leaves the workspace, or 0."""
        if not (self.workspace.is_bounded and pose and pose.world.name == self.world_frame):
            return np.zeros(points.shape[:2], np.float32)
        with np.errstate(all="ignore"):
            rays = cv2.transform(points / points[..., 2:], pose.matrix[:3, :3])
            low, high = (each / rays for each in np.transpose(self.workspace.spans) - pose.position)
            enters, leaves = np.minimum(low, high).max(axis=2), np.maximum(low, high).min(axis=2)
            is_crossed = (leaves > np.maximum(enters, 0)) & np.isfinite(leaves)
        return np.where(is_crossed, leaves, 0).astype(np.float32)

    def contains(self, box: Box | None) -> bool:
        """Return whether a thing is inside, which it is if its box's centre is known to be."""
        return not self.workspace.is_bounded or bool(
            box and box.frame_id == self.world_frame and self.workspace.contains(box.center)
        )

    def allows(self, other: "Privacy") -> bool:
        """Return whether everything that `other` allows to be stored is allowed here too."""
        return not self.workspace.is_bounded or (
            self.world_frame == other.world_frame
            and self.workspace.joined(other.workspace) == self.workspace
        )

    def _outside_pixels(self, frame: Frame, pose: Pose | None, window: Window) -> np.ndarray:
        if not self.workspace.is_bounded or frame.depth is None or frame.camera is None:
            return np.full(frame.color[window].shape[:2], self.workspace.is_bounded)
        rays = _ray_image(frame.camera, *frame.depth.shape)[window]
        return self.outside(cv2.multiply(rays, cv2.merge([frame.depth[window]] * 3)), pose)


def widened(mask: np.ndarray, frame: Frame, share: float) -> np.ndarray:
    """Return a mask with a margin of that share of the frame's longer side."""
    side = 2 * max(round(share * max(frame.color.shape)), 1) + 1
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def blanked(image: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    """Return a copy of an image in which the hidden pixels are plain grey."""
    copy = image.copy()
    if hidden is not None:
        cv2.copyTo(np.full_like(copy, BLANK), hidden.view(np.uint8), copy)
    return copy
