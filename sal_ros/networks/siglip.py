"""SigLIP (Zhai et al. 2023), which embeds pictures and words so that matching ones lie near."""

import threading
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from tokenizers import Tokenizer

from sal_ros.networks.graph import Graph, Value, Weights
from sal_ros.networks.hub import loading
from sal_ros.networks.runtime import Session

WIDTH, HEADS, LAYERS = 768, 12, 12
SIDE, PATCH = 224, 16  # pixels
TEXT_LENGTH = 64  # tokens; the model was trained on texts that were all padded to this length
GREY = (128, 128, 128)
PADDING = "</s>"
TEXTS_AT_ONCE = 8


class Siglip:
    """SigLIP base, loaded from a folder. Two threads may use it at once.

    Embeddings are float32 rows of unit length. `scale` turns their cosine into log-odds.
    """

    def __init__(self, folder: Path, threads: int) -> None:
        self._weights = weights = Weights(folder.glob("*.safetensors"))
        positions = weights["vision_model.embeddings.position_embedding.weight"]
        if positions.shape != ((SIDE // PATCH) ** 2, WIDTH):
            raise ValueError("it is not siglip-base-patch16-224, which alone our vocabulary fits")
        self.scale = float(np.exp(weights["logit_scale"].item()))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(TEXT_LENGTH)
        padding = self._tokenizer.token_to_id(PADDING)
        self._tokenizer.enable_padding(pad_id=padding, length=TEXT_LENGTH)
        self._token_embeddings = weights["text_model.embeddings.token_embedding.weight"]
        # Both towers stay in float32: int8 moves the log-odds enough to change answers.
        graph = Graph(weights, lends_weights=True)
        self._text_tower = graph.session([_text_tower(graph)], threads)
        self._image_tower: Session | None = None
        self._folder, self._threads, self._lock = folder, threads, threading.Lock()

    def of_picture(self, rgb: np.ndarray) -> np.ndarray:
        """Embed an RGB picture of any size. The first call loads the image tower."""
        with self._lock, loading(self._folder):
            if not self._image_tower:
                graph = Graph(self._weights, lends_weights=True)
                self._image_tower = graph.session([_image_tower(graph)], self._threads)
        pixels = _letterboxed(rgb).transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        return _unit_rows(self._image_tower(pixels=pixels)[0])[0]

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text as one row."""
        ids = np.array([self._tokenizer.encode(text).ids for text in texts])
        batches = np.split(ids, range(TEXTS_AT_ONCE, len(ids), TEXTS_AT_ONCE))
        rows = [self._text_tower(tokens=self._token_embeddings[batch])[0] for batch in batches]
        return _unit_rows(np.vstack(rows))


def _text_tower(graph: Graph) -> Value:
    x = _encoder(graph, graph.input("tokens", None, TEXT_LENGTH, WIDTH), "text_model")
    last = graph.layer_norm(graph.slice(x, 1, -1), "text_model.final_layer_norm")
    return graph.reshape(graph.linear(last, "text_model.head"), -1, WIDTH)


def _image_tower(graph: Graph) -> Value:
    pixels = graph.input("pixels", 1, 3, SIDE, SIDE)
    projection = graph.weights.layer("vision_model.embeddings.patch_embedding")
    patches = graph.op("Conv", pixels, *projection, strides=[PATCH, PATCH])
    x = graph.transpose(graph.reshape(patches, 1, WIDTH, -1), 0, 2, 1)
    x = _encoder(graph, x, "vision_model")
    x = graph.layer_norm(x, "vision_model.post_layernorm")

    # A learned probe pools the patches by attending to them.
    name = "vision_model.head"
    weights, biases = (
        np.split(graph.weights[f"{name}.attention.in_proj_{part}"], 3)
        for part in ("weight", "bias")
    )
    probe = graph.op("Identity", graph.weights[f"{name}.probe"])
    query = graph.affine(probe, weights[0], biases[0])
    key, value = (graph.affine(x, weights[n], biases[n]) for n in (1, 2))
    x = graph.linear(graph.attention(query, key, value, HEADS, WIDTH), f"{name}.attention.out_proj")
    x = graph.add(x, _perceptron(graph, graph.layer_norm(x, f"{name}.layernorm"), name))
    return graph.reshape(x, -1, WIDTH)


def _encoder(graph: Graph, x: Value, tower: str) -> Value:
    x = graph.add(x, graph.weights[f"{tower}.embeddings.position_embedding.weight"])
    for index in range(LAYERS):
        name = f"{tower}.encoder.layers.{index}"
        normed = graph.layer_norm(x, f"{name}.layer_norm1")
        query, key, value = (graph.linear(normed, f"{name}.self_attn.{p}_proj") for p in "qkv")
        attended = graph.attention(query, key, value, HEADS, WIDTH)
        x = graph.add(x, graph.linear(attended, f"{name}.self_attn.out_proj"))
        x = graph.add(x, _perceptron(graph, graph.layer_norm(x, f"{name}.layer_norm2"), name))
    return x


def _perceptron(graph: Graph, x: Value, name: str) -> Value:
    hidden = graph.op("FastGelu", graph.linear(x, f"{name}.mlp.fc1"))
    return graph.linear(hidden, f"{name}.mlp.fc2")


def _letterboxed(rgb: np.ndarray) -> np.ndarray:
    """Centre a picture on a grey square. Stretched, a brush or a bottle is known less often."""
    zoom = SIDE / max(rgb.shape[:2])
    height, width = (max(round(zoom * each), 1) for each in rgb.shape[:2])
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    square, top, left = np.full((SIDE, SIDE, 3), GREY, np.uint8), SIDE - height, SIDE - width
    square[top // 2 :, left // 2 :][:height, :width] = cv2.resize(
        rgb, (width, height), interpolation=how
    )
    return square


def _unit_rows(embeddings: np.ndarray) -> np.ndarray:
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
