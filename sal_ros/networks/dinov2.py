"""DINOv2 small (Oquab et al. 2023), which describes each patch of a picture."""

from pathlib import Path

import numpy as np

from sal_ros.networks.graph import Graph, Value, Weights

PATCH = 14  # pixels along the side of a patch
WIDTH, HEADS = 384, 6
LAYERS = (8, 12)  # whose outputs make up the features
EXACT_LAYERS = 2  # The first layers stay in float32, since int8 costs most accuracy there.


class Dinov2:
    """DINOv2 small, loaded from a folder with its safetensors."""

    def __init__(self, folder: Path, threads: int) -> None:
        graph = Graph(Weights(folder.glob("*.safetensors")))
        self._session = graph.session([_features(graph)], threads)

    def features(self, pixels: np.ndarray) -> np.ndarray:
        """Describe 1x3xHxW pixels as patches down x patches across x the channels of `LAYERS`."""
        (tokens,) = self._session(pixels=pixels)
        return tokens[0, 1:].reshape(pixels.shape[2] // PATCH, pixels.shape[3] // PATCH, -1)


def _features(graph: Graph) -> Value:
    if graph.weights["layernorm.weight"].shape != (WIDTH,):
        raise ValueError("it is not the small DINOv2, which alone our head fits")
    x, outputs = _tokens(graph, graph.input("pixels", 1, 3, None, None)), []
    for index in range(LAYERS[-1]):
        graph.int8 = index >= EXACT_LAYERS
        outputs.append(x := _block(graph, x, f"encoder.layer.{index}"))
    ones, zeros = np.ones(WIDTH), np.zeros(WIDTH)
    inner = [graph.op("LayerNormalization", outputs[n - 1], ones, zeros) for n in LAYERS[:-1]]
    last = graph.op("Mul", graph.layer_norm(x, "layernorm"), 0.5)
    return graph.op("Concat", *inner, last, axis=-1)


def _tokens(graph: Graph, pixels: Value) -> Value:
    """Embed the patches and their positions, behind the class token."""
    projection = graph.weights.layer("embeddings.patch_embeddings.projection")
    patches = graph.op("Conv", pixels, *projection, strides=[PATCH, PATCH])
    positions = graph.weights["embeddings.position_embeddings"][0]
    side = round(np.sqrt(len(positions) - 1))
    grid = graph.resized_like(positions[1:].T.reshape(1, WIDTH, side, side), patches)
    tokens = graph.transpose(graph.reshape(graph.add(patches, grid), 1, WIDTH, -1), 0, 2, 1)
    return graph.op("Concat", graph.weights["embeddings.cls_token"] + positions[0], tokens, axis=1)


def _block(graph: Graph, x: Value, name: str) -> Value:
    def scaled(x: Value, layer: str, scale: str) -> Value:
        weight, bias = graph.weights.layer(f"{name}.{layer}")
        factors = graph.weights[f"{name}.{scale}.lambda1"]
        return graph.affine(x, factors[:, None] * weight, factors * bias)

    normed = graph.layer_norm(x, f"{name}.norm1")
    query, key, value = (
        graph.linear(normed, f"{name}.attention.attention.{part}")
        for part in ("query", "key", "value")
    )
    attended = graph.attention(query, key, value, HEADS, WIDTH)
    x = graph.add(x, scaled(attended, "attention.output.dense", "layer_scale1"))
    hidden = graph.op("Gelu", graph.linear(graph.layer_norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
    return graph.add(x, scaled(hidden, "mlp.fc2", "layer_scale2"))
