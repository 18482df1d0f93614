"""Proposals pooled, measured, and scored by a fitted model."""

from typing import NamedTuple

import numpy as np

from sal_ros.config import Config
from sal_ros.proposals.measures import measure
from sal_ros.proposals.merge_tree import MergeTree
from sal_ros.proposals.pool import pool_proposals
from sal_ros.proposals.trees import packaged_trees
from sal_ros.segmentation.segment import Segmentation

RANKING_MODEL = "ranking"


class Ranking(NamedTuple):
    """Proposals as sets of patches, in no order."""

    members: np.ndarray  # proposals x patches mask
    measures: np.ndarray  # records of `measures.MEASURES`
    scores: np.ndarray  # how likely each is to be one whole object


def rank_proposals(
    segmentation: Segmentation, blobs: np.ndarray, tree: MergeTree, config: Config
) -> Ranking:
    pool = pool_proposals(segmentation, blobs, tree)
    measures = measure(pool, segmentation.graph, tree)
    depth = measures["z"]
    wanted = (depth == 0) | ((config.min_depth <= depth) & (depth <= config.max_depth))
    scores = packaged_trees(RANKING_MODEL).predict(measures)
    return Ranking(pool.members[wanted], measures[wanted], scores[wanted])
