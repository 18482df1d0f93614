"""One camera's tracks, as arrays with a row each. They hold only what lies in the image."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES, Detection

MOST_RESIZING = 2.0  # the factor by which a mask's area may change from one frame to the next


class Tracks(NamedTuple):
    """The image positions of one camera's tracks, with a row for each track."""

    ids: np.ndarray
    samples: np.ndarray  # N x SAMPLES x 2 cells (x, y) of the last mask, moved with the image since
    areas: np.ndarray  # cells
    last_seen: np.ndarray  # seconds, as in `Moment.time`

    @classmethod
    def of(cls, detections: list[Detection], ids: list[int], time: float) -> "Tracks":
        """Make a track with the given id from each detection, last seen at `time`."""
        return cls(
            np.array(ids, np.int64),
            np.array([each.samples for each in detections], float).reshape(-1, SAMPLES, 2),
            np.array([each.area for each in detections], float),
            np.full(len(ids), time, float),
        )

    def take(self, rows: np.ndarray | list[int]) -> "Tracks":
        """Return the tracks in some rows, which may be given as a mask."""
        return Tracks(*(column[rows] for column in self))

    def moved(self, similarity: np.ndarray) -> "Tracks":
        """Return the tracks moved by a 2x3 similarity of the image."""
        samples = self.samples.reshape(-1, 2) @ similarity[:, :2].T + similarity[:, 2]
        zoom_squared = similarity[0, 0] ** 2 + similarity[0, 1] ** 2
        return self._replace(
            samples=samples.reshape(self.samples.shape), areas=self.areas * zoom_squared
        )

    def onto(self, labels: np.ndarray, ids: list[int]) -> tuple["Tracks", np.ndarray]:
        """Return the tracks moved onto their warped masks, where label n belongs to `ids[n - 1]`.

        A track whose mask is much smaller or larger there has been hidden or smeared, and stays
        put. The second result has the ids of the others.
        """
        y, x = np.nonzero(labels)
        order = np.argsort(labels[y, x], kind="stable")
        counts = np.bincount(labels[y, x], minlength=len(ids) + 1)
        starts, numbers = counts.cumsum() - counts, {id: n for n, id in enumerate(ids, 1)}
        samples, areas, followed = self.samples.copy(), self.areas.copy(), []
        for row, id in enumerate(self.ids.tolist()):
            n = numbers.get(id)
            if n and 1 / MOST_RESIZING < counts[n] / areas[row] < MOST_RESIZING:
                chosen = order[starts[n] + np.arange(SAMPLES) * counts[n] // SAMPLES]
                samples[row], areas[row] = np.column_stack([x[chosen], y[chosen]]), counts[n]
                followed.append(id)
        return self._replace(samples=samples, areas=areas), np.array(followed, np.int64)

    def updated(self, seen: "Tracks") -> "Tracks":
        """Return these tracks joined with `seen`, keeping the latest of each id."""
        return Tracks(*map(np.concatenate, zip(self, seen, strict=True)))._latest_of_each_id()

    def renamed(self, new_ids: dict[int, int]) -> "Tracks":
        """Return the tracks with their ids mapped by `new_ids`, keeping the latest of each id."""
        ids = np.array([new_ids.get(id, id) for id in self.ids.tolist()], np.int64)
        return self._replace(ids=ids)._latest_of_each_id()

    def _latest_of_each_id(self) -> "Tracks":
        rows: dict[int, int] = {}
        times = self.last_seen.tolist()
        for row, id in enumerate(self.ids.tolist()):
            if times[row] >= times[rows.get(id, row)]:
                rows[id] = row
        return self.take(np.array(list(rows.values()), np.int64))
