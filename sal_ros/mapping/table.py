"""The map's objects as arrays with a row each, and the searches over them."""

from typing import NamedTuple

import numpy as np

from sal_ros.box import transform
from sal_ros.camera import Camera
from sal_ros.coordinates import CoordinateFrame, Pose
from sal_ros.detection import HISTOGRAM_LENGTH, SAMPLES, THUMBNAIL_LENGTH
from sal_ros.lighting import Look, in_lights, light_differs, relit_similarity

VISIBLE, OUT_OF_VIEW, GONE = range(3)
NOWHERE = 0  # in place of a world's code
NO_CAMERA = 0  # in place of a camera's number
SIDES = 27  # from which an object is seen: towards the faces, edges and corners of a cube

# Sums over the time for which an object was seen or missed, so that merging is addition.
EVIDENCE = (
    "time_seen",
    "time_missed",  # in sight but not found
    "time_covered",  # of that, as in `Misses`
    "time_split",
    "time_truncated",
    "quality_sum",
    "quality_squares",
    "affinity_sum",
    "clarity_sum",
    "log_area_sum",
    "distance_sum",
    "resizing_sum",  # how far the logarithm of its radius was from that of the mean
    "wander_sum",  # how far its centre had moved, in radii
    "person_sum",  # as in `Detection`, like the next
    "verdict_sum",
    "time_judged",  # for which it had a verdict
    "time_handled",  # for which it moved while a person touched it
)

# Times are seconds, as `Moment.time`, and negative for an earlier visit. Lengths are metres.
# A free row is all zeros, and one with a negative id notes how an object was before a merge.
OBJECT = np.dtype(
    [
        ("id", np.int64),
        ("is_confirmed", bool),  # A confirmed object is a candidate; any other is tentative.
        ("is_stored", bool),  # without views, and with a coarse cloud
        ("is_pinned", bool),  # Users build on it, so it is never withdrawn.
        ("is_held", bool),
        ("state", np.int8),
        ("seen_by", np.int32),  # a bit for each camera whose latest frame has it
        ("first_seen_ns", np.int64),
        ("last_seen_ns", np.int64),
        ("first_seen", float),
        ("last_seen", float),
        ("sightings", np.int64),
        ("score", float),
        *((name, float) for name in EVIDENCE),
        ("recent_quality", float),
        ("peak_quality", float),
        ("time_absent", float),  # for which its place has now been seen without it
        ("witness", np.int8),  # by this camera
        ("is_disturbed", bool),  # When last missed, its place had another surface,
        ("is_watched", bool),  # and the camera was where it had last seen it from.
        ("seen_through", float),  # as in `Misses`, at that time
        ("gone_at", float),
        ("gone_odometer", float),
        ("was_taken", bool),  # It went under the camera's eyes.
        ("world", np.int32),  # the `world_code` of its place's coordinate frame
        ("center", float, 3),
        ("viewpoint", float, 3),  # from where it got that place
        ("camera", np.int8),  # on whose path it is anchored,
        ("odometer", float),  # and at which reading; see `Correction`
        ("doubt", float),  # by how much a jump of the poses may have misplaced it
        ("light", np.uint8, 3),  # as in `Look`
        ("color_before", float, 3),  # the mean of its colours at the earlier visit
        ("radius", float),  # as in `Places`
        ("mean_radius", float),
        ("mean_measured", float),  # as in `Detection`, over the recent sightings
        ("direction", float, 2),  # cells: its last position in the image, plus `AccumulatedMotion`
        ("path_length", float),  # that motion's, at the time
    ],
    align=True,
)


class ViewRules(NamedTuple):
    """Which objects the camera is pointed at."""

    most: int = 128  # bounds a frame's work; tentative ones and the longest unseen are passed over
    margin: float = 1.2  # times the image's half-size, for what reaches in from outside
    setback: float = 0.1  # metres added to that at any depth, for what is very near


class WitnessRules(NamedTuple):
    """The objects that tell how the light has changed between two visits."""

    reach: float = 1.5  # metres
    fewest: int = 3


IN_VIEW, WITNESSES = ViewRules(), WitnessRules()


ARRAYS = ("records", "samples", "sides", "colors", "histograms", "thumbnails")


class ObjectTable:
    def __init__(self) -> None:
        self.records = np.zeros(0, OBJECT)
        self.samples = np.zeros((0, SAMPLES, 3))  # in its world
        self.sides = np.zeros((0, SIDES, 3))  # time seen, time missed and quality sum from each
        self.colors = np.zeros((0, SAMPLES, 3), np.uint8)  # as in `Look`
        self.histograms = np.zeros((0, HISTOGRAM_LENGTH), np.float32)
        self.thumbnails = np.zeros((0, THUMBNAIL_LENGTH))
        self._given_worlds: dict[CoordinateFrame, int] = {}
        self._rows: dict[int, int] = {}  # by id
        self._free: list[int] = []

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], given_worlds: list[str]) -> "ObjectTable":
        """From all of `ARRAYS`, without free rows."""
        table = cls()
        for name in ARRAYS:
            setattr(table, name, arrays[name])
        table._rows = {id: row for row, id in enumerate(table.records["id"].tolist())}
        for name in given_worlds:
            table.world_code(CoordinateFrame(name))
        return table

    @property
    def given_worlds(self) -> list[str]:
        """In the order of their codes."""
        return [world.name for world in self._given_worlds]

    def subset(self, ids: list[int]) -> "ObjectTable":
        rows = self.rows(ids)
        arrays = {name: getattr(self, name).take(rows, axis=0) for name in ARRAYS}
        return ObjectTable.of(arrays, self.given_worlds)

    def __contains__(self, id: int) -> bool:
        return id in self._rows

    def row(self, id: int) -> int:
        return self._rows[id]

    def rows(self, ids: list[int]) -> np.ndarray:
        return np.array([self._rows[id] for id in ids], np.int64)

    def ids(self, rows: np.ndarray | list[int]) -> list[int]:
        """`rows` may be a mask."""
        return self.records["id"][rows].tolist()

    def add(self, id: int) -> None:
        if not self._free:
            self._grow()
        row = self._rows[id] = self._free.pop()
        self.records["id"][row] = id

    def remove(self, id: int) -> None:
        row = self._rows.pop(id)
        self.records[row] = np.zeros((), OBJECT)
        self.sides[row] = 0
        self._free.append(row)

    def copy(self, id: int, to: int) -> None:
        if to not in self:
            self.add(to)
        source, target = self._rows[id], self._rows[to]
        for name in ARRAYS:
            getattr(self, name)[target] = getattr(self, name)[source]
        self.records["id"][target] = to

    def looks(self, rows: np.ndarray | int) -> Look:
        return Look(self.colors[rows], self.records["light"][rows])

    def similarity(self, row: int, other: int) -> float:
        """Of two objects' colours, in the same light or in another."""
        plain = float(self.histograms[row] @ self.histograms[other])
        earlier, later = sorted([row, other], key=lambda each: self.records["last_seen"][each])
        looks = self.looks(earlier), self.looks(later)
        if (gains := self._gains_between_visits(earlier, later)) is not None:
            return relit_similarity(*in_lights(*looks, gains))
        return max(plain, relit_similarity(*looks)) if light_differs(*looks) else plain

    def _gains_between_visits(self, earlier: int, later: int) -> np.ndarray | None:
        """The neighbours that both have seen tell the light better than any surroundings."""
        records = self.records
        if not records["last_seen"][earlier] < 0 <= records["last_seen"][later]:
            return None
        rows = np.flatnonzero((records["first_seen"] < 0) & (records["last_seen"] >= 0))
        rows = rows[(rows != later) & (records["world"][rows] == records["world"][later])]
        distances = np.linalg.norm(records["center"][rows] - records["center"][later], axis=1)
        if len(rows := rows[distances < WITNESSES.reach]) < WITNESSES.fewest:
            return None
        now, before = self.colors[rows].mean(axis=1), records["color_before"][rows]
        return np.median((now + 1) / (before + 1), axis=0)

    def world(self, code: int) -> CoordinateFrame:
        return CoordinateFrame.estimated(code) if code > 0 else [*self._given_worlds][-1 - code]

    def world_code(self, world: CoordinateFrame) -> int:
        """An estimated frame's own number, as there may be no end of those; else negative."""
        return world.number or self._given_worlds.setdefault(world, -1 - len(self._given_worlds))

    def in_view(self, pose: Pose, camera: Camera, shape: tuple[int, ...]) -> np.ndarray:
        """The rows of the objects in the camera's frustum: candidates, and the last seen, first."""
        records, world = self.records, self.world_code(pose.world)
        rows = np.flatnonzero((records["world"] == world) & (records["id"] > 0))
        x, y, z = transform(pose.inverse, records["center"].take(rows, axis=0)).T
        reach = IN_VIEW.margin * z + IN_VIEW.setback
        half_height, half_width = shape[0] / 2, shape[1] / 2
        rows = rows[
            (np.abs(x * camera.fx + z * (camera.cx - half_width)) < reach * half_width)
            & (np.abs(y * camera.fy + z * (camera.cy - half_height)) < reach * half_height)
        ]
        keys = records["id"][rows], -records["last_seen"][rows], ~records["is_confirmed"][rows]
        return rows[np.lexsort(keys)[: IN_VIEW.most]]

    def most_similar(self, row: int, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """The `count` + 1 of some rows, or of all candidates, nearest in colour; less `row`."""
        rows = np.flatnonzero(self.records["is_confirmed"]) if among is None else among
        if 4 * len(rows) < len(self.records):
            similarities = self.histograms[rows] @ self.histograms[row]
        else:
            similarities = (self.histograms @ self.histograms[row])[rows]
        rows = rows[np.argsort(-similarities, kind="stable")[: count + 1]]
        return rows[rows != row]

    def longest_unseen(self, among: np.ndarray, beyond: int) -> list[int]:
        """The ids in a mask of rows, but for the `beyond` last seen."""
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
