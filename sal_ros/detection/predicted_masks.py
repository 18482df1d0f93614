"""Uses the tracker's predicted masks as proposals, and boosts the proposals that fit them."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import PredictedMasks
from sal_ros.detection.ranking.scoring import Ranking
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.runtime.kernel import kernel


class BoostRules(NamedTuple):
    """Parameters of the boost, which stops the flicker between an object and its parts."""

    share: float = 0.8  # the share of 1 - quality that an object with a score of 1 adds
    iou_ramp: tuple[float, float] = (0.45, 0.8)  # the IoUs for no boost and for the full boost
    # The gain is at most this times the quality, so that history alone cannot make an object.
    most_gain: float = 2.0


BOOST = BoostRules()


def propagated_proposals(predicted: PredictedMasks, segmentation: Segmentation) -> np.ndarray:
    """Return the last frame's objects as an objects x patches mask, to serve as proposals."""
    areas = segmentation.graph.regions["area"]
    if predicted.propagated is None:
        return np.empty((0, len(areas)), bool)
    return _covered_cells(predicted.propagated, segmentation.patches, len(areas))[1:] > areas / 2


def boosted(ranking: Ranking, predicted: PredictedMasks, patches: np.ndarray) -> Ranking:
    """Raise the qualities of the proposals that continue a known object."""
    ious = predicted.overlaps(patches, ranking.members, ranking.measures["area"])
    shares = np.interp(ious, BOOST.iou_ramp, (0, BOOST.share)) * predicted.confidences[:, None]
    room = np.minimum(1 - ranking.qualities, BOOST.most_gain * ranking.qualities)
    qualities = ranking.qualities + shares.max(axis=0, initial=0) * room
    return ranking._replace(qualities=qualities.astype(np.float32))


@kernel
def _covered_cells(objects: np.ndarray, patches: np.ndarray, patch_count: int) -> np.ndarray:
    """Count the cells that each label of `objects` shares with each patch, as labels x patches."""
    counts = np.zeros((objects.max() + 1, patch_count), np.int32)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            if objects[y, x]:
                counts[objects[y, x], patches[y, x]] += 1
    return counts
