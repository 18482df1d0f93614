"""What tracking hands to users: candidates and their views.

Their arrays are copied when first asked for, so that listing is cheap and editing is harmless.
"""

import copy
import dataclasses
import enum
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sal_ros.box import Box, Supports, fit_box
from sal_ros.proposals.proposal import Roi
from sal_ros.tracking.cloud import Cloud


class State(enum.Enum):
    VISIBLE = "visible"  # one of the latest frame's objects
    OUT_OF_VIEW = "out_of_view"
    GONE = "gone"  # depth sees through its place


@dataclass(frozen=True, eq=False)
class View:
    """A picture of a candidate that is fit for a recogniser."""

    candidate_id: int
    quality: float  # from 0 to 1
    frame_name: str
    stamp_ns: int
    frame_id: str
    _image: np.ndarray = field(repr=False)
    _mask: np.ndarray = field(repr=False)
    roi: Roi  # where `image` lies in the frame
    _points: np.ndarray = field(repr=False)
    _supports: Supports | None = field(repr=False)

    @cached_property
    def image(self) -> np.ndarray:
        """RGB: an unmasked crop with a margin."""
        return self._image.copy()

    @cached_property
    def mask(self) -> np.ndarray:
        """Boolean, the size of `image`."""
        return self._mask.copy()

    @cached_property
    def box(self) -> Box | None:
        """Of the part seen, in the camera's frame at that time."""
        return fit_box(self._points, self.frame_id, self._supports)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One physical object, as known so far."""

    id: int
    merged: tuple[int, ...]  # other ids that turned out to be this object
    score: float  # from 0 to 1, over its whole history
    state: State
    first_seen_ns: int
    last_seen_ns: int
    sightings: int
    _views: tuple[View, ...] = field(repr=False)
    _cloud: Cloud | None = field(repr=False)

    @cached_property
    def views(self) -> tuple[View, ...]:
        """Best first."""
        return tuple(dataclasses.replace(view, candidate_id=self.id) for view in self._views)

    @cached_property
    def cloud(self) -> Cloud | None:
        """None if it never had depth."""
        return copy.deepcopy(self._cloud)

    @cached_property
    def box(self) -> Box | None:
        return copy.deepcopy(self._cloud.box) if self._cloud else None
