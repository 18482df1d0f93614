"""The detection head of `--learned` in PyTorch. `sal_ros/networks/head.py` runs its weights."""

from typing import NamedTuple

import torch
from torch import nn

from sal_ros.networks.dinov2 import LAYERS, WIDTH
from sal_ros.networks.head import DILATIONS, NEIGHBOURS, STRIDE

COARSE, FINE = 96, 48  # channels


class Answer(NamedTuple):
    """The head's output for N x h x w cells. The first three are log-odds."""

    object: torch.Tensor
    person: torch.Tensor
    fit: torch.Tensor  # the IoU of its box with the true one
    boxes: torch.Tensor  # x 4: left, top, right and bottom, in cells


def _layer(before: int, after: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, 1, dilation * (size // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Head(nn.Module):
    """The head's layers, whose names are those of the tensors in its file."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Dropout2d(0.1), _layer(len(LAYERS) * WIDTH, COARSE, 1))
        self.likeness = _layer(len(LAYERS) * len(NEIGHBOURS), COARSE)
        self.context = nn.ModuleList(_layer(COARSE, COARSE, 3, step) for step in DILATIONS)
        self.finer = nn.Sequential(nn.Conv2d(COARSE, 4 * FINE, 1), nn.PixelShuffle(2))
        self.detail = nn.Sequential(nn.Conv2d(3, FINE, STRIDE, STRIDE), nn.BatchNorm2d(FINE))
        self.last = nn.Sequential(nn.ReLU(), _layer(FINE, FINE), nn.Conv2d(FINE, 7, 3, padding=1))

    def forward(
        self, features: torch.Tensor, likeness: torch.Tensor, pixels: torch.Tensor
    ) -> Answer:
        """Detect objects in a batch. Each input is N x channels x height x width."""
        coarse = self.features(features) + self.likeness(likeness)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        planes = self.last(self.finer(coarse) + self.detail(pixels)).permute(0, 2, 3, 1)
        y, x = (torch.arange(side, device=planes.device) + 0.5 for side in planes.shape[1:3])
        centers = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
        reach = (planes[..., 3:] + 1).clamp(max=5).exp()
        boxes = torch.cat([centers - reach[..., :2], centers + reach[..., 2:]], -1)
        return Answer(planes[..., 0], planes[..., 1], planes[..., 2], boxes)


def box_iou(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Return the IoU of boxes that lie along the last axis. The other axes broadcast."""
    low, high = first[..., :2].maximum(second[..., :2]), first[..., 2:].minimum(second[..., 2:])
    shared = (high - low).clamp(min=0).prod(-1)
    ours, theirs = ((each[..., 2:] - each[..., :2]).prod(-1) for each in (first, second))
    return shared / (ours + theirs - shared + 1e-6)
