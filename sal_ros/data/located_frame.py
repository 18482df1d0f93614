"""A frame with its time and pose, which localisation hands to the later stages."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.keyframe import NO_KEYFRAME, Keyframe, Scene
from sal_ros.data.privacy import Privacy
from sal_ros.data.stamps import Moment
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.grid import Grid, grid_camera
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.optical_flow import Flow
from sal_ros.geometry.poses import Pose
from sal_ros.geometry.visibility import Visibility, check_visibility


class LocatedFrame(NamedTuple):
    """A frame with its grid, time, pose and image motion, and the map corrections it brings."""

    frame: Frame
    grid: Grid
    now: Moment
    pose: Pose | None  # given or estimated; None if neither
    image_motion: np.ndarray | None  # 2x3 similarity, from the last frame's cells to this one's
    keyframe: int = NO_KEYFRAME  # the id of the keyframe on which what it shows will hang
    # Tells whether a keyframe, given by its id, and this frame agree around Nx3 world points.
    # This function and the next hold only until the camera's next frame.
    is_aligned_with: Callable[[int, np.ndarray], bool] = lambda keyframe, points: True
    # Gives the lengths by which keyframes may have drifted from this frame, for their ids.
    possible_drift: Callable[[np.ndarray], np.ndarray] = lambda ids: np.zeros(len(ids))
    new_keyframe: Keyframe | None = None  # set if this frame has become one
    corrections: tuple[MapCorrection, ...] = ()  # to apply to all that was seen before this frame
    is_blocked: bool = False  # Something fills the view, so the pose is only the last known one.
    has_stale_pose: bool = False  # The given pose stands still while the camera moves.
    camera_number: int = 1
    privacy: Privacy = Privacy()  # what views of this frame may show
    # Only frames without depth have the remaining fields.
    flow: Flow | None = None  # from the last frame that was located
    estimated_camera: Camera | None = None  # the intrinsics in cells, if the frame has none
    rough_depth: np.ndarray | None = None  # as in `Scene`
    people: Callable[[], np.ndarray | None] = lambda: None  # gives the cells that show them, if any
    tells_distances: bool = True  # Without parallax, the rough depth is only a guess.

    @property
    def has_camera(self) -> bool:
        """True if the intrinsics are given or estimated."""
        return bool(self.frame.camera or self.estimated_camera)

    @property
    def camera(self) -> Camera:
        """The intrinsics in grid cells, if it `has_camera`."""
        given = self.frame.camera and grid_camera(self.frame.camera, self.grid.stride)
        camera = given or self.estimated_camera
        assert camera
        return camera

    @property
    def camera_in_pixels(self) -> Camera | None:
        """The given or estimated intrinsics of the whole frame, or None if there are neither."""
        estimate = self.estimated_camera
        return self.frame.camera or (estimate and estimate.scaled(self.grid.stride))

    @property
    def scene(self) -> Scene:
        """What the frame shows, in the form that a keyframe keeps."""
        scene = Scene.of(self.grid, self.camera)._replace(rough_depth=self.rough_depth)
        # Without depth, nothing else tells that a hand is in front of a thing.
        people = None if self.rough_depth is None else self.people()
        return scene if people is None else scene._replace(hidden=scene.hidden | people)

    @property
    def turn_rate(self) -> float:
        """The radians per second at which the image's middle moves, or 0 if that is unknown."""
        if self.image_motion is None or not self.now.step:
            return 0.0
        middle = np.array([self.camera.cx, self.camera.cy, 1])
        return math.dist(self.image_motion @ middle, middle[:2]) / self.camera.fx / self.now.step

    @property
    def depth_pose(self) -> Pose | None:
        """The pose if there is depth too, so that what is seen can be placed in the world."""
        return None if self.frame.depth is None else self.pose

    def visibility(self, points: np.ndarray) -> Visibility:
        """Compare Nx3 points in the world of the frame's pose with the frame's depth."""
        assert self.pose
        return check_visibility(points, self.pose, self.camera, self.grid)
