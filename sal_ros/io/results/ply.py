"""Coloured points as binary PLY."""

import numpy as np

from sal_ros.mapping.cloud import Cloud

VERTEX = np.dtype([("point", "<f4", 3), ("color", "u1", 3)])


def encode_ply(cloud: Cloud) -> bytes:
    vertices = np.empty(len(cloud.points), VERTEX)
    vertices["point"], vertices["color"] = cloud.points, cloud.colors
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        "end_header\n",
    ]
    return "\n".join(header).encode("ascii") + vertices.tobytes()


def decode_ply(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The points and colours of what `encode_ply` wrote."""
    vertices = np.frombuffer(content.partition(b"end_header\n")[2], VERTEX)
    if not (len(vertices) and np.isfinite(vertices["point"]).all()):
        raise ValueError("a points.ply has no usable points")
    return vertices["point"].astype(float), vertices["color"].copy()
