"""The object map: each physical object once, with all that is known of it in the world."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.candidate import Candidate, View
from sal_ros.data.keyframe import Keyframe
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects, Observation
from sal_ros.data.privacy import Privacy
from sal_ros.data.surface import Surface
from sal_ros.geometry.box import FEWEST_POINTS, Supports
from sal_ros.geometry.map_correction import MapCorrection, Recognition
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.corrections import follow_correction, rehang
from sal_ros.mapping.edits import Edits
from sal_ros.mapping.identity.comparison import COMPARISON
from sal_ros.mapping.identity.merging import Merger, Renaming
from sal_ros.mapping.identity.side_by_side import note_side_by_side
from sal_ros.mapping.joining import grouped, joined_candidates
from sal_ros.mapping.known_objects import known_objects
from sal_ros.mapping.lifecycle.absence import displace_others, record_misses
from sal_ros.mapping.lifecycle.carrying import Hands
from sal_ros.mapping.lifecycle.confirmation import (
    CONFIRMATION,
    confirm,
    track_features,
    update_scores,
)
from sal_ros.mapping.lifecycle.earlier_looks import EarlierLooks
from sal_ros.mapping.lifecycle.evidence import record_sightings, take_places
from sal_ros.mapping.lifecycle.history import note_events
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.relocalization import relocalize_by_objects
from sal_ros.mapping.resuming import resumed
from sal_ros.mapping.retention import forget_tentative, retire
from sal_ros.mapping.scene.illusions import Illusions
from sal_ros.mapping.scene.surface_layout import SurfaceLayout
from sal_ros.mapping.shape.rough_box import rough_box
from sal_ros.mapping.sightings import Sightings
from sal_ros.mapping.table import NO_CAMERA, OBJECT_ROW, OUT_OF_VIEW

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

    def __init__(
        self, saved: Objects | None = None, visit: int = 1, keep_stored_views: bool = True
    ) -> None:
        self._keeps_stored_views = keep_stored_views
        self._objects = resumed(saved) if saved else Objects()
        self._table, self._merger = self._objects.table, Merger(self._objects)
        self._landmarks: dict[int, tuple[list[int], LocatedFrame]] = {}  # by camera number
        self._tracked: dict[int, set[int]] = {}  # the tracked ids, by camera number
        self._unchecked: list[int] = []  # candidates that may have come to coincide with a copy
        self._illusions: dict[int, Illusions] = defaultdict(Illusions)  # by camera number
        self._looks = EarlierLooks(visit)
        self._objects.now = self._objects.now._replace(visit=visit)
        self.edits, self.hands = Edits(self._objects, self._merger), Hands(self._objects)
        self.sightings = Sightings(self._objects)

    def candidates(self, ids: list[int] | None = None) -> list[Candidate]:
        """Return the corrected candidates of those objects, or all, the highest score first."""
        found = self.found_objects(ids and self.edits.with_parts(ids))
        listed = [each for each in found if not each.marks.rejected_among]
        return _best_first(joined_candidates(listed, self._wholes()))

    def rejected(self) -> list[Candidate]:
        """Return the candidates that a user has rejected, the highest score first."""
        objects = self._objects
        ids = [id for id in objects.candidate_ids if objects.details[id].marks.rejected_among]
        return _best_first(joined_candidates(self.found_objects(ids), self._wholes()))

    def found_objects(self, ids: list[int] | None = None) -> list[Candidate]:
        """Return those confirmed objects, or all of them, whether rejected or merged by a user."""
        objects = self._objects
        return _best_first(objects.candidates(objects.candidate_ids if ids is None else ids))

    def surfaces(self) -> list[Surface]:
        """Return the level surfaces, in the order of their ids."""
        return self._objects.list_surfaces()

    def surface_layout(self) -> SurfaceLayout:
        """Return a snapshot of the surfaces, which any thread may outline later."""
        return self._objects.layout()

    def add_surfaces(self, located: LocatedFrame, supports: Supports | None) -> None:
        """Take in the level surfaces that a frame shows, if it has become a keyframe."""
        if located.new_keyframe:
            self._objects.surfaces.add(located.new_keyframe.id, located, supports)

    def crop_surfaces(self, privacy: Privacy) -> None:
        """Cut away what is not known to lie in the workspace."""
        self._objects.surfaces.crop(privacy)

    def snapshot(self) -> Objects:
        """Return an independent copy of the candidates, without the tentative objects."""
        return self.hands.ended_in(self._objects.subset(self._objects.candidate_ids))

    def edit_views(self, edit: Callable[[View], View]) -> None:
        """Replace each view of each object by what `edit` makes of it."""
        for details in self._objects.details.values():
            details.gallery.edit_views(edit)
            details.stored_views = details.stored_views and details.stored_views.edited(edit)

    def has_earlier_objects_in(self, world: CoordinateFrame, seen_again: bool) -> bool:
        """Return whether an earlier visit's object lies in that frame, if asked, seen again."""
        records = self._table.records
        is_there = records["world"] == self._table.world_code(world)
        is_there &= records["is_seen_in_this_visit"] | (not seen_again)
        return bool((is_there & records["is_from_earlier_visit"]).any())

    def known_objects(
        self, tracked_ids: list[int], located: LocatedFrame, config: TrackingConfig
    ) -> KnownObjects:
        """Return the objects that a camera tracks, followed by the others in its frustum."""
        return known_objects(self._objects, tracked_ids, located, config)

    def evidence(self) -> dict[int, np.void]:
        """Return the confirmation model's features for each object, by its id."""
        rows = np.flatnonzero(self._table.records["kind"] == OBJECT_ROW)
        return dict(zip(self._table.ids(rows), track_features(self._table, rows), strict=True))

    def update(
        self,
        seen: Observation,
        config: TrackingConfig,
        models: str = "",
        keyframes: Collection[Keyframe] = (),
        is_lost: bool = False,
    ) -> MapUpdate:
        """Add one frame's observation to the map, and return what has changed.

        `models` is the folder of the fitted models, or an empty string for the packaged ones.
        `keyframes` are the evidence of what was there before. While the camera `is_lost` in an
        earlier map, nothing is claimed to have changed.
        """
        objects, table = self._objects, self._table
        objects.now = objects.now._replace(stamp_ns=seen.located.now.stamp_ns)
        objects.possible_drift = seen.located.possible_drift
        illusions = self._illusions[seen.located.camera_number]
        illusions.before_sightings(seen, table)
        has_new_places, moved = self._add_sightings(seen, config)
        barred = illusions.after_sightings(seen, table)
        gone = record_misses(table, seen, is_lost, config.forget_time)
        objects.await_rejected(gone)
        rows = table.rows(seen.ids + seen.misses.ids.tolist())
        update_scores(table, rows, models, seen.located.frame.depth is not None)

        sighted = table.records.take(table.rows(seen.ids))
        is_due = sighted["sightings"] % COMPARISON.every == 0
        if not is_lost:
            is_open = self._looks.are_open(sighted, is_due, config) | np.isin(sighted["id"], moved)
            self._looks.judge(objects, sighted["id"][is_open].tolist(), keyframes, seen.located)
        rows = np.union1d(rows, table.rows(barred))
        confirmed, withdrawn = confirm(table, rows, config, is_revisit=objects.now.visit > 1)

        due = confirmed + sighted["id"][is_due].tolist()
        new_ids, unlisted = self._settle(seen, due, gone, config)
        touched = [*seen.ids, *seen.misses.ids.tolist(), *barred, *new_ids.values()]
        note_events(objects, [id for id in dict.fromkeys(touched) if id in table])
        ids = [new_ids.get(id, id) for id in seen.ids]
        views = self._select_views(seen, ids, config.max_views)
        self._place_roughly(seen, ids)
        self.hands.update(seen, new_ids)
        self.sightings.update(seen, ids, config.min_score)

        camera = seen.located.camera_number
        self._tracked[camera] = set(seen.tracked_ids)
        for each in self._tracked.values():
            each.update([new_ids[id] for id in each & new_ids.keys()])
        tracked = set().union(*self._tracked.values())
        forget_tentative(objects, tracked)
        retired = retire(objects, tracked, config, self._keeps_stored_views)
        has_new_landmarks = (
            confirmed or has_new_places or LANDMARK_SIGHTINGS in sighted["sightings"]
        )
        if has_new_landmarks:
            self._landmarks[camera] = ids, seen.located
        return MapUpdate(ids, new_ids, views, retired, withdrawn + unlisted)

    def relocalize(
        self, camera: int, path_lengths: Callable[[np.ndarray], np.ndarray]
    ) -> Recognition | None:
        """Return the camera's pose if the objects that it last saw show it to be at a known place.

        `path_lengths` gives the metres along the graph from the camera to keyframes.
        """
        landmarks = self._landmarks.pop(camera, None)
        return landmarks and relocalize_by_objects(self._objects, *landmarks, path_lengths)

    def correct(self, correction: MapCorrection) -> None:
        """Move the objects with their keyframes."""
        shifted = follow_correction(self._objects, correction)
        self._landmarks.clear()  # Their frames' poses are outdated.
        self._unchecked = list(dict.fromkeys(self._unchecked + shifted))

    def rehang(self, successors: dict[int, int]) -> None:
        """Hang the objects of keyframes that were dropped on those keyframes' successors."""
        if successors:
            rehang(self._objects, successors)

    def lose_sight(self, camera: int) -> None:
        """Record that the camera with that number no longer sees any object."""
        records = self._table.records
        was_visible = records["seen_by"] > 0
        records["seen_by"] &= ~(1 << camera)
        records["state"][was_visible & (records["seen_by"] == 0)] = OUT_OF_VIEW

    def release(self, camera: int) -> None:
        """End a camera's path, so that its next one is like another camera's."""
        self.lose_sight(camera)
        self._landmarks.pop(camera, None)
        for name in ("camera", "absence_camera"):
            self._table.records[name][self._table.records[name] == camera] = NO_CAMERA

    def _wholes(self) -> dict[int, int]:
        """Return for each part of a merged candidate the id under which it is listed."""
        objects = self._objects
        marks = ((id, objects.details[id].marks.part_of) for id in objects.candidate_ids)
        groups = grouped((each for each in marks if each[1]), lambda each: each)
        return {id: parts[0][0] for parts in groups for id, _ in parts}

    def _settle(
        self, seen: Observation, due: list[int], gone: list[int], config: TrackingConfig
    ) -> Renaming:
        """Find whom the candidates that are `due` have displaced, and merge what is one object."""
        due = list(filter(self._objects.is_candidate, dict.fromkeys(due)))
        gone = gone + [
            other for id in due for other in displace_others(self._objects, id, seen.located)
        ]
        self._note_empty_places(gone, seen.located)
        shifted, self._unchecked = self._unchecked[:MOST_CHECKS], self._unchecked[MOST_CHECKS:]
        return self._merger.settle(
            seen.duplicates, list(dict.fromkeys(due + gone + shifted)), config
        )

    def _note_empty_places(self, ids: list[int], located: LocatedFrame) -> None:
        for id in ids:
            samples = self._table.samples[self._table.row(id)]
            self._objects.details[id].gallery.note_empty_place(id, samples, located)

    def _add_sightings(self, seen: Observation, config: TrackingConfig) -> tuple[bool, list[int]]:
        """Record the detections. Return whether an object has changed worlds, and which moved."""
        objects, table = self._objects, self._table
        for id in seen.ids:
            if id not in table:
                objects.add(id)
        rows = table.rows(seen.ids)
        is_measured, is_whole, is_leading = record_sightings(table, rows, seen)
        has_moved = np.zeros(len(rows), bool)
        # Fusion is slow, so what is unlikely ever to be listed gets it only now and then.
        before = table.records.take(rows)
        is_doubtful = ~before["is_confirmed"] & (before["score"] < config.min_score)
        is_doubtful &= before["sightings"] > CONFIRMATION.early_sightings
        is_fused = is_measured & seen.places.is_placed
        is_fused &= ~is_doubtful | (before["sightings"] % COMPARISON.every == 0)
        for index in np.flatnonzero(is_fused).tolist():
            fusion = objects.details[seen.ids[index]].fusion
            restarts = fusion.restarts
            has_moved[index] = fusion.update(seen, index, is_whole[index], is_leading[index])
            is_replaced = fusion.restarts > restarts and not has_moved[index]
            if is_replaced and not before["is_confirmed"][index]:
                objects.forget_neighbours(seen.ids[index])  # It may have slipped onto one of them.
        note_side_by_side(objects, seen)
        step = np.float32(seen.located.now.step)
        for id, row, detection in zip(seen.ids, rows, seen.detections, strict=True):
            own = objects.details[id]
            if (embedding := detection.embedding) is not None and not detection.is_truncated:
                table.records["embedding_change_sum"][row] += step * own.distance_to(embedding)
                own.add_embedding(step * embedding)
        take_places(table, rows, seen, (is_whole & is_leading) | has_moved)
        has_new_world = (table.records["world"][rows] != before["world"]) & (
            before["sightings"] > 1
        )
        return bool(has_new_world.any()), table.ids(rows[has_moved])

    def _select_views(self, seen: Observation, ids: list[int], max_views: int) -> list[View]:
        announced = []
        for index, id in enumerate(ids):
            own = self._objects.details[id]
            own.gallery.offer(seen, index, max_views)
            is_listed = self._objects.is_candidate(id) and not own.marks.rejected_among
            if is_listed and (view := own.gallery.announce(own.marks.part_of or id)):
                announced.append(view)
        return announced

    def _place_roughly(self, seen: Observation, ids: list[int]) -> None:
        """Give the candidates that have no depth of their own a rough box."""
        for index in np.flatnonzero(seen.places.is_rough).tolist():
            own = self._objects.details[ids[index]]
            is_due = not (own.fusion.cloud and len(own.fusion.cloud.points) >= FEWEST_POINTS)
            if is_due and self._objects.is_candidate(ids[index]):
                own.rough_box = rough_box(seen, index, own.rough_box)


def _best_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.id))
