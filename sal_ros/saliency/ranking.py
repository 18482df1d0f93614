"""Graphs over superpixels, as dense matrices, and ranking on them."""

import numpy as np
from scipy.spatial.distance import cdist

from sal_ros.saliency.maps import normalized
from sal_ros.saliency.superpixels import Superpixels

ALPHA = 0.99  # how far a query's rank spreads
SHARPNESS = 10.0  # of the fall in a link's weight with the colour distance


def border_clique(superpixels: Superpixels) -> np.ndarray:
    return np.outer(superpixels.on_border, superpixels.on_border)


def within_two_hops(links: np.ndarray) -> np.ndarray:
    steps = links.astype(np.float32)  # Only floats have a fast matrix product.
    reached = links | (steps @ steps > 0)
    np.fill_diagonal(reached, False)
    return reached


def link_weights(colors: np.ndarray, links: np.ndarray) -> np.ndarray:
    """NxN: 1 for the link between the most alike colours, falling to almost 0; 0 for no link."""
    weights = np.zeros(links.shape)
    weights[links] = np.exp(-SHARPNESS * normalized(cdist(colors, colors)[links]))
    return weights


def ring_graph(superpixels: Superpixels) -> np.ndarray:
    """Yang et al.'s weights: the border is one ring, and links reach neighbours' neighbours."""
    links = within_two_hops(superpixels.touching | border_clique(superpixels))
    return link_weights(superpixels.colors, links)


def laplacian(weights: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - alpha * weights


def relevance(weights: np.ndarray) -> np.ndarray:
    """NxN: times queries, it gives ranks. The diagonal is 0, so that no query ranks itself."""
    matrix = np.linalg.inv(laplacian(weights, ALPHA))
    np.fill_diagonal(matrix, 0)
    return matrix


def unlike_all(ranks: np.ndarray) -> np.ndarray:
    """From 0 to 1: high for nodes that rank low in each of the NxQ columns."""
    return normalized(np.prod([1 - normalized(column) for column in ranks.T], axis=0))


def rank_from_sides(matrix: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """With a `relevance` matrix, rank from each side, then from what is unlike them all."""
    rough = unlike_all(matrix @ sides)
    return normalized(matrix @ (rough >= rough.mean()))
