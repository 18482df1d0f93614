"""Reads the map of versions 0.2 and 0.3: `map.json`, and the `.npz` parts that it names."""

import hashlib
import io
import itertools
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.lib.recfunctions import rename_fields

from sal_ros.data.cloud import Cloud
from sal_ros.data.frame import checked_pose
from sal_ros.data.keyframe import NORMAL_STRIDE, Edge, Keyframe, Picture, Scene
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.files import OLD_MAP_FOLDER
from sal_ros.io.results.map_objects import SavedDetails, cloud_of
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.serialization import Arrays, finite, objects_of

_RENAMED_FIELDS = {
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


def read_old_graph(
    folder: Path, index: dict[str, Any], visit: int
) -> tuple[tuple[Keyframe, ...], tuple[Edge, ...]]:
    """Return the keyframes whose files are still there, chained by edges in their listed order."""
    listed = index["keyframes"]
    present = [each for each in listed if _has_part(folder, each["image"])]
    if len(present) < len(listed):
        logger.warning(
            "%s lacks %d of its %d keyframes. Without poses, the camera can find the places that "
            "they showed only by three known objects.",
            *(folder, len(listed) - len(present), len(listed)),
        )
    keyframes = []
    for id, each in enumerate(present, 1):
        pose = Pose(checked_pose(each["pose"]), CoordinateFrame.named(each["world_frame"]))
        picture = _picture_of(*_read_part(folder, each["image"]))
        keyframes.append(Keyframe(id, visit, 0, "", pose, picture))
    by_world = sorted(keyframes, key=lambda each: each.pose.world.name)
    return tuple(keyframes), tuple(
        Edge(first.id, second.id, first.pose.distance_to(second.pose))
        for first, second in itertools.pairwise(by_world)
        if first.pose.world == second.pose.world
    )


def _picture_of(arrays: Arrays, notes: dict[str, Any]) -> Picture:
    """Convert a keyframe's lightness image and its subsampled points and normals."""
    lightness = arrays["grey"].astype(np.uint8)
    (height, width), neutral = lightness.shape, np.full_like(lightness, 128)
    color = cv2.cvtColor(np.dstack([lightness, neutral, neutral]), cv2.COLOR_Lab2RGB)
    shape = lightness[::NORMAL_STRIDE, ::NORMAL_STRIDE].shape
    points, normals = (arrays[name].reshape(*shape, 3) for name in ("points", "normals"))
    depth = (points[..., 2] * normals.any(axis=2)).astype(np.float32)
    depth = depth.repeat(NORMAL_STRIDE, 0).repeat(NORMAL_STRIDE, 1)[:height, :width]
    camera, noise = Camera(**notes["camera"]), np.float32(notes["noise"])
    scene = Scene(camera, color, depth, np.zeros(depth.shape, bool), noise, has_color=False)
    return Picture.of(scene, normals.astype(np.float32))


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
