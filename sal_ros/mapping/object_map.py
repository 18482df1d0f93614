"""The object map: each physical object once, with all that is known of it in the world."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.coordinates import CoordinateFrame, FrameMerge
from sal_ros.located_frame import LocatedFrame
from sal_ros.mapping.candidate import Candidate, State, View
from sal_ros.mapping.cloud import Cloud
from sal_ros.mapping.coincidence import in_same_place
from sal_ros.mapping.confirmation import confirm, track_features, update_scores
from sal_ros.mapping.evidence import pool_evidence, record_misses, record_sightings
from sal_ros.mapping.fusion import CloudFusion
from sal_ros.mapping.landmarks import relocalize_by_objects
from sal_ros.mapping.reidentification import SEARCH, reidentify
from sal_ros.mapping.stacking import Stacking
from sal_ros.mapping.table import GONE, NOWHERE, OUT_OF_VIEW, VISIBLE, ObjectTable
from sal_ros.mapping.together import note_sightings, pool_sightings, were_side_by_side
from sal_ros.mapping.views import Gallery
from sal_ros.observation import KnownObjects, Observation, Places

_STATES = {VISIBLE: State.VISIBLE, OUT_OF_VIEW: State.OUT_OF_VIEW, GONE: State.GONE}


class MemoryRules(NamedTuple):
    """Which tentative objects outlive their tracks, so that a later look adds to their evidence."""

    fewest_sightings: int = 2
    most: int = 150


MEMORY = MemoryRules()


class MapChanges(NamedTuple):
    ids: list[int]  # each detection's object, after merging
    merges: dict[int, int]  # by an id that has ended, the one that goes on
    views: list[View]  # to be announced
    retired: list[Candidate]  # as they were before they were stored
    withdrawn: list[int]  # the ids of those that are candidates no more


@dataclass
class _Details:
    """What fits in no row of the table."""

    merged: list[int] = field(default_factory=list)
    gallery: Gallery = field(default_factory=Gallery)
    fusion: CloudFusion = field(default_factory=CloudFusion)


class ObjectMap:
    """An object enters as tentative, and is a candidate for as long as its evidence suffices."""

    def __init__(self) -> None:
        self._table = ObjectTable()
        self._details: dict[int, _Details] = {}
        self._landmarks: tuple[list[int], CoordinateFrame] | None = None

    def candidates(self) -> list[Candidate]:
        """Best first."""
        found = self._candidates(self._table.ids(self._table.records["is_confirmed"]))
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.id))

    def known_objects(self, tracked_ids: list[int], located: LocatedFrame) -> KnownObjects:
        """The objects that a camera tracks, and then the others that it is pointed at."""
        table, pose = self._table, located.depth_pose
        ids = [id for id in tracked_ids if id in table]
        if pose:
            ids = list(dict.fromkeys(ids + table.ids(table.in_view(pose, located.camera))))
        rows = table.rows(ids)
        records = table.records[rows]
        is_placed = np.zeros(len(ids), bool)
        if pose:
            is_placed = records["world"] == table.world_code(pose.world)
        return KnownObjects(
            records["id"],
            records["is_confirmed"],
            records["score"].copy(),
            table.histograms[rows],
            Places(is_placed, table.samples[rows], records["center"], records["radius"]),
            records["mean_radius"].copy(),  # contiguous, for the kernels
        )

    def evidence(self, ids: list[int]) -> np.ndarray:
        """What the confirmation model sees of these objects."""
        return track_features(self._table, self._table.rows(ids))

    def update(self, seen: Observation, config: TrackingConfig, models: str = "") -> MapChanges:
        """`models` is a folder, or empty for the packaged ones."""
        due = self._add_sightings(seen)
        gone = record_misses(self._table, seen)
        rows = self._table.rows(seen.ids + seen.misses.ids.tolist())
        update_scores(self._table, rows, models)
        confirmed, withdrawn = confirm(self._table, rows, config)
        changed = [id for id in dict.fromkeys(confirmed + due + gone) if self._is_candidate(id)]
        merges = self._merge_duplicates(seen.duplicates, changed, config.max_views)
        ids = [merges.get(id, id) for id in seen.ids]
        views = self._select_views(seen, ids, config.max_views)

        tracked = {merges.get(id, id) for id in seen.tracked_ids}
        self._forget_tentative(tracked)
        retired = self._retire(tracked, config)
        pose = seen.located.depth_pose
        self._landmarks = (ids, pose.world) if pose and changed else None
        return MapChanges(ids, merges, views, retired, withdrawn)

    def relocalize(self) -> FrameMerge | None:
        """Whether the objects last seen show that their coordinate frame is an earlier one."""
        landmarks, self._landmarks = self._landmarks, None
        if landmarks is None:
            return None
        ids, world = landmarks
        return relocalize_by_objects(self._table, self._table.rows(ids), world)

    def merge_frames(self, merge: FrameMerge) -> None:
        self._table.merge_frames(merge)
        for details in self._details.values():
            details.fusion.merge_frames(merge)
            details.gallery.merge_frames(merge)

    def _add_sightings(self, seen: Observation) -> list[int]:
        """Returns the objects that are due for another try at re-identification."""
        table = self._table
        for id in seen.ids:
            if id not in table:
                table.add(id)
                self._details[id] = _Details()
        rows = table.rows(seen.ids)
        note_sightings(table, rows, seen.located.now)
        for index in np.flatnonzero(record_sightings(table, rows, seen)).tolist():
            self._details[seen.ids[index]].fusion.update(seen, index)
        return table.ids(rows[table.records["sightings"][rows] % SEARCH.every == 0])

    def _merge_duplicates(
        self, duplicates: list[tuple[int, int]], changed: list[int], max_views: int
    ) -> dict[int, int]:
        """Those that the tracker has found, and those of `changed` by appearance or place."""
        merges: dict[int, int] = {}
        table = self._table

        def merge(first: int, second: int) -> None:
            # A candidate's id is already known to users, so it outranks an older tentative one.
            kept, ended = sorted([first, second], key=lambda id: (not self._is_candidate(id), id))
            self._absorb(kept, ended, max_views)
            merges.update({id: kept for id, target in merges.items() if target == ended})
            merges[ended] = kept

        for pair in duplicates:
            if merges.keys().isdisjoint(pair) and not were_side_by_side(
                table, *table.rows([*pair])
            ):
                merge(*pair)
        for id in changed:
            if self._is_candidate(id) and (
                other := reidentify(table, id) or in_same_place(table, id, self._cloud)
            ):
                merge(id, other)
        return merges

    def _absorb(self, kept_id: int, ended_id: int, max_views: int) -> None:
        kept, ended = self._details[kept_id], self._details[ended_id]
        rows = self._table.row(kept_id), self._table.row(ended_id)
        pool_sightings(self._table, *rows)
        if pool_evidence(self._table, *rows):
            kept.fusion = ended.fusion
        kept.merged += [ended_id, *ended.merged]
        kept.gallery.absorb(ended.gallery, max_views)
        self._remove(ended_id)

    def _select_views(self, seen: Observation, ids: list[int], max_views: int) -> list[View]:
        announced = []
        for index, id in enumerate(ids):
            gallery = self._details[id].gallery
            gallery.offer(seen, index, max_views)
            if self._is_candidate(id) and (view := gallery.announce(id)):
                announced.append(view)
        return announced

    def _forget_tentative(self, tracked: set[int]) -> None:
        table, records = self._table, self._table.records
        is_tentative = ~records["is_confirmed"] & (records["id"] > 0)
        is_kept = (records["world"] != NOWHERE) & (records["state"] != GONE)
        is_kept &= is_tentative & (records["sightings"] >= MEMORY.fewest_sightings)
        for id in table.ids(is_tentative & ~is_kept) + table.longest_unseen(is_kept, MEMORY.most):
            if id not in tracked:
                self._remove(id)

    def _retire(self, tracked: set[int], limits: TrackingConfig) -> list[Candidate]:
        """If too many candidates hold views and clouds, take those of the longest unseen."""
        table = self._table
        is_confirmed, is_stored = table.records["is_confirmed"], table.records["is_stored"]
        surplus = table.longest_unseen(is_confirmed & ~is_stored, limits.max_candidates)
        retired = self._candidates([id for id in surplus if id not in tracked]) if surplus else []
        for candidate in retired:
            table.records["is_stored"][table.row(candidate.id)] = True
            self._details[candidate.id].gallery.clear()
            self._details[candidate.id].fusion.coarsen()
        for id in table.longest_unseen(is_confirmed & is_stored, limits.max_stored):
            self._remove(id)
        return retired

    def _is_candidate(self, id: int) -> bool:
        return id in self._table and bool(self._table.records["is_confirmed"][self._table.row(id)])

    def _cloud(self, id: int) -> Cloud | None:
        return self._details[id].fusion.cloud

    def _remove(self, id: int) -> None:
        self._table.remove(id)
        del self._details[id]

    def _candidates(self, ids: list[int]) -> list[Candidate]:
        records = self._table.records[self._table.rows(ids)]
        histories = records[["state", "first_seen_ns", "last_seen_ns", "sightings"]].tolist()
        everything = self._table.records
        present = self._table.ids(everything["is_confirmed"] & (everything["state"] != GONE))
        stacking = Stacking({id: c for id in present if (c := self._cloud(id))})
        return [
            Candidate(
                id,
                tuple(sorted(self._details[id].merged)),
                score,
                _STATES[state],
                first_seen_ns,
                last_seen_ns,
                sightings,
                self._details[id].gallery.views,
                self._cloud(id),
                stacking,
            )
            for id, score, (state, first_seen_ns, last_seen_ns, sightings) in zip(
                ids, records["score"].tolist(), histories, strict=True
            )
        ]
