"""What the object map hands to users: candidates and their views.

Their arrays are copied when first asked for, so that listing is cheap and editing is harmless.
"""

import copy
import dataclasses
import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.data.detection import Roi
from sal_ros.geometry.box import Box, Supports, fit_box
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import Pose


class State(enum.Enum):
    VISIBLE = "visible"  # one of the objects of some camera's latest frame
    OUT_OF_VIEW = "out_of_view"
    GONE = "gone"  # Its place was seen without it.


class Change(enum.Enum):
    ADDED = "added"
    GONE = "gone"
    MOVED = "moved"
    UNCHANGED = "unchanged"
    NOT_SEEN = "not_seen"  # Neither it nor its empty place was seen.


class Before(NamedTuple):
    """A candidate as the earlier visit left it."""

    box: Box | None
    was_gone: bool


@dataclass(frozen=True, eq=False)
class View:
    """A picture of a candidate that is fit for a recogniser."""

    candidate_id: int
    quality: float  # from 0 to 1
    frame_name: str
    stamp_ns: int
    frame_id: str
    camera: Camera | None  # for the whole frame
    roi: Roi  # where `image` lies in the frame
    _image: np.ndarray = field(repr=False)
    _mask_bits: np.ndarray = field(repr=False)
    _pose: Pose | None = field(repr=False)
    _points: np.ndarray = field(repr=False)
    _supports: Supports | None = field(repr=False)
    camera_name: str = ""
    file_stem: str | None = field(default=None, repr=False)  # if it was loaded from a result
    _saved_box: Box | None = field(default=None, repr=False)  # likewise

    @cached_property
    def image(self) -> np.ndarray:
        """An RGB crop with a margin, grey where it is ignored or outside the workspace."""
        return self._image.copy()

    @cached_property
    def mask(self) -> np.ndarray:
        """Boolean, the size of `image`."""
        return np.unpackbits(self._mask_bits, axis=1, count=self._image.shape[1]).view(bool)

    @cached_property
    def box(self) -> Box | None:
        """Of the part seen, in the camera's frame at that time."""
        if self._saved_box:
            return self._saved_box.copy()
        return fit_box(self._points, self.frame_id, self._supports)

    @property
    def pose(self) -> np.ndarray | None:
        """The camera's at that time, 4x4 camera-to-world; None if it is not known."""
        return self._pose.matrix.copy() if self._pose else None

    @property
    def world_frame(self) -> str | None:
        """The frame that `pose` leads to."""
        return self._pose.world.name if self._pose else None

    def after(self, correction: MapCorrection, odometer: float) -> "View":
        """Its pose moves with its object, which is anchored at that reading."""
        pose = self._pose and correction.applied_to(self._pose, odometer)
        return dataclasses.replace(self, _pose=pose)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One physical object, as known so far."""

    id: int
    merged: tuple[int, ...]  # other ids that turned out to be this object
    score: float  # the chance that it is one whole object, by all that was seen of it
    state: State
    first_seen_ns: int
    last_seen_ns: int
    sightings: int
    _views: tuple[View, ...] = field(repr=False)
    _cloud: Cloud | None = field(repr=False)
    _support_of: Callable[[int], int | None] | None = field(default=None, repr=False)
    label: str | None = None  # what a recogniser has called it,
    label_score: float | None = None  # and how sure that was
    is_held: bool = False
    _before: Before | None = field(default=None, repr=False)
    _latest: View | None = field(default=None, repr=False)
    _change: Change | None = field(default=None, repr=False)
    _has_moved: Callable[[int], bool] | None = field(default=None, repr=False)
    was_handled: bool = False  # It was seen to move in somebody's hand.
    _triangulated: Box | None = field(default=None, repr=False)
    is_label_suggested: bool = False  # by our own recogniser, and not set by anybody else

    @cached_property
    def change(self) -> Change | None:
        """Since the visit that the map was loaded from; None if it was there at neither."""
        is_seen_again = self._change is Change.UNCHANGED
        has_moved = is_seen_again and self._has_moved and self._has_moved(self.id)
        return Change.MOVED if has_moved else self._change

    @cached_property
    def box_before(self) -> Box | None:
        """As that visit left it."""
        return self._before.box.copy() if self._before and self._before.box else None

    @property
    def latest_view(self) -> View | None:
        """Of one that is known from an earlier visit: this visit's, of it or of its empty place."""
        return self._latest and dataclasses.replace(self._latest, candidate_id=self.id)

    @cached_property
    def views(self) -> tuple[View, ...]:
        """Best first."""
        return tuple(dataclasses.replace(view, candidate_id=self.id) for view in self._views)

    @cached_property
    def cloud(self) -> Cloud | None:
        """None if it never had depth."""
        return copy.deepcopy(self._cloud and self._cloud.without_strays())

    @cached_property
    def box(self) -> Box | None:
        box = self._cloud.box if self._cloud else self._triangulated
        return box and box.copy()

    @property
    def is_triangulated(self) -> bool:
        """Its box is a rough one, from poses without depth."""
        return bool(self._triangulated and not self._cloud)

    @cached_property
    def rests_on(self) -> int | None:
        """The id of the candidate that bears it; None if that is no candidate, or is not known."""
        return self._support_of(self.id) if self._support_of else None


def revision_of(candidate: Candidate) -> tuple[object, ...]:
    """Equal in two listings if it has not changed in between."""
    facts = candidate.score, candidate.state, candidate.sightings, candidate.merged
    notes = candidate.label, candidate.label_score, candidate.is_held, candidate.was_handled
    return *facts, *notes, candidate.is_label_suggested, candidate._views, candidate._cloud
