"""Between two searches in fast video, a frame gets the last one's proposals by optical flow."""

import functools

import cv2
import numpy as np

from sal_ros.box import Box, transform
from sal_ros.detection import Mask
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid, grid_camera
from sal_ros.optical_flow import Flow
from sal_ros.proposals.detector import Findings
from sal_ros.proposals.proposal import CarriedRegion, Proposal, Region, box_of
from sal_ros.segmentation.outlines import exact_outlines, number_windows, trace_outlines

SAMPLES, FEWEST_SAMPLES = 32, 8  # cells, by which an object's own motion is measured
LEAST_SHIFT = 0.01  # of its distance; less is the noise of flow, depth and poses
SPARSE = np.s_[::3, ::3]


class Carrier:
    """Of one search, whose detections have those `ids`."""

    def __init__(self, found: Findings, ids: list[int]) -> None:
        self.found, self.ids, self.saliency = found, ids, found.saliency
        self._boxes: dict[int, Box | None] = {}

    def carry(
        self, flow: Flow, motion: np.ndarray, frame: Frame, grid: Grid
    ) -> tuple[np.ndarray, list[Proposal]]:
        """The labels and the proposals. `motion` takes points from that camera to this one."""
        return _Step(self, flow, motion, frame, grid).result()

    def box(self, row: int) -> Box | None:
        """Of a row of `Findings.members`, fitted once for all frames."""
        if row not in self._boxes:
            self._boxes[row] = box_of(self._regions[row], self.found.frame.frame_id)
        return self._boxes[row]

    @functools.cached_property
    def _regions(self) -> list[Region]:
        return self.found.regions()


class _Step:
    """From a search to one later frame. Most masks and boxes are never asked for."""

    def __init__(
        self, carrier: Carrier, flow: Flow, motion: np.ndarray, frame: Frame, grid: Grid
    ) -> None:
        self._carrier, self._flow, self._motion = carrier, flow, motion
        self._found, self._frame, self._grid = carrier.found, frame, grid
        self._cells = flow.carry(self._found.outlines.cells)
        self._cells[grid.ignored] = 0
        self._windows = number_windows(self._cells, len(carrier.ids))

    def result(self) -> tuple[np.ndarray, list[Proposal]]:
        ids = self._carrier.ids
        labels = exact_outlines(self._cells, self._frame, self._grid).paint(ids)
        objects = [self._object(labels, row, id) for row, id in enumerate(ids)]
        return labels, self._found.proposals_of(objects + self._others(len(ids)), ids, self._frame)

    def _object(self, labels: np.ndarray, row: int, id: int) -> CarriedRegion | None:
        if not (window := self._windows[row]):
            return None
        # An outline may have moved into the next cell, and the last one takes the pixels left over.
        stride = self._grid.stride
        rows, columns = (slice(max(s.start - 1, 0) * stride, (s.stop + 1) * stride) for s in window)
        if not (inside := labels[rows, columns] == id).any():
            return None
        find_mask = functools.partial(Mask.cropped, inside, columns.start, rows.start)
        return CarriedRegion(find_mask, functools.partial(self._object_box, row))

    def _others(self, first: int) -> list[CarriedRegion | None]:
        """The proposals that are no objects, each if it is still in view."""
        members = self._found.members[first:]
        shown = np.bincount(self._patches[SPARSE].ravel(), minlength=members.shape[1] + 1)[:-1] > 0
        return [
            CarriedRegion(functools.partial(self._mask, row), functools.partial(self._box, row))
            if is_shown
            else None
            for row, is_shown in enumerate(members @ shown, first)
        ]

    @functools.cached_property
    def _patches(self) -> np.ndarray:
        count = self._found.members.shape[1]  # One more patch holds all that is new.
        patches = self._flow.carry(self._found.segmentation.patches, count)
        patches[self._grid.ignored] = count
        return patches

    def _mask(self, row: int) -> Mask:
        cells = np.append(self._found.members[row], False).take(self._patches).view(np.uint8)
        x, y, width, height = cv2.boundingRect(cells)
        top, left, stride = max(y - 1, 0), max(x - 1, 0), self._grid.stride
        window = cells[top : y + height + 1, left : x + width + 1].astype(np.int32)
        inside = trace_outlines(window, self._frame, self._grid, top, left).paint([1]) > 0
        return Mask.cropped(inside, left * stride, top * stride)

    def _box(self, row: int) -> Box | None:
        box = self._carrier.box(row)
        return box and box.copy().transformed(self._motion, box.frame_id)

    def _object_box(self, row: int) -> Box | None:
        if (box := self._box(row)) and not self._flow.is_still:
            shift = self._own_shift(row)
            if np.linalg.norm(shift) > LEAST_SHIFT * box.center[2]:
                box.center[:] += shift
        return box

    def _own_shift(self, row: int) -> np.ndarray:
        """Metres by which the object has moved, beyond what the camera's motion explains."""
        frame, stride, window = self._frame, self._grid.stride, self._windows[row]
        assert window and frame.camera and frame.depth is not None
        cells = np.argwhere(self._cells[window] == row + 1)[:, ::-1]
        cells = np.add(cells[:: len(cells) // SAMPLES + 1], (window[1].start, window[0].start))
        x, y = np.rint(self._flow.sources_of(cells)).astype(int).T
        before = self._found.segmentation.grid.points[y, x]
        depths = frame.depth[stride * cells[:, 1], stride * cells[:, 0]]
        now = grid_camera(frame.camera, stride).rays(cells) * depths[:, None]
        shifts = (now - transform(self._motion, before))[(depths > 0) & (before[:, 2] > 0)]
        return (
            np.sort(shifts, axis=0)[len(shifts) // 2]
            if len(shifts) >= FEWEST_SAMPLES
            else np.zeros(3)
        )
