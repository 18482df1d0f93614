"""SAM 2 (Ravi et al. 2024), which outlines the object in each of a picture's boxes."""

import functools
import json
from pathlib import Path

import numpy as np

from sal_ros.networks.graph import Graph, Value, Weights
from sal_ros.networks.pixels import as_pixels
from sal_ros.networks.runtime import Session
from sal_ros.networks.sam_encoder import encode_image

SIDE_STEP = 32  # pixels; the encoder takes any size in such steps
STEPS = 120  # squares of that side, an eighth of the pixels that SAM 2 was trained on
BOXES_AT_ONCE = 4  # More would not fit into the processor's cache.
# All sizes of SAM 2 share the decoder's design.
TRAINED_SIDE, WIDTH, HEADS, DECODER_LAYERS, MASKS_PER_BOX = 1024, 256, 8, 2, 4
IOU_TOKEN, FIRST_MASK_TOKEN = 1, 2
STABILITY_MARGIN, LEAST_STABILITY = 0.05, 0.98
DECODER_EPSILON = 1e-5


class Sam:
    """SAM 2 of any size, loaded from a folder with its config.json and safetensors."""

    def __init__(self, folder: Path, threads: int) -> None:
        self._folder, self._threads = folder, threads
        self._config = json.loads((folder / "config.json").read_bytes())["vision_config"]
        weights = Weights(folder.glob("*.safetensors"))
        self._image_waves = weights["shared_image_embedding.positional_embedding"]
        self._box_waves = weights["prompt_encoder.shared_embedding.positional_embedding"]
        self._corners = weights["prompt_encoder.point_embed.weight"][2:]
        outputs = ("obj_score_token", "iou_token", "mask_tokens")
        self._first_tokens = np.vstack([weights[f"mask_decoder.{n}.weight"] for n in outputs])
        self._last_token = weights["prompt_encoder.not_a_point_embed.weight"]

    @functools.cached_property
    def _sessions(self) -> tuple[Session, Session]:
        """The encoder and the decoder. They take 250 MB, which a depth camera never needs."""
        weights = Weights(self._folder.glob("*.safetensors"))
        # In int8 it would be a quarter faster, but some masks would change by half.
        encoder, decoder = Graph(weights), Graph(weights)
        return (
            encoder.session(encode_image(encoder, self._config), self._threads),
            decoder.session(_decoder(decoder), self._threads),
        )

    def masks(self, color: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outline Nx4 boxes, given as shares of an RGB picture.

        Return a small image of log-odds for each box, and the IoU that SAM expects of it.
        """
        encode, decode = self._sessions
        fine, middle, coarse = encode(pixels=as_pixels(color, STEPS, SIDE_STEP))
        height, width = coarse.shape[:2]
        centers = (np.mgrid[:height, :width][::-1].reshape(2, -1).T + 0.5) / [width, height]
        image = {
            "image": coarse.reshape(1, -1, WIDTH),
            "positions": _position_codes(centers, self._image_waves)[None],
            "middle": _nested(middle, 1),
            "fine": _nested(fine, 2),
        }
        tokens = np.array([*map(self._tokens, boxes)])
        batches = np.split(tokens, range(BOXES_AT_ONCE, len(tokens), BOXES_AT_ONCE))
        answers = [decode(tokens=batch, **image) for batch in batches]
        odds, ious = _chosen(*map(np.concatenate, zip(*answers, strict=True)))
        nested = odds.reshape(-1, height, width, 2, 2, 2, 2)
        return nested.transpose(0, 1, 3, 5, 2, 4, 6).reshape(-1, 4 * height, 4 * width), ious

    def _tokens(self, box: np.ndarray) -> np.ndarray:
        codes = _position_codes(box.reshape(2, 2) + 0.5 / TRAINED_SIDE, self._box_waves)
        return np.vstack([self._first_tokens, codes + self._corners, self._last_token])


def _position_codes(points: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """Return the Fourier features of Nx2 points, given as shares of the picture."""
    phases = (2 * np.pi * np.einsum("np,pc->nc", 2 * points - 1, waves)).astype(np.float32)
    return np.hstack([np.sin(phases), np.cos(phases)])


def _nested(image: np.ndarray, depth: int) -> np.ndarray:
    """List an image's pixels in the order that `depth` rounds of `_upscaled` produce."""
    side, channels = 2**depth, image.shape[2]
    halves = [2] * depth
    split = image.reshape(len(image) // side, *halves, -1, *halves, channels)
    axes = [axis for level in range(depth + 1) for axis in (level, level + depth + 1)]
    return split.transpose(*axes, -1).reshape(1, -1, channels)


def _chosen(odds: np.ndarray, ious: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose each box's first mask if it is stable, or else the best of its others."""
    inner, outer = ((odds[:, 0] > sign * STABILITY_MARGIN).sum(axis=1) for sign in (1, -1))
    choices = np.where(inner >= LEAST_STABILITY * outer, 0, 1 + ious[:, 1:].argmax(axis=1))
    rows = np.arange(len(odds))
    return odds[rows, choices], ious[rows, choices]


def _decoder(graph: Graph) -> list[Value]:
    """Add the mask decoder. Return boxes x masks x pixels of log-odds, and the masks' IoUs."""
    tokens, image = _two_way_transformer(graph)
    image = _upscaled(graph, image, "upscale_conv1", graph.input("middle", 1, None, WIDTH // 4))
    image = graph.op("Gelu", graph.layer_norm(image, "mask_decoder.upscale_layer_norm"))
    image = _upscaled(graph, image, "upscale_conv2", graph.input("fine", 1, None, WIDTH // 8))
    filters = [
        _perceptron(graph, tokens, FIRST_MASK_TOKEN + index, f"output_hypernetworks_mlps.{index}")
        for index in range(MASKS_PER_BOX)
    ]
    odds = graph.op(
        "FusedMatMul", graph.op("Concat", *filters, axis=1), graph.op("Gelu", image), transB=1
    )
    ious = graph.op("Sigmoid", _perceptron(graph, tokens, IOU_TOKEN, "iou_prediction_head"))
    return [odds, graph.reshape(ious, 0, -1)]


def _two_way_transformer(graph: Graph) -> tuple[Value, Value]:
    """Let each box's tokens and the image attend to each other, and return both."""
    tokens = prompts = graph.input("tokens", None, None, WIDTH)
    # The boxes share one image until it has first attended to them.
    image, positions = (graph.input(name, 1, None, WIDTH) for name in ("image", "positions"))
    prefix = "mask_decoder.transformer"

    def attend(name: str, *inputs: Value) -> Value:
        layers = [f"{prefix}.{name}.{part}_proj" for part in "qkv"]
        query, key, value = map(graph.linear, inputs, layers)
        width = len(graph.weights[f"{layers[0]}.bias"])
        attended = graph.attention(query, key, value, HEADS, width)
        return graph.linear(attended, f"{prefix}.{name}.o_proj")

    def norm(name: str, x: Value) -> Value:
        return graph.layer_norm(x, f"{prefix}.{name}", DECODER_EPSILON)

    for index in range(DECODER_LAYERS):
        layer = f"layers.{index}"
        placed = graph.add(tokens, prompts) if index else tokens
        change = attend(f"{layer}.self_attn", placed, placed, tokens)
        tokens = norm(f"{layer}.layer_norm1", graph.add(tokens, change) if index else change)
        placed, placed_image = graph.add(tokens, prompts), graph.add(image, positions)
        change = attend(f"{layer}.cross_attn_token_to_image", placed, placed_image, image)
        tokens = norm(f"{layer}.layer_norm2", graph.add(tokens, change))
        hidden = graph.op("Relu", graph.linear(tokens, f"{prefix}.{layer}.mlp.proj_in"))
        change = graph.linear(hidden, f"{prefix}.{layer}.mlp.proj_out")
        tokens = norm(f"{layer}.layer_norm3", graph.add(tokens, change))
        placed = graph.add(tokens, prompts)
        change = attend(f"{layer}.cross_attn_image_to_token", placed_image, placed, tokens)
        image = norm(f"{layer}.layer_norm4", graph.add(image, change))
    placed, placed_image = graph.add(tokens, prompts), graph.add(image, positions)
    change = attend("final_attn_token_to_image", placed, placed_image, image)
    return norm("layer_norm_final_attn", graph.add(tokens, change)), image


def _upscaled(graph: Graph, image: Value, name: str, detail: Value) -> Value:
    """Apply a transposed 2x2 convolution, which replaces each listed pixel by its four quarters."""
    weight, bias = graph.weights.layer(f"mask_decoder.{name}")
    matrix = weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))
    quarters = graph.affine(image, matrix, np.tile(bias, 4))
    return graph.add(graph.reshape(quarters, 0, -1, len(bias)), detail)


def _perceptron(graph: Graph, tokens: Value, index: int, name: str) -> Value:
    x = graph.slice(tokens, 1, index, index + 1)
    for layer in ("proj_in", "layers.0"):
        x = graph.op("Relu", graph.linear(x, f"mask_decoder.{name}.{layer}"))
    return graph.linear(x, f"mask_decoder.{name}.proj_out")
