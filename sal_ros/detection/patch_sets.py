"""Keeps proposals as sets of patches, and computes their masks and boxes on demand."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sal_ros.data.detection import Mask
from sal_ros.data.frame import Frame
from sal_ros.data.proposal import Region
from sal_ros.detection.cell_index import CellIndex, RegionSample
from sal_ros.geometry.box import Box, Supports, fit_box
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow
from sal_ros.preprocessing.outline_tracing import cell_outlines, extents_of, trace_outlines

SPARSE = 3  # cells between those that tell whether a proposal is still in view


@dataclass(frozen=True, eq=False)
class PatchSets:
    """Implements `OtherProposals` with sets of patches."""

    members: np.ndarray  # proposals x patches mask
    frame: Frame
    index: CellIndex

    def regions(self, supports: Supports | None) -> list[Region]:
        """Return a region for each proposal. Their boxes may stand on the `supports`."""
        return [_PatchSet(each, self.frame, self.index, supports) for each in self.members]

    def warped(self, flow: Flow, frame: Frame, grid: Grid) -> list[Callable[[], Mask] | None]:
        """Return for each proposal a function that gives its mask in a later frame.

        A proposal that the flow takes out of view gets None.
        """
        count = self.members.shape[1]  # An extra patch takes the cells that are new in view.

        def warp(step: int) -> np.ndarray:
            patches = flow.warp(self.index.patches, count, step)
            patches[grid.ignored[::step, ::step]] = count
            return patches

        @functools.cache
        def moved() -> tuple[np.ndarray, np.ndarray]:
            return (patches := warp(1)), extents_of(patches, count)[:, :count]

        is_shown = np.bincount(warp(SPARSE).ravel(), minlength=count)[:count] > 0
        return [
            functools.partial(_cell_mask, members, moved, frame, grid) if is_in_view else None
            for members, is_in_view in zip(self.members, self.members @ is_shown, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class _PatchSet:
    members: np.ndarray  # a mask of the patches
    frame: Frame
    index: CellIndex
    supports: Supports | None

    @functools.cached_property
    def mask(self) -> Mask:
        grid, (top, left, bottom, right) = self.index.grid, self._sample.window
        cells = self.members.astype(np.int32).take(self.index.patches[top:bottom, left:right])
        window = trace_outlines(cells, self.frame, grid, top, left).paint([1]) > 0
        return Mask.cropped(window, left * grid.stride, top * grid.stride)

    def box_in(self, frame_id: str) -> Box | None:
        return fit_box(self._sample.points, frame_id, self.supports)

    @functools.cached_property
    def _sample(self) -> RegionSample:
        return self.index.sample(self.members)


def _cell_mask(
    members: np.ndarray,
    moved: Callable[[], tuple[np.ndarray, np.ndarray]],
    frame: Frame,
    grid: Grid,
) -> Mask:
    """Return the mask of a set of patches along whole cells, which is quicker than tracing it.

    `moved` gives each cell's patch, and the patches' extents.
    """
    patches, extents = moved()
    own = extents[:, members]
    (top, left), (bottom, right) = own[::2].min(axis=1).tolist(), own[1::2].max(axis=1).tolist()
    cells = np.append(members, 0).astype(np.int32).take(patches[top : bottom + 1, left : right + 1])
    inside = cell_outlines(cells, frame, grid, top, left).paint([1]) > 0
    return Mask.cropped(inside, left * grid.stride, top * grid.stride)
