"""Clusters the regions of a graph by average linkage."""

import heapq

import numpy as np

from sal_ros.detection.segmentation.graph import Graph
from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.felzenszwalb import number_roots


def average_linkage(
    graph: Graph, affinities: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge regions, the most alike first, while their borders' mean affinity is above `floor`.

    The first result is each region's group. The second lists the M merges in order, as Mx2
    representative regions of the kept group and the absorbed group. The third gives for each border
    the mean affinity at which it was merged, or its own affinity if it remains.
    """
    # A mean is never above its best border, so a border's own affinity is a safe first key.
    likely = np.flatnonzero(affinities > floor)
    return _merge(graph, affinities, likely[np.argsort(-affinities[likely], kind="stable")], floor)


@kernel
def _merge(
    graph: Graph, affinities: np.ndarray, order: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Visit the borders in `order`. One whose mean has fallen waits in a heap for its new turn."""
    starts, neighbours, borders = graph.adjacency
    count = len(graph.regions)
    leaders = np.arange(count, dtype=np.uint32)
    next_member = np.arange(count)  # Each group is a circular linked list.
    slots = starts[1:] - starts[:-1]
    merges = np.empty((count, 2), np.int32)
    levels = affinities.copy()
    between = np.empty(len(affinities), np.int32)
    merged, visited, heap = 0, 0, [(np.float64(np.inf), 0)]
    while visited < len(order) or len(heap) > 1:
        if visited < len(order) and -affinities[order[visited]] <= heap[0][0]:
            key, border = -np.float64(affinities[order[visited]]), order[visited]
            visited += 1
        else:
            key, border = heapq.heappop(heap)
        large, small = leaders[graph.ends[border, 0]], leaders[graph.ends[border, 1]]
        if large == small:
            continue
        if slots[small] > slots[large]:
            large, small = small, large
        total, length, found, member = 0.0, 0.0, 0, np.int64(small)
        while True:
            for slot in range(starts[member], starts[member + 1]):
                if leaders[neighbours[slot]] == large:
                    between[found] = borders[slot]
                    total += affinities[borders[slot]] * graph.borders[borders[slot]].length
                    length += graph.borders[borders[slot]].length
                    found += 1
            member = next_member[member]
            if member == small:
                break
        mean = total / length
        if mean < -key - 1e-6:
            if mean > floor:
                heapq.heappush(heap, (-np.float64(mean), border))
            continue
        for index in range(found):
            levels[between[index]] = mean
        while leaders[member] != large:
            leaders[member], member = large, next_member[member]
        next_member[small], next_member[large] = next_member[large], next_member[small]
        slots[large] += slots[small]
        merges[merged, 0], merges[merged, 1] = large, small
        merged += 1
    return number_roots(leaders), merges[:merged], levels
