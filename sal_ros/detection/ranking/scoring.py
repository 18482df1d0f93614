"""Pools, measures and scores a frame's proposals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.config import Config, ProposalsConfig
from sal_ros.detection.proposals.merge_tree import MergeTree
from sal_ros.detection.proposals.pool import Pool, pool_proposals
from sal_ros.detection.ranking.limits import within_limits
from sal_ros.detection.ranking.measures import describe_pool, measure
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.models.boosted_trees import load_trees

RANKING_MODEL = "ranking"
TREELESS_RANKING_MODEL = "ranking_without_tree"
# The area's exponent in a priority, so that a whole beats parts of similar quality.
WHOLE_POWER = 0.07
HALF_SCORE_DENT = 0.05  # the dent, as a share of the proposal's length, at which quality is 0.5


class Ranking(NamedTuple):
    """Scored proposals as sets of patches, in no particular order."""

    members: np.ndarray  # proposals x patches mask
    measures: np.ndarray  # records of `measures.MEASURES`
    qualities: np.ndarray  # from 0 to 1: how closely each is expected to fit one whole object
    to_scores: Callable[[np.ndarray], np.ndarray]  # a monotonic map from qualities to scores
    size_power: float = 0.0  # the exponent of the area in `priorities`

    @property
    def priorities(self) -> np.ndarray:
        """The values by which proposals are selected as objects, highest first."""
        return self.qualities * self.measures["area"].astype(float) ** self.size_power

    @property
    def scores(self) -> np.ndarray:
        """The proposals' scores. A fitted model calibrates them as probabilities of being right."""
        return self.to_scores(self.qualities)


def rank_proposals(
    segmentation: Segmentation,
    blobs: np.ndarray,
    tree: MergeTree,
    propagated: np.ndarray,
    config: Config,
) -> Ranking:
    """Pool the proposals, drop those outside the depth and size limits, and score the rest."""
    graph = segmentation.graph
    pool = pool_proposals(segmentation, blobs, tree, config.proposals, propagated)
    shapes = describe_pool(pool, graph)
    wanted = np.flatnonzero(within_limits(shapes, config))
    pool = Pool(pool.members[wanted], pool.sources[wanted])
    measures = measure(pool, shapes.take(wanted), graph, tree)
    ranking = _ranked(pool.members, measures, config.proposals, graph.has_depth)
    wholeness = tree.bridges.wholeness(ranking.members, graph.regions["area"])
    return ranking._replace(qualities=ranking.qualities * wholeness)


def ranking_model(config: ProposalsConfig) -> str:
    """Return the name of the ranking model that suits these settings."""
    return RANKING_MODEL if config.merge_tree else TREELESS_RANKING_MODEL


def _ranked(
    members: np.ndarray, measures: np.ndarray, config: ProposalsConfig, has_depth: bool
) -> Ranking:
    if config.ranking == "model":
        model = load_trees(ranking_model(config), config.models, has_depth)
        return Ranking(
            members,
            measures,
            model.predict(measures),
            model.calibrated,
            WHOLE_POWER * config.merge_tree,
        )
    if config.ranking == "saliency":
        qualities = measures["contrast_saliency"] * np.sqrt(measures["area"])
        qualities /= qualities.max(initial=1e-9)
    else:
        half = HALF_SCORE_DENT * measures["length"]
        qualities = half / np.maximum(half + measures["dent"], 1e-9)
    return Ranking(members, measures, qualities, np.asarray)
