"""The map's objects as arrays with a row each, and the searches over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sal_ros.appearance.lighting import ColorSamples, in_lights, light_differs, relit_similarity
from sal_ros.data.detection import HISTOGRAM_LENGTH, SAMPLES, THUMBNAIL_LENGTH
from sal_ros.data.observation import Templates
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.mapping.world_codes import NOWHERE, WorldCodes

VISIBLE, OUT_OF_VIEW, GONE = range(3)
FREE_ROW, OBJECT_ROW, BACKUP_ROW = range(3)  # what a row of the table holds
NO_CAMERA = 0  # in place of a camera's number

# Sums over the time for which an object was seen or missed, so that merging is addition.
EVIDENCE = (
    "time_seen",
    "time_missed",  # in sight but not found
    "time_covered",  # the part of `time_missed` in which a larger detection contained it
    "time_split",  # the part of `time_missed` in which smaller detections lay in its place
    "time_truncated",
    "quality_sum",
    "affinity_sum",
    "log_area_sum",
    "distance_sum",
    "person_sum",  # the share of its mask that seemed to be on a person
    "network_score_sum",
    "background_sum",
    "part_sum",
    "time_scored",  # how long the pretrained networks gave it a score
    "embedding_change_sum",  # one minus the cosine between an embedding and the earlier ones
    "time_mirrored",  # how long it seemed to be an image in a mirror
    "time_handled",  # how long it was carried in a hand
)

# Times are seconds on the clock of `Moment.time`, and lengths are metres. A free row is all zeros.
OBJECT = np.dtype(
    [
        ("id", np.int64),
        ("kind", np.int8),
        ("is_from_earlier_visit", bool),  # It came with the map that this visit began from.
        ("is_seen_in_this_visit", bool),
        ("is_confirmed", bool),  # A confirmed object is a candidate; any other is tentative.
        ("is_stored", bool),  # It has no views and only a coarse cloud.
        ("is_pinned", bool),  # Users rely on it, so it is never withdrawn.
        ("is_held", bool),
        ("is_carried", bool),  # A person has picked it up, and not yet left it.
        ("was_released", bool),  # It was let go out of sight, so it may be anywhere.
        ("is_attached", bool),  # It moves along with the camera.
        ("has_twin", bool),  # It was seen beside another that looks the same.
        ("state", np.int8),
        ("noted", np.int8),  # the standing that its history last told of
        ("seen_by", np.int32),  # a bit for each camera whose latest frame has it
        ("first_seen_ns", np.int64),
        ("last_seen_ns", np.int64),
        ("last_checked_ns", np.int64),  # A frame showed it in its place, or showed it gone.
        ("is_checked", bool),  # That was in this visit.
        ("first_seen", float),
        ("last_seen", float),
        ("sightings", np.int64),
        ("score", float),
        *((name, float) for name in EVIDENCE),
        ("recent_quality", float),
        ("peak_quality", float),
        ("time_absent", float),  # how long its place has now been seen without it
        ("absence_camera", np.int8),  # the camera that observed its absence
        ("presence", np.int8),  # the last verdict on its place since it was last seen
        ("is_watched", bool),  # When it was last missed, the camera had not moved since seeing it.
        ("gone_at", float),
        ("absence_keyframe", np.int64),  # the camera's keyframe when it was found gone
        ("has_left_place", bool),  # It was found gone at some time in this visit.
        ("earlier_presence", np.int8),  # the verdict of earlier keyframes on the place it has now
        ("fills_empty_place", bool),  # It stands where another object, or itself, was found gone.
        ("was_taken", bool),  # The camera observed its removal.
        ("world", np.int32),  # the `world_code` of its place's coordinate frame
        ("is_rough", bool),  # It has no depth of its own, so its distance is an estimate.
        ("center", float, 3),
        ("viewpoint", float, 3),  # the camera's position when it got that place
        ("heading", float, 3),  # its optical axis then
        ("camera", np.int8),  # the camera that gave it that place
        ("keyframe", np.int64),  # the id of the keyframe on which it hangs
        ("light", np.uint8, 3),  # the median RGB colour of its surroundings
        ("color_before", float, 3),  # the mean of its colours at the earlier visit
        ("radius", float),  # of a disc with the area that the camera last saw
        ("mean_radius", float),
        ("mean_measured", float),  # the recent mean share of its cells that have depth
    ],
    align=True,
)


def has_measured_place(records: Any) -> Any:
    """Tell for one record, or for several, whether the object was placed by its own depth."""
    return (records["world"] != NOWHERE) & ~records["is_rough"]


class ViewRules(NamedTuple):
    """Limits on which objects count as being in the camera's frustum."""

    most: int = 128  # bounds a frame's work; tentative ones and the longest unseen are passed over
    margin: float = 1.3  # times the image's half-size, for what reaches in from outside


IN_VIEW = ViewRules()
FEWEST_REFERENCES = 3  # objects by which the change of light between two visits is estimated


ARRAYS = ("records", "samples", "colors", "is_guessed", "histograms", "thumbnails")


@dataclass(frozen=True, eq=False)
class Backup:
    """The key of a row that holds an object as it was before a merge, for undoing that merge."""

    id: int  # the id that the object had


Key = int | Backup  # An object's key is its id.


class ObjectTable:
    """Arrays with a row for each object. Only code in `mapping` may use it."""

    def __init__(self) -> None:
        self.records = np.zeros(0, OBJECT)
        self.samples = np.zeros((0, SAMPLES, 3))  # metres, in each object's coordinate frame
        self.colors = np.zeros((0, SAMPLES, 3), np.uint8)  # RGB at each sample
        self.is_guessed = np.zeros((0, SAMPLES), bool)  # as in `Places`
        self.histograms = np.zeros((0, HISTOGRAM_LENGTH), np.float32)
        self.thumbnails = np.zeros((0, THUMBNAIL_LENGTH))
        self.worlds = WorldCodes()
        self._rows: dict[Key, int] = {}
        self._backups: dict[int, Backup] = {}  # by row
        self._free: list[int] = []

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], worlds: WorldCodes) -> "ObjectTable":
        """Make a table from all of `ARRAYS`, in which every row holds an object."""
        table = cls()
        for name in ARRAYS:
            setattr(table, name, arrays[name])
        table._rows = {id: row for row, id in enumerate(table.records["id"].tolist())}
        table.worlds = worlds
        return table

    def subset(self, ids: list[int]) -> "ObjectTable":
        """Return a new table with copies of those objects."""
        rows = self.rows(ids)
        arrays = {name: getattr(self, name).take(rows, axis=0) for name in ARRAYS}
        return ObjectTable.of(arrays, self.worlds.copy())

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def row(self, key: Key) -> int:
        """Return the row of an object or a backup."""
        return self._rows[key]

    def rows(self, keys: Sequence[Key]) -> np.ndarray:
        """Return the rows of several objects or backups."""
        return np.array([self._rows[key] for key in keys], np.int64)

    def ids(self, rows: np.ndarray | list[int]) -> list[int]:
        """Return the ids in some rows, which may be given as a mask."""
        return self.records["id"][rows].tolist()

    def key(self, row: int) -> Key:
        """Return the key of a row that may hold a backup."""
        return self._backups.get(row) or int(self.records["id"][row])

    def add(self, key: Key) -> None:
        """Take a free row for a new object or backup."""
        if not self._free:
            self._grow()
        self._rows[key] = self._free.pop()
        self._mark(key)

    def remove(self, key: Key) -> None:
        """Free the row of an object or a backup."""
        row = self._rows.pop(key)
        self._backups.pop(row, None)
        self.records[row] = np.zeros((), OBJECT)
        self._free.append(row)

    def copy(self, key: Key, to: Key) -> None:
        """Copy one row over that of `to`, which is added if need be."""
        if to not in self:
            self.add(to)
        source, target = self._rows[key], self._rows[to]
        for name in ARRAYS:
            getattr(self, name)[target] = getattr(self, name)[source]
        self._mark(to)

    def _mark(self, key: Key) -> None:
        record = self.records[row := self._rows[key]]
        if isinstance(key, Backup):
            record["id"], record["kind"], self._backups[row] = key.id, BACKUP_ROW, key
        else:
            record["id"], record["kind"] = key, OBJECT_ROW

    def world_code(self, world: CoordinateFrame) -> int:
        """Return the code that stands for a coordinate frame in the field `world`."""
        return self.worlds.code_of(world, in_use=self.records["world"])

    def color_samples(self, rows: np.ndarray | int) -> ColorSamples:
        """Return the colour samples of the objects in one row or several."""
        return ColorSamples(self.colors[rows], self.records["light"][rows])

    def templates(self, rows: np.ndarray) -> Templates:
        """Return what the objects in some rows looked like when each was last seen whole."""
        camera = self.records["viewpoint"][rows], self.records["heading"][rows]
        return Templates(
            self.samples[rows], self.color_samples(rows), self.is_guessed[rows], *camera
        )

    def similarity(self, row: int, other: int) -> float:
        """Return the colour similarity of two rows from 0 to 1, allowing for a change of light."""
        plain = float(self.histograms[row] @ self.histograms[other])
        earlier, later = sorted([row, other], key=lambda each: self.records["last_seen"][each])
        pair = self.color_samples(earlier), self.color_samples(later)
        if (gains := self._gains_between_visits(earlier, later)) is not None:
            return relit_similarity(*in_lights(*pair, gains))
        return max(plain, relit_similarity(*pair)) if light_differs(*pair) else plain

    def _gains_between_visits(self, earlier: int, later: int) -> np.ndarray | None:
        """Return the RGB gains between two visits by the known objects in sight, or None.

        These show the change of light better than an object's surroundings do.
        """
        records = self.records
        is_seen = records["is_seen_in_this_visit"]
        if is_seen[earlier] or not is_seen[later]:
            return None
        rows = np.flatnonzero(records["is_from_earlier_visit"] & (records["seen_by"] > 0))
        if len(rows := rows[rows != later]) < FEWEST_REFERENCES:
            return None
        now, before = self.colors[rows].mean(axis=1), records["color_before"][rows]
        return np.median((now + 1) / (before + 1), axis=0)

    def in_view(self, pose: Pose, camera: Camera, shape: tuple[int, ...]) -> np.ndarray:
        """Return the rows of objects in the frustum: candidates first, then the latest seen."""
        records, world = self.records, self.world_code(pose.world)
        rows = np.flatnonzero((records["world"] == world) & (records["kind"] == OBJECT_ROW))
        x, y, z = transform(pose.inverse, records["center"].take(rows, axis=0)).T
        reach = IN_VIEW.margin * z + records["radius"][rows]
        half_height, half_width = shape[0] / 2, shape[1] / 2
        rows = rows[
            (np.abs(x * camera.fx + z * (camera.cx - half_width)) < reach * half_width)
            & (np.abs(y * camera.fy + z * (camera.cy - half_height)) < reach * half_height)
        ]
        keys = records["id"][rows], -records["last_seen"][rows], ~records["is_confirmed"][rows]
        return rows[np.lexsort(keys)[: IN_VIEW.most]]

    def most_similar(self, row: int, count: int, among: np.ndarray) -> np.ndarray:
        """Return the `count` rows of `among` that are nearest in colour to `row`."""
        if 4 * len(among) < len(self.records):
            similarities = self.histograms[among] @ self.histograms[row]
        else:
            similarities = (self.histograms @ self.histograms[row])[among]
        return among[np.argsort(-similarities, kind="stable")[:count]]

    def longest_unseen(self, among: np.ndarray, beyond: int) -> list[int]:
        """Return the ids in the row mask `among`, except for the `beyond` most recently seen."""
        records, rows = self.records, np.flatnonzero(among)
        if len(rows) <= beyond:
            return []
        order = np.lexsort((records["id"][rows], records["last_seen"][rows]))
        return self.ids(rows[order[: len(rows) - beyond]])

    def _grow(self) -> None:
        count, extra = len(self.records), max(len(self.records) // 4, 64)
        for name in ARRAYS:
            array = getattr(self, name)
            larger = np.zeros((count + extra, *array.shape[1:]), array.dtype)
            larger[:count] = array
            setattr(self, name, larger)
        self._free += reversed(range(count, count + extra))
