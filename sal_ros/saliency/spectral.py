"""Computes saliency from spectral labels and manifold regularisation (Chen et al. 2017)."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from sal_ros.config import SaliencyConfig
from sal_ros.saliency.maps import normalized, otsu_level
from sal_ros.saliency.photo import Photo
from sal_ros.saliency.ranking import (
    border_clique,
    link_weights,
    relevance,
    unlike_all,
    within_two_hops,
)
from sal_ros.saliency.superpixels import Superpixels

ALIKE = 1.5  # times the mean colour distance on the border: nodes further apart get no link
GAIN = 10.0  # the activation's steepness


def spectral(rgb: np.ndarray, config: SaliencyConfig) -> np.ndarray:
    """Return an RGB image's saliency from 0 to 1, ranked from the graph's leading eigenvector."""
    photo = Photo(rgb)
    superpixels = Superpixels(photo.lab)
    links = within_two_hops(superpixels.touching | alike_on_border(superpixels))
    weights = link_weights(superpixels.colors, links)
    # Large, even areas weigh most in the eigenvector, so it is a soft label for the background.
    labels = leading_eigenvector(weights)[:, None] * superpixels.sides
    matrix = relevance(weights)
    updated = unlike_all(matrix @ labels)
    activated = expit(GAIN * (updated - otsu_level(updated)))
    return photo.restored(superpixels.painted(normalized(matrix @ activated)))


def alike_on_border(superpixels: Superpixels) -> np.ndarray:
    """Return an NxN mask of the pairs of border superpixels that have similar colours."""
    pairs, distances = border_clique(superpixels), cdist(superpixels.colors, superpixels.colors)
    return pairs & (distances <= ALIKE * distances[pairs].mean())


def leading_eigenvector(weights: np.ndarray) -> np.ndarray:
    """Return the unit leading eigenvector of D^-1/2 W D^-1/2, for a connected graph."""
    return np.sqrt(weights.sum(axis=1) / weights.sum())
