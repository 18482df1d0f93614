"""Ranks proposals anew, by their own measures together with the pretrained networks' support."""

import numpy as np

from sal_ros.detection.network_support import SUPPORT, Support
from sal_ros.detection.ranking.scoring import Ranking
from sal_ros.models.boosted_trees import load_trees
from sal_ros.runtime.records import as_matrix, as_records, record

FUSION_MODEL = "ranking_with_networks"
# These few of `MEASURES` tell how far to trust the first ranking, and how far the networks.
_OWN = (
    "area measured cut_off z length raggedness objectness vote_iou "
    "outer_edge inner_edge outer_level outer_in_front outer_behind"
)
FUSION_FEATURES = record("quality", _OWN, *SUPPORT.names or (), kind=np.float32)


def fusion_features(ranking: Ranking, support: Support) -> np.ndarray:
    """Return a record of `FUSION_FEATURES` for each proposal."""
    own = [ranking.qualities, *(ranking.measures[name] for name in _OWN.split())]
    columns = np.column_stack([*own, as_matrix(support.measures)])
    return as_records(columns.astype(np.float32), FUSION_FEATURES)


def fused(ranking: Ranking, support: Support, models: str, has_depth: bool) -> Ranking:
    """Return the ranking with the qualities and scores of the fusion model in `models`."""
    model = load_trees(FUSION_MODEL, models, has_depth)
    qualities = model.predict(fusion_features(ranking, support))
    # The networks tell wholes from parts, so larger masks need no preference.
    return ranking._replace(qualities=qualities, to_scores=model.calibrated, size_power=0.0)
