"""The `Proposal` of the public API, whose mask and box are computed on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from sal_ros.data.detection import Mask, Roi
from sal_ros.data.frame import Frame
from sal_ros.geometry.box import Box


class Region(Protocol):
    """A part of one frame that can give its mask and its 3D box."""

    @property
    def mask(self) -> Mask:
        """The region's pixels."""

    def box_in(self, frame_id: str) -> Box | None:
        """Return the region's box in the camera's frame, which has that name."""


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
        """The proposal's 2D bounding box, in the input's pixels."""
        return self._region.mask.roi

    @property
    def roi_mask(self) -> np.ndarray:
        """The boolean mask cropped to `roi`."""
        return self._region.mask.inside

    @property
    def mask(self) -> np.ndarray:
        """The HxW boolean mask, of the same size as the input."""
        mask = np.zeros(self._frame.color.shape[:2], bool)
        mask[self.roi.slices] = self.roi_mask
        return mask

    @cached_property
    def box(self) -> Box | None:
        """The 3D box of the visible part in the camera's frame, or None without depth."""
        return self._region.box_in(self._frame.frame_id)
