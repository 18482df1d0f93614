"""Groups patches into colour segments by Felzenszwalb and Huttenlocher's method, without depth."""

import numpy as np

from sal_ros.detection.segmentation.graph import Graph
from sal_ros.saliency.felzenszwalb import NEVER, felzenszwalb

SCALE = 2000.0  # k, in Lab levels times cells
MIN_CELLS = 25


def color_segments(graph: Graph) -> np.ndarray:
    """Label the patches 0, 1, ... by segment."""
    borders = graph.borders
    contrast = (borders["light_step"] / 2 + borders["chroma_step"]) / borders["length"]
    weights = np.minimum(contrast, NEVER - 1).astype(np.uint16)
    sizes = graph.regions["area"].astype(np.int32)
    return felzenszwalb(graph.ends, weights, sizes, SCALE, MIN_CELLS)
