"""The edits and queries that users may apply to the map's candidates."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.data.look import Look, Subject
from sal_ros.data.proposal import Proposal
from sal_ros.errors import InputError
from sal_ros.mapping.editor import Annotation, Editor
from sal_ros.mapping.identity.merging import Merger
from sal_ros.mapping.labels import Label, checked_label
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OUT_OF_VIEW
from sal_ros.mapping.world_codes import NOWHERE

LARGEST_REACH = 2.0  # metres from the middle of what was last seen to the far end of a box


class Edits(Editor):
    """Corrects, holds, deletes and looks up candidates on behalf of `Discovery`."""

    def __init__(self, objects: Objects, merger: Merger) -> None:
        super().__init__(objects.edits)
        self._objects, self._table, self._merger = objects, objects.table, merger

    def _object_ids(self) -> list[int]:
        return self._objects.candidate_ids

    def _owner(self, id: int) -> int | None:
        objects = self._objects
        if objects.is_candidate(id):
            return int(id)  # It may be a pixel of a label image.
        return next((o for o in objects.candidate_ids if id in objects.details[o].merged), None)

    def _annotation(self, id: int) -> Annotation:
        return self._objects.details[id].annotation

    def _annotate(self, id: int, annotation: Annotation) -> None:
        own = self._objects.details[id]
        before, own.annotation = own.annotation, annotation
        if before.naming != annotation.naming and (before.is_decided or annotation.is_decided):
            self._objects.note(id, "labelled", own.label.text if own.label else "")
        self._table.records["is_pinned"][self._table.row(id)] |= annotation.must_be_kept
        self._objects.await_rejected([id])
        if before.labelled(*annotation.naming) != annotation:
            self._merger.make_final(id)  # The user has judged it as it is now.

    def with_parts(self, ids: list[int]) -> list[int]:
        """Return the objects that make up the candidates of those objects, unless rejected."""
        listed = (id for id in ids if not self._annotation(id).marks.rejected_among)
        return [*dict.fromkeys(part for id in listed for part in self.parts_of(id))]

    def label_of(self, id: int) -> Label | None:
        """Return an object's label, or None. Merged ids are not resolved."""
        details = self._objects.details.get(id)
        return details.label if details else None

    def corrected_ids(self, found: list[Proposal]) -> dict[int, int]:
        """Return by id the whole into which a user has merged an object, or 0 if it is rejected."""
        details = self._objects.details
        return {
            each.id: 0 if own.marks.rejected_among else own.marks.part_of
            for each in found
            if (own := details.get(each.id)) and (own.marks.rejected_among or own.marks.part_of)
        }

    def label_surface(self, id: int, text: str, score: float, is_suggested: bool) -> bool:
        """Set or remove a surface's label, unless it is a suggestion in place of a given one."""
        label, labels = checked_label(text, score, is_suggested), self._objects.surface_labels
        self._objects.layout().surface(id)  # This refuses an unknown id.
        if is_suggested and id in labels and not labels[id].is_suggested:
            return False
        others = {key: each for key, each in labels.items() if key != id}  # Snapshots share it.
        self._objects.surface_labels = others | ({id: label} if label else {})
        return True

    @property
    def looks(self) -> Mapping[Subject, Look]:
        """The kept embeddings. The mapping is replaced and never changed."""
        return self._objects.looks

    def keep_looks(self, looks: Mapping[Subject, Look]) -> None:
        """Add embeddings, and drop those of candidates and surfaces that the map does not have."""
        objects = self._objects
        ids = {*objects.candidate_ids}, {each.surface for each in objects.surfaces.patches}
        joined = {**objects.looks, **looks}
        objects.looks = {s: look for s, look in joined.items() if s.id in ids[s.is_surface]}

    def drop_looks(self, is_private: Callable[[Subject, Look], bool]) -> None:
        """Drop the embeddings of pictures that are being blanked."""
        self._objects.looks = {s: look for s, look in self.looks.items() if not is_private(s, look)}

    def hold(self, id: int, is_held: bool, time: float) -> None:
        """Mark a candidate as held or released, at `time` seconds as in `Moment.time`."""
        if is_held and id in self._objects.details and id > 0:  # Being grasped proves an object.
            self._table.records["is_confirmed"][self._table.row(id)] = True
        for row in self._table.rows(self.parts_of(id)):
            record = self._table.records[row]
            if record["is_held"] and not is_held:
                record["gone_at"] = time  # From now on its `return_time` runs.
                record["was_released"] = record["state"] == OUT_OF_VIEW
            record["is_held"] = is_held
            record["is_pinned"] |= is_held

    def forget(self, id: int) -> int:
        """Delete the candidate with its corrections, and return its resolved id."""
        parts = self.parts_of(id)
        ids = {each for part in parts for each in (part, *self._objects.details[part].merged)}
        self.edits[:] = [edit for edit in self.edits if ids.isdisjoint(edit.changes)]
        for part in parts:
            self._objects.remove(part)
        return parts[0]

    def near(self, place: ArrayLike, radius: float, frame_id: str) -> list[int]:
        """Return the ids of present objects within `radius` metres, the nearest first."""
        point, records = np.asarray(place, float), self._table.records
        if point.shape != (3,) or not np.isfinite(point).all() or not radius >= 0:
            raise InputError("Give a place as finite x, y and z, and a radius of 0 or more.")
        is_near = np.linalg.norm(records["center"] - point, axis=1) < radius + LARGEST_REACH
        is_near |= records["world"] == NOWHERE  # In an older map, it may have a rough box.
        is_there = records["is_confirmed"] & (records["state"] != GONE)
        distances = {
            id: box.distance_to(point)
            for id in self._table.ids(is_there & is_near)
            if (box := self._objects.details[id].box) and box.frame_id == frame_id
        }
        return sorted(
            (id for id in distances if distances[id] <= radius), key=distances.__getitem__
        )
