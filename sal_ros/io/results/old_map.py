"""Reads the map of versions 0.2 and 0.3: `map.json`, and the `.npz` parts that it names."""

import hashlib
import io
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import rename_fields

from sal_ros.data.cloud import Cloud
from sal_ros.data.frame import checked_pose
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.files import OLD_MAP_FOLDER
from sal_ros.io.results.map_objects import SavedDetails, cloud_of
from sal_ros.localization.icp import STRIDE, Surface
from sal_ros.localization.keyframe import Keyframe, RgbdImage
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.serialization import Arrays, finite, objects_of

_RENAMED_FIELDS = {
    "doubt": "position_uncertainty",
    "witness": "absence_camera",
    "verdict_sum": "network_score_sum",
    "time_judged": "time_scored",
}

logger = logging.getLogger(__name__)


def read_old_objects(
    folder: Path, index: dict[str, Any]
) -> tuple[Objects, dict[int, SavedDetails]] | None:
    """Return the objects and their saved details, or None if a part of them was removed.

    `index` is the content of `map.json`.
    """
    if not all(_has_part(folder, name) for name in index["objects"]):
        return None
    parts = []
    details: dict[int, SavedDetails] = {}
    for arrays, notes in (_read_part(folder, name) for name in index["objects"]):
        parts.append(arrays | {"records": rename_fields(arrays["records"], _RENAMED_FIELDS)})
        details.update(_details(arrays, notes))
    return objects_of(parts, index["given_worlds"], int(index["next_id"])), details


def read_old_keyframes(folder: Path, index: dict[str, Any]) -> tuple[Keyframe, ...]:
    """Return the keyframes that `map.json` lists, less those whose files were removed."""
    listed = index["keyframes"]
    present = [each for each in listed if _has_part(folder, each["image"])]
    if len(present) < len(listed):
        logger.warning(
            "%s lacks %d of its %d keyframes. Without poses, the camera can find the places that "
            "they showed only by three known objects.",
            *(folder, len(listed) - len(present), len(listed)),
        )
    return tuple(_keyframe_of(each, *_read_part(folder, each["image"])) for each in present)


def _keyframe_of(listed: dict[str, Any], arrays: Arrays, notes: dict[str, Any]) -> Keyframe:
    """Decode a keyframe from its entry in `map.json`, and the arrays and notes of its part."""
    camera, grey = Camera(**notes["camera"]), arrays["grey"].astype(np.uint8, order="C")
    height, width = grey[::STRIDE, ::STRIDE].shape
    shades = arrays["shades"].astype(np.uint8, order="C").reshape(height, width)
    points, normals = (
        arrays[name].astype(np.float32, order="C").reshape(height, width, 3)
        for name in ("points", "normals")
    )
    noise, degeneracy = np.float32(notes["noise"]), float(notes["slackness"])
    image = RgbdImage(Surface.of(points, normals, shades, camera, noise, degeneracy), grey, camera)
    pose = Pose(checked_pose(listed["pose"]), CoordinateFrame.named(listed["world_frame"]))
    return Keyframe(image, pose, 0.0, float(listed["hidden"]), storable=image)


def _details(arrays: Arrays, notes: dict[str, Any]) -> Iterator[tuple[int, SavedDetails]]:
    clouds, histograms = _clouds(arrays, notes["clouds"]), iter(arrays["view_histograms"])
    embeddings = iter(arrays.get("embeddings", ()))
    for id, note in zip(arrays["records"]["id"].tolist(), notes["objects"], strict=True):
        cloud = next(clouds) if note["has_cloud"] else None
        embedding = next(embeddings).astype(np.float32) if note.get("has_embedding") else None
        own_histograms = [next(histograms) for _ in note["views"]]
        yield id, SavedDetails(note["entry"], note, cloud, own_histograms, embedding)


def _clouds(arrays: Arrays, notes: list[dict[str, Any]]) -> Iterator[Cloud]:
    offsets, colors = (arrays[name].reshape(-1, 3) for name in ("points", "point_colors"))
    origins, start = arrays["origins"].reshape(-1, 3).astype(float), 0
    for note, origin, box in zip(notes, origins, arrays["boxes"], strict=True):
        rows = slice(start, start := start + note["count"])
        known_box = box if note["has_box"] else None
        yield cloud_of(
            note, offsets[rows] + origin, colors[rows], arrays["weights"][rows], known_box
        )


def _has_part(folder: Path, name: str) -> bool:
    """Return whether a result has a part. A folder that may not be read raises an error."""
    try:
        (folder / OLD_MAP_FOLDER / Path(name).name).stat()
    except FileNotFoundError:
        return False
    return True


def _read_part(folder: Path, name: str) -> tuple[Arrays, Any]:
    """Return a part's arrays and notes. A part is named by its digest, which shows damage."""
    path = folder / OLD_MAP_FOLDER / Path(name).name
    content = path.read_bytes() if path.is_file() else b""
    if name != f"{OLD_MAP_FOLDER}/{hashlib.sha256(content).hexdigest()[:32]}.npz":
        raise ValueError(f"{name} is missing or has changed")
    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        arrays = {key: finite(array) for key, array in file.items()}
    return arrays, json.loads(arrays.pop("notes").tobytes())
