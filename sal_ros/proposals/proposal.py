"""A proposal as users meet it. Its pixels and its box are worked out when first asked for."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.box import Box, Supports, fit_box
from sal_ros.frame import Frame
from sal_ros.proposals.footprints import Footprint, Footprints
from sal_ros.segmentation.outlines import trace_outlines


class Roi(NamedTuple):
    """A 2D box in the input's pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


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
    _patches: np.ndarray = field(repr=False)
    _frame: Frame = field(repr=False)
    _footprints: Footprints = field(repr=False)
    _labels: np.ndarray = field(repr=False)

    @property
    def roi(self) -> Roi:
        return self._pixels[0]

    @property
    def roi_mask(self) -> np.ndarray:
        """The boolean mask within `roi`."""
        return self._pixels[1]

    @property
    def mask(self) -> np.ndarray:
        """The boolean mask in the whole image."""
        mask = np.zeros(self._labels.shape, bool)
        mask[self.roi.slices] = self.roi_mask
        return mask

    @cached_property
    def box(self) -> Box | None:
        """The metric box of its visible part, in the camera's frame; None without depth."""
        return fit_box(self.footprint.points, self._frame.frame_id, self.supports)

    @property
    def supports(self) -> Supports | None:
        return self._footprints.segmentation.supports

    @cached_property
    def footprint(self) -> Footprint:
        return self._footprints.of(self._patches)

    @cached_property
    def _pixels(self) -> tuple[Roi, np.ndarray]:
        segmentation = self._footprints.segmentation
        stride = segmentation.grid.stride
        top, left, bottom, right = self.footprint.window
        x, y = left * stride, top * stride
        if self.id:
            mask = self._labels[y : (bottom + 1) * stride, x : (right + 1) * stride] == self.id
        else:
            cells = self._patches.astype(np.int32).take(
                segmentation.patches[top:bottom, left:right]
            )
            mask = trace_outlines(cells, self._frame, segmentation.grid, top, left).paint([1]) > 0
        tight = Roi(*cv2.boundingRect(mask.view(np.uint8)))
        return tight._replace(x=x + tight.x, y=y + tight.y), mask[tight.slices]
