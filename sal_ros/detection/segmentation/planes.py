"""Finds the frame's large planes, such as tables, shelves, walls and floors.

No plane is removed. Each patch only gets two features for the models: its backdrop, which is the
size of the largest plane that it lies in, and its clearance, the distance to the nearest large one.
"""

import numpy as np

from sal_ros.detection.segmentation.graph import Graph, sum_regions
from sal_ros.detection.segmentation.shape import alignment, describe, height_over
from sal_ros.geometry.box import Planes
from sal_ros.runtime.kernel import kernel

MOST_PLANES = 12
MIN_PLANE_CELLS = 400
MIN_FLATNESS = 0.9
IN_PLANE_OFFSET = 3.0  # multiples of the depth noise
IN_PLANE_COSINE = 0.85
STRUCTURE_SIZE = 0.4  # metres; a larger plane is not taken for the face of an object
ROOM_PLANE_SIZE = 0.6  # metres; a larger plane is surely a wall, a floor or a table
CLEARANCE_CAP = 0.3  # metres


def find_planes(graph: Graph, shapes: np.ndarray, clusters: np.ndarray) -> tuple[Graph, Planes]:
    """Return the graph with its patches' backdrop and clearance, and the large planes."""
    surfaces = describe(sum_regions(graph, clusters))
    flat = surfaces[(surfaces["area"] > MIN_PLANE_CELLS) & (surfaces["flatness"] > MIN_FLATNESS)]
    planes = flat[np.argsort(-flat["area"], kind="stable")[:MOST_PLANES]]
    sizes, backdrops, clearances = _relate(planes, shapes)
    solid = graph.regions["solid"]
    graph = graph.with_sums(backdrop=solid * backdrops, clearance=solid * clearances)
    large = planes[sizes > STRUCTURE_SIZE]
    normals = np.column_stack([large["nx"], large["ny"], large["nz"]])
    return graph, Planes(normals, np.column_stack([large["x"], large["y"], large["z"]]))


@kernel
def _relate(planes: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each plane's total size, and each patch's backdrop and clearance, all in metres."""
    sizes = np.zeros(len(planes))
    backdrops, clearances = np.zeros(len(shapes)), np.full(len(shapes), CLEARANCE_CAP)
    inside = np.zeros(len(shapes), np.bool_)
    for number, plane in enumerate(planes):
        area, spread = 0.0, 0.0
        for patch, shape in enumerate(shapes):
            near = abs(height_over(plane, shape)) < IN_PLANE_OFFSET * shape.noise
            inside[patch] = near and alignment(plane, shape) > IN_PLANE_COSINE
            if inside[patch]:
                away = (shape.x - plane.x) ** 2 + (shape.y - plane.y) ** 2
                away += (shape.z - plane.z) ** 2
                spread += shape.area * (away + shape.length**2 + shape.width**2)
                area += shape.area
        sizes[number] = np.sqrt(6 * spread / max(area, 1))  # the side of a square of equal spread
        for patch, shape in enumerate(shapes):
            if inside[patch]:
                backdrops[patch] = max(backdrops[patch], sizes[number])
            if sizes[number] > STRUCTURE_SIZE:
                clearances[patch] = min(clearances[patch], abs(height_over(plane, shape)))
    return sizes, backdrops, clearances
