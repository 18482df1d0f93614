"""DINOv2's patch features of a picture."""

import cv2
import numpy as np
import torch
from torch.nn import functional
from transformers import Dinov2Model

from sal_ros.networks.head import LAYERS, PATCH

MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # ImageNet's, as both networks expect


def as_pixels(color: np.ndarray, count: int, step: int) -> torch.Tensor:
    """An RGB image as 1x3xHxW: about `count` squares of `step` pixels, in the same proportions."""
    height, width = color.shape[:2]
    zoom = np.sqrt(count / (height * width))
    size = [step * max(round(zoom * side), 1) for side in (width, height)]
    how = cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC
    normalized = (cv2.resize(color, size, interpolation=how) - np.array(MEAN)) / DEVIATION
    return torch.from_numpy(normalized.astype(np.float32)).permute(2, 0, 1)[None]


def patch_features(network: Dinov2Model, pixels: torch.Tensor) -> torch.Tensor:
    """As the head takes them."""
    states = network(pixels, output_hidden_states=True).hidden_states
    layers = [functional.layer_norm(states[n], states[n].shape[-1:]) for n in LAYERS[:-1]]
    tokens = torch.cat([*layers, network.layernorm(states[LAYERS[-1]]) / 2], -1)[:, 1:]
    return tokens.unflatten(1, [side // PATCH for side in pixels.shape[2:]]).permute(0, 3, 1, 2)
