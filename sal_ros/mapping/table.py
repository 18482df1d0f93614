"""The map's objects as arrays with a row each, and the searches over them."""

from typing import NamedTuple

import numpy as np

from sal_ros.box import transform
from sal_ros.camera import Camera
from sal_ros.coordinates import CoordinateFrame, FrameMerge, Pose
from sal_ros.detection import HISTOGRAM_LENGTH, SAMPLES, THUMBNAIL_LENGTH

VISIBLE, OUT_OF_VIEW, GONE = range(3)
NOWHERE = 0  # in place of a world's code

# Times are seconds, as `Moment.time`, and lengths are metres. A free row is all zeros.
OBJECT = np.dtype(
    [
        ("id", np.int64),
        ("is_confirmed", bool),  # A confirmed object is a candidate; any other is tentative.
        ("is_stored", bool),  # without views, and with a coarse cloud
        ("state", np.int8),
        ("first_seen_ns", np.int64),
        ("last_seen_ns", np.int64),
        ("first_seen", float),
        ("last_seen", float),
        ("sightings", np.int64),
        ("quality_sum", float),  # over the sightings
        ("time_seen", float),
        ("time_missed", float),  # in sight but not found
        ("time_free", float),  # for which depth has now seen through its place
        ("world", np.int32),  # the `world_code` of its place's coordinate frame
        ("center", float, 3),
        ("radius", float),  # as in `Places`
        ("mean_radius", float),
        ("direction", float, 2),  # cells: its last position in the image, plus `AccumulatedMotion`
        ("path_length", float),  # that motion's, at the time
    ],
    align=True,
)


class ViewRules(NamedTuple):
    """Which candidates the camera is pointed at."""

    most: int = 64  # bounds a frame's work; the longest unseen are passed over
    margin: float = 1.2  # times the image's half-size, for what reaches in from outside
    setback: float = 0.1  # metres added to that at any depth, for what is very near


IN_VIEW = ViewRules()


class ObjectTable:
    def __init__(self) -> None:
        self.records = np.zeros(0, OBJECT)
        self.samples = np.zeros((0, SAMPLES, 3))  # in its world
        self.histograms = np.zeros((0, HISTOGRAM_LENGTH), np.float32)
        self.thumbnails = np.zeros((0, THUMBNAIL_LENGTH))
        self._given_worlds: dict[CoordinateFrame, int] = {}
        self._rows: dict[int, int] = {}  # by id
        self._free: list[int] = []

    def __contains__(self, id: int) -> bool:
        return id in self._rows

    def row(self, id: int) -> int:
        return self._rows[id]

    def rows(self, ids: list[int]) -> np.ndarray:
        return np.array([self._rows[id] for id in ids], np.int64)

    def ids(self, rows: np.ndarray) -> list[int]:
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
        self._free.append(row)

    def world_code(self, world: CoordinateFrame) -> int:
        """An estimated frame's own number, as there may be no end of those; else negative."""
        return world.number or self._given_worlds.setdefault(world, -1 - len(self._given_worlds))

    def merge_frames(self, merge: FrameMerge) -> None:
        records = self.records
        rows = records["world"] == self.world_code(merge.younger)
        records["world"][rows] = self.world_code(merge.older)
        records["center"][rows] = transform(merge.motion, records["center"][rows])
        self.samples[rows] = transform(merge.motion, self.samples[rows])

    def in_view(self, pose: Pose, camera: Camera) -> np.ndarray:
        """The rows of the candidates in the camera's frustum, the most recently seen first."""
        records, world = self.records, self.world_code(pose.world)
        rows = np.flatnonzero(records["is_confirmed"] & (records["world"] == world))
        x, y, z = transform(pose.inverse, records["center"][rows]).T
        reach = IN_VIEW.margin * z + IN_VIEW.setback
        rows = rows[
            (np.abs(x) < reach * camera.cx / camera.fx)
            & (np.abs(y) < reach * camera.cy / camera.fy)
        ]
        return rows[np.lexsort((records["id"][rows], -records["last_seen"][rows]))[: IN_VIEW.most]]

    def most_similar(self, row: int, count: int) -> np.ndarray:
        """The `count` + 1 candidates nearest in colour, less `row` itself, nearest first."""
        rows = np.flatnonzero(self.records["is_confirmed"])
        similarities = (self.histograms @ self.histograms[row])[rows]
        rows = rows[np.argsort(-similarities, kind="stable")[: count + 1]]
        return rows[rows != row]

    def longest_unseen(self, is_stored: bool, beyond: int) -> list[int]:
        """The ids of the stored candidates, or the others, but for the `beyond` last seen."""
        records = self.records
        rows = np.flatnonzero(records["is_confirmed"] & (records["is_stored"] == is_stored))
        if len(rows) <= beyond:
            return []
        order = np.lexsort((records["id"][rows], records["last_seen"][rows]))
        return self.ids(rows[order[: len(rows) - beyond]])

    def _grow(self) -> None:
        count, extra = len(self.records), max(len(self.records), 16)

        def grown(array: np.ndarray) -> np.ndarray:
            larger = np.zeros((count + extra, *array.shape[1:]), array.dtype)
            larger[:count] = array
            return larger

        self.records, self.samples = grown(self.records), grown(self.samples)
        self.histograms, self.thumbnails = grown(self.histograms), grown(self.thumbnails)
        self._free += reversed(range(count, count + extra))
