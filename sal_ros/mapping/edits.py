"""The edits and queries that users may apply to the map's candidates."""

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.errors import InputError
from sal_ros.mapping.labels import Label, checked_label
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OUT_OF_VIEW
from sal_ros.mapping.world_codes import NOWHERE

LARGEST_REACH = 2.0  # metres from the middle of what was last seen to the far end of a box


class Edits:
    """Labels, holds, deletes and looks up candidates on behalf of `Discovery`."""

    def __init__(self, objects: Objects) -> None:
        self._objects, self._table = objects, objects.table

    def resolve(self, id: int) -> int:
        """Return the id of the candidate that has or once had this id, or raise InputError."""
        objects = self._objects
        if objects.is_candidate(id):
            return id
        for owner in objects.candidate_ids:
            if id in objects.details[owner].merged:
                return owner
        raise InputError(f"There is no candidate {id}. List the candidates for their ids.")

    def label(self, id: int, text: str, score: float) -> None:
        """Set or remove a candidate's label. Once labelled, it is never withdrawn."""
        id, label = self.resolve(id), checked_label(text, score)
        self._objects.details[id].label = label
        self._objects.note(id, "labelled", label.text if label else "")
        self._table.records["is_pinned"][self._table.row(id)] |= bool(label)

    def suggest_label(self, id: int, text: str, score: float) -> bool:
        """Set a suggested label unless the candidate has a given one, and return whether set."""
        details = self._objects.details[self.resolve(id)]
        if is_free := not details.label or details.label.is_suggested:
            details.label = checked_label(text, score, is_suggested=True)
        return is_free

    def label_of(self, id: int) -> Label | None:
        """Return an object's label, or None. Merged ids are not resolved."""
        details = self._objects.details.get(id)
        return details.label if details else None

    def hold(self, id: int, is_held: bool, time: float) -> None:
        """Mark a candidate as held or released, at `time` seconds as in `Moment.time`."""
        record = self._table.records[self._table.row(self.resolve(id))]
        if record["is_held"] and not is_held:
            record["gone_at"] = time  # From now on its `return_time` runs.
            record["was_released"] = record["state"] == OUT_OF_VIEW
        record["is_held"] = is_held
        record["is_pinned"] |= is_held

    def forget(self, id: int) -> int:
        """Delete the candidate and return its resolved id."""
        self._objects.remove(id := self.resolve(id))
        return id

    def near(self, place: ArrayLike, radius: float, frame_id: str) -> list[int]:
        """Return the ids of present candidates within `radius` metres, the nearest first."""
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
