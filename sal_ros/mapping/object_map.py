"""The object map: each physical object once, with all that is known of it in the world."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import Candidate, View
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects, Observation, Places
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.corrections import follow_correction
from sal_ros.mapping.edits import Edits
from sal_ros.mapping.identity.merging import Merger
from sal_ros.mapping.identity.reidentification import SEARCH
from sal_ros.mapping.lifecycle.absence import displace_others, record_misses
from sal_ros.mapping.lifecycle.confirmation import confirm, track_features, update_scores
from sal_ros.mapping.lifecycle.evidence import record_sightings, take_places
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.relocalization import relocalize_by_objects
from sal_ros.mapping.resuming import resumed
from sal_ros.mapping.table import GONE, NO_CAMERA, OBJECT_ROW, OUT_OF_VIEW
from sal_ros.mapping.world_codes import NOWHERE


class MemoryRules(NamedTuple):
    """Limits on the tentative objects that outlive their tracks, to gain more evidence later."""

    fewest_sightings: int = 2
    most: int = 150


MEMORY = MemoryRules()
MOST_CHECKS = 20  # candidates per frame that are checked for a copy after a correction
LANDMARK_SIGHTINGS = 2  # sightings of a new object at which relocalisation by objects is tried


class MapUpdate(NamedTuple):
    """What one frame has changed in the map."""

    ids: list[int]  # each detection's object, after merging
    new_ids: dict[int, int]  # maps each id that was merged or reassigned to its object's current id
    views: list[View]  # new views for a recogniser
    retired: list[Candidate]  # listed just before their views and clouds were dropped
    withdrawn: list[int]  # the ids of objects that have ceased to be candidates


class ObjectMap:
    """Holds all objects. Each enters as tentative, and is a candidate while its evidence holds."""

    def __init__(self, saved: Objects | None = None, keep_stored_views: bool = True) -> None:
        self._keeps_stored_views = keep_stored_views
        self._objects = resumed(saved) if saved and saved.details else Objects()
        self._table, self._merger = self._objects.table, Merger(self._objects)
        self._landmarks: dict[int, tuple[list[int], LocatedFrame]] = {}  # by camera number
        self._tracked: dict[int, set[int]] = {}  # the tracked ids, by camera number
        self._unchecked: list[int] = []  # candidates that may have come to coincide with a copy
        self.edits = Edits(self._objects)

    def candidates(self, ids: list[int] | None = None) -> list[Candidate]:
        """Return the candidates with those ids, or all of them, the highest score first."""
        found = self._objects.candidates(self._objects.candidate_ids if ids is None else ids)
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.id))

    def snapshot(self) -> Objects:
        """Return an independent copy of the candidates, without the tentative objects."""
        return self._objects.subset(self._objects.candidate_ids)

    def edit_views(self, edit: Callable[[View], View]) -> None:
        """Replace each view of each object by what `edit` makes of it."""
        for details in self._objects.details.values():
            details.gallery.edit_views(edit)
            details.stored_views = details.stored_views and details.stored_views.edited(edit)

    def has_earlier_objects_in(self, world: CoordinateFrame) -> bool:
        """Return whether any object of an earlier visit lies in that coordinate frame."""
        records = self._table.records
        is_there = records["world"] == self._table.world_code(world)
        return bool((is_there & records["is_from_earlier_visit"]).any())

    def known_objects(
        self, tracked_ids: list[int], located: LocatedFrame, config: TrackingConfig
    ) -> KnownObjects:
        """Return the objects that a camera tracks, followed by the others in its frustum."""
        table, pose, bit = self._table, located.depth_pose, 1 << located.camera_number
        ids = [id for id in tracked_ids if id in table]
        if pose:
            in_view = table.in_view(pose, located.camera, located.grid.measured.shape)
            ids = list(dict.fromkeys(ids + table.ids(in_view)))
        rows = table.rows(ids)
        is_late = located.now.time > table.records["gone_at"][rows] + config.return_time
        rows = rows[~(table.records["was_taken"][rows] & is_late)]
        is_placed = np.zeros(len(rows), bool)
        if pose:
            worlds = table.records["world"][rows]
            is_placed = worlds == table.world_code(pose.world)
            # An object placed in another coordinate frame can be followed only by the image's
            # motion, so it is kept only if the last frame showed it.
            is_known = is_placed | (worlds == NOWHERE) | (table.records["seen_by"][rows] & bit > 0)
            rows, is_placed = rows[is_known], is_placed[is_known]
        records = table.records[rows]
        return KnownObjects(
            records["id"],
            records["is_confirmed"],
            records["score"].copy(),
            table.histograms[rows],
            table.color_samples(rows),
            Places(is_placed, table.samples[rows], records["center"], records["radius"]),
            records["viewpoint"],
            records["seen_by"] & bit == 0,
            ~records["is_seen_in_this_visit"],
            records["mean_radius"].copy(),  # contiguous, for the kernels
            [self._objects.details[id].embedding for id in records["id"].tolist()],
        )

    def evidence(self) -> dict[int, np.void]:
        """Return the confirmation model's features for each object, by its id."""
        rows = np.flatnonzero(self._table.records["kind"] == OBJECT_ROW)
        return dict(zip(self._table.ids(rows), track_features(self._table, rows), strict=True))

    def update(self, seen: Observation, config: TrackingConfig, models: str = "") -> MapUpdate:
        """Add one frame's observation to the map, and return what has changed.

        `models` is the folder of the fitted models, or an empty string for the packaged ones.
        """
        objects, table = self._objects, self._table
        has_new_places = self._add_sightings(seen)
        sightings = table.records["sightings"][table.rows(seen.ids)]
        gone = record_misses(table, seen)
        self._note_empty_places(gone, seen.located)
        rows = table.rows(seen.ids + seen.misses.ids.tolist())
        update_scores(table, rows, models, seen.located.frame.depth is not None)
        confirmed, withdrawn = confirm(table, rows, config)

        due = [
            id for id, count in zip(seen.ids, sightings, strict=True) if count % SEARCH.every == 0
        ]
        shifted, self._unchecked = self._unchecked[:MOST_CHECKS], self._unchecked[MOST_CHECKS:]
        changed = list(
            filter(objects.is_candidate, dict.fromkeys(confirmed + due + gone + shifted))
        )
        new_ids, unlisted = self._merger.settle(seen.duplicates, changed, config)
        for id in filter(objects.is_candidate, confirmed + due):
            self._unchecked += (displaced := displace_others(objects, id, seen.located))
            self._note_empty_places(displaced, seen.located)
        ids = [new_ids.get(id, id) for id in seen.ids]
        views = self._select_views(seen, ids, config.max_views)

        camera = seen.located.camera_number
        self._tracked[camera] = set(seen.tracked_ids)
        for each in self._tracked.values():
            each.update([new_ids[id] for id in each & new_ids.keys()])
        tracked = set().union(*self._tracked.values())
        self._forget_tentative(tracked)
        retired = self._retire(tracked, config)
        has_new_landmarks = confirmed or has_new_places or LANDMARK_SIGHTINGS in sightings
        if has_new_landmarks:
            self._landmarks[camera] = ids, seen.located
        return MapUpdate(ids, new_ids, views, retired, withdrawn + unlisted)

    def relocalize(self, camera: int = 1) -> MapCorrection | None:
        """Return a correction if the objects last seen show the camera to be at a known place."""
        landmarks = self._landmarks.pop(camera, None)
        return landmarks and relocalize_by_objects(self._objects, *landmarks)

    def correct(self, correction: MapCorrection, camera: int = 1) -> None:
        """Apply a correction of that camera's path to the objects."""
        shifted = follow_correction(self._objects, correction, camera)
        self._landmarks.clear()  # Their frames' poses are outdated.
        self._unchecked = list(dict.fromkeys(self._unchecked + shifted))

    def lose_sight(self, camera: int) -> None:
        """Record that the camera with that number no longer sees any object."""
        records = self._table.records
        was_visible = records["seen_by"] > 0
        records["seen_by"] &= ~(1 << camera)
        records["state"][was_visible & (records["seen_by"] == 0)] = OUT_OF_VIEW

    def release(self, camera: int) -> None:
        """End a camera's path, so that corrections of its next path leave its objects alone."""
        self.lose_sight(camera)
        self._landmarks.pop(camera, None)
        for name in ("camera", "absence_camera"):
            self._table.records[name][self._table.records[name] == camera] = NO_CAMERA

    def _note_empty_places(self, ids: list[int], located: LocatedFrame) -> None:
        for id in ids:
            samples = self._table.samples[self._table.row(id)]
            self._objects.details[id].gallery.note_empty_place(id, samples, located)

    def _add_sightings(self, seen: Observation) -> bool:
        """Record the detections, and return whether a known object has changed its world."""
        objects, table = self._objects, self._table
        for id in seen.ids:
            if id not in table:
                objects.add(id)
        objects.note_together(seen.ids, set(seen.ids))
        rows = table.rows(seen.ids)
        is_measured, is_whole, is_leading = record_sightings(table, rows, seen)
        has_moved = np.zeros(len(rows), bool)
        for index in np.flatnonzero(is_measured).tolist():
            fusion = objects.details[seen.ids[index]].fusion
            has_moved[index] = fusion.update(seen, index, is_whole[index], is_leading[index])
        step = np.float32(seen.located.now.step)
        for id, row, detection in zip(seen.ids, rows, seen.detections, strict=True):
            own = objects.details[id]
            if (embedding := detection.embedding) is not None and not detection.is_truncated:
                table.records["embedding_change_sum"][row] += step * own.distance_to(embedding)
                own.add_embedding(step * embedding)
            if seen.located.frame.depth is None:
                own.bearings = own.bearings.with_sighting(detection, seen.located)
        before = table.records[rows]
        take_places(table, rows, seen, (is_whole & is_leading) | has_moved)
        return bool(
            ((table.records["world"][rows] != before["world"]) & (before["sightings"] > 1)).any()
        )

    def _select_views(self, seen: Observation, ids: list[int], max_views: int) -> list[View]:
        announced = []
        for index, id in enumerate(ids):
            gallery = self._objects.details[id].gallery
            gallery.offer(seen, index, max_views)
            if self._objects.is_candidate(id) and (view := gallery.announce(id)):
                announced.append(view)
        return announced

    def _forget_tentative(self, tracked: set[int]) -> None:
        table, records = self._table, self._table.records
        is_tentative = ~records["is_confirmed"] & (records["kind"] == OBJECT_ROW)
        is_kept = (records["world"] != NOWHERE) & (records["state"] != GONE)
        is_kept &= is_tentative & (records["sightings"] >= MEMORY.fewest_sightings)
        for id in table.ids(is_tentative & ~is_kept) + table.longest_unseen(is_kept, MEMORY.most):
            if id not in tracked:
                self._objects.remove(id)

    def _retire(self, tracked: set[int], limits: TrackingConfig) -> list[Candidate]:
        """Store the longest unseen candidates beyond the limit, and return them as they were."""
        objects, table = self._objects, self._table
        is_confirmed, is_stored = table.records["is_confirmed"], table.records["is_stored"]
        surplus = table.longest_unseen(is_confirmed & ~is_stored, limits.max_candidates)
        retired = objects.candidates([id for id in surplus if id not in tracked]) if surplus else []
        for candidate in retired:
            objects.store(candidate.id, limits.max_views * self._keeps_stored_views)
        for id in table.longest_unseen(is_confirmed & is_stored, limits.max_stored):
            objects.remove(id)
        return retired
