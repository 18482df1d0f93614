"""Checks a folder of fitted models before any frame needs them."""

from sal_ros.config import ProposalsConfig
from sal_ros.detection.proposals.border_features import BORDER_FEATURES
from sal_ros.detection.proposals.bridges import BRIDGE_FEATURES
from sal_ros.detection.proposals.merge_tree import BORDER_MODELS, BRIDGE_MODEL
from sal_ros.detection.ranking.fusion import FUSION_FEATURES, FUSION_MODEL
from sal_ros.detection.ranking.measures import MEASURES
from sal_ros.detection.ranking.scoring import ranking_model
from sal_ros.models.boosted_trees import load_trees
from sal_ros.networks.unet import load_network


def check_models(config: ProposalsConfig) -> None:
    """Load the models that the settings need, and raise `InputError` if one is unusable.

    The models for colour alone are always checked too, since any frame may have too little depth.
    """
    features = {}
    if config.merge_tree:
        features = dict.fromkeys(BORDER_MODELS, BORDER_FEATURES) | {BRIDGE_MODEL: BRIDGE_FEATURES}
    if config.ranking == "model":
        features[ranking_model(config)] = MEASURES
        features[FUSION_MODEL] = FUSION_FEATURES
    for has_depth in (True, False):
        if config.network:
            load_network(config.models, has_depth)
        for name, record in features.items():
            load_trees(name, config.models, has_depth).check_features(record)
