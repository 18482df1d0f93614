"""Computes saliency by regularised random walks ranking (Li et al. 2015)."""

import numpy as np
from scipy.spatial.distance import cdist

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.maps import otsu_level
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.pixel_walk import ONE_HOP, walk
from sal_ros.saliency.ranking import rank_from_sides, relevance, ring_graph
from sal_ros.saliency.superpixels import Superpixels


def random_walk(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, by manifold ranking and random walks."""
    photo = Photo(rgb)
    superpixels = Superpixels(photo.lab)
    matrix = relevance(ring_graph(superpixels))
    ranks = rank_from_sides(matrix, superpixels.sides)
    # The odd side is as often sky as a cut-off object. It is dropped only if it is like the object.
    odd = odd_side(photo.rgb, superpixels)
    if odd == _side_most_like(ranks, superpixels):
        ranks = rank_from_sides(matrix, np.delete(superpixels.sides, odd, axis=1))
    return photo.restored(walk(photo.lab, superpixels.painted(ranks), ONE_HOP))


def odd_side(rgb: np.ndarray, superpixels: Superpixels) -> int:
    """Return the index of the image side whose colours are least like those of the others."""
    counts = np.hstack([superpixels.histograms(rgb[..., channel], 256) for channel in range(3)])
    histograms = superpixels.sides.T @ counts / (superpixels.areas @ superpixels.sides)[:, None]
    return int(cdist(histograms, histograms).sum(axis=1).argmax())


def _side_most_like(ranks: np.ndarray, superpixels: Superpixels) -> int:
    object_color = superpixels.colors[ranks >= otsu_level(ranks)].mean(axis=0)
    distances = np.linalg.norm(superpixels.colors - object_color, axis=1)
    return int(np.argmin([distances[side].mean() for side in superpixels.sides.T]))
