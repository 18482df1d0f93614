"""The map's objects: the table of their numbers, and the details that do not fit into it."""

from dataclasses import dataclass, field

import numpy as np

from sal_ros.data.candidate import Before, Candidate, State
from sal_ros.data.cloud import Cloud
from sal_ros.data.event import Event
from sal_ros.geometry.box import Box, transform
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.gallery import Gallery
from sal_ros.mapping.labels import Label, contradict
from sal_ros.mapping.lifecycle.changes import SeenAgain, VisitComparison, change_of
from sal_ros.mapping.lifecycle.handling import HANDLING
from sal_ros.mapping.shape.fusion import CloudFusion
from sal_ros.mapping.shape.stacking import Stacking
from sal_ros.mapping.shape.triangulation import NO_BEARINGS, Bearings
from sal_ros.mapping.stored_views import StoredViews, joined
from sal_ros.mapping.table import GONE, OUT_OF_VIEW, VISIBLE, Key, ObjectTable
from sal_ros.mapping.world_codes import NOWHERE

STATES = {VISIBLE: State.VISIBLE, OUT_OF_VIEW: State.OUT_OF_VIEW, GONE: State.GONE}
_LISTED = ["score", "state", "first_seen_ns", "last_seen_ns", "sightings", "is_held"]
_LISTED += ["is_seen_in_this_visit"]


@dataclass(slots=True)
class Details:
    """The data of one object that has no fixed size, such as its views, cloud and label."""

    merged: list[int] = field(default_factory=list)  # the ids that were merged into this object
    gallery: Gallery = field(default_factory=Gallery)
    fusion: CloudFusion = field(default_factory=CloudFusion)
    # ids seen in the same frame, which are never merged with it
    seen_with: set[int] = field(default_factory=set)
    label: Label | None = None
    before: Before | None = None  # None unless it is known from an earlier visit
    bearings: Bearings = NO_BEARINGS
    embedding: np.ndarray | None = None  # the sum of its detections' embeddings, weighted by time
    stored_views: StoredViews | None = None  # compressed views that are kept for `save_map`
    history: tuple[Event, ...] = ()  # oldest first

    @property
    def box(self) -> Box | None:
        """The box of the cloud, or else the triangulated box, or None."""
        return self.fusion.cloud.box if self.fusion.cloud else self.bearings.box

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
        kept = self.label, self.before, self.bearings, self.embedding, self.stored_views
        return Details([*self.merged], gallery, fusion, seen_with, *kept, history=self.history)


class Objects:
    """Keeps the object table and each object's `Details` in step."""

    def __init__(self, table: ObjectTable | None = None) -> None:
        self.table = table or ObjectTable()
        self.details: dict[Key, Details] = {}

    def add(self, id: int) -> None:
        """Add a new tentative object with no evidence."""
        self.table.add(id)
        self.details[id] = Details()

    def copy(self, key: Key, to: Key) -> None:
        """Copy an object to the key `to`, replacing what was there. `seen_with` is not copied."""
        if to in self.table:
            self.remove(to)
        self.table.copy(key, to)
        self.details[to] = self.details[key].copy(set())

    def subset(self, ids: list[int]) -> "Objects":
        """Return an independent copy of the objects with those ids."""
        subset, kept = Objects(self.table.subset(ids)), set(ids)
        subset.details = {id: (own := self.details[id]).copy(own.seen_with & kept) for id in ids}
        return subset

    def remove(self, key: Key) -> None:
        """Delete an object or a backup, and all references to it in `seen_with`."""
        self.table.remove(key)
        for other in self.details.pop(key).seen_with - {key}:
            self.details[other].seen_with.discard(key)

    def move(self, key: Key, motion: np.ndarray, world: CoordinateFrame) -> None:
        """Apply a 4x4 motion to an object's place and cloud, which then lie in `world`."""
        record = self.table.records[row := self.table.row(key)]
        for name in ("center", "viewpoint"):
            record[name] = transform(motion, record[name])
        self.table.samples[row] = transform(motion, self.table.samples[row])
        self.details[key].fusion.move(motion, world)

    def store(self, id: int, kept_views: int) -> None:
        """Free most of a candidate's memory, and keep up to `kept_views` views compressed."""
        self.table.records["is_stored"][self.table.row(id)] = True
        own = self.details[id]
        if kept_views:
            own.stored_views = joined(own.stored_views, StoredViews(own.gallery), kept_views)
        own.gallery.clear()
        own.fusion.coarsen()

    def note_together(self, ids: list[int], others: set[int]) -> None:
        """Record that each of `ids` was in one frame with each of `others`."""
        for id in ids:
            known = self.details[id].seen_with
            for other in others - known:
                known.add(other)
                self.details[other].seen_with.add(id)

    def are_distinct(self, id: int, other: Key) -> bool:
        """Return whether the two were ever in one frame, or were given different labels."""
        ours, theirs = self.details[id], self.details[other]
        return other in ours.seen_with or contradict(ours.label, theirs.label)

    def is_candidate(self, id: int) -> bool:
        """Return whether the id belongs to a confirmed object."""
        return id in self.table and bool(self.table.records["is_confirmed"][self.table.row(id)])

    def is_seen_in_this_visit(self, id: int) -> bool:
        """Tell whether this visit has seen the object, and not only an earlier one."""
        return bool(self.table.records["is_seen_in_this_visit"][self.table.row(id)])

    @property
    def has_places(self) -> bool:
        """True if any object has a place in a coordinate frame."""
        return bool((self.table.records["world"] != NOWHERE).any())

    @property
    def candidate_ids(self) -> list[int]:
        """The ids of all confirmed objects."""
        return self.table.ids(self.table.records["is_confirmed"])

    def cloud(self, id: int) -> Cloud | None:
        """Return an object's fused cloud, or None if it has none."""
        return self.details[id].fusion.cloud

    def candidates(self, ids: list[int]) -> list[Candidate]:
        """Return the public `Candidate` for each id, in the same order."""
        records = self.table.records
        is_present = records["is_confirmed"] & (records["state"] != GONE)
        present = self.table.ids(is_present)
        stacking = Stacking({id: cloud for id in present if (cloud := self.cloud(id))})
        comparison = self._comparison(is_present)
        found, rows = [], self.table.rows(ids)
        columns = (records[name][rows].tolist() for name in _LISTED)
        were_handled = (records["time_handled"][rows] >= HANDLING.least_time).tolist()
        for id, was_handled, score, state, first_ns, last_ns, sightings, is_held, is_seen in zip(
            ids, were_handled, *columns, strict=True
        ):
            own, state = self.details[id], OUT_OF_VIEW if is_held and state == GONE else state
            candidate = Candidate(
                id=id,
                merged=tuple(sorted(own.merged)),
                score=score,
                state=STATES[state],
                first_seen_ns=first_ns,
                last_seen_ns=last_ns,
                sightings=sightings,
                label=own.label.text if own.label else None,
                label_score=own.label.score if own.label else None,
                is_label_suggested=bool(own.label and own.label.is_suggested),
                is_held=is_held,
                was_handled=was_handled,
                _views=own.gallery.views,
                _cloud=own.fusion.cloud,
                _triangulated=own.bearings.box,
                _support_of=stacking.support_of,
                _before=own.before,
                _latest=own.gallery.latest,
                _change=change_of(own.before, state == GONE, is_seen),
                _has_moved=comparison.has_moved,
            )
            found.append(candidate)
        return found

    def _comparison(self, is_present: np.ndarray) -> VisitComparison:
        records, pairs = self.table.records, {}
        is_seen_again = (
            is_present & records["is_from_earlier_visit"] & records["is_seen_in_this_visit"]
        )
        for record in records[is_seen_again]:
            own = self.details[int(record["id"])]
            box, cloud = own.before and own.before.box, own.fusion.cloud
            if box and cloud and box.frame_id == cloud.frame_id:
                distance = record["distance_sum"] / record["time_seen"]
                pairs[int(record["id"])] = SeenAgain(box, cloud, distance)
        return VisitComparison(pairs)
