"""How the camera has moved: from the frame's own pose, or else from the images."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.camera import Camera
from sal_ros.frame import Frame
from sal_ros.segmentation.grid import Grid
from sal_ros.tracking.flow import camera_motion, follow_corners, image_motion
from sal_ros.tracking.icp import Surface
from sal_ros.tracking.keyframe import Keyframe
from sal_ros.tracking.odometry import Join, Odometry

POSE_PATIENCE = 2 * 10**9  # ns for which poses that have stopped are awaited


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera  # for the grid's cells
    pose: np.ndarray  # 4x4 camera-to-world
    world_frame: str

    @cached_property
    def to_camera(self) -> np.ndarray:
        return np.linalg.inv(self.pose)


class Flow(NamedTuple):
    """What the images alone tell."""

    grey: np.ndarray
    shift: np.ndarray | None = None  # as in `Motion`
    corners: tuple[np.ndarray, np.ndarray] | None = None  # the last frame's points, and cells now


class Motion(NamedTuple):
    viewpoint: Viewpoint | None  # None without depth, and in a short gap between given poses
    shift: np.ndarray | None  # 2x3, from the last frame's cells to this one's; None if unknown
    join: Join | None = None


class MotionEstimator:
    def __init__(self, map_numbers: Iterator[int]) -> None:
        self.odometry = Odometry(map_numbers)
        self._last: tuple[Grid, np.ndarray] | None = None
        self._last_was_estimated = False
        self._last_posed_ns: int | None = None

    def follow(self, grid: Grid) -> Flow:
        """Each frame takes `follow`, then `locate`."""
        grey = np.ascontiguousarray(grid.lab[..., 0])
        last, self._last = self._last, (grid, grey)
        if not last or last[1].shape != grey.shape:
            return Flow(grey)
        matches = follow_corners(last[1], grey, ~last[0].ignored)
        x, y = matches.before.astype(int).T
        return Flow(grey, image_motion(matches), (last[0].points[y, x], matches.after))

    def locate(self, frame: Frame, grid: Grid, flow: Flow) -> Motion:
        shift = flow.shift
        continues, self._last_was_estimated = self._last_was_estimated, False
        if frame.depth is None or frame.camera is None:
            return Motion(None, shift)

        camera, stamp = frame.camera.scaled(1 / grid.stride), frame.stamp_ns or 0
        if frame.pose is not None:
            self._last_posed_ns = stamp
            return Motion(Viewpoint(camera, frame.pose.copy(), frame.world_frame), shift)
        if self._last_posed_ns is not None and abs(stamp - self._last_posed_ns) < POSE_PATIENCE:
            return Motion(None, shift)

        view = Keyframe(Surface.of_grid(grid, flow.grey, camera), flow.grey, camera)
        step = camera_motion(*flow.corners, camera) if continues and flow.corners else None
        join = self.odometry.locate(view, None if step is None else np.linalg.inv(step))
        self._last_was_estimated = True
        return Motion(Viewpoint(camera, view.pose, view.map), shift, join)
