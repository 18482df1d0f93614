"""Tracking by detection, for one camera."""

from collections.abc import Iterator

import cv2
import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.detection import Detection, PredictedMasks, label_cells
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import KnownObjects, Observation
from sal_ros.matching.identity import SAME
from sal_ros.tracking.association import affinities, assign
from sal_ros.tracking.misses import find_misses
from sal_ros.tracking.places import place_detections
from sal_ros.tracking.prediction import Prediction, predict
from sal_ros.tracking.tracks import Tracks

COAST_TIME = 3.0  # seconds for which an unseen candidate's track moves along with the image


class Tracker:
    """Tracks one camera's detections. Call `advance`, `predict` and `update` for each frame.

    New tracks draw their ids from `ids`.
    """

    def __init__(self, ids: Iterator[int]) -> None:
        self._new_ids = ids
        self._tracks = Tracks.of([], [], 0)
        self._followed = np.empty(0, np.int64)  # the ids of the tracks that the flow has moved
        self._last_labels: np.ndarray | None = None
        self._last_ids: list[int] = []
        self._truncated: list[int] = []  # those of them that the flow has only a part of
        self._propagated: np.ndarray | None = None  # `_last_labels`, warped to the current frame
        self._prediction: Prediction | None = None

    @property
    def ids(self) -> list[int]:
        """The ids of the current tracks."""
        return self._tracks.ids.tolist()

    def advance(self, located: LocatedFrame) -> None:
        """Move the tracks along with the image."""
        labels, self._propagated, motion = self._last_labels, None, located.image_motion
        if motion is not None:
            self._tracks = self._tracks.moved(motion)
        flow, self._followed = located.flow, self._followed[:0]
        if labels is not None and flow and flow.is_sound:
            self._propagated = flow.warp(labels)
            explained = self._propagated * flow.is_explained
            self._tracks, self._followed = self._tracks.onto(explained, self._last_ids)
            self._followed = np.setdiff1d(self._followed, self._truncated)
        elif labels is not None and motion is not None:
            size = located.grid.measured.shape[::-1]
            self._propagated = cv2.warpAffine(labels, motion, size, flags=cv2.INTER_NEAREST)

    def predict(self, located: LocatedFrame, known: KnownObjects) -> PredictedMasks:
        """Return where the known objects should appear, and drop the tracks of unknown ones.

        `known` must begin with the tracked objects, in the order of `ids`.
        """
        known_ids = set(known.ids.tolist())
        tracks = self._tracks.take(np.array([id in known_ids for id in self.ids], bool))
        self._prediction = predict(located, known, tracks, self._followed, self._propagated)
        return self._prediction.masks

    def update(self, detections: list[Detection], config: TrackingConfig) -> Observation:
        """Give each detection to a known object, or to a new track."""
        prediction, self._prediction = self._prediction, None
        assert prediction, "Each frame takes `predict` first."
        located, known_ids = prediction.located, prediction.known.ids.tolist()
        labels = label_cells(detections, located.grid.measured.shape)
        places = place_detections(detections, located)

        affinity, is_relit = affinities(prediction, detections, labels, places)
        rows = assign(affinity, prediction.known.is_confirmed)
        ids = [
            known_ids[rows[column]] if column in rows else next(self._new_ids)
            for column in range(len(detections))
        ]
        fits = np.full(len(detections), SAME)
        relit, matches = np.zeros(len(detections), bool), (list(rows.values()), list(rows))
        fits[list(rows)], relit[list(rows)] = affinity[matches], is_relit[matches]
        duplicates = {
            known_ids[row]: ids[affinity[row].argmax()]
            for row in np.flatnonzero(affinity.max(axis=1, initial=0) > SAME).tolist()
            if known_ids[row] not in ids
        }

        seen = Tracks.of(detections, ids, located.now.time)
        self._tracks = _still_tracked(prediction, seen, config.forget_time)
        self._last_labels, self._last_ids = labels, ids
        self._truncated = [id for id, d in zip(ids, detections, strict=True) if d.is_truncated]
        misses = find_misses(prediction, list(rows.values()), detections, labels, ids)
        return Observation(
            located, detections, labels, ids, fits, relit, places, misses, duplicates, self.ids
        )

    def rename(self, new_ids: dict[int, int]) -> None:
        """Replace each id that is a key of `new_ids` by its value, after the map has merged."""
        if new_ids:
            self._tracks = self._tracks.renamed(new_ids)
            self._last_ids = [new_ids.get(id, id) for id in self._last_ids]


def _still_tracked(prediction: Prediction, seen: Tracks, forget_time: float) -> Tracks:
    tracks, old_count = prediction.tracks.updated(seen), len(prediction.tracks.ids)
    lifetimes = np.full(len(tracks.ids), forget_time)
    lifetimes[:old_count][prediction.known.is_confirmed[:old_count]] = COAST_TIME
    return tracks.take(prediction.located.now.time - tracks.last_seen <= lifetimes)
