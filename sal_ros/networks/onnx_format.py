"""Encodes the few messages of the ONNX format that our graphs need, as Protocol Buffers.

The `onnx` package could do this, but importing it takes most of a second, adds data types to the
host's NumPy, and needs a newer protobuf than ROS systems have. The field numbers are those of
onnx.proto.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

IR_VERSION = 8
_DATA_TYPES = {"float32": 1, "int8": 3, "int64": 7}
# An attribute's type: the field that holds its value, and the code that says so.
_ATTRIBUTE_TYPES = {float: (2, 1), int: (3, 2), str: (4, 3), list: (8, 7), tuple: (8, 7)}
_VARINT, _LENGTH_DELIMITED, _FIXED_32 = 0, 2, 5

Field = int | float | str | bytes | Sequence[int] | Sequence[str] | Sequence[bytes]


def model(
    nodes: list[bytes],
    constants: list[bytes],
    inputs: list[bytes],
    outputs: list[bytes],
    opsets: Mapping[str, int],
) -> bytes:
    """Encode a ModelProto from its encoded parts, and the version of each operator domain."""
    graph = _message({1: nodes, 2: "network", 5: constants, 11: inputs, 12: outputs})
    versions = [_message({1: domain, 2: version}) for domain, version in opsets.items()]
    return _message({1: IR_VERSION, 7: graph, 8: versions})


def node(
    kind: str, domain: str, inputs: list[str], output: str, attributes: Mapping[str, Field]
) -> bytes:
    """Encode a NodeProto. An attribute is a number, a string, or a list of integers."""
    encoded = []
    for name, value in attributes.items():
        field, code = _ATTRIBUTE_TYPES[type(value)]
        encoded.append(_message({1: name, field: value, 20: code}))
    return _message({1: inputs, 2: output, 3: output, 4: kind, 5: encoded, 7: domain})


def constant(name: str, array: np.ndarray) -> bytes:
    """Encode a TensorProto."""
    return _message({1: array.shape, 2: _DATA_TYPES[array.dtype.name], 8: name, 9: array.tobytes()})


def variable(name: str, shape: Iterable[int | None] | None = None) -> bytes:
    """Encode the ValueInfoProto of a float32 tensor. `None` leaves a side or the shape open."""
    tensor: dict[int, Field] = {1: _DATA_TYPES["float32"]}
    if shape is not None:
        tensor[2] = _message({1: [_message({1: side} if side else {}) for side in shape]})
    return _message({1: name, 2: _message({1: _message(tensor)})})


def _message(fields: Mapping[int, Field]) -> bytes:
    """Encode fields by their number. A list or a tuple is a repeated field."""
    parts: list[bytes] = []
    for number, values in fields.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if isinstance(value, int):
                parts += _varint(number << 3 | _VARINT), _varint(value)
            elif isinstance(value, float):
                parts += _varint(number << 3 | _FIXED_32), struct.pack("<f", value)
            else:
                data = value.encode() if isinstance(value, str) else value
                assert isinstance(data, bytes)
                parts += _varint(number << 3 | _LENGTH_DELIMITED), _varint(len(data)), data
    return b"".join(parts)


def _varint(number: int) -> bytes:
    rest, encoded = number % 2**64, bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])
