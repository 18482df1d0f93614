"""What pretrained networks make of a keyframe, as plain data on the grid."""

from typing import NamedTuple

import numpy as np

from sal_ros.geometry.optical_flow import Flow

EMBEDDING_LENGTH = 384
MOST_RESIZING = 2.5  # of a mask's area


class NetworkPrediction(NamedTuple):
    labels: np.ndarray  # uint8: each cell's whole object, counted from 1; 0 for none
    qualities: np.ndarray  # from 0 to 1, of each of those
    embeddings: np.ndarray  # likewise, as unit vectors whose product is their similarity
    objectness: np.ndarray  # float32: each cell's chance to be on an object,
    person: np.ndarray  # or on a person
    is_known: np.ndarray  # Of the other cells it says nothing.

    def warped(self, flow: Flow) -> "NetworkPrediction":
        """To a later frame, where it holds only for what looks as it did."""
        is_known, count = flow.is_explained, len(self.qualities) + 1
        labels = flow.warp(self.labels) * (is_known & flow.keeps_color)
        before, now = (np.bincount(each.ravel(), minlength=count) for each in (self.labels, labels))
        # What the flow has torn or smeared is better found afresh.
        is_lost = ((now < before / MOST_RESIZING) | (now > before * MOST_RESIZING))[labels]
        return self._replace(
            labels=labels * ~is_lost,
            objectness=flow.warp(self.objectness),
            person=flow.warp(self.person),
            is_known=is_known & ~(is_lost & (labels > 0)),
        )
