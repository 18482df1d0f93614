"""Builds graphs over superpixels as dense matrices, and ranks their nodes."""

import numpy as np
from scipy.spatial.distance import cdist

from sal_ros.saliency.maps import normalized
from sal_ros.saliency.superpixels import Superpixels

ALPHA = 0.99  # how far a query's rank spreads
SHARPNESS = 10.0  # how fast a link's weight falls with the colour distance


def border_clique(superpixels: Superpixels) -> np.ndarray:
    """Return the NxN boolean links between all superpixels on the image border."""
    return np.outer(superpixels.on_border, superpixels.on_border)


def within_two_hops(links: np.ndarray) -> np.ndarray:
    """Return which nodes are one or two of the NxN links apart. No node is linked to itself."""
    steps = links.astype(np.float32)  # Only floats have a fast matrix product.
    reached = links | (steps @ steps > 0)
    np.fill_diagonal(reached, False)
    return reached


def link_weights(colors: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return NxN weights that fall from 1 with the colour distance, and are 0 without a link."""
    weights = np.zeros(links.shape)
    weights[links] = np.exp(-SHARPNESS * normalized(cdist(colors, colors)[links]))
    return weights


def ring_graph(superpixels: Superpixels) -> np.ndarray:
    """Return Yang et al.'s NxN weights, which link the whole border and nodes within two hops."""
    links = within_two_hops(superpixels.touching | border_clique(superpixels))
    return link_weights(superpixels.colors, links)


def laplacian(weights: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    """Return D - alpha W for the NxN weights W and their degree matrix D."""
    return np.diag(weights.sum(axis=1)) - alpha * weights


def relevance(weights: np.ndarray) -> np.ndarray:
    """Return the NxN matrix from queries to ranks. A zero diagonal stops a query ranking itself."""
    matrix = np.linalg.inv(laplacian(weights, ALPHA))
    np.fill_diagonal(matrix, 0)
    return matrix


def unlike_all(ranks: np.ndarray) -> np.ndarray:
    """Return values from 0 to 1 that are high for nodes that rank low in all NxQ columns."""
    return normalized(np.prod([1 - normalized(column) for column in ranks.T], axis=0))


def rank_from_sides(matrix: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Rank with a `relevance` matrix from each image side, then from what is unlike all sides."""
    rough = unlike_all(matrix @ sides)
    return normalized(matrix @ (rough >= rough.mean()))
