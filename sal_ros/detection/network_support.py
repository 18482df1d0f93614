"""Rescores a frame's proposals with the pretrained networks' prediction."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.detection.ranking.scoring import Ranking


class SupportRules(NamedTuple):
    """Parameters that say how strongly a predicted mask supports a proposal."""

    # `qualities` and `chances` map a predicted mask's quality to the probability that it is one
    # whole object, by linear interpolation.
    qualities: tuple[float, ...] = (0.2, 0.35, 0.5, 0.65)
    chances: tuple[float, ...] = (0.25, 0.55, 0.85, 0.97)
    # IoUs with a predicted mask for no and full support.
    iou_ramp: tuple[float, float] = (0.3, 0.65)
    least_known: float = 0.6  # the share of a proposal's cells that the prediction must cover


class WeightRules(NamedTuple):
    """Weights of the prediction, as pairs: without depth, and with depth.

    The prediction counts for less with depth, because the detector's own proposals are far better.
    """

    gain: tuple[float, float] = (1.0, 0.4)  # the share of 1 - quality that full support adds
    unsupported: tuple[float, float] = (0.9, 1.0)  # the factor on quality where objectness is high
    on_room: tuple[float, float] = (0.3, 1.0)  # the factor on quality where objectness is low


SUPPORT, WEIGHTS = SupportRules(), WeightRules()


def with_whole_patches(patches: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Return patch labels in which each labelled object is one patch, cut out of the others."""
    joined = np.where(objects > 0, objects + patches.max().astype(np.int32), patches)
    numbers = np.cumsum(np.bincount(joined.ravel()) > 0, dtype=np.int32) - 1
    return numbers.take(joined)


class Support(NamedTuple):
    """The support that the pretrained networks give to proposals, with one entry for each."""

    chances: np.ndarray  # the probability of being one whole object; NaN without a prediction
    objectness: np.ndarray  # the mean predicted objectness
    person: np.ndarray  # the share that is predicted to be a person
    embeddings: list[np.ndarray | None]  # the embedding of the best-fitting predicted mask


class PatchPrediction:
    """The pretrained networks' prediction, summed over the patches of one frame."""

    def __init__(
        self, prediction: NetworkPrediction, patches: np.ndarray, areas: np.ndarray
    ) -> None:
        self._prediction, self._areas = prediction, areas.astype(np.float32)
        known, count = patches[prediction.is_known], len(prediction.qualities) + 1
        weights = (
            None,
            prediction.objectness[prediction.is_known],
            prediction.person[prediction.is_known],
        )
        self._sums = np.column_stack([np.bincount(known, each, len(areas)) for each in weights])
        pairs = np.bincount((patches * count + prediction.labels).ravel(), None, len(areas) * count)
        self._shared = pairs.reshape(-1, count)[:, 1:].astype(np.float32)  # patches x objects

    def with_own_objects(self, propagated: np.ndarray, has_depth: bool) -> np.ndarray:
        """Append the predicted objects to the propagated ones, as an objects x patches mask.

        Without depth, a propagated object that overlaps a predicted one is dropped. It would
        otherwise collect more background at its edge in every frame.
        """
        own = self._areas / 2 < self._shared.T
        is_replaced = (propagated & own.any(axis=0)).any(axis=1) & (not has_depth)
        return np.vstack([propagated[~is_replaced], own])

    def support(self, members: np.ndarray) -> Support:
        """Return the support for each proposal of a proposals x patches mask."""
        sets = members.astype(np.float32)
        areas, shared = sets @ self._areas, sets @ self._shared
        ious = shared / (areas[:, None] + self._shared.sum(axis=0) - shared)
        fits = np.interp(ious, SUPPORT.iou_ramp, (0, 1)) * (0.8 + 0.2 * ious)
        chances = fits * np.interp(self._prediction.qualities, SUPPORT.qualities, SUPPORT.chances)
        known, objectness, person = (sets @ self._sums).T
        best = np.where(known > SUPPORT.least_known * areas, chances.max(axis=1, initial=0), np.nan)
        embeddings = [
            self._prediction.embeddings[row.argmax()] if chance > 0 else None
            for row, chance in zip(chances, best, strict=True)
        ]
        return Support(best, objectness / np.maximum(known, 1), person / areas, embeddings)


def supported(ranking: Ranking, support: Support, has_depth: bool) -> Ranking:
    """Return the ranking with its qualities raised by support, and lowered on room and people."""
    gain, unsupported, on_room = (pair[has_depth] for pair in WEIGHTS)
    own = ranking.qualities * np.interp(support.objectness, (0.2, 0.7), (on_room, unsupported))
    raised = own + gain * support.chances * (1 - own)
    qualities = np.where(np.isnan(raised), ranking.qualities, raised) * (1 - support.person)
    return ranking._replace(qualities=qualities.clip(1e-4, 0.999).astype(np.float32))


def with_support(detections: list[Detection], support: Support) -> list[Detection]:
    """Return the detections with the networks' score, person share and embedding, where known."""
    return [
        each
        if np.isnan(chance)
        else dataclasses.replace(each, network_score=chance, person=person, embedding=embedding)
        for each, chance, _, person, embedding in zip(detections, *support, strict=True)
    ]
