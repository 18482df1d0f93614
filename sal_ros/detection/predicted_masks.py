"""What predicted masks add to a frame: proposals of their own, and support for those they fit."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import PredictedMasks
from sal_ros.detection.ranking.scoring import Ranking
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.runtime.kernel import kernel


class BoostRules(NamedTuple):
    """Hysteresis, which settles the flicker between an object and its parts."""

    share: float = 0.8  # of what a proposal's quality lacks, which a sure candidate makes up
    iou_ramp: tuple[float, float] = (0.45, 0.8)  # from no boost to the full one
    most_gain: float = (
        2.0  # times its own quality, so that history cannot make an object of nothing
    )


BOOST = BoostRules()


def propagated_proposals(predicted: PredictedMasks, segmentation: Segmentation) -> np.ndarray:
    """The last frame's objects as an objects x patches mask, in case this one would miss them."""
    areas = segmentation.graph.regions["area"]
    if predicted.propagated is None:
        return np.empty((0, len(areas)), bool)
    return _covered_cells(predicted.propagated, segmentation.patches, len(areas))[1:] > areas / 2


def boosted(ranking: Ranking, predicted: PredictedMasks, patches: np.ndarray) -> Ranking:
    """Raise the qualities of the proposals that continue a candidate."""
    ious = predicted.overlaps(patches, ranking.members, ranking.measures["area"])
    shares = np.interp(ious, BOOST.iou_ramp, (0, BOOST.share)) * predicted.confidences[:, None]
    room = np.minimum(1 - ranking.qualities, BOOST.most_gain * ranking.qualities)
    qualities = ranking.qualities + shares.max(axis=0, initial=0) * room
    return ranking._replace(qualities=qualities.astype(np.float32))


@kernel
def _covered_cells(objects: np.ndarray, patches: np.ndarray, patch_count: int) -> np.ndarray:
    counts = np.zeros((objects.max() + 1, patch_count), np.int32)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            if objects[y, x]:
                counts[objects[y, x], patches[y, x]] += 1
    return counts
