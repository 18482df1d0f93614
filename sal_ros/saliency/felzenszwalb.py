"""Segments any graph with integer weights by Felzenszwalb and Huttenlocher's method."""

import numpy as np

from sal_ros.runtime.kernel import kernel, leaf_kernel

NEVER = 1023  # the weight of an edge that joins nothing; all others are lower


@kernel
def felzenszwalb(
    ends: np.ndarray, weights: np.ndarray, sizes: np.ndarray, scale: float, min_size: int
) -> np.ndarray:
    """Label the nodes 0, 1, ... by segment.

    `ends` is Ex2 int32, `weights` is E uint16, and `sizes` gives each node's area as int32.
    Two segments join if their edge is no heavier than either's heaviest plus `scale` / its area.
    """
    parents = np.arange(len(sizes), dtype=np.uint32)
    sizes = sizes.copy()
    limits = np.float32(scale) / sizes.astype(np.float32)
    pairs, sorted_weights = _counting_sort(ends, weights)
    refused = 0
    for edge, weight in enumerate(sorted_weights):
        a, b = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
        if a == b:
            continue
        if weight <= min(limits[a], limits[b]):
            root, child = (a, b) if sizes[a] >= sizes[b] else (b, a)
            parents[child] = root
            sizes[root] += sizes[child]
            limits[root] = np.float32(weight) + np.float32(scale) / np.float32(sizes[root])
        elif min(sizes[a], sizes[b]) < min_size:
            pairs[refused, 0], pairs[refused, 1] = a, b  # Reuses rows that have been read.
            refused += 1
    for edge in range(refused):
        a, b = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            root, child = (a, b) if sizes[a] >= sizes[b] else (b, a)
            parents[child] = root
            sizes[root] += sizes[child]
    return number_roots(parents)


@leaf_kernel
def find_root(parents: np.ndarray, node: np.uint32) -> np.uint32:
    """Return a node's root in a union-find forest. uint32 spares the check for negative indices."""
    root = parents[parents[node]]
    while parents[root] != root:
        root = parents[root]
    parents[node] = root
    return root


@kernel
def number_roots(parents: np.ndarray) -> np.ndarray:
    """Label each node by its tree, counting from 0 in order of first appearance."""
    labels = np.full(len(parents), -1, np.int32)
    count = 0
    for node in range(len(parents)):
        root = find_root(parents, np.uint32(node))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[node] = labels[root]
    return labels


@kernel
def _counting_sort(ends: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends and weights of the edges below `NEVER`, lightest first."""
    starts = np.zeros(NEVER + 2, np.uint32)
    for weight in weights:
        starts[weight + 1] += 1
    starts = np.cumsum(starts)
    pairs, sorted_weights = np.empty(ends.shape, np.uint32), np.empty_like(weights)
    for edge in range(len(weights)):
        slot = starts[weights[edge]]
        starts[weights[edge]] += 1
        pairs[slot, 0], pairs[slot, 1] = ends[edge, 0], ends[edge, 1]
        sorted_weights[slot] = weights[edge]
    return pairs, sorted_weights[: starts[NEVER - 1]]
