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
from sal_ros.tracking.odometry import Odometry

ODOMETRY_FRAME = "sal_ros_odometry"  # with the map's number appended


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera  # for the grid's cells
    pose: np.ndarray  # 4x4 camera-to-world
    world_frame: str

    @cached_property
    def to_camera(self) -> np.ndarray:
        return np.linalg.inv(self.pose)


class Motion(NamedTuple):
    viewpoint: Viewpoint | None  # None without depth
    shift: np.ndarray | None  # 2x3, from the last frame's cells to this one's; None if unknown


class MotionEstimator:
    def __init__(self, map_numbers: Iterator[int]) -> None:
        self._odometry = Odometry(map_numbers)
        self._last: tuple[Grid, np.ndarray] | None = None

    def update(self, frame: Frame, grid: Grid) -> Motion:
        grey = np.ascontiguousarray(grid.lab[..., 0])
        last, self._last = self._last, (grid, grey)
        matches = None
        if last and last[1].shape == grey.shape:
            matches = follow_corners(last[1], grey, ~last[0].ignored)
        shift = image_motion(matches) if matches else None
        if frame.depth is None or frame.camera is None:
            return Motion(None, shift)

        camera = frame.camera.scaled(1 / grid.stride)
        if frame.pose is not None:
            return Motion(Viewpoint(camera, frame.pose, frame.world_frame), shift)
        step = None
        if last and matches:
            x, y = matches.before.astype(int).T
            step = camera_motion(last[0].points[y, x], matches.after, camera)
        surface = Surface.of_grid(grid, camera)
        pose = self._odometry.update(surface, None if step is None else np.linalg.inv(step))
        return Motion(
            Viewpoint(camera, pose, f"{ODOMETRY_FRAME}_{self._odometry.map_number}"), shift
        )
