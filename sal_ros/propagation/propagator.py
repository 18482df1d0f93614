"""Gives a frame the objects and proposals of the last detected frame, moved by optical flow."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Mask, Roi
from sal_ros.data.frame import Frame
from sal_ros.data.frame_detections import FrameDetections
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.proposal import Proposal, Region
from sal_ros.data.result import Result
from sal_ros.geometry.box import Box, transform
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.preprocessing.outline_tracing import exact_outlines, number_windows
from sal_ros.preprocessing.registration.depth_warp import DepthWarp
from sal_ros.propagation.camera_motion import camera_motion_by_flow
from sal_ros.propagation.scene_flow import point_pairs

MOST_UNEXPLAINED = 0.2  # the share of a frame that may be new if it is to be propagated
FEWEST_SAMPLES = 8  # points from which an object's own motion is measured
LEAST_SHIFT = 0.01  # of an object's distance; less is the noise of flow, depth and poses
_UNIT_LATTICE = (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7


class Motion(NamedTuple):
    """How the image and the camera have moved from the last detected frame to a later frame."""

    frame: Frame  # the later frame, with its depth registered
    grid: Grid  # its colours only
    flow: Flow  # the later frame's grid, with colours only
    camera_motion: np.ndarray  # 4x4, from the earlier camera's frame to the later one's
    pose: Pose | None
    is_pose_given: bool


@dataclass(eq=False)
class Propagator:
    """Holds a detected frame, and propagates what was found in it to later frames."""

    frame: Frame  # as it came, before its depth was registered
    image: FlowImage
    depth_warp: DepthWarp  # registers the depth of later frames
    located: LocatedFrame
    found: FrameDetections
    ids: list[int]  # the id of each detection
    warnings: tuple[str, ...]

    def __post_init__(self) -> None:
        self._boxes: dict[int, Box | None] = {}

    @property
    def time(self) -> float:
        """The time of the detected frame, in seconds as in `Moment.time`."""
        return self.located.now.time

    def motion_to(self, frame: Frame, grid: Grid, flow: Flow) -> Motion | None:
        """Measure the motion to a later frame. Return None if that frame has to be detected."""
        if not flow.is_still and flow.new_share > MOST_UNEXPLAINED:
            return None
        frame, located = self.depth_warp.applied_to(frame), self.located
        if frame.pose is not None and not located.has_stale_pose:
            assert located.frame.pose is not None
            given = Pose(frame.pose.copy(), CoordinateFrame(frame.world_frame))
            return Motion(frame, grid, flow, given.inverse @ located.frame.pose, given, True)
        if not (last := located.depth_pose) or flow.is_still:
            return Motion(frame, grid, flow, np.eye(4), last, False)
        if (estimate := camera_motion_by_flow(flow, located.grid, frame)) is None:
            return None
        pose = Pose(last.matrix @ np.linalg.inv(estimate), last.world)
        return Motion(frame, grid, flow, estimate, pose, False)

    def propagate(self, motion: Motion) -> Result:
        """Return the result of the later frame. It adds nothing to the map."""
        labels, proposals = _PropagatedFrame(self, motion).labels_and_proposals()
        supports = self.found.supports
        return Result(
            frame=motion.frame,
            labels=labels,
            proposals=proposals,
            is_pose_given=motion.is_pose_given,
            warnings=self.warnings,
            is_propagated=True,
            _pose=motion.pose,
            _supports=supports and supports.transformed(motion.camera_motion),
            _grid_saliency=functools.partial(motion.flow.warp, self.found.saliency),
            _people=functools.partial(self.found.people.cells, motion.flow),
        )

    def box(self, index: int) -> Box | None:
        """Return the box of one of the detected frame's regions, fitted once for all frames."""
        if index not in self._boxes:
            self._boxes[index] = self._regions[index].box_in(self.frame.frame_id)
        return self._boxes[index]

    @functools.cached_property
    def _regions(self) -> list[Region]:
        return self.found.regions()


@dataclass(frozen=True, eq=False)
class _PropagatedRegion:
    """A `Region` in a later frame. Most are never looked at, so nothing is computed in advance."""

    find_mask: Callable[[], Mask]
    find_box: Callable[[], Box | None]

    @functools.cached_property
    def mask(self) -> Mask:
        return self.find_mask()

    def box_in(self, frame_id: str) -> Box | None:
        return self.find_box()


class _PropagatedFrame:
    """Computes the labels, masks and boxes of one propagated frame."""

    def __init__(self, source: Propagator, motion: Motion) -> None:
        self._source, self._motion = source, motion
        self._cells = motion.flow.warp(source.found.outlines.cells)
        self._cells[motion.grid.ignored] = 0
        self._windows = number_windows(self._cells, len(source.ids))

    def labels_and_proposals(self) -> tuple[np.ndarray, list[Proposal]]:
        found, ids, (frame, grid, flow, *_) = self._source.found, self._source.ids, self._motion
        labels = exact_outlines(self._cells, frame, grid).paint(ids)
        regions = [self._object(labels, index, id) for index, id in enumerate(ids)]
        for index, find_mask in enumerate(found.others.warped(flow, frame, grid), len(ids)):
            find_box = functools.partial(self._static_box, index)
            regions.append(_PropagatedRegion(find_mask, find_box) if find_mask else None)
        return labels, found.proposals_of(regions, ids, frame)

    def _object(self, labels: np.ndarray, index: int, id: int) -> Region | None:
        if not (window := self._windows[index]):
            return None
        # An outline may have moved into the next cell, and the last one takes the pixels left over.
        stride = self._motion.grid.stride
        top, bottom, left, right = (
            stride * each for s in window for each in (max(s.start - 1, 0), s.stop + 1)
        )
        mask = Mask.of_label(labels, id, Roi(left, top, right - left, bottom - top))
        if not mask.roi.width:
            return None
        return _PropagatedRegion(lambda: mask, functools.partial(self._object_box, index))

    def _static_box(self, index: int) -> Box | None:
        box = self._source.box(index)
        return box and box.copy().transformed(self._motion.camera_motion, box.frame_id)

    def _object_box(self, index: int) -> Box | None:
        if (box := self._static_box(index)) and not self._motion.flow.is_still:
            shift = self._own_shifts[index]
            if math.hypot(*shift) > LEAST_SHIFT * box.center[2]:
                box.center[:] += shift
        return box

    @functools.cached_property
    def _own_shifts(self) -> np.ndarray:
        """The Nx3 metres by which the objects have moved, beyond what the camera's motion gives."""
        motion = self._motion
        cells = np.vstack([_lattice(window) for window in self._windows if window])
        objects = self._cells[cells[:, 1], cells[:, 0]] - 1
        before, now = point_pairs(motion.flow, cells, self._source.located.grid, motion.frame)
        is_known = (objects >= 0) & ~np.isnan(now[:, 2])
        shifts = now - transform(motion.camera_motion, before)
        return _medians(shifts[is_known], objects[is_known], len(self._windows))


def _lattice(window: tuple[slice, slice]) -> np.ndarray:
    """Return Nx2 cells (x, y) that are spread evenly over a window of rows and columns."""
    rows, columns = window
    size = columns.stop - columns.start, rows.stop - rows.start
    return (_UNIT_LATTICE * size).astype(int) + np.array([columns.start, rows.start])


def _medians(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return the median of the Nx3 vectors in each of `count` groups, or zero if it has few."""
    sizes, medians = np.bincount(groups, minlength=count), np.zeros((count, 3))
    is_ample = sizes >= FEWEST_SAMPLES
    middles = (np.cumsum(sizes) - (sizes + 1) // 2)[is_ample]
    for axis, values in enumerate(vectors.T):
        medians[is_ample, axis] = values[np.lexsort((values, groups))[middles]]
    return medians
