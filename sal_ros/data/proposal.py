"""A proposal as users meet it. Its pixels and its box are computed when first asked for."""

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
        return self._region.box_in(self._frame.frame_id)
