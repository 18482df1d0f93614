"""Measures what the pretrained networks predict about a frame's proposals."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import Detection
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.runtime.records import record

# What the networks say of one proposal. "The mask" is the predicted mask that fits it best.
SUPPORT = record(
    "known",  # the share of its cells for which the prediction is valid
    "predicted_object predicted_person",  # the mean probabilities in those cells
    "mask_iou mask_quality mask_support",  # The last is the product of the first two.
    "inside",  # the largest share of it in one mask, which is high for a part too
    "covers",  # its share of that mask, which is low for a part
    "others",  # its share in further masks, which is high for a clump
    "inside_quality",  # the quality of the mask that it lies in
    kind=np.float32,
)
LEAST_KNOWN = 0.6  # the share of a detection that the prediction must cover to count for its track
EMBEDDING_IOU = 0.3  # from which a detection takes a predicted mask's embedding


class Support(NamedTuple):
    """The pretrained networks' support for some proposals."""

    measures: np.ndarray  # records of `SUPPORT`
    masks: np.ndarray  # the label of each one's best-fitting mask


def with_whole_patches(patches: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Return patch labels in which each labelled object is one patch, cut out of the others."""
    joined = np.where(objects > 0, objects + patches.max().astype(np.int32), patches)
    numbers = np.cumsum(np.bincount(joined.ravel()) > 0, dtype=np.int32) - 1
    return numbers.take(joined)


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
        self._shared = pairs.reshape(-1, count).astype(np.float32)  # patches x labels
        self._shared[:, 0] = 0  # So the label 0 is an empty mask, which fits if no other does.

    def with_own_objects(self, propagated: np.ndarray, has_depth: bool) -> np.ndarray:
        """Append the predicted objects to the propagated ones, as an objects x patches mask.

        Without depth, a propagated object that overlaps a predicted one is dropped. It would
        otherwise collect more background at its edge in every frame.
        """
        own = self._areas / 2 < self._shared.T[1:]
        is_replaced = (propagated & own.any(axis=0)).any(axis=1) & (not has_depth)
        return np.vstack([propagated[~is_replaced], own])

    def support(self, members: np.ndarray) -> Support:
        """Return the support for each proposal of a proposals x patches mask."""
        sets, rows = members.astype(np.float32), np.arange(len(members))
        areas, shared, mask_areas = (
            sets @ self._areas,
            sets @ self._shared,
            self._shared.sum(axis=0),
        )
        ious = shared / (areas[:, None] + mask_areas - shared)
        best, holder = ious.argmax(axis=1), shared.argmax(axis=1)
        qualities = np.append(0, self._prediction.qualities)
        known, objectness, person = (sets @ self._sums).T

        out = np.empty(len(members), SUPPORT)
        out["known"] = known / areas
        out["predicted_object"] = objectness / np.maximum(known, 1)
        out["predicted_person"] = person / np.maximum(known, 1)
        out["mask_iou"], out["mask_quality"] = ious[rows, best], qualities[best]
        out["mask_support"] = out["mask_iou"] * out["mask_quality"]
        out["inside"], out["inside_quality"] = shared[rows, holder] / areas, qualities[holder]
        out["covers"] = shared[rows, holder] / np.maximum(mask_areas[holder], 1)
        out["others"] = shared.sum(axis=1) / areas - out["inside"]
        return Support(out, best)

    def with_support(self, detections: list[Detection], members: np.ndarray) -> list[Detection]:
        """Return the detections with what the networks say of them, where that is known."""
        supported = []
        for detection, own, mask in zip(detections, *self.support(members), strict=True):
            if own["known"] > LEAST_KNOWN:
                is_same = own["mask_iou"] > EMBEDDING_IOU
                detection = dataclasses.replace(
                    detection,
                    network_score=float(own["mask_support"]),
                    background=float(1 - own["predicted_object"]),
                    part=float(own["inside"] * (1 - own["covers"])),
                    person=float(own["predicted_person"]),
                    embedding=self._prediction.embeddings[mask - 1] if is_same else None,
                )
            supported.append(detection)
        return supported
