"""What tracking hands to users: candidates and their views."""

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
    image: np.ndarray = field(repr=False)  # RGB: an unmasked crop with a margin
    mask: np.ndarray = field(repr=False)  # boolean, the size of `image`
    roi: Roi  # where `image` lies in the frame
    _points: np.ndarray = field(repr=False)
    _supports: Supports | None = field(repr=False)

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
    views: tuple[View, ...]  # best first
    cloud: Cloud | None  # None if it never had depth

    @cached_property
    def box(self) -> Box | None:
        return self.cloud.box if self.cloud else None
