"""Locates the camera, by the frame's given pose or else from the images."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.located_frame import AccumulatedMotion, LocatedFrame
from sal_ros.data.stamps import Moment
from sal_ros.geometry.feature_tracking import (
    camera_motion,
    corners_by_flow,
    follow_corners,
    image_motion,
)
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.optical_flow import Flow
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.given_poses import GivenPoses, refutes
from sal_ros.localization.icp import Surface
from sal_ros.localization.keyframe import Keyframe, RgbdImage
from sal_ros.localization.keyframe_store import loop_closure
from sal_ros.localization.odometry import Estimate, RgbdOdometry
from sal_ros.localization.place_recognition import PlaceRecognizer

UNKNOWN_MOTION = 60.0  # cells of image path that are counted for a frame whose motion is unknown
TRUSTED_DRIFT = 0.1  # metres; a loop closure that disagrees less with given poses moves nothing


class _SparseFlow(NamedTuple):
    """A frame's grey image, and its motion from the last frame by tracked corners."""

    grey: np.ndarray
    image_motion: np.ndarray | None = None
    corners: tuple[np.ndarray, np.ndarray] | None = None  # 3D points before, and their cells now


class Localizer:
    """Locates the frames of one camera. `world_numbers` numbers its new coordinate frames.

    The odometry runs on every frame with depth. It detects jumps in given poses and fills their
    gaps.
    """

    def __init__(
        self, world_numbers: Iterator[int], camera_number: int = 1, earlier: Sequence[Keyframe] = ()
    ) -> None:
        self._odometry, self._given = RgbdOdometry(world_numbers, earlier), GivenPoses()
        self._camera_number, self._scenes = camera_number, PlaceRecognizer()
        self._last: tuple[Grid, np.ndarray] | None = None
        self._knows_last = False  # True if the last frame is also the odometry's latest.
        self._accumulated = AccumulatedMotion()
        self._corrections: list[MapCorrection] = []  # corrections not yet handed to the map

    @property
    def keyframes(self) -> list[Keyframe]:
        """The odometry's keyframes from this visit."""
        return self._odometry.keyframes.own

    def correct(self, correction: MapCorrection | None) -> None:
        """Apply a map correction, and hand it on with the next located frame."""
        if not correction:
            return
        if correction.moves_past and correction.length < TRUSTED_DRIFT:
            correction = correction._replace(motion=np.eye(4))
        self.follow(correction)
        self._corrections.append(correction)

    def follow(self, correction: MapCorrection) -> None:
        """Apply a map correction to the odometry and the given poses, without handing it on."""
        self._odometry.correct(correction)
        self._given.correct(correction)

    def locate(
        self, frame: Frame, grid: Grid, now: Moment, dense: Flow | None = None
    ) -> LocatedFrame:
        """Find the frame's pose. `dense` is the flow from the last located frame, without depth."""
        flow = self._follow(grid, dense)
        self._accumulated = _accumulate(self._accumulated, flow.image_motion, flow.grey.shape)
        world = CoordinateFrame(frame.world_frame)
        given = None if frame.pose is None else Pose(frame.pose.copy(), world)
        located = LocatedFrame(frame, grid, now, given, flow.image_motion, self._accumulated)
        continues, self._knows_last = self._knows_last, False
        if frame.depth is not None:
            located = self._with_odometry(located, flow, continues)
        else:
            scene, revisits = self._scenes.recognize(flow.grey, ~grid.ignored, self._accumulated)
            located = located._replace(flow=dense, scene=scene, revisits=revisits)
        corrections, self._corrections = tuple(self._corrections), []
        latest = self._odometry.latest
        odometer, number = latest.odometer if latest else 0, self._camera_number
        return located._replace(corrections=corrections, odometer=odometer, camera_number=number)

    def _follow(self, grid: Grid, dense: Flow | None) -> _SparseFlow:
        grey = np.ascontiguousarray(grid.lab[..., 0])
        last, self._last = self._last, (grid, grey)
        if not last or last[1].shape != grey.shape:
            return _SparseFlow(grey)
        if dense and (motion := image_motion(corners_by_flow(dense, ~grid.ignored))) is not None:
            return _SparseFlow(grey, motion)
        usable, dynamic_pixels = ~last[0].ignored, self._odometry.dynamic_pixels
        if self._knows_last and dynamic_pixels is not None and dynamic_pixels.any():
            usable &= cv2.resize(dynamic_pixels.view(np.uint8), grey.shape[::-1]) == 0
        matches = follow_corners(last[1], grey, usable)
        x, y = matches.before.astype(int).T
        return _SparseFlow(grey, image_motion(matches), (last[0].points[y, x], matches.after))

    def _with_odometry(
        self, located: LocatedFrame, flow: _SparseFlow, continues: bool
    ) -> LocatedFrame:
        odometry, given, camera, now = self._odometry, located.pose, located.camera, located.now
        if given:
            odometry.keyframes.given_world = given.world
        image = RgbdImage(Surface.of_grid(located.grid, flow.grey, camera), flow.grey, camera)
        step = camera_motion(*flow.corners, camera) if continues and flow.corners else None
        estimate = odometry.estimate(image, None if step is None else np.linalg.inv(step))
        if given:
            self._given.note(given.matrix)
        if given and self._is_stale(given, image, estimate):
            given, located = None, located._replace(has_stale_pose=True)

        if not estimate and odometry.latest and odometry.is_blocked(image, now.time):
            return located._replace(pose=given or odometry.latest.pose, is_blocked=not given)
        if given:
            self._accept_given(given, image, estimate, now)
        elif estimate:
            odometry.accept(image, estimate.pose, estimate, now.time)
        else:
            odometry.lose_track(image, now.time)
        self._close_loop(estimate)
        self._knows_last = True

        latest = odometry.latest
        assert latest
        self._given.record(now.stamp_ns, latest.pose, latest.odometer, given is not None)
        if not given and (late := located.frame.late_pose):
            pose = Pose(late[1], CoordinateFrame(located.frame.world_frame))
            self.correct(self._given.late_correction(late[0], pose, now.time))
        return located._replace(pose=latest.pose)

    def _is_stale(self, given: Pose, image: RgbdImage, estimate: Estimate | None) -> bool:
        if not (self._given.may_be_stale and estimate):
            return self._given.may_be_stale and self._given.were_missing
        if estimate.pose.world != given.world:
            return self._given.were_missing
        return refutes(estimate, image, given)

    def _accept_given(
        self, given: Pose, image: RgbdImage, estimate: Estimate | None, now: Moment
    ) -> None:
        if estimate and (last := self._odometry.latest):
            is_due = self._given.were_missing or estimate.pose.world != given.world
            if is_due or (not self._given.repeats and refutes(estimate, image, given)):
                self.correct(self._given.correction(estimate.pose, given, last.odometer, now.time))
        self._odometry.accept(image, given, estimate, now.time)

    def _close_loop(self, estimate: Estimate | None) -> None:
        latest = self._odometry.latest
        assert latest
        if estimate and estimate.closes_loop:
            old = estimate.reference
            known = Pose(old.pose.matrix @ estimate.alignment.motion, old.pose.world)
            self.correct(loop_closure(latest, known, old))
        else:
            self.correct(self._odometry.recognize_place())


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
