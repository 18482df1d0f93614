"""The pretrained networks' prediction for one frame, as plain data on the grid."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.optical_flow import Flow

EMBEDDING_LENGTH = 384
MOST_RESIZING = 2.5  # the factor by which warping may change a mask's area before it is dropped


class NetworkPrediction(NamedTuple):
    """Object masks, embeddings and per-cell probabilities from the pretrained networks."""

    labels: np.ndarray  # uint8: each cell's whole object, counted from 1; 0 for none
    qualities: np.ndarray  # each object's mask quality, from 0 to 1
    embeddings: np.ndarray  # a unit vector per object; a dot product gives the similarity of two
    objectness: np.ndarray  # float32: each cell's probability of being on an object
    person: np.ndarray  # each cell's probability of being on a person
    is_known: np.ndarray  # true at the cells for which the prediction is valid

    def warped(self, flow: Flow) -> "NetworkPrediction":
        """Return the prediction warped to a later frame, valid only where that looks the same."""
        is_known, count = flow.is_explained, len(self.qualities) + 1
        labels = flow.warp(self.labels) * (is_known & flow.keeps_color)
        before, now = (np.bincount(each.ravel(), minlength=count) for each in (self.labels, labels))
        # A mask that the flow has torn or smeared is better detected again.
        is_lost = ((now < before / MOST_RESIZING) | (now > before * MOST_RESIZING))[labels]
        return self._replace(
            labels=labels * ~is_lost,
            objectness=flow.warp(self.objectness),
            person=flow.warp(self.person),
            is_known=is_known & ~(is_lost & (labels > 0)),
        )
