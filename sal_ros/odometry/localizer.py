"""The stage that locates the camera: by the frame's own pose, or else from the images."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.coordinates import CoordinateFrame, FrameMerge, Pose
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid, grid_camera
from sal_ros.located_frame import AccumulatedMotion, LocatedFrame
from sal_ros.odometry.flow import camera_motion, follow_corners, image_motion
from sal_ros.odometry.icp import Surface
from sal_ros.odometry.keyframe import RgbdImage
from sal_ros.odometry.rgbd import RgbdOdometry
from sal_ros.scheduling import Task, Tasks
from sal_ros.stamps import Moment

POSE_PATIENCE = 2 * 10**9  # ns for which poses that have stopped are awaited
UNKNOWN_MOTION = 60.0  # cells of path that a frame counts for if its motion is not known


class _Flow(NamedTuple):
    """What the images alone tell."""

    grey: np.ndarray
    image_motion: np.ndarray | None = None
    corners: tuple[np.ndarray, np.ndarray] | None = None  # the last frame's points, and cells now


class Localizer:
    """Follows one camera. `world_numbers` numbers the coordinate frames that it estimates."""

    def __init__(self, world_numbers: Iterator[int]) -> None:
        self._odometry = RgbdOdometry(world_numbers)
        self._last: tuple[Grid, np.ndarray] | None = None
        self._last_was_estimated = False
        self._last_posed_ns: int | None = None
        self._accumulated = AccumulatedMotion()

    def locate(self, frame: Frame, grid: Grid, now: Moment, tasks: Tasks) -> Task[LocatedFrame]:
        """On a spare thread, since detection gets far without it."""
        return tasks.start(self._located, frame, grid, now)

    def merge_frames(self, merge: FrameMerge) -> None:
        self._odometry.merge_frames(merge)

    def _follow(self, grid: Grid) -> _Flow:
        grey = np.ascontiguousarray(grid.lab[..., 0])
        last, self._last = self._last, (grid, grey)
        if not last or last[1].shape != grey.shape:
            return _Flow(grey)
        matches = follow_corners(last[1], grey, ~last[0].ignored)
        x, y = matches.before.astype(int).T
        return _Flow(grey, image_motion(matches), (last[0].points[y, x], matches.after))

    def _located(self, frame: Frame, grid: Grid, now: Moment) -> LocatedFrame:
        flow = self._follow(grid)
        self._accumulated = _accumulate(self._accumulated, flow.image_motion, flow.grey.shape)
        pose, merge = self._pose(frame, grid, now, flow)
        return LocatedFrame(frame, grid, now, pose, flow.image_motion, self._accumulated, merge)

    def _pose(
        self, frame: Frame, grid: Grid, now: Moment, flow: _Flow
    ) -> tuple[Pose | None, FrameMerge | None]:
        continues, self._last_was_estimated = self._last_was_estimated, False
        if frame.pose is not None:
            if frame.depth is not None:
                self._last_posed_ns = now.stamp_ns
            return Pose(frame.pose.copy(), CoordinateFrame(frame.world_frame)), None
        if frame.depth is None or frame.camera is None or self._awaits_poses(now):
            return None, None

        camera = grid_camera(frame.camera, grid.stride)
        image = RgbdImage(Surface.of_grid(grid, flow.grey, camera), flow.grey, camera)
        step = camera_motion(*flow.corners, camera) if continues and flow.corners else None
        self._last_was_estimated = True
        return self._odometry.locate(image, None if step is None else np.linalg.inv(step))

    def _awaits_poses(self, now: Moment) -> bool:
        last = self._last_posed_ns
        return last is not None and abs(now.stamp_ns - last) < POSE_PATIENCE


def _accumulate(
    total: AccumulatedMotion, motion: np.ndarray | None, shape: tuple[int, ...]
) -> AccumulatedMotion:
    if motion is None:
        return total._replace(path_length=total.path_length + UNKNOWN_MOTION)
    middle = np.array([shape[1], shape[0]]) / 2
    dx, dy = (middle - motion[:, :2] @ middle - motion[:, 2]).tolist()
    return AccumulatedMotion(
        total.x + dx, total.y + dy, total.path_length + float(np.hypot(dx, dy))
    )
