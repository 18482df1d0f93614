"""Fits the U-Nets with PyTorch, and writes them as ONNX in 8-bit integers."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from sal_ros.networks.unet import INPUTS, LEVELS, OUTPUTS, SIZE_STEP, VECTOR
from sal_ros.simulation.materials import smooth_noise
from training.boosting import SEED
from training.network_data import Inputs
from training.optimizer import Optimizer
from training.pixel_targets import pixel_targets
from training.quantization import quantize
from training.unet import UNet, load_weights

BATCH = 12
STILL_SHARE = 0.25  # the share of colour pictures whose optical flow is erased
COLOR_ONLY_SHARE = 0.06  # the share of RGB-D pictures whose depth is erased
HOLED_SHARE = 0.1  # the share of RGB-D pictures that lose a part of their depth
TYPICAL_AREA = 150  # pixels; smaller objects weigh more per pixel, so that each object counts


def fit_network(inputs: Inputs, start: Path | None, path: Path, steps: int) -> None:
    """Fit a U-Net, from the weights at `start` or else from random ones, and write it to `path`."""
    torch.manual_seed(SEED)
    rng, net = np.random.default_rng(SEED), UNet(inputs.planes.shape[1])
    if start:
        load_weights(net, start, sample=_batch(inputs, rng, 8 * BATCH)[0])
    net = net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = Optimizer(net, steps, is_continued=bool(start))
    for _ in range(steps):
        planes, targets = _batch(inputs, rng, BATCH)
        optimizer.step(_loss(net(planes).contiguous().view(BATCH, len(OUTPUTS), -1), targets))
    _export(net, path)
    quantize(path, inputs.planes, SEED)


def _batch(
    inputs: Inputs, rng: np.random.Generator, size: int
) -> tuple[torch.Tensor, torch.Tensor]:
    rows = rng.integers(len(inputs.planes), size=size)
    planes, labels = inputs.planes[rows], inputs.labels[rows]
    mirrored = np.s_[: size // 2]
    planes[mirrored], labels[mirrored] = planes[mirrored, ..., ::-1], labels[mirrored, :, ::-1]
    planes[mirrored, VECTOR] *= -1
    for picture in planes:
        if len(picture) == len(INPUTS):
            picture[3:] *= _kept_depth(picture[INPUTS.index("log_depth")], rng)
        else:
            picture[3:] *= rng.random() > STILL_SHARE
    batch = torch.from_numpy(planes).float().div_(LEVELS)
    batch[:, :3] = _recolored(batch[:, :3])
    padding = -batch.shape[2] % SIZE_STEP
    batch = functional.pad(batch, (0, 0, 0, padding))
    targets = torch.from_numpy(pixel_targets(np.pad(labels, ((0, 0), (0, padding), (0, 0)))))
    return batch.contiguous(memory_format=torch.channels_last), targets


def _kept_depth(log_depth: np.ndarray, rng: np.random.Generator) -> np.ndarray | bool:
    """Return where a picture keeps its depth: nowhere, in the near part, in patches or everywhere.

    Erasing depth at random keeps the network from taking holes for a sign of objects.
    """
    draw = rng.random()
    if draw < COLOR_ONLY_SHARE:
        return False
    if draw < COLOR_ONLY_SHARE + HOLED_SHARE / 2:
        return log_depth < np.quantile(log_depth, rng.uniform(0.55, 0.95))
    if draw < COLOR_ONLY_SHARE + HOLED_SHARE:
        return smooth_noise(rng, log_depth.shape, (6, 8)) < rng.uniform(0.6, 1.6)
    return True


def _recolored(colors: torch.Tensor) -> torch.Tensor:
    """Vary the saturation, white balance, black level and lighting of colours from -2 to 2."""

    def uniform(low: float, high: float, channels: int = 1) -> torch.Tensor:
        return torch.empty(len(colors), channels, 1, 1).uniform_(low, high)

    grey = colors.mean(1, keepdim=True)
    light = torch.lerp(grey, colors, uniform(0.35, 1.15)) + 2
    uneven = torch.randn(len(colors), 1, 5, 6).mul(uniform(0, 0.25)).exp()
    light *= functional.interpolate(uneven, colors.shape[2:], mode="bilinear")
    gain = uniform(0.75, 1.25) * uniform(0.92, 1.08, 3)
    return (light * gain + uniform(-2.1, -1.6)).clamp_(-2, 2)


def _loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Return the training loss for outputs and targets that are both N x planes x pixels."""
    classes, offsets, log_spreads = outputs.split([3, 2, 2], dim=1)
    true_classes, true_offsets, true_spreads, area, known = targets.split([3, 2, 2, 1, 1], dim=1)
    is_thing = true_classes[:, :2].sum(1, keepdim=True)
    emphasis = (TYPICAL_AREA / area).sqrt().clamp(0.3, 2.5) * is_thing
    weights = torch.cat([emphasis.clamp(min=1), torch.ones_like(area), 2 + 0 * area], 1)
    entropy = functional.binary_cross_entropy_with_logits(classes, true_classes, weights * known)
    offset_errors = (offsets * log_spreads.clamp(max=5).exp() - true_offsets).abs() / true_spreads
    errors = offset_errors.log1p() + (log_spreads - true_spreads.log()).abs()
    return 4 * (entropy + (errors * emphasis).mean())


def _export(net: UNet, path: Path) -> None:
    plain = UNet(net.inputs).eval()
    plain.load_state_dict(net.state_dict())
    torch.onnx.export(
        plain,
        (torch.zeros(1, net.inputs, 128, 160),),
        path,
        input_names=["planes"],
        output_names=["blocks"],
        dynamic_axes={"planes": {2: "height", 3: "width"}, "blocks": {2: "rows", 3: "columns"}},
        opset_version=13,
        dynamo=False,
    )
