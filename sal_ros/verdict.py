"""What pretrained networks make of a keyframe, as plain data on the grid."""

from typing import NamedTuple

import numpy as np

from sal_ros.optical_flow import Flow

EMBEDDING_LENGTH = 384


class Verdict(NamedTuple):
    labels: np.ndarray  # uint8: each cell's whole object, counted from 1; 0 for none
    qualities: np.ndarray  # from 0 to 1, of each of those
    embeddings: np.ndarray  # likewise, as unit vectors whose product is their similarity
    objectness: np.ndarray  # float32: each cell's chance to be on an object,
    person: np.ndarray  # or on a person
    is_known: np.ndarray  # Of the other cells it says nothing.

    def carried(self, flow: Flow) -> "Verdict":
        """To a later frame, where it holds only for what looks as it did."""
        is_known = flow.is_explained
        return self._replace(
            labels=flow.carry(self.labels) * is_known,
            objectness=flow.carry(self.objectness),
            person=flow.carry(self.person),
            is_known=is_known,
        )
