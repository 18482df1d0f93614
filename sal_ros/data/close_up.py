"""The objects of one frame at full resolution, with what they rest on, as for a grasp planner."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import CLOUD, Cloud
from sal_ros.data.detection import Mask
from sal_ros.data.frame import Frame
from sal_ros.data.proposal import Proposal
from sal_ros.data.stacking import Stacking
from sal_ros.data.support import Plane, back_project, hidden_length, support_plane
from sal_ros.geometry.box import Box, Supports, transform
from sal_ros.geometry.cloud_filters import own_points

MARGIN = 0.015  # metres; a point of the mask this far outside the detection's box is background


class CloseUp(NamedTuple):
    """One object's mask, full-resolution points, box and support in one frame."""

    # coordinate frame of the points, plane and box: the pose's world, or else the camera's
    frame_id: str
    mask: np.ndarray  # HxW bool
    points: np.ndarray  # Nx3 metres: one for each pixel of the mask that has the object's depth
    colors: np.ndarray  # Nx3 RGB uint8
    support: Plane | None  # None if nothing seems to be under it, as for an object in a hand
    box: Box | None  # holds all points, and reaches down to the support; None without depth
    id: int
    score: float  # how likely it is to be one whole object, from 0 to 1, by this frame
    rests_on: int | None  # the id of the frame's object that it rests on or in

    def transformed(self, pose: np.ndarray, frame_id: str) -> "CloseUp":
        """Return the close-up moved by a 4x4 `pose` into the coordinate frame `frame_id`."""
        plane = self.support
        return self._replace(
            frame_id=frame_id,
            points=transform(pose, self.points),
            support=plane and Plane(transform(pose, plane.point), pose[:3, :3] @ plane.normal),
            box=self.box and self.box.transformed(pose, frame_id),
        )


def close_ups(
    frame: Frame, color: np.ndarray, objects: dict[int, list[Proposal]], supports: Supports | None
) -> list[CloseUp]:
    """Return the close-ups of a frame's objects, in the camera's frame, those with depth first.

    `objects` has the detections of each id, best first. The points get their colours from `color`.
    """
    seen = [_unsupported(frame, color, id, parts) for id, parts in objects.items()]
    clouds = {each.id: _sampled(each, supports) for each in seen}
    hidden = {id: hidden_length(frame, cloud.box) for id, cloud in clouds.items() if cloud.box}
    stacking = Stacking(clouds, hidden)
    for index, each in enumerate(seen):
        cloud, lower = clouds[each.id], stacking.support_of(each.id)
        box, plane = cloud.box, None
        is_inside = box.contains(each.points, 0) if box else np.zeros(len(each.points), bool)
        if box:
            below = clouds[lower] if lower else None
            plane = support_plane(frame, Mask.cropped(each.mask), cloud, below, hidden[each.id])
            box = box.reaching_down_to(plane.point) if plane else box
        points, colors = each.points[is_inside], each.colors[is_inside]
        seen[index] = each._replace(
            points=points, colors=colors, support=plane, box=box, rests_on=lower
        )
    return sorted(seen, key=lambda each: not each.box)


def _unsupported(frame: Frame, color: np.ndarray, id: int, parts: list[Proposal]) -> CloseUp:
    """Return a close-up with only the mask and the points of some detections."""
    mask = np.zeros(color.shape[:2], bool)
    points, colors = [np.empty((0, 3))], [np.empty((0, 3), np.uint8)]
    for part in parts:
        mask[part.roi.slices] |= part.roi_mask
        if part.box and frame.depth is not None:
            found, pixels = back_project(frame, Mask(part.roi, part.roi_mask))
            is_own = part.box.contains(found, MARGIN) & own_points(found, None)
            points.append(found[is_own])
            colors.append(color[pixels][is_own])
    cloud = np.vstack(points), np.vstack(colors)
    return CloseUp(frame.frame_id, mask, *cloud, None, None, id, parts[0].score, None)


def _sampled(seen: CloseUp, supports: Supports | None) -> Cloud:
    """Return enough of a close-up's points to fit its box and to find what it rests on."""
    step = len(seen.points) // CLOUD.most_points + 1
    points = seen.points[::step]
    return Cloud(seen.frame_id, points, seen.colors[::step], np.ones(len(points), int), supports)
