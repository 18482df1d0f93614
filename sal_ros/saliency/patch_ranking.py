"""Manifold ranking (Yang et al. 2013) on the patch graph: what is unlike the image's rim."""

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.saliency.maps import normalized
from sal_ros.segmentation.graph import Graph

ALPHA = 0.99  # how far a query's rank spreads
SHARPNESS = 10.0  # of the fall in an edge's weight with the colour distance
WEAKEST_LINK = 1e-3  # keeps the system well conditioned
TOLERANCE = 1e-2  # of the solver's relative residual


def rank_patches(graph: Graph, patches: np.ndarray) -> np.ndarray:
    """Each patch's saliency, from 0 to 1."""
    regions = graph.regions
    colors = np.column_stack(
        [regions["light"] / 2.55, regions["green_red"], regions["blue_yellow"]]
    )
    colors /= regions["area"][:, None]
    distances = np.linalg.norm(colors[graph.ends[:, 0]] - colors[graph.ends[:, 1]], axis=1)
    # Patches differ in size as superpixels don't, so long borders count for more.
    similarity = np.exp(-SHARPNESS * distances / distances.max(initial=1)) + WEAKEST_LINK
    weights = similarity * np.sqrt(graph.borders["length"])

    sides = np.zeros((len(regions), 4))
    for side, rim in enumerate([patches[0], patches[-1], patches[:, 0], patches[:, -1]]):
        sides[:, side] = np.sqrt(np.bincount(rim, minlength=len(regions)))
    background = rank(graph.ends, weights, sides, TOLERANCE)
    unlike_rim = np.prod([1 - normalized(ranks) for ranks in background.T], axis=0)
    foreground = (unlike_rim >= unlike_rim.mean()) & (np.ptp(unlike_rim) > 0)
    degrees = np.bincount(graph.ends.ravel(), weights.repeat(2), len(regions))
    queries = (foreground * degrees).astype(float)[:, None]
    return normalized(rank(graph.ends, weights, queries, TOLERANCE)[:, 0])


@kernel
def rank(
    ends: np.ndarray, weights: np.ndarray, queries: np.ndarray, tolerance: float
) -> np.ndarray:
    """Solve (D - ALPHA W) ranks = queries, NxQ, by preconditioned conjugate gradients."""
    degrees = np.zeros(len(queries))
    for edge, weight in enumerate(weights):
        degrees[ends[edge, 0]] += weight
        degrees[ends[edge, 1]] += weight
    degrees[degrees == 0] = 1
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
