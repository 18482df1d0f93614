"""A proposal as users meet it. Its pixels and its box are worked out when first asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sal_ros.box import Box, Supports, fit_box
from sal_ros.detection import Detection, Mask, Roi
from sal_ros.frame import Frame
from sal_ros.proposals.cell_index import CellIndex, RegionSample
from sal_ros.segmentation.outlines import trace_outlines


@dataclass(frozen=True, eq=False)
class PatchSet:
    """Stands in for a `Detection` in the many proposals that nobody may ever look at."""

    patches: np.ndarray  # a mask
    frame: Frame
    index: CellIndex
    supports: Supports | None

    @property
    def points(self) -> np.ndarray:
        return self._sample.points

    @cached_property
    def mask(self) -> Mask:
        index = self.index
        grid, (top, left, bottom, right) = index.grid, self._sample.window
        cells = self.patches.astype(np.int32).take(index.patches[top:bottom, left:right])
        window = trace_outlines(cells, self.frame, grid, top, left).paint([1]) > 0
        return Mask.cropped(window, left * grid.stride, top * grid.stride)

    @cached_property
    def _sample(self) -> RegionSample:
        return self.index.sample(self.patches)


@dataclass(frozen=True, eq=False)
class CarriedRegion:
    """Stands in for an earlier frame's region, which optical flow has carried to this one."""

    find_mask: Callable[[], Mask]
    find_box: Callable[[], Box | None]

    @cached_property
    def mask(self) -> Mask:
        return self.find_mask()


Region = Detection | PatchSet | CarriedRegion


def box_of(region: Region, frame_id: str) -> Box | None:
    if isinstance(region, CarriedRegion):
        return region.find_box()
    return fit_box(region.points, frame_id, region.supports)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A mask in one frame that may be an object.

    Attributes:
        id: The object's id in `Result.labels`; 0 unless it is one of the frame's objects.
        score: How likely it is to be one whole object, from 0 to 1.
        saliency: Its mean saliency, from 0 to 1.
        convexity: The share of pairs of its surface points that lie convexly; 0 without depth.
    """

    id: int
    score: float
    saliency: float
    convexity: float
    _region: Region = field(repr=False)
    _frame: Frame = field(repr=False)

    @property
    def roi(self) -> Roi:
        """Its 2D box in the input's pixels."""
        return self._region.mask.roi

    @property
    def roi_mask(self) -> np.ndarray:
        """The boolean mask within `roi`."""
        return self._region.mask.inside

    @property
    def mask(self) -> np.ndarray:
        """The boolean mask in the whole image."""
        mask = np.zeros(self._frame.color.shape[:2], bool)
        mask[self.roi.slices] = self.roi_mask
        return mask

    @cached_property
    def box(self) -> Box | None:
        """The metric box of its visible part, in the camera's frame; None without depth."""
        return box_of(self._region, self._frame.frame_id)
