"""Computes saliency by manifold ranking (Yang et al. 2013)."""

import numpy as np

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.ranking import rank_from_sides, relevance, ring_graph
from sal_ros.saliency.superpixels import Superpixels


def manifold_ranking(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, ranked from background and then foreground."""
    photo = Photo(rgb)
    superpixels = Superpixels(photo.lab)
    ranks = rank_from_sides(relevance(ring_graph(superpixels)), superpixels.sides)
    return photo.restored(superpixels.painted(ranks))
