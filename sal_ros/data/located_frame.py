"""A frame with when and from where it was taken: what the odometry hands to the later stages."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.privacy import Privacy
from sal_ros.data.stamps import Moment
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.grid import Grid, grid_camera
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.optical_flow import Flow
from sal_ros.geometry.poses import Pose
from sal_ros.geometry.visibility import Visibility, check_visibility


class AccumulatedMotion(NamedTuple):
    """The sum of the image's shifts, in cells: roughly where a camera without depth is looking."""

    x: float = 0.0
    y: float = 0.0
    path_length: float = 0.0  # with which its error grows


class Revisit(NamedTuple):
    """An earlier scene that is in view again."""

    scene: int  # its number
    motion: np.ndarray  # 2x3 similarity, from its cells to this frame's
    before: np.ndarray  # Nx2 cells that show the same points then
    after: np.ndarray  # and now


class LocatedFrame(NamedTuple):
    frame: Frame
    grid: Grid
    now: Moment
    pose: Pose | None  # given or estimated; None if neither
    image_motion: np.ndarray | None  # 2x3 similarity, from the last frame's cells to this one's
    accumulated_motion: AccumulatedMotion = AccumulatedMotion()
    odometer: float = 0.0  # as in `MapCorrection`
    corrections: tuple[MapCorrection, ...] = ()  # of all that was seen before this frame
    is_blocked: bool = False  # Something fills the view, so the pose is only the last known one.
    has_stale_pose: bool = False  # The given one stands still while the camera moves.
    camera_number: int = 1
    privacy: Privacy = Privacy()  # what views of this frame may show
    # These three only without depth.
    flow: Flow | None = None  # from the last frame that was located
    scene: int = 0  # the number under which this frame is remembered, if it is
    revisits: tuple[Revisit, ...] = ()

    @property
    def camera(self) -> Camera:
        """For the grid's cells. Only a frame with intrinsics has one, as all with depth do."""
        assert self.frame.camera
        return grid_camera(self.frame.camera, self.grid.stride)

    @property
    def depth_pose(self) -> Pose | None:
        """The pose if there is depth too, so that what is seen can be placed in the world."""
        return None if self.frame.depth is None else self.pose

    def visibility(self, points: np.ndarray) -> Visibility:
        """Compare Nx3 points in the world of the frame's pose with the frame's depth."""
        assert self.pose
        return check_visibility(points, self.pose, self.camera, self.grid)
