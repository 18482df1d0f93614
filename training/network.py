"""Fitting the network with PyTorch, and writing it as ONNX."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from sal_ros.proposals.network import INPUTS, LEVELS, OUTPUTS, SIZE_STEP
from sal_ros.simulation.materials import smooth_noise
from training.boosting import SEED
from training.network_data import Pictures, pixel_targets
from training.unet import UNet

STEPS, BATCH = 15_000, 12
MUON_RATE, ADAM_RATE = 0.012, 0.004
DECAY_SHARE = 0.6  # of the steps, over which the rates fall to nothing
COLOR_ONLY_SHARE = 0.1  # of the pictures, which lose their depth
HOLED_SHARE = 0.14
TYPICAL_AREA = 150  # pixels; those of smaller objects weigh more, so that each object counts


def fit_network(pictures: Pictures, path: Path, steps: int = STEPS) -> None:
    torch.manual_seed(SEED)
    rng, net = np.random.default_rng(SEED), UNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = _Optimizer(net)
    has_bfloat16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    running = 0.0
    for step in range(steps):
        inputs, targets = _batch(pictures, rng)
        with torch.autocast("cpu", enabled=has_bfloat16):
            outputs = net(inputs)
        loss = _loss(outputs.contiguous().float().view(BATCH, len(OUTPUTS), -1), targets)
        loss.backward()
        optimizer.step(min((step + 1) / 50, 1, (1 - step / steps) / DECAY_SHARE))
        running += loss.item()
        if (step + 1) % 500 == 0:
            print(f"network: step {step + 1} of {steps}, loss {running / 500:.3f}", flush=True)
            running = 0.0
    _export(net, path)


class _Optimizer:
    """Muon for the inner convolutions, which it fits in far fewer steps, and Adam for the rest."""

    def __init__(self, net: UNet) -> None:
        self._net = net
        is_inner = {p: p.ndim == 4 and p is not net.head.weight for p in net.parameters()}
        self._kernels = [p for p, inner in is_inner.items() if inner]
        # PyTorch's Muon takes only matrices. These share the kernels' memory.
        self._matrices = [self._as_matrix(kernel.detach()) for kernel in self._kernels]
        self._muon = torch.optim.Muon(self._matrices, weight_decay=0.02, momentum=0.9)
        self._adam = torch.optim.Adam([p for p, inner in is_inner.items() if not inner])

    def step(self, rate_share: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = self._as_matrix(kernel.grad)
        for optimizer, rate in [(self._muon, MUON_RATE), (self._adam, ADAM_RATE)]:
            optimizer.param_groups[0]["lr"] = rate_share * rate
            optimizer.step()
        self._net.zero_grad()

    @staticmethod
    def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
        return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _batch(pictures: Pictures, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    rows = rng.integers(len(pictures.inputs), size=BATCH)
    planes, labels = pictures.inputs[rows], pictures.labels[rows]
    mirrored = np.s_[: BATCH // 2]
    planes[mirrored], labels[mirrored] = planes[mirrored, ..., ::-1], labels[mirrored, :, ::-1]
    planes[mirrored, INPUTS.index("normal_x")] *= -1
    for picture in planes:
        picture[3:] *= _kept_depth(picture[INPUTS.index("log_depth")], rng)
    inputs = torch.from_numpy(planes).float().div_(LEVELS)
    inputs[:, :3] = _recolored(inputs[:, :3])
    padding = -inputs.shape[2] % SIZE_STEP
    inputs = functional.pad(inputs, (0, 0, 0, padding))
    targets = torch.from_numpy(pixel_targets(np.pad(labels, ((0, 0), (0, padding), (0, 0)))))
    return inputs.contiguous(memory_format=torch.channels_last), targets


def _kept_depth(log_depth: np.ndarray, rng: np.random.Generator) -> np.ndarray | bool:
    """Some pictures lose all depth, the far part or patches, so that holes mean no object."""
    fate = rng.random()
    if fate < COLOR_ONLY_SHARE:
        return False
    if fate < COLOR_ONLY_SHARE + HOLED_SHARE / 2:
        return log_depth < np.quantile(log_depth, rng.uniform(0.55, 0.95))
    if fate < COLOR_ONLY_SHARE + HOLED_SHARE:
        return smooth_noise(rng, log_depth.shape, (6, 8)) < rng.uniform(0.6, 1.6)
    return True


def _recolored(colors: torch.Tensor) -> torch.Tensor:
    """Other saturation, white balance and black level, and uneven light. The range is -2 to 2."""

    def uniform(low: float, high: float, channels: int = 1) -> torch.Tensor:
        return torch.empty(len(colors), channels, 1, 1).uniform_(low, high)

    grey = colors.mean(1, keepdim=True)
    light = torch.lerp(grey, colors, uniform(0.35, 1.15)) + 2
    uneven = torch.randn(len(colors), 1, 5, 6).mul(uniform(0, 0.25)).exp()
    light *= functional.interpolate(uneven, colors.shape[2:], mode="bilinear")
    gain = uniform(0.7, 1.25) * uniform(0.92, 1.08, 3)
    return (light * gain + uniform(-2.1, -1.6)).clamp_(-2, 2)


def _loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Both are N x planes x pixels."""
    classes, offsets, log_spreads = outputs.split([3, 2, 2], dim=1)
    true_classes, true_offsets, true_spreads, area = targets.split([3, 2, 2, 1], dim=1)
    is_thing = true_classes[:, :2].sum(1, keepdim=True)
    emphasis = (TYPICAL_AREA / area).sqrt().clamp(0.3, 2.5) * is_thing
    weights = torch.cat([emphasis.clamp(min=1), torch.ones_like(area), 2 + 0 * area], 1)
    entropy = functional.binary_cross_entropy_with_logits(classes, true_classes, weights)
    misses = (offsets * log_spreads.clamp(max=5).exp() - true_offsets).abs() / true_spreads
    errors = misses.log1p() + (log_spreads - true_spreads.log()).abs()
    return 4 * (entropy + (errors * emphasis).mean())


def _export(net: UNet, path: Path) -> None:
    plain = UNet().eval()
    plain.load_state_dict(net.state_dict())
    torch.onnx.export(
        plain,
        (torch.zeros(1, len(INPUTS), 128, 160),),
        path,
        input_names=["planes"],
        output_names=["blocks"],
        dynamic_axes={"planes": {2: "height", 3: "width"}, "blocks": {2: "rows", 3: "columns"}},
        opset_version=11,
        dynamo=False,
    )
