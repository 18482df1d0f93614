"""Encodes and decodes coloured points as binary PLY."""

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.geometry.poses import fits_float32

VERTICES = {
    name: np.dtype([("point", kind, 3), ("color", "u1", 3)])
    for name, kind in [("float", "<f4"), ("double", "<f8")]
}


def encode_ply(cloud: Cloud) -> bytes:
    """Write floats, which every program reads, or doubles for a cloud far from the origin."""
    kind = "float" if fits_float32(cloud.points) else "double"
    vertices = np.empty(len(cloud.points), VERTICES[kind])
    vertices["point"], vertices["color"] = cloud.points, cloud.colors
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property {kind} {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    return "\n".join(header).encode("ascii") + vertices.tobytes()


def decode_ply(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and colours of what `encode_ply` wrote."""
    header, _, body = content.partition(b"end_header\n")
    vertices = np.frombuffer(body, VERTICES["double" if b"double x" in header else "float"])
    if not (len(vertices) and np.isfinite(vertices["point"]).all()):
        raise ValueError("a points.ply has no usable points")
    return vertices["point"].astype(float), vertices["color"].copy()
