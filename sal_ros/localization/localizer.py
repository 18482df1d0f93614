"""Locates the camera, by the frame's given pose or else from the images."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.stamps import Moment
from sal_ros.geometry.feature_tracking import (
    Matches,
    camera_motion,
    corners_by_flow,
    follow_corners,
    image_motion,
    image_motion_by_depth,
)
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.map_correction import Discrepancy, MapCorrection, Recognition
from sal_ros.geometry.optical_flow import Flow
from sal_ros.geometry.poses import CoordinateFrame, Pose, moved_poses, scale_of
from sal_ros.localization.corrector import Corrected, Corrector
from sal_ros.localization.frame_check import (
    align_with_earlier,
    contradicts,
    earlier_keyframes,
    is_misaligned,
)
from sal_ros.localization.given_poses import Gap, GivenPoses, Jump, disagrees, is_smooth, refutes
from sal_ros.localization.icp import Surface
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.keyframe_search import KEYFRAMES, KeyframeSearch
from sal_ros.localization.odometry import ODOMETRY, Estimate, RgbdOdometry
from sal_ros.localization.rgbd_image import RgbdImage
from sal_ros.localization.visual.visual_localizer import VISUAL, VisualLocalizer

SPARSE = np.s_[3::7, 3::7]  # the points of a surface by which the image's motion is fitted


class _Seen(NamedTuple):
    """A frame's grid, and its lightness as a grey image."""

    grid: Grid
    grey: np.ndarray


class Localizer:
    """Locates the frames of one camera. `world_numbers` numbers its new coordinate frames.

    The odometry runs on every frame with depth. It detects jumps in given poses and fills their
    gaps.
    """

    def __init__(
        self, world_numbers: Iterator[int], graph: KeyframeGraph, camera_number: int = 1
    ) -> None:
        self._graph, self._keyframes = graph, KeyframeSearch(graph, camera_number)
        self._odometry, self._given = RgbdOdometry(world_numbers, self._keyframes), GivenPoses()
        self._corrector = Corrector(self._keyframes, world_numbers)
        self._newest = 0  # the id of this camera's newest keyframe
        self._aligned = 0  # the id of the keyframe that was last aligned with an earlier visit
        self._given_world: CoordinateFrame | None = None
        self._camera_number = camera_number
        self._visual = VisualLocalizer(world_numbers, self._keyframes, self._corrector)
        self._last: _Seen | None = None
        self._knows_last = False  # True if the last frame is also the odometry's latest.
        self._corrections: list[MapCorrection] = []  # corrections not yet handed to the map

    def possible_drift(self, keyframes: np.ndarray) -> np.ndarray:
        """Return the metres by which each keyframe id may have drifted from the camera's."""
        if self._keyframes.current not in self._graph.keyframes:
            return np.zeros(len(keyframes))
        ids = self._graph.columns.ids
        rows = np.minimum(np.searchsorted(ids, keyframes), len(ids) - 1)
        lengths = np.nan_to_num(self._keyframes.path_lengths[rows], posinf=0)
        share = KEYFRAMES.drift_share if self._odometry.latest else VISUAL.drift_share
        return share * lengths * (ids[rows] == keyframes)

    def recognize(self, recognition: Recognition | None) -> None:
        """Correct the map by a known place. The next located frame hands the correction on."""
        if recognition and self._odometry.latest:
            is_given = self._odometry.latest.pose.world == self._given_world
            corrected = self._corrector.recognize(recognition, is_given)
            if corrected.drift:
                self._given.note_drift(corrected.drift)
            self._apply(corrected)

    def follow(self, merge: MapCorrection) -> None:
        """Move the camera along if another camera has merged its coordinate frame away."""
        origin, motion = Pose(np.eye(4), merge.world), merge.motions[0]
        moved = Pose(moved_poses(motion, origin.matrix), merge.target)
        self._move(Discrepancy(origin, moved, scale_of(motion)))

    def locate(
        self, frame: Frame, grid: Grid, now: Moment, dense: Flow | None = None
    ) -> LocatedFrame:
        """Find the frame's pose. `dense` is the flow from the last located frame, without depth."""
        last, seen = self._last, _Seen(grid, np.ascontiguousarray(grid.lab[..., 0]))
        last, self._last = last if last and last.grey.shape == seen.grey.shape else None, seen
        world = CoordinateFrame(frame.world_frame)
        given = None if frame.pose is None else Pose(frame.pose.copy(), world)
        located = LocatedFrame(frame, grid, now, given, None, flow=dense)
        continues, self._knows_last = self._knows_last, False
        odometry = self._odometry
        if frame.depth is not None:
            camera = located.camera
            image = RgbdImage(Surface.of_grid(grid, seen.grey, camera), seen.grey, camera)
            estimate, motion = self._estimate(image, last, continues, given is not None)
            located = self._with_odometry(located._replace(image_motion=motion), image, estimate)
            is_aligned_with = functools.cache(self._is_aligned_with)
            located = located._replace(is_aligned_with=lambda id, _: is_aligned_with(id))
        else:
            motion = image_motion(corners_by_flow(dense, ~grid.ignored)) if dense else None
            if motion is None and last:
                motion = image_motion(self._follow_corners(last, seen.grey, continues))
            located = located._replace(image_motion=motion)
            if not odometry.latest or now.time > odometry.latest_time + ODOMETRY.longest_block:
                located, correction = self._visual.locate(located)  # The depth is not just late.
                self._apply(Corrected(correction))
        corrections, self._corrections = tuple(self._corrections), []
        return located._replace(
            corrections=corrections,
            keyframe=self._keyframes.current,
            possible_drift=self.possible_drift,
            camera_number=self._camera_number,
        )

    def _is_aligned_with(self, id: int) -> bool:
        """A keyframe far away on the graph may be misplaced by drift, which its picture shows."""
        latest, keyframe = self._odometry.latest, self._graph.keyframes.get(id)
        if not (latest and self._knows_last and keyframe and self._keyframes.is_old(keyframe)):
            return True
        return not any(is_misaligned(latest, each) for each in self._keyframes.posed([keyframe]))

    def _estimate(
        self, image: RgbdImage, last: _Seen | None, continues: bool, is_check: bool
    ) -> tuple[Estimate | None, np.ndarray | None]:
        """Return the odometry's estimate, and the 2x3 motion of the image since the last one.

        Prediction is quick but drifts more, so it serves only as a check of a given pose.
        """
        odometry = self._odometry
        if not last:
            return odometry.estimate(image, None), None
        if is_check and continues and odometry.latest and (estimate := odometry.predict(image)):
            points = image.surface.points[SPARSE].reshape(-1, 3)
            step = odometry.latest.pose.inverse @ estimate.pose.matrix
            return estimate, image_motion_by_depth(points, step, image.camera)
        matches = self._follow_corners(last, image.grey, continues)
        x, y = matches.before.astype(int).T
        points = last.grid.points[y, x]
        motion = camera_motion(points, matches.after, image.camera) if continues else None
        estimate = odometry.estimate(image, None if motion is None else np.linalg.inv(motion))
        return estimate, image_motion(matches)

    def _follow_corners(self, last: _Seen, grey: np.ndarray, continues: bool) -> Matches:
        usable, dynamic_pixels = ~last.grid.ignored, self._odometry.dynamic_pixels
        if continues and dynamic_pixels is not None and dynamic_pixels.any():
            usable &= cv2.resize(dynamic_pixels.view(np.uint8), grey.shape[::-1]) == 0
        return follow_corners(last.grey, grey, usable)

    def _with_odometry(
        self, located: LocatedFrame, image: RgbdImage, estimate: Estimate | None
    ) -> LocatedFrame:
        odometry, given, now = self._odometry, located.pose, located.now
        name = located.frame.camera_name
        if given or located.frame.late_pose:
            self._given_world = CoordinateFrame(located.frame.world_frame)
        if given:
            self._given.note(given.matrix)
        if given and self._is_stale(given, image, estimate):
            given, located = None, located._replace(has_stale_pose=True)

        if not estimate and odometry.latest and odometry.is_blocked(image, now.time):
            return located._replace(pose=given or odometry.latest.pose, is_blocked=not given)
        if given:
            estimate = self._check(given, image, estimate, now)
            odometry.accept(image, given, estimate, now, name)
        elif estimate:
            odometry.accept(image, estimate.pose, estimate, now, name)
        else:
            odometry.lose_track(image, now, name)
        assert odometry.latest
        if new := odometry.latest.keyframe:
            self._newest = new.id
        self._close_loop(estimate)
        self._knows_last = True

        self._given.record(now.stamp_ns, odometry.latest.pose, self._newest, given is not None)
        if not given and (late := located.frame.late_pose):
            pose = Pose(late[1], CoordinateFrame(located.frame.world_frame))
            self._follow_given(self._given.explain_late(late[0], pose, now.time))
        return located._replace(pose=odometry.latest.pose, new_keyframe=new)

    def _is_stale(self, given: Pose, image: RgbdImage, estimate: Estimate | None) -> bool:
        if not (self._given.may_be_stale and estimate):
            return self._given.may_be_stale and self._given.were_missing
        if estimate.pose.world != given.world:
            return self._given.were_missing
        return refutes(estimate, image, given)

    def _check(
        self, given: Pose, image: RgbdImage, estimate: Estimate | None, now: Moment
    ) -> Estimate | None:
        """Correct the map if the given poses have jumped or resumed; return a sound estimate."""
        odometry = self._odometry
        if not (estimate and odometry.latest):
            return None
        smooth = is_smooth(
            odometry.latest.pose, given, odometry.speed, now.time - odometry.latest_time
        )
        is_due = self._given.were_missing or estimate.pose.world != given.world
        if is_due or (not self._given.repeats and refutes(estimate, image, given, smooth)):
            self._follow_given(self._given.explain(Discrepancy(estimate.pose, given), now.time))
        elif smooth and disagrees(estimate, given):
            return None  # The odometry has followed a look-alike.
        return estimate

    def _close_loop(self, estimate: Estimate | None) -> None:
        latest = self._odometry.latest
        assert latest
        old = estimate.reference.keyframe if estimate and estimate.closes_loop else None
        if estimate and old:
            known = Pose(old.pose.matrix @ estimate.alignment.motion, old.pose.world)
            self.recognize(Recognition(Discrepancy(latest.pose, known), old.id))
        elif not self._check_frame():
            self.recognize(self._odometry.recognize_place())

    def _check_frame(self) -> bool:
        """Align each keyframe with an earlier visit. Return whether this frame has done so."""
        latest, current = self._odometry.latest, self._keyframes.current
        assert latest
        is_unchecked = latest.pose.world in self._graph.unchecked
        is_due = latest.keyframe or is_unchecked or self._odometry.is_search_due
        if current == self._aligned or not is_due:
            return False
        earlier = earlier_keyframes(self._keyframes, latest.pose)
        if recognition := align_with_earlier(latest, earlier, is_unchecked):
            self._aligned = current
            self.recognize(recognition)
        elif is_unchecked and earlier and contradicts(latest, earlier[0]):
            self._apply(self._corrector.set_earlier_apart(latest.pose))
        return bool(recognition)

    def _follow_given(self, explanation: Gap | Jump | None) -> None:
        if explanation:
            self._apply(self._corrector.follow_given(explanation))

    def _apply(self, corrected: Corrected) -> None:
        if corrected.map:
            self._corrections.append(corrected.map)
        if corrected.camera:
            self._move(corrected.camera)

    def _move(self, discrepancy: Discrepancy) -> None:
        self._odometry.move(discrepancy)
        self._given.move(discrepancy)
        self._visual.move(discrepancy)
