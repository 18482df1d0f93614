"""The map's objects: the table of their numbers, and the details that do not fit into it."""

from collections.abc import Callable

import numpy as np

from sal_ros.data.candidate import Candidate, State
from sal_ros.data.cloud import Cloud
from sal_ros.data.event import Event
from sal_ros.data.look import Look, Subject
from sal_ros.data.stacking import Stacking
from sal_ros.data.surface import Surface
from sal_ros.mapping.details import Details, DetailsByKey
from sal_ros.mapping.editor import Edit
from sal_ros.mapping.labels import Label, contradict
from sal_ros.mapping.lifecycle.changes import change_of
from sal_ros.mapping.lifecycle.handling import HANDLING
from sal_ros.mapping.scene.surface_layout import SurfaceLayout
from sal_ros.mapping.stored_views import StoredViews, joined
from sal_ros.mapping.surfaces import Surfaces
from sal_ros.mapping.table import GONE, OUT_OF_VIEW, VISIBLE, Key, ObjectTable
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.matching.identity import IDENTITY

STATES = {VISIBLE: State.VISIBLE, OUT_OF_VIEW: State.OUT_OF_VIEW, GONE: State.GONE}
_LISTED = ["score", "state", "first_seen_ns", "last_seen_ns", "sightings", "is_held"]


class Objects:
    """Keeps the object table and each object's `Details` in step."""

    def __init__(self, table: ObjectTable | None = None) -> None:
        self.table = table or ObjectTable()
        self.details = DetailsByKey()
        self.surfaces = Surfaces()
        self.surface_labels: dict[int, Label] = {}  # by the surfaces' ids
        self.looks: dict[Subject, Look] = {}  # what recognisers have embedded
        self.edits: list[Edit] = []  # the user's corrections that can be undone
        self.now = Event("", 1, 0)  # has the visit and the stamp that new events get
        # As in `LocatedFrame`, for the latest frame.
        self.possible_drift: Callable[[np.ndarray], np.ndarray] = np.zeros_like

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
        for id in ids:
            subset.details[id] = (own := self.details[id]).copy(own.seen_with & kept)
        subset.surfaces, subset.surface_labels = self.surfaces.copy(), self.surface_labels
        subset.edits = [*self.edits]
        subset.looks = {s: look for s, look in self.looks.items() if s.is_surface or s.id in kept}
        return subset

    def remove(self, key: Key) -> None:
        """Delete an object or a backup, and all references to it in `seen_with`."""
        self.table.remove(key)
        for other in self.details.pop(key).seen_with - {key}:
            self.details[other].seen_with.discard(key)
            if isinstance(key, int):
                self.details[other].touches.pop(key, None)

    def note(self, id: int, kind: str, reason: str = "", other_id: int = 0) -> None:
        """Add an event to an object's history."""
        self.details[id].add_events(
            [self.now._replace(kind=kind, reason=reason, other_id=other_id)]
        )

    def store(self, id: int, kept_views: int) -> None:
        """Free most of a candidate's memory, and keep up to `kept_views` views compressed."""
        self.table.records["is_stored"][self.table.row(id)] = True
        own = self.details[id]
        if kept_views:
            own.stored_views = joined(own.stored_views, StoredViews(own.gallery), kept_views)
        else:
            own.gallery.edit_sighting(Event.without_picture)
        own.gallery.clear()
        own.fusion.coarsen()

    def note_together(self, ids: list[int], others: set[int]) -> None:
        """Record that each of `ids` was in one frame with each of `others`, as separate things."""
        for id in ids:
            own = self.details[id]
            for other in (others - own.seen_with) | (others & own.touches.keys()):
                for first, second in ((id, other), (other, id)):
                    self.details[first].seen_with.add(second)
                    self.details[first].touches.pop(second, None)

    def forget_neighbours(self, id: int) -> None:
        """Forget with which others an object was seen."""
        own = self.details[id]
        for other in own.seen_with - {id}:
            self.details[other].seen_with.discard(id)
            self.details[other].touches.pop(id, None)
        own.seen_with, own.touches = own.seen_with & {id}, {}

    def note_touching(self, id: int, other: int, frames: int) -> None:
        """Record that two objects have touched in so many more frames, and so may be one."""
        if other in self.details[id].touches or other not in self.details[id].seen_with:
            for first, second in ((id, other), (other, id)):
                own = self.details[first]
                own.seen_with.add(second)
                own.touches[second] = own.touches.get(second, 0) + frames

    def are_distinct(self, id: Key, other: Key) -> bool:
        """Return whether the two were seen side by side, or were given different labels.

        Two that touched, and were seldom found together, may be the pieces of one.
        """
        ours, theirs = self.details[id], self.details[other]
        first, second = (self.table.records[self.table.row(key)] for key in (id, other))
        if first["seen_by"] & second["seen_by"] or contradict(ours.label, theirs.label):
            return True
        most = IDENTITY.split_share * min(first["sightings"], second["sightings"])
        return other in ours.seen_with and bool(ours.touches.get(other, np.inf) > most)

    def await_rejected(self, ids: list[int]) -> None:
        """Let the rejected ones among these be known again, even if they were seen to be taken."""
        rejected = [id for id in ids if self.details[id].marks.rejected_among]
        self.table.records["was_taken"][self.table.rows(rejected)] = False

    def is_relied_on(self, key: Key) -> bool:
        """Return whether users rely on an object's identity, as they have labelled or held it."""
        own, record = self.details[key], self.table.records[self.table.row(key)]
        if not own.marks.must_be_kept:
            return bool(record["is_pinned"])
        is_labelled = own.label and not own.label.is_suggested and not own.marks.rejected_among
        return bool(is_labelled or record["is_held"])

    def is_candidate(self, id: int) -> bool:
        """Return whether the id belongs to a confirmed object."""
        return id in self.table and bool(self.table.records["is_confirmed"][self.table.row(id)])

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
        """Return a `Candidate` for each id, in the same order, be it rejected or a part."""
        records, clouds = self.table.records, self._present_clouds()
        stacking, layout = Stacking(clouds), self.surfaces.layout(clouds)
        found, rows = [], self.table.rows(ids)
        columns = (records[name][rows].tolist() for name in _LISTED)
        were_handled = (records["time_handled"][rows] >= HANDLING.least_time).tolist()
        checks = records[["last_checked_ns", "is_checked"]][rows].tolist()
        for id, row, was_handled, check, score, state, first_ns, last_ns, sightings, is_held in zip(
            ids, rows, were_handled, checks, *columns, strict=True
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
                _triangulated=own.rough_box,
                _support_of=stacking.support_of,
                _surface_under=layout.under,
                _before=own.before,
                _earlier=own.gallery.earlier,
                _latest=own.gallery.latest,
                viewpoint=own.gallery.viewpoint,
                _sighting=own.gallery.sighting,
                change=change_of(records[row], own),
                history=own.history,
                marks=own.marks,
                last_checked_ns=check[0] or last_ns,  # An earlier release's map has no checks.
                is_checked=check[1],
            )
            found.append(candidate)
        return found

    def list_surfaces(self) -> list[Surface]:
        """Return the surfaces, without the tops of the candidates that are in their places."""
        return self.layout().surfaces()

    def layout(self) -> SurfaceLayout:
        """Return a snapshot of the surfaces, which any thread may outline later."""
        return self.surfaces.layout(self._present_clouds(), self.surface_labels)

    def _present_clouds(self) -> dict[int, Cloud]:
        records = self.table.records
        present = self.table.ids(records["is_confirmed"] & (records["state"] != GONE))
        return {
            id: cloud
            for id in present
            if (cloud := (own := self.details[id]).fusion.cloud) and not own.marks.rejected_among
        }
