"""Grows surface clusters from adjacent patches that share a normal and a plane."""

import numpy as np

from sal_ros.detection.segmentation.graph import Graph
from sal_ros.runtime.kernel import kernel

MAX_BEND = 0.4  # radians from the cluster's mean normal, at a depth of zero
MAX_BEND_PER_METRE = 0.1  # radians that are added for each metre of depth
MAX_OFFSET = 3.5  # the distance from the cluster's plane, in multiples of the depth noise


def surface_clusters(graph: Graph, shapes: np.ndarray) -> np.ndarray:
    """Label the patches 0, 1, ... by cluster, ignoring colour. One without depth stays alone."""
    large_and_flat_first = np.argsort(-shapes["area"] * shapes["flatness"] ** 8, kind="stable")
    return _grow(graph, shapes, large_and_flat_first)


@kernel
def _grow(graph: Graph, shapes: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return each patch's cluster, by region growing from the patches `seeds` in turn."""
    starts, neighbours, borders = graph.adjacency
    clusters = np.full(len(shapes), -1, np.int32)
    queue = np.empty(len(shapes), np.int32)
    count = 0
    for seed in seeds:
        if clusters[seed] >= 0:
            continue
        clusters[seed], queue[0] = count, seed
        done, queued = 0, 1
        area = x = y = z = nx = ny = nz = 0.0
        while done < queued:
            patch = queue[done]
            done += 1
            shape = shapes[patch]
            area += shape.area
            x, y, z = x + shape.area * shape.x, y + shape.area * shape.y, z + shape.area * shape.z
            nx, ny = nx + shape.area * shape.nx, ny + shape.area * shape.ny
            nz += shape.area * shape.nz
            size = max(np.sqrt(nx * nx + ny * ny + nz * nz), 1e-9)
            for slot in range(starts[patch], starts[patch + 1]):
                other, border = shapes[neighbours[slot]], graph.borders[borders[slot]]
                if clusters[neighbours[slot]] >= 0 or border.step > border.length / 2:
                    continue
                cosine = (nx * other.nx + ny * other.ny + nz * other.nz) / size
                dx, dy, dz = other.x - x / area, other.y - y / area, other.z - z / area
                offset = abs(nx * dx + ny * dy + nz * dz) / size
                aligned = cosine > np.cos(MAX_BEND + MAX_BEND_PER_METRE * min(other.z, 5.0))
                if aligned and offset < MAX_OFFSET * other.noise:
                    clusters[neighbours[slot]], queue[queued] = count, neighbours[slot]
                    queued += 1
        count += 1
    return clusters
