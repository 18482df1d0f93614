"""Finds patches that differ from the image border, by manifold ranking (Yang et al. 2013)."""

import numpy as np

from sal_ros.detection.segmentation.graph import Graph
from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.maps import normalized

ALPHA = 0.99  # how far a query's rank spreads
SHARPNESS = 10.0  # how fast an edge's weight falls with the colour distance
WEAKEST_LINK = 1e-3  # keeps the system well conditioned
TOLERANCE = 1e-2  # the relative residual at which the solver stops


def rank_patches(graph: Graph, patches: np.ndarray) -> np.ndarray:
    """Return each patch's saliency, from 0 to 1."""
    weights, sides = _link_weights(graph), _rim_queries(patches, len(graph.regions))
    background = rank(graph.ends, weights, sides, TOLERANCE)
    unlike_rim = np.prod([1 - normalized(ranks) for ranks in background.T], axis=0)
    foreground = (unlike_rim >= unlike_rim.mean()) & (unlike_rim.max() > unlike_rim.min())
    queries = foreground * _degrees(graph.ends, weights, len(sides))
    return normalized(rank(graph.ends, weights, queries.reshape(-1, 1), TOLERANCE)[:, 0])


@kernel
def _link_weights(graph: Graph) -> np.ndarray:
    """Return a weight for each of the graph's E borders, which is high between similar colours."""
    weights, farthest = np.empty(len(graph.ends)), 1.0
    for edge in range(len(weights)):
        a, b = graph.regions[graph.ends[edge, 0]], graph.regions[graph.ends[edge, 1]]
        light = (a.light / a.area - b.light / b.area) / 2.55
        green_red = a.green_red / a.area - b.green_red / b.area
        blue_yellow = a.blue_yellow / a.area - b.blue_yellow / b.area
        weights[edge] = np.sqrt(light**2 + green_red**2 + blue_yellow**2)
        farthest = max(farthest, weights[edge])
    for edge in range(len(weights)):
        similarity = np.exp(-SHARPNESS * weights[edge] / farthest) + WEAKEST_LINK
        # Unlike superpixels, patches differ in size, so long borders count for more.
        weights[edge] = similarity * np.sqrt(graph.borders[edge].length)
    return weights


@kernel
def _rim_queries(patches: np.ndarray, count: int) -> np.ndarray:
    """Return patches x 4 roots of the lengths along the top, bottom, left and right image edge."""
    lengths = np.zeros((count, 4))
    for x in range(patches.shape[1]):
        lengths[patches[0, x], 0] += 1
        lengths[patches[-1, x], 1] += 1
    for y in range(len(patches)):
        lengths[patches[y, 0], 2] += 1
        lengths[patches[y, -1], 3] += 1
    return np.sqrt(lengths)


@kernel
def _degrees(ends: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of each node's edge weights, or 1 for a node without edges."""
    degrees = np.zeros(count)
    for edge, weight in enumerate(weights):
        degrees[ends[edge, 0]] += weight
        degrees[ends[edge, 1]] += weight
    for node in range(count):
        degrees[node] = degrees[node] or 1.0
    return degrees


@kernel
def rank(
    ends: np.ndarray, weights: np.ndarray, queries: np.ndarray, tolerance: float
) -> np.ndarray:
    """Solve (D - ALPHA W) ranks = queries, NxQ, by preconditioned conjugate gradients."""
    degrees = _degrees(ends, weights, len(queries))
    inverses, links = 1 / degrees, ALPHA * weights
    ranks, product = np.zeros((queries.shape[1], len(queries))), np.empty(len(queries))
    for query in range(len(ranks)):
        residual = queries[:, query].copy()
        direction = residual * inverses
        error = _dot(residual, direction)
        enough = tolerance**2 * error
        for _ in range(len(queries)):
            if error <= enough:
                break
            for node in range(len(queries)):
                product[node] = degrees[node] * direction[node]
            for edge in range(len(links)):
                a, b, link = np.uint32(ends[edge, 0]), np.uint32(ends[edge, 1]), links[edge]
                product[a] -= link * direction[b]
                product[b] -= link * direction[a]
            step = error / _dot(direction, product)
            last_error, error = error, 0.0
            for node in range(len(queries)):
                ranks[query, node] += step * direction[node]
                residual[node] -= step * product[node]
                error += residual[node] ** 2 * inverses[node]
            kept = error / last_error
            for node in range(len(queries)):
                direction[node] = residual[node] * inverses[node] + kept * direction[node]
    return ranks.T


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for index in range(len(a)):
        total += a[index] * b[index]
    return total
