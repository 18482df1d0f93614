"""Builds ONNX graphs from a model's safetensors, so that no converted model is stored anywhere.

Only operators that ONNX Runtime 1.12 has are used: no later release installs beside the NumPy of
Ubuntu 22.04.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from sal_ros.networks import onnx_format
from sal_ros.networks.runtime import Session, gpu_providers

Value = str  # the name of a tensor in a graph
RUNTIME_DOMAIN = "com.microsoft"
OPSETS = {"": 16, RUNTIME_DOMAIN: 1}
RUNTIME_OPERATORS = ("DynamicQuantizeMatMul", "FastGelu", "FusedMatMul", "Gelu")
# With larger weights, x86 processors without VNNI overflow in their 16-bit sums.
LARGEST_INT8_WEIGHT = 63
TINY = 1e-12
END = np.iinfo(np.int64).max


class Weights:
    """The tensors of some safetensors files. Index it by name to read one as float32."""

    def __init__(self, paths: Iterable[Path]) -> None:
        files = [safe_open(str(path), "numpy") for path in paths]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file(name).get_tensor(name).astype(np.float32, copy=False)

    def lazy(self, name: str) -> Any:
        """Return a tensor that is read only where it is sliced, in the file's own type."""
        return self._file(name).get_slice(name)

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a layer's weight and bias."""
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def _file(self, name: str) -> Any:
        if name not in self._files:
            raise ValueError(f"the weights lack the tensor {name}")
        return self._files[name]


class Graph:
    """A graph under construction. Each method adds operators and returns the name of their result.

    While `int8` is set, new linear layers multiply in 8-bit integers. With `lends_weights`, the
    runtime reads the weights from our arrays in each call: it then starts sooner, and runs a
    little slower. A GPU gains from neither, so both are ignored there.
    """

    def __init__(self, weights: Weights, lends_weights: bool = False) -> None:
        self.weights, self.int8 = weights, False
        self._lends, self._is_on_cpu = lends_weights, not gpu_providers()
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._inputs: list[bytes] = []
        self._lent: dict[str, np.ndarray] = {}

    def input(self, name: str, *shape: int | None) -> Value:
        """Declare a float32 input. A side of `None` may differ from call to call."""
        self._inputs.append(onnx_format.variable(name, shape))
        return name

    def session(self, outputs: Sequence[Value], threads: int) -> Session:
        """Load the finished graph into the runtime."""
        results = [onnx_format.variable(name) for name in outputs]
        model = onnx_format.model(self._nodes, self._constants, self._inputs, results, OPSETS)
        return Session(model, self._lent, threads)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """Add any ONNX operator. Inputs that are arrays, lists or numbers become constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        domain = RUNTIME_DOMAIN if kind in RUNTIME_OPERATORS else ""
        self._nodes.append(onnx_format.node(kind, domain, names, output, attributes))
        return output

    def add(self, first: Any, second: Any) -> Value:
        """Add two tensors, which broadcast as in NumPy."""
        return self.op("Add", first, second)

    def reshape(self, x: Value, *shape: int) -> Value:
        """Reshape a tensor. A side of 0 keeps its length, and one of -1 takes what remains."""
        return self.op("Reshape", x, shape)

    def transpose(self, x: Value, *axes: int) -> Value:
        """Put a tensor's axes in another order."""
        return self.op("Transpose", x, perm=axes)

    def slice(self, x: Value, axis: int, start: int, end: int = END) -> Value:
        """Take a range along one axis."""
        return self.op("Slice", x, [start], [end], [axis])

    def resized_like(self, planes: np.ndarray, other: Value) -> Value:
        """Resize 1xCxHxW planes bicubically to the height and width of another tensor."""
        # Resizing is linear, and two matrix products do it far sooner than the operator itself.
        shape, matrices = self.op("Shape", other), []
        for axis in (2, 3):
            side = planes.shape[axis]
            size = self.op("Concat", self.slice(shape, 0, axis, axis + 1), [side], axis=0)
            matrices.append(self.op("Resize", np.eye(side), "", "", size, mode="cubic"))
        down, across = matrices
        return self.op("MatMul", down, self.op("MatMul", planes, self.transpose(across, 1, 0)))

    def layer_norm(self, x: Value, name: str, epsilon: float = 1e-6) -> Value:
        """Apply the named layer normalisation to the last axis."""
        return self.op("LayerNormalization", x, *self.weights.layer(name), epsilon=epsilon)

    def linear(self, x: Value, name: str) -> Value:
        """Apply the named linear layer to the last axis."""
        return self.affine(x, *self.weights.layer(name))

    def affine(self, x: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """Multiply the last axis by a weight of shape outputs x inputs, and add a bias."""
        weight = weight.reshape(len(weight), -1)
        if self._lends and self._is_on_cpu:
            name = self.input(f"weight_{len(self._lent)}", *weight.shape)
            self._lent[name] = weight
            return self.add(self.op("FusedMatMul", x, name, transB=1), bias)
        if self.int8 and self._is_on_cpu:
            return self.add(self._int8_product(x, weight), bias)
        return self.add(self.op("MatMul", x, weight.T), bias)

    def attention(self, query: Value, key: Value, value: Value, heads: int, width: int) -> Value:
        """Apply multi-head attention to tensors of shape batch x tokens x width."""
        query, key, value = (self.reshape(x, 0, 0, heads, -1) for x in (query, key, value))
        query = self.op("Mul", self.transpose(query, 0, 2, 1, 3), (width / heads) ** -0.5)
        shares = self.op("Softmax", self.op("MatMul", query, self.transpose(key, 0, 2, 3, 1)))
        mixed = self.op("MatMul", shares, self.transpose(value, 0, 2, 1, 3))
        return self.reshape(self.transpose(mixed, 0, 2, 1, 3), 0, 0, width)

    def _int8_product(self, x: Value, weight: np.ndarray) -> Value:
        """Scale each token by itself, so that a few large ones cost the others no precision."""
        steps = (np.abs(weight).max(axis=1) + TINY) / LARGEST_INT8_WEIGHT
        integers = np.rint(weight / steps[:, None]).astype(np.int8)
        sizes = self.add(self.op("ReduceMax", self.op("Abs", x), axes=[-1]), TINY)
        product = self.op("DynamicQuantizeMatMul", self.op("Div", x, sizes), integers.T, steps)
        return self.op("Mul", product, sizes)

    def _constant(self, values: Any) -> Value:
        array = np.asarray(values)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        name = f"constant_{len(self._constants)}"
        self._constants.append(onnx_format.constant(name, array))
        return name
