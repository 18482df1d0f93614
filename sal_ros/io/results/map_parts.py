"""Encodes and reads the parts under `map/`: `.npz` files of arrays, each named by its digest."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Box, Supports
from sal_ros.geometry.camera import Camera
from sal_ros.io.results.files import MAP_FOLDER
from sal_ros.localization.icp import STRIDE, Surface
from sal_ros.localization.keyframe import RgbdImage
from sal_ros.mapping.serialization import Arrays


class Part(NamedTuple):
    """One file of a map: its path relative to the result folder, and its bytes."""

    name: str
    content: bytes


def encode_part(arrays: Arrays, notes: Any) -> Part:
    """Pack arrays into a part, together with `notes`, which may be any JSON value."""
    named: dict[str, Any] = {**arrays, "notes": np.frombuffer(json.dumps(notes).encode(), np.uint8)}
    np.savez(file := io.BytesIO(), **named)
    return Part(_name_of(file.getvalue()), file.getvalue())


def has_part(folder: Path, name: str) -> bool:
    """Return whether a result has a part. A folder that may not be read raises an error."""
    try:
        (folder / MAP_FOLDER / Path(name).name).stat()
    except FileNotFoundError:
        return False
    return True


def read_part(folder: Path, name: str) -> tuple[Arrays, Any]:
    """Return a part's arrays and notes. A missing or damaged part raises ValueError."""
    path = folder / MAP_FOLDER / Path(name).name
    if not path.is_file() or _name_of(content := path.read_bytes()) != name:
        raise ValueError(f"{name} is missing or has changed")
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        arrays = dict(file)
    fields = [each[name] for each in arrays.values() for name in each.dtype.names or ()]
    if not all(
        np.isfinite(each).all() for each in [*arrays.values(), *fields] if not each.dtype.names
    ):
        raise ValueError(f"{name} has numbers that are not finite")
    return arrays, json.loads(arrays.pop("notes").tobytes())


def cloud_arrays(clouds: list[Cloud]) -> tuple[Arrays, list[dict[str, Any]]]:
    """Convert clouds to concatenated arrays, and a JSON note for each cloud.

    Points are float32 offsets from their cloud's first point, since the world's origin may be far
    away.
    """

    def joined(pieces: list[np.ndarray], kind: type, *shape: int) -> np.ndarray:
        return np.concatenate([np.empty((0, *shape)), *pieces]).astype(kind)

    boxes = [each.box or Box("", np.zeros(3), np.zeros((3, 3)), np.zeros(3)) for each in clouds]
    arrays = {
        "points": joined([each.points - each.points[:1] for each in clouds], np.float32, 3),
        "point_colors": joined([each.colors for each in clouds], np.uint8, 3),
        "weights": joined([each.weights for each in clouds], np.int8),
        "origins": np.array([each.points[:1].sum(axis=0) for each in clouds]),
        "boxes": np.array([[box.center, box.size, *box.rotation] for box in boxes]),
    }
    notes = [
        {
            "frame_id": each.frame_id,
            "count": len(each.points),
            "has_box": bool(each.box),
            "supports": each.supports and [part.tolist() for part in each.supports],
        }
        for each in clouds
    ]
    return arrays, notes


def clouds_of(arrays: Arrays, notes: list[dict[str, Any]]) -> list[Cloud]:
    """Restore the clouds from the arrays and notes that `cloud_arrays` made."""
    points = arrays["points"].reshape(-1, 3)
    colors = arrays["point_colors"].astype(np.uint8).reshape(points.shape)
    weights = arrays["weights"].astype(np.int64).reshape(len(points))
    origins, boxes = arrays["origins"].reshape(-1, 3), arrays["boxes"].reshape(-1, 5, 3)
    clouds, start = [], 0
    for note, origin, box in zip(notes, origins.astype(float), boxes.astype(float), strict=True):
        rows, frame_id, supports = (
            slice(start, start := start + note["count"]),
            note["frame_id"],
            None,
        )
        if note["supports"]:
            up, levels = note["supports"]
            supports = Supports(np.array(up, float).reshape(3), np.array(levels, float).ravel())
        known = Box(frame_id, box[0], box[2:], box[1]) if note["has_box"] else None
        clouds.append(
            Cloud(
                frame_id,
                points[rows] + origin,
                colors[rows].copy(),
                weights[rows].copy(),
                supports,
                known,
            )
        )
    return clouds


def image_part(image: RgbdImage) -> Part:
    """Pack a keyframe's grey image, surface and camera into a part."""
    surface = image.surface
    arrays = {"grey": image.grey, "points": surface.points, "shades": surface.shades}
    notes = {
        "camera": vars(image.camera),
        "noise": float(surface.noise),
        "slackness": surface.degeneracy,  # Saved maps have this key, so it keeps its name.
    }
    return encode_part(arrays | {"normals": surface.normals.astype(np.float16)}, notes)


def image_of(arrays: Arrays, notes: dict[str, Any]) -> RgbdImage:
    """Restore a keyframe's image from the arrays and notes that `image_part` packed."""
    camera, grey = Camera(**notes["camera"]), arrays["grey"].astype(np.uint8, order="C")
    height, width = grey[::STRIDE, ::STRIDE].shape
    shades = arrays["shades"].astype(np.uint8, order="C").reshape(height, width)
    points, normals = (
        arrays[name].astype(np.float32, order="C").reshape(height, width, 3)
        for name in ("points", "normals")
    )
    noise, degeneracy = np.float32(notes["noise"]), float(notes["slackness"])
    return RgbdImage(Surface.of(points, normals, shades, camera, noise, degeneracy), grey, camera)


def _name_of(content: bytes) -> str:
    return f"{MAP_FOLDER}/{hashlib.sha256(content).hexdigest()[:32]}.npz"
