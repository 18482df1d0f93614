"""Merges objects that turn out to be the same, and undoes a merge that proves wrong."""

from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import Before
from sal_ros.mapping.editor import Annotation
from sal_ros.mapping.identity.annotations import is_overruled, pool_annotations
from sal_ros.mapping.identity.comparison import Match, compare, find_match
from sal_ros.mapping.lifecycle.evidence import pool_evidence, subtract_evidence
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.stored_views import StoredViews, joined
from sal_ros.mapping.table import Backup, has_measured_place
from sal_ros.matching.identity import SAME, identify, resemblance

MOST_MERGES = 64  # that can be undone; the oldest becomes final


class _Start(NamedTuple):
    """The fields of the table that say when an object was first seen."""

    first_seen: float
    first_seen_ns: int
    is_from_earlier_visit: bool


class _Merge(NamedTuple):
    """A merge of two candidates. The whole goes on in the later one's place."""

    whole_id: int
    earlier_id: int
    backup: Backup  # of the earlier one
    later_id: int
    later_start: _Start
    later_annotation: Annotation
    later_before: Before | None


class Renaming(NamedTuple):
    """The changes of ids that merging has caused."""

    new_ids: dict[int, int]  # by an id that has ended or passed on, the one that its object has now
    withdrawn: list[int]


class Merger:
    """Merges duplicate objects, and keeps backups so that recent merges can be undone."""

    def __init__(self, objects: Objects) -> None:
        self._objects, self._table = objects, objects.table
        self._merges: list[_Merge] = []

    def settle(
        self, duplicates: dict[int, int], changed: list[int], config: TrackingConfig
    ) -> Renaming:
        """Merge the tracker's `duplicates`, and those of `changed` by appearance or place."""
        objects, renaming = self._objects, Renaming({}, [])
        for first, second in duplicates.items():
            is_open = renaming.new_ids.keys().isdisjoint([first, second])
            if is_open and not objects.are_distinct(first, second):
                self._merge(first, Match(second, "the same detection"), config.max_views, renaming)
        for id in filter(objects.is_candidate, changed):
            if match := find_match(objects, id, config.return_time):
                self._merge(id, match, config.max_views, renaming)
        if changed and not renaming.new_ids:
            self._undo_refuted(config.max_views, renaming)
        return renaming

    def make_final(self, id: int) -> None:
        """Keep an object's latest merge from being undone."""
        for merge in [each for each in self._merges if each.whole_id == id]:
            self._forget(merge)

    def _merge(self, id: int, match: Match, max_views: int, renaming: Renaming) -> None:
        objects, is_candidate = self._objects, self._objects.is_candidate

        def rank(own: int, other: int) -> tuple[bool, bool, bool, int]:
            """An id that users know outranks an older one, and most of all one that they chose."""
            is_chosen = objects.details[own].marks.part_of == own
            return not is_candidate(own), is_overruled(objects, own, other), not is_chosen, own

        (*_, kept), (*_, ended) = sorted([rank(id, match.id), rank(match.id, id)])
        if is_candidate(ended):
            self._remember(kept, ended)
        self._objects.note(kept, "merged", match.reason, ended)
        self._objects.details[kept].merged += [ended, *self._objects.details[ended].merged]
        self._absorb(kept, ended, max_views)
        new_ids = renaming.new_ids
        new_ids.update({id: kept for id, target in new_ids.items() if target == ended})
        new_ids[ended] = kept

    def _absorb(self, kept_id: int, ended_id: int, max_views: int) -> None:
        kept, ended = self._objects.details[kept_id], self._objects.details[ended_id]
        if pool_evidence(self._table, self._table.row(kept_id), self._table.row(ended_id)):
            kept.fusion = ended.fusion
        kept.rough_box = ended.rough_box or kept.rough_box
        kept.add_embedding(ended.embedding)
        kept.add_events(
            each for each in ended.history if each.kind == "labelled" or each.is_by_hand
        )
        pool_annotations(self._objects, kept_id, ended_id)
        if not kept.before or (kept.before.was_gone and ended.before):
            kept.before = ended.before
        kept.gallery.absorb(ended.gallery, max_views)
        kept.stored_views = joined(kept.stored_views, ended.stored_views, max_views)
        self._objects.note_together([kept_id], ended.seen_with - ended.touches.keys())
        for other, frames in [*ended.touches.items()]:
            self._objects.note_touching(kept_id, other, frames)
        self._objects.remove(ended_id)

    def _remember(self, kept: int, ended: int) -> None:
        """Only an object's latest merge can be undone."""
        table = self._table
        earlier, later = sorted(
            [kept, ended], key=lambda id: table.records["last_seen"][table.row(id)]
        )
        self.make_final(kept)
        self.make_final(ended)
        if table.records["was_taken"][table.row(earlier)]:
            return  # What turns up in its old place is not it.
        self._objects.copy(earlier, backup := Backup(earlier))
        for name in ("is_confirmed", "seen_by"):
            table.records[name][table.row(backup)] = 0
        start = _Start(*table.records[[*_Start._fields]][table.row(later)].tolist())
        own = self._objects.details[later]
        self._merges.append(_Merge(kept, earlier, backup, later, start, own.annotation, own.before))
        if len(self._merges) > MOST_MERGES:
            self._forget(self._merges[0])

    def _forget(self, merge: _Merge) -> None:
        self._merges.remove(merge)
        self._objects.remove(merge.backup)

    def _undo_refuted(self, max_views: int, renaming: Renaming) -> None:
        for merge in [*self._merges]:
            if merge.whole_id not in self._table:
                self._forget(merge)
            elif lookalike := self._find_lookalike(merge):
                self._undo(merge, lookalike, max_views, renaming)
                return

    def _find_lookalike(self, merge: _Merge) -> int | None:
        """A new candidate that is the earlier object, while the whole is still seen elsewhere."""
        table, records = self._table, self._table.records
        whole, earlier = table.row(merge.whole_id), table.row(merge.backup)
        starts = records["first_seen"]
        rows = np.flatnonzero(
            (starts > merge.later_start.first_seen) & ~records["is_from_earlier_visit"]
        )
        rows = rows[records["is_confirmed"][rows] & (starts[rows] <= records["last_seen"][whole])]
        rows, is_measured = rows[rows != whole], has_measured_place(records[earlier])
        if is_measured:
            distances = np.linalg.norm(records["center"][rows] - records["center"][earlier], axis=1)
            rows = rows[distances < 2 * records["mean_radius"][earlier]]
        if not len(rows):
            return None
        cues = compare(self._objects, earlier, np.append(rows, whole))
        if is_measured:
            affinity, least = identify(cues._replace(is_disturbed=True)).by_place, SAME
        else:
            affinity = resemblance(cues) * ~np.asarray(cues.is_vetoed)
            least = max(SAME, resemblance(cues)[-1])
        return table.ids(rows)[affinity[:-1].argmax()] if affinity[:-1].max() > least else None

    def _undo(self, merge: _Merge, lookalike: int, max_views: int, renaming: Renaming) -> None:
        objects, table, later = self._objects, self._table, merge.later_id
        seen_with = objects.details[merge.whole_id].seen_with - {merge.whole_id}
        was_beside_id = lookalike in seen_with and merge.whole_id == merge.earlier_id
        if merge.whole_id != later:
            objects.copy(merge.whole_id, later)
            objects.note_together([later], seen_with)
            renaming.new_ids[merge.whole_id] = later
        row, details = table.row(later), objects.details[later]
        subtract_evidence(table, row, table.row(merge.backup))
        table.records[[*_Start._fields]][row] = tuple(merge.later_start)
        others = {later, merge.earlier_id, *objects.details[merge.backup].merged}
        details.merged = [id for id in details.merged if id not in others]
        details.gallery = details.gallery.since(merge.later_start.first_seen)
        if stored := details.stored_views:
            details.stored_views = StoredViews(stored.gallery().since(merge.later_start.first_seen))
        details.before = merge.later_before
        naming = details.annotation.naming
        if naming == objects.details[merge.backup].annotation.naming:
            naming = merge.later_annotation.naming
        details.annotation = merge.later_annotation.labelled(*naming)

        objects.copy(merge.backup, merge.earlier_id)
        table.records["is_confirmed"][table.row(merge.earlier_id)] = True
        if was_beside_id:  # As an alias, it would give those frames one candidate twice.
            renaming.withdrawn.append(lookalike)
        else:
            objects.details[merge.earlier_id].merged += [
                lookalike,
                *objects.details[lookalike].merged,
            ]
        self._absorb(merge.earlier_id, lookalike, max_views)
        objects.note_together([later], seen_with - {lookalike} | {merge.earlier_id})
        renaming.new_ids[lookalike] = merge.earlier_id
        earlier_events = {each[:3] for each in objects.details[merge.backup].history}
        details.history = tuple(
            each for each in details.history if each.is_by_hand and each[:3] not in earlier_events
        )
        for id, other in [(later, merge.earlier_id), (merge.earlier_id, later)]:
            objects.note(id, "split", "each was seen in its own place", other)
        self._forget(merge)
