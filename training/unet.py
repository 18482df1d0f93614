"""The U-Net's layers. `sal_ros/networks/unet.py` describes its inputs and outputs."""

from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import interpolate

from sal_ros.networks.unet import OUTPUTS
from training.quantization import float_weights

WIDTHS = (32, 48, 64, 96)  # channels at each level, from the finest
DEPTHS = (0, 1, 2, 3)  # residual blocks; coarse ones cost least and see most


def _layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.layer(features)


class UNet(nn.Module):
    """A small U-Net that runs at any image size."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.inputs = inputs
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _layer(before, width, 4 if before == inputs else 3, stride=2),
                *(_Residual(width) for _ in range(depth)),
            )
            for before, width, depth in zip((inputs, *WIDTHS), WIDTHS, DEPTHS, strict=False)
        )
        pairs = list(zip(WIDTHS[:0:-1], WIDTHS[-2::-1], strict=True))
        self.narrowings = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairs)
        self.decoder = nn.ModuleList(_layer(fine, fine) for _, fine in pairs)
        self.head = nn.Conv2d(WIDTHS[0], 4 * len(OUTPUTS), 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Map N x inputs x H x W planes to `OUTPUTS` for each pixel of each 2x2 block."""
        skips = []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        for narrowing, layer, skip in zip(
            self.narrowings, self.decoder, skips[-2::-1], strict=True
        ):
            features = layer(skip + interpolate(narrowing(features), scale_factor=2.0))
        return self.head(features)


@torch.no_grad()
def load_weights(net: UNet, path: Path, sample: torch.Tensor) -> None:
    """Give the network the weights of an ONNX file.

    The file has its batch normalisations folded into the convolutions, so each is set up anew to
    leave the activations for the batch `sample` unchanged.
    """
    saved, biases = iter(float_weights(path)), []

    def load(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        if isinstance(layer, nn.Conv2d):
            weight, bias = map(torch.tensor, next(saved))
            layer.weight.copy_(weight)
            biases.append(bias if layer.bias is None else layer.bias.copy_(bias))
        elif isinstance(layer, nn.BatchNorm2d):
            layer.weight.copy_(inputs[0].std((0, 2, 3)))
            layer.bias.copy_(inputs[0].mean((0, 2, 3)) + biases[-1])

    hooks = [layer.register_forward_pre_hook(load) for layer in net.modules()]
    net(sample)
    for hook in hooks:
        hook.remove()
