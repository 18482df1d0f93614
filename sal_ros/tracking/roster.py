"""All candidates, indexed so that a frame's work does not grow with their number."""

import numpy as np

from sal_ros.box import transform
from sal_ros.tracking.appearance import SIGNATURE_LENGTH
from sal_ros.tracking.motion import Viewpoint
from sal_ros.tracking.track import Track

MOST_IN_VIEW = 64  # Of more in the camera's direction, the longest unseen are passed over.
VIEW_MARGIN = 1.2  # times the image's half-width and half-height
_ROW = np.dtype([("world", np.int32), ("center", float, 3), ("last_seen", float), ("stored", bool)])
_EMPTY, _NOWHERE = -2, -1  # in place of a world's number


class Roster:
    """Each candidate has a row in a few arrays, which `refresh` keeps true."""

    def __init__(self) -> None:
        self._tracks: list[Track | None] = []
        self._row_of: dict[Track, int] = {}
        self._free: list[int] = []
        self._worlds: dict[str, int] = {}
        self._rows = np.zeros(0, _ROW)
        self._signatures = np.zeros((0, SIGNATURE_LENGTH), np.float32)

    @property
    def tracks(self) -> list[Track]:
        return list(self._row_of)

    def refresh(self, track: Track) -> None:
        """Add a track, or take in what has changed about it."""
        if track not in self._row_of:
            self._row_of[track] = self._free.pop() if self._free else self._grow()
        row, place = self._row_of[track], track.place
        world = self._worlds.setdefault(place.world_frame, len(self._worlds)) if place else _NOWHERE
        self._rows[row] = (
            world,
            place.center if place else 0,
            track.last_seen.time,
            track.is_stored,
        )
        self._tracks[row], self._signatures[row] = track, track.signature

    def remove(self, track: Track) -> None:
        if (row := self._row_of.pop(track, None)) is not None:
            self._tracks[row], self._rows["world"][row] = None, _EMPTY
            self._free.append(row)

    def has_any_outside(self, world_frame: str) -> bool:
        worlds = self._rows["world"]
        return bool(((worlds >= 0) & (worlds != self._worlds.get(world_frame, _NOWHERE))).any())

    def in_view(self, viewpoint: Viewpoint) -> list[Track]:
        """Those whose place the camera is pointed at."""
        rows = np.flatnonzero(self._rows["world"] == self._worlds.get(viewpoint.world_frame, -3))
        x, y, z = transform(viewpoint.to_camera, self._rows["center"][rows]).T
        camera, reach = viewpoint.camera, VIEW_MARGIN * z + 0.1
        rows = rows[
            (np.abs(x) < reach * camera.cx / camera.fx)
            & (np.abs(y) < reach * camera.cy / camera.fy)
        ]
        return self._at(
            rows[np.argsort(-self._rows["last_seen"][rows], kind="stable")[:MOST_IN_VIEW]]
        )

    def most_alike(self, track: Track, count: int) -> list[Track]:
        """By their colours, the most alike first."""
        likeness = np.where(self._rows["world"] == _EMPTY, -1, self._signatures @ track.signature)
        return [
            other
            for other in self._at(np.argsort(-likeness, kind="stable")[: count + 1])
            if other is not track
        ]

    def longest_unseen(self, is_stored: bool, beyond: int) -> list[Track]:
        """Among the stored ones, or the others, all but the `beyond` most recently seen."""
        rows = np.flatnonzero((self._rows["world"] != _EMPTY) & (self._rows["stored"] == is_stored))
        if len(rows) <= beyond:
            return []
        return self._at(
            rows[np.argsort(self._rows["last_seen"][rows], kind="stable")[: len(rows) - beyond]]
        )

    def _at(self, rows: np.ndarray) -> list[Track]:
        return [track for row in rows.tolist() if (track := self._tracks[row])]

    def _grow(self) -> int:
        """Double the arrays, and return a free row."""
        count, extra = len(self._rows), max(len(self._rows), 16)
        self._rows = np.concatenate(
            [self._rows, np.full(extra, np.array((_EMPTY, 0, 0, False), _ROW))]
        )
        self._signatures = np.pad(self._signatures, ((0, extra), (0, 0)))
        self._tracks += [None] * extra
        self._free += range(count + extra - 1, count, -1)
        return count
