"""The data of an object that does not fit into the table, and its deferred moves."""

from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Before
from sal_ros.data.event import Event
from sal_ros.data.marks import UNMARKED, Marks
from sal_ros.geometry.box import Box
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.editor import Annotation
from sal_ros.mapping.gallery import Gallery
from sal_ros.mapping.labels import Label
from sal_ros.mapping.shape.fusion import CloudFusion
from sal_ros.mapping.stored_views import StoredViews
from sal_ros.mapping.table import Key

MOST_EVENTS = 100  # of one object: its first, and the latest


class Move(NamedTuple):
    """A 4x4 motion of what lies in the coordinate frame `world`, which then lies in `target`."""

    motion: np.ndarray
    world: CoordinateFrame
    target: CoordinateFrame


@dataclass(slots=True)
class Details:
    """The data of one object that has no fixed size, such as its views, cloud and label."""

    merged: list[int] = field(default_factory=list)  # the ids that were merged into this object
    gallery: Gallery = field(default_factory=Gallery)
    fusion: CloudFusion = field(default_factory=CloudFusion)
    # the ids that were seen in the same frame
    seen_with: set[int] = field(default_factory=set)
    label: Label | None = None
    before: Before | None = None  # None unless it is known from an earlier visit
    rough_box: Box | None = None  # for want of depth of its own
    embedding: np.ndarray | None = None  # the sum of its detections' embeddings, weighted by time
    stored_views: StoredViews | None = None  # compressed views that are kept for `save_map`
    history: tuple[Event, ...] = ()  # the oldest first
    # Those of `seen_with` that have always touched it in this visit, with the number of frames.
    touches: dict[int, int] = field(default_factory=dict)
    marks: Marks = UNMARKED

    @property
    def annotation(self) -> Annotation:
        """The object's label and marks."""
        return Annotation(self.label, self.marks)

    @annotation.setter
    def annotation(self, annotation: Annotation) -> None:
        self.label, self.marks = annotation

    @property
    def box(self) -> Box | None:
        """The box of the cloud, or else the rough box, or None."""
        return (self.fusion.cloud and self.fusion.cloud.box) or self.rough_box

    def add_embedding(self, embedding: np.ndarray | None) -> None:
        """Add a weighted embedding to the object's sum."""
        if embedding is not None:
            self.embedding = embedding if self.embedding is None else self.embedding + embedding

    def distance_to(self, embedding: np.ndarray) -> float:
        """Return the cosine distance of a unit vector from the object's embedding, or 0 if none."""
        if self.embedding is None or not self.embedding.any():
            return 0.0
        return float(1 - embedding @ self.embedding / np.linalg.norm(self.embedding))

    def copy(self, seen_with: set[int]) -> "Details":
        """Return an independent copy with another `seen_with`."""
        gallery, fusion = self.gallery.copy(), self.fusion.copy()
        kept = self.label, self.before, self.rough_box, self.embedding, self.stored_views
        return Details(
            [*self.merged], gallery, fusion, seen_with, *kept, self.history, marks=self.marks
        )

    def add_events(self, events: Iterable[Event]) -> None:
        """Add events to the history, in the order of their visits and stamps."""
        ordered = sorted([*self.history, *events], key=lambda each: (each.visit, each.stamp_ns))
        self.history = (*ordered[:1], *ordered[1:][1 - MOST_EVENTS :])

    def move(self, move: Move) -> None:
        """Move the cloud, the boxes and the poses of the views."""
        motion, world, target = move
        if self.fusion.cloud and self.fusion.cloud.frame_id == world.name:
            self.fusion.move(motion, target)
        if self.rough_box and self.rough_box.frame_id == world.name:
            self.rough_box = self.rough_box.transformed(motion, target.name)
        if self.before and (box := self.before.box) and box.frame_id == world.name:
            self.before = self.before._replace(box=box.transformed(motion, target.name))
        self.history = tuple(each.moved(motion, world.name, target.name) for each in self.history)
        self.gallery.move(*move)
        self.stored_views = self.stored_views and self.stored_views.moved(*move)


class DetailsByKey(MutableMapping[Key, Details]):
    """Each object's details. They move when next looked up, so that correcting a map is quick."""

    def __init__(self) -> None:
        self._details: dict[Key, Details] = {}
        self._moves: dict[Key, Move] = {}

    def move(self, key: Key, move: Move) -> None:
        """Move an object's details, after any move that is still due."""
        due = self._moves.get(key)
        if due and due.world == due.target == move.world:
            move = move._replace(motion=move.motion @ due.motion)
        elif due:
            self._details[key].move(due)
        self._moves[key] = move

    def __getitem__(self, key: Key) -> Details:
        details = self._details[key]
        if due := self._moves.pop(key, None):
            details.move(due)
        return details

    def __setitem__(self, key: Key, details: Details) -> None:
        self._details[key] = details
        self._moves.pop(key, None)

    def __delitem__(self, key: Key) -> None:
        del self._details[key]
        self._moves.pop(key, None)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._details)

    def __len__(self) -> int:
        return len(self._details)
