"""Manifold ranking (Yang et al. 2013): background queries, then foreground queries."""

import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.ranking import rank_from_sides, relevance, ring_graph
from sal_ros.saliency.superpixels import Superpixels


def manifold_ranking(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    photo = Photo(rgb)
    superpixels = Superpixels(photo.lab)
    ranks = rank_from_sides(relevance(ring_graph(superpixels)), superpixels.sides)
    return photo.restored(superpixels.painted(ranks))
