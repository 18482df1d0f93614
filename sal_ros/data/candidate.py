"""Candidates and their views, as the object map hands them to users.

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
from sal_ros.data.event import Event
from sal_ros.data.marks import UNMARKED, Marks
from sal_ros.data.sighting import Sighting, Viewpoint
from sal_ros.geometry.box import Box, Supports, fit_box
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import Pose

SURE_SCORE = 0.7  # A candidate, or a suggested name, with a lower score is doubtful.


class State(enum.Enum):
    """A candidate is either in sight, out of sight, or gone from its place."""

    VISIBLE = "visible"  # The latest frame of at least one camera shows it.
    OUT_OF_VIEW = "out_of_view"
    GONE = "gone"  # Its place was seen without it.


class Change(enum.Enum):
    """How a candidate differs from the earlier visit whose map was loaded."""

    ADDED = "added"  # An earlier look saw its place without it.
    GONE = "gone"  # A later look saw its place without it.
    MOVED = "moved"
    FIRST_SEEN = "first_seen"  # It is new in the list, but may have been there before.
    UNCHANGED = "unchanged"
    NOT_SEEN = "not_seen"  # Neither it nor its empty place was seen.


class Before(NamedTuple):
    """A candidate as the earlier visit left it."""

    box: Box | None
    was_gone: bool


@dataclass(frozen=True, eq=False)
class View:
    """A cropped picture of a candidate, chosen to be good input for a recogniser.

    Attributes:
        candidate_id: The id of the candidate that the view shows.
        quality: How large, sharp and complete the object is in it, from 0 to 1.
        frame_name: The name of the frame that it was cut from.
        stamp_ns: That frame's time stamp, in nanoseconds.
        frame_id: The name of the camera's optical frame.
        camera: The intrinsics of the whole frame, not of the crop; None if they are unknown.
        roi: Where `image` lies in the frame, in pixels.
        camera_name: The camera that took it, if several share the map.
        file_stem: The name of its image file without the suffix, if it was loaded from a result.
    """

    candidate_id: int
    quality: float
    frame_name: str
    stamp_ns: int
    frame_id: str
    camera: Camera | None
    roi: Roi
    _image: np.ndarray = field(repr=False)
    _mask_bits: np.ndarray = field(repr=False)
    _pose: Pose | None = field(repr=False)
    _points: np.ndarray = field(repr=False)
    _supports: Supports | None = field(repr=False)
    camera_name: str = ""
    file_stem: str | None = field(default=None, repr=False)
    _saved_box: Box | None = field(default=None, repr=False)  # Only a loaded view has this.

    @cached_property
    def image(self) -> np.ndarray:
        """The HxWx3 uint8 RGB crop with a margin, grey where ignored or outside the workspace."""
        return self._image.copy()

    @cached_property
    def mask(self) -> np.ndarray:
        """The object's boolean mask, of the same size as `image`."""
        return np.unpackbits(self._mask_bits, axis=1, count=self._image.shape[1]).view(bool)

    @cached_property
    def box(self) -> Box | None:
        """The 3D box of the visible part in the camera's frame, or None without depth."""
        if self._saved_box:
            return self._saved_box.copy()
        return fit_box(self._points, self.frame_id, self._supports)

    @property
    def pose(self) -> np.ndarray | None:
        """The 4x4 camera-to-world pose of this view, or None if it is not known in metres."""
        return self._pose.matrix.copy() if self._pose and self._pose.world.is_metric else None

    @property
    def world_frame(self) -> str | None:
        """The name of the coordinate frame that `pose` leads to, or None without a pose."""
        return self._pose.world.name if self._pose and self.pose is not None else None


@dataclass(frozen=True, eq=False)
class Candidate:
    """One physical object in the map, as it was known when the candidate was listed.

    Later frames do not update a `Candidate`; ask `Discovery` for it again.

    Attributes:
        id: The object's id, as in `Result.labels`.
        merged: Other ids that turned out to be this object.
        score: The confidence, from 0 to 1, that it is one whole object, given all its sightings.
        state: Whether it is visible, out of view or gone.
        first_seen_ns: The time stamp of its first sighting, in nanoseconds.
        last_seen_ns: The time stamp of its latest sighting, in nanoseconds.
        sightings: The number of detected frames that have shown it.
        label: The name that a user or a recogniser has given it, or None.
        label_score: The probability that the label is right, or None without a label.
        is_held: Whether it is marked as held; see `Discovery.hold`.
        was_handled: Whether somebody has picked it up; `history` says when and where.
        is_label_suggested: Whether the label is only a suggestion, which any other replaces.
        change: The change since the visit that the map was loaded from, or None if the object was
            present at the end of neither visit.
        history: What has happened to it in all visits, the oldest event first.
        marks: What a user's corrections say about it, apart from the label.
        viewpoint: A pose that a camera had, from which it shows well, or None without poses.
        last_checked_ns: The time stamp of the latest frame that showed it in its place, or gone.
        is_checked: Whether that frame is of this visit.
    """

    id: int
    merged: tuple[int, ...]
    score: float
    state: State
    first_seen_ns: int
    last_seen_ns: int
    sightings: int
    _views: tuple[View, ...] = field(repr=False)
    _cloud: Cloud | None = field(repr=False)
    _support_of: Callable[[int], int | None] | None = field(default=None, repr=False)
    label: str | None = None
    label_score: float | None = None
    is_held: bool = False
    _before: Before | None = field(default=None, repr=False)
    _latest: View | None = field(default=None, repr=False)
    change: Change | None = None
    was_handled: bool = False
    _triangulated: Box | None = field(default=None, repr=False)
    is_label_suggested: bool = False
    history: tuple[Event, ...] = field(default=(), repr=False)
    _surface_under: Callable[[Box | None], int | None] | None = field(default=None, repr=False)
    _earlier: View | None = field(default=None, repr=False)
    marks: Marks = field(default=UNMARKED, repr=False)
    viewpoint: Viewpoint | None = field(default=None, repr=False)
    _sighting: Sighting | None = field(default=None, repr=False)
    last_checked_ns: int = 0
    is_checked: bool = False

    @cached_property
    def last_seen(self) -> Event | None:
        """The frame in which it was last seen well, or else the later one in which it was left."""
        sighting = last_sighting(self)
        return sighting.event._replace(picture=sighting.picture) if sighting else None

    @property
    def last_seen_image(self) -> np.ndarray | None:
        """The picture of `last_seen` as HxWx3 RGB, with the object outlined, or None."""
        picture = self.last_seen and self.last_seen.picture
        return picture.image if picture else None

    @cached_property
    def box_before(self) -> Box | None:
        """The 3D box that the earlier visit ended with, or None if that visit has none."""
        box = self._before.box if self._before else None
        return box.copy() if box and box.is_metric else None

    @property
    def latest_view(self) -> View | None:
        """This visit's best view of the object, or a view of its empty place if it has gone.

        Only a candidate that is known from an earlier visit has one. Otherwise this is None.
        """
        return self._latest and dataclasses.replace(self._latest, candidate_id=self.id)

    @property
    def earlier_view(self) -> View | None:
        """An added candidate's empty place, cut from an earlier visit's keyframe, or None."""
        view = self._earlier if self.change is Change.ADDED else None
        return view and dataclasses.replace(view, candidate_id=self.id)

    @cached_property
    def views(self) -> tuple[View, ...]:
        """The candidate's views, best first. A retired candidate has none until it is seen."""
        return tuple(dataclasses.replace(view, candidate_id=self.id) for view in self._views)

    @cached_property
    def cloud(self) -> Cloud | None:
        """The object's coloured point cloud, or None if it was never seen with depth."""
        return copy.deepcopy(self._cloud and self._cloud.without_strays())

    @cached_property
    def box(self) -> Box | None:
        """The 3D box in the coordinate frame `box.frame_id`, or None if the place is unknown."""
        box = (self._cloud and self._cloud.box) or self._triangulated
        return box.copy() if box and box.is_metric else None

    @cached_property
    def unscaled_box(self) -> Box | None:
        """The rough box from colour alone, in place of `box`. Its unit of length is unknown."""
        box = self._triangulated
        return box.copy() if box and not (box.is_metric or self.box) else None

    @property
    def is_triangulated(self) -> bool:
        """True if `box` is only a rough estimate, since the object has no depth of its own."""
        return bool(self.box and not (self._cloud and self._cloud.box))

    @cached_property
    def rests_on(self) -> int | None:
        """The id of the candidate that this one rests on, or None if there is no known one."""
        return self._support_of(self.id) if self._support_of else None

    @cached_property
    def surface(self) -> int | None:
        """The id of the surface that it stands on; None if on a candidate or on nothing known."""
        if not self._surface_under or self.state is State.GONE or self.rests_on is not None:
            return None
        return self._surface_under(self.box)


def last_sighting(candidate: Candidate) -> Sighting | None:
    """Return the latest of a candidate's last good sighting and its events of handling."""
    handled = [Sighting(event) for event in reversed(candidate.history) if event.is_by_hand]
    sightings = filter(None, (*handled, candidate._sighting))
    return max(sightings, key=lambda each: each.order, default=None)


def revision_of(candidate: Candidate) -> tuple[object, ...]:
    """Return a value that stays equal between listings unless the candidate has changed."""
    facts = candidate.score, candidate.state, candidate.sightings, candidate.merged
    notes = candidate.label, candidate.label_score, candidate.is_held, candidate.was_handled
    story = candidate.is_label_suggested, candidate.change, candidate.history, candidate.marks
    looks = candidate._views, candidate.viewpoint, candidate._sighting, candidate.last_checked_ns
    return *facts, *notes, *story, *looks, candidate._cloud, candidate._triangulated
