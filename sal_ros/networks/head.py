"""Our own detection head on DINOv2's patch features. It knows objects, but no classes.

As in FCOS (Tian et al. 2019), each cell tells how far away the sides of its object's box are.
`training/head_network.py` has the same layers in PyTorch, to fit their weights.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.networks.dinov2 import LAYERS, WIDTH
from sal_ros.networks.graph import Graph, Value, Weights

STRIDE = 7  # pixels along the side of a cell
# Each patch is compared with those at these offsets (down, right). Similarity carries over from
# simulation well.
NEIGHBOURS = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)]
DILATIONS = (1, 2, 4, 1)  # of the layers that gather context
BATCH_NORM_EPSILON = 1e-5


class Cells(NamedTuple):
    """The head's output for each cell of a picture. The first three are images of log-odds."""

    object: np.ndarray
    person: np.ndarray
    fit: np.ndarray  # the expected IoU of the cell's box with the true one
    boxes: np.ndarray  # h x w x 4: left, top, right and bottom, as shares of the picture


class Head:
    """The detection head, loaded from its safetensors file."""

    def __init__(self, path: Path, threads: int) -> None:
        graph = Graph(Weights([path]))
        self._session = graph.session([_planes(graph)], threads)

    def cells(self, features: np.ndarray, pixels: np.ndarray) -> Cells:
        """Detect objects in a picture, given its DINOv2 features and the pixels behind them."""
        inputs = {"features": features, "similarity": neighbour_similarity(features)}
        planes = self._session(pixels=pixels, **inputs)[0][0]
        height, width = planes.shape[1:]
        centers = np.mgrid[:height, :width][::-1] + 0.5
        reach = np.exp(np.minimum(planes[3:] + 1, 5))
        boxes = np.concatenate([centers - reach[:2], centers + reach[2:]]).transpose(1, 2, 0)
        return Cells(planes[0], planes[1], planes[2], boxes / ([width, height] * 2))


def neighbour_similarity(features: np.ndarray) -> np.ndarray:
    """Compare each patch of h x w x channels features with its `NEIGHBOURS`, in each layer."""
    layers = features.reshape(*features.shape[:2], len(LAYERS), WIDTH)
    unit = layers / np.linalg.norm(layers, axis=-1, keepdims=True)
    cosines = [np.einsum("...c,...c", unit, np.roll(unit, each, (0, 1))) for each in NEIGHBOURS]
    return 4 * np.concatenate(cosines, axis=-1) - 2.5


def _planes(graph: Graph) -> Value:
    def planes_of(name: str) -> Value:
        image = graph.input(name, None, None, None)
        return graph.op("Unsqueeze", graph.transpose(image, 2, 0, 1), [0])

    coarse = graph.add(
        _layer(graph, planes_of("features"), "features.1"),
        _layer(graph, planes_of("similarity"), "likeness"),
    )
    for index, dilation in enumerate(DILATIONS):
        coarse = graph.add(coarse, _layer(graph, coarse, f"context.{index}", dilation))
    finer = graph.op("Conv", coarse, *graph.weights.layer("finer.0"))
    pixels = graph.input("pixels", 1, 3, None, None)
    detail = graph.op("Conv", pixels, *graph.weights.layer("detail.0"), strides=[STRIDE, STRIDE])
    fine = graph.add(
        graph.op("DepthToSpace", finer, blocksize=2, mode="CRD"),
        _batch_norm(graph, detail, "detail.1"),
    )
    fine = _layer(graph, graph.op("Relu", fine), "last.1")
    return graph.op("Conv", fine, *graph.weights.layer("last.2"), pads=[1] * 4)


def _layer(graph: Graph, x: Value, name: str, dilation: int = 1) -> Value:
    weight = graph.weights[f"{name}.0.weight"]
    pads = [dilation * (weight.shape[-1] // 2)] * 4
    x = graph.op("Conv", x, weight, pads=pads, dilations=[dilation] * 2)
    return graph.op("Relu", _batch_norm(graph, x, f"{name}.1"))


def _batch_norm(graph: Graph, x: Value, name: str) -> Value:
    parts = (
        graph.weights[f"{name}.{p}"] for p in ("weight", "bias", "running_mean", "running_var")
    )
    return graph.op("BatchNormalization", x, *parts, epsilon=BATCH_NORM_EPSILON)
