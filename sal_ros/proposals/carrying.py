"""Between two searches in fast video, a frame gets the last one's proposals by optical flow."""

import functools
import math

import numpy as np

from sal_ros.box import Box, transform
from sal_ros.detection import Mask
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid
from sal_ros.optical_flow import Flow
from sal_ros.proposals.detector import Findings
from sal_ros.proposals.proposal import CarriedRegion, Proposal, Region, box_of
from sal_ros.scene_flow import point_pairs
from sal_ros.segmentation.outlines import cell_outlines, exact_outlines, extents_of, number_windows

FEWEST_SAMPLES = 8  # by which an object's own motion is measured
LEAST_SHIFT = 0.01  # of its distance; less is the noise of flow, depth and poses
_UNIT_LATTICE = (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7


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
        count = self._found.members.shape[1]  # One more patch holds all that is new.
        self._patches = flow.carry(self._found.segmentation.patches, count)
        self._patches[grid.ignored] = count
        self._patch_extents = extents_of(self._patches, count)[:, :count]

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
        top, bottom, *_ = self._patch_extents
        return [
            CarriedRegion(functools.partial(self._mask, row), functools.partial(self._box, row))
            if is_shown
            else None
            for row, is_shown in enumerate(self._found.members[first:] @ (top <= bottom), first)
        ]

    def _mask(self, row: int) -> Mask:
        """To the cell. An object's is worth tracing to the pixel."""
        members, stride = self._found.members[row], self._grid.stride
        own = self._patch_extents[:, members]
        (top, left), (bottom, right) = own[::2].min(axis=1).tolist(), own[1::2].max(axis=1).tolist()
        cells = (
            np.append(members, 0)
            .astype(np.int32)
            .take(self._patches[top : bottom + 1, left : right + 1])
        )
        inside = cell_outlines(cells, self._frame, self._grid, top, left).paint([1]) > 0
        return Mask.cropped(inside, left * stride, top * stride)

    def _box(self, row: int) -> Box | None:
        box = self._carrier.box(row)
        return box and box.copy().transformed(self._motion, box.frame_id)

    def _object_box(self, row: int) -> Box | None:
        if (box := self._box(row)) and not self._flow.is_still:
            shift = self._own_shifts[row]
            if math.hypot(*shift) > LEAST_SHIFT * box.center[2]:
                box.center[:] += shift
        return box

    @functools.cached_property
    def _own_shifts(self) -> np.ndarray:
        """Metres by which each object has moved, beyond what the camera's motion explains."""
        cells = np.vstack([_lattice(window) for window in self._windows if window])
        rows = self._cells[cells[:, 1], cells[:, 0]] - 1
        before, now = point_pairs(self._flow, cells, self._found.segmentation.grid, self._frame)
        is_known = (rows >= 0) & ~np.isnan(now[:, 2])
        shifts = now - transform(self._motion, before)
        return _medians(shifts[is_known], rows[is_known], len(self._windows))


def _lattice(window: tuple[slice, slice]) -> np.ndarray:
    """Nx2 cells (x, y), spread over it."""
    rows, columns = window
    size = columns.stop - columns.start, rows.stop - rows.start
    return (_UNIT_LATTICE * size).astype(int) + np.array([columns.start, rows.start])


def _medians(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Of Nx3 vectors, in each of so many groups; zero for a group with too few."""
    sizes, medians = np.bincount(groups, minlength=count), np.zeros((count, 3))
    is_ample = sizes >= FEWEST_SAMPLES
    middles = (np.cumsum(sizes) - (sizes + 1) // 2)[is_ample]
    for axis, values in enumerate(vectors.T):
        medians[is_ample, axis] = values[np.lexsort((values, groups))[middles]]
    return medians
