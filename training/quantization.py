"""Converts a U-Net's ONNX file to 8-bit integers, in which it runs about twice as fast."""

from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from sal_ros.networks.unet import padded_input

CALIBRATION_PICTURES = 64


class _Pictures(CalibrationDataReader):
    def __init__(self, planes: np.ndarray, seed: int) -> None:
        chosen = np.random.default_rng(seed).permutation(len(planes))[:CALIBRATION_PICTURES]
        self._inputs = ({"planes": padded_input(each)} for each in planes[chosen])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantize(path: Path, planes: np.ndarray, seed: int) -> None:
    """Replace a float network, with ranges that suit some of N pictures of int8 input planes."""
    model = onnx.load(path)
    quantize_static(
        model,
        path,
        _Pictures(planes, seed),
        QuantFormat.QOperator,
        per_channel=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QUInt8,  # Signed ones overflow on x86 processors without VNNI.
        nodes_to_exclude=[model.graph.node[-1].name],  # Its outputs differ too much in range.
    )


def float_weights(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the weight and the bias of each convolution of a quantised network, in order."""
    graph = onnx.load(path).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    layers = []
    for node in graph.node:
        if node.op_type == "QLinearConv":
            input_step, weight, steps, zeros, bias = (
                arrays[node.input[n]] for n in (1, 3, 4, 5, 8)
            )
            centered = weight.T.astype(np.float32) - zeros
            layers.append(((centered * steps).T.copy(), bias * steps * input_step))
        elif node.op_type == "Conv":
            layers.append((arrays[node.input[1]], arrays[node.input[2]]))
    return layers
