"""SigLIP (Zhai et al. 2023), which embeds pictures and words so that matching ones lie near."""

import functools
import threading
from collections.abc import Callable, Sequence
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
TOKENS = "text_model.embeddings.token_embedding.weight"
VERSIONS = {32_000: 1, 256_000: 2}  # by the number of tokens, in which alone their layouts differ
PADDING = {1: "</s>", 2: "<pad>"}
TEXTS_AT_ONCE = 8

Tower = Callable[[Graph], Value]


class Siglip:
    """SigLIP or SigLIP 2 base from a folder. Two threads may use it at once.

    Embeddings are float32 rows of unit length. `scale` turns their cosine into log-odds. `version`
    is 1 or 2. Each tower is loaded when it is first used.
    """

    def __init__(self, folder: Path, threads: int) -> None:
        self._weights = weights = Weights(folder.glob("*.safetensors"))
        positions = weights["vision_model.embeddings.position_embedding.weight"]
        self.version = VERSIONS.get(weights.lazy(TOKENS).get_shape()[0], 0)
        if not self.version or positions.shape != ((SIDE // PATCH) ** 2, WIDTH):
            raise ValueError("it is no base-patch16-224 model, which alone our vocabulary fits")
        self.scale = float(np.exp(weights["logit_scale"].item()))
        self._towers: dict[Tower, Session] = {}
        self._folder, self._threads, self._lock = folder, threads, threading.Lock()

    def of_picture(self, rgb: np.ndarray) -> np.ndarray:
        """Embed an RGB picture of any size."""
        pixels = _letterboxed(rgb).transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        return _unit_rows(self._session(_image_tower)(pixels=pixels)[0])[0]

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text as one row."""
        table, rows = self._weights.lazy(TOKENS), []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            batch = [self._tokenizer.encode(text).ids for text in texts[start:][:TEXTS_AT_ONCE]]
            # The whole table of SigLIP 2 would take 786 MB.
            tokens = np.array([[table[id : id + 1][0] for id in ids] for ids in batch], np.float32)
            rows.append(self._session(_text_tower)(tokens=tokens)[0])
        return _unit_rows(np.vstack(rows))

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        with loading(self._folder):
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
            tokenizer.enable_truncation(TEXT_LENGTH)
            padding = tokenizer.token_to_id(PADDING[self.version])
            tokenizer.enable_padding(pad_id=padding, length=TEXT_LENGTH)
        return tokenizer

    def _session(self, tower: Tower) -> Session:
        with self._lock, loading(self._folder):
            if tower not in self._towers:
                # Both towers stay in float32: int8 moves the log-odds enough to change answers.
                graph = Graph(self._weights, lends_weights=True)
                self._towers[tower] = graph.session([tower(graph)], self._threads)
        return self._towers[tower]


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
