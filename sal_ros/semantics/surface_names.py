"""Names a result's surfaces by their height, and by how the map's keyframes show them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.geometry.gravity import quarter_turns_of
from sal_ros.io.results.files import MAP
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.map_file import read_map_file
from sal_ros.io.results.map_keyframes import read_graph
from sal_ros.mapping.labels import Label
from sal_ros.semantics.looks import Look
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.result_looks import ResultLooks

COMPARED, PICTURES = 12, 3  # keyframes that are decoded for a surface, and that are embedded
ON_SURFACE = 0.04  # metres between a point and the plane
LEAST_CELLS = 150  # of a keyframe that show the surface
MARGIN = 0.3  # of a crop's size; legs, doors and taps tell what a surface is
NEAREST = 0.3  # metres ahead of the camera, from which a point can be projected

logger = logging.getLogger(__name__)


def name_surfaces(
    folder: Path, surfaces: Sequence[Entry], recogniser: Recogniser, looks: ResultLooks
) -> dict[int, Label | None]:
    """Return by id a name for each surface, or None if in doubt."""
    keyframes, names = _keyframes(folder) if surfaces else [], dict[int, Label | None]()
    for surface in surfaces:
        if (height := surface.get("height_above_floor")) == 0:
            names[surface["id"]] = Label("floor", 1.0, is_suggested=True)
            continue
        found = [_crop(each, surface) for each in _facing(keyframes, surface)]
        best = sorted(filter(None, found), key=lambda each: -each[0])[:PICTURES]
        embeddings = [looks.embed(crop.tobytes(), crop.copy) for _, crop in best]
        # Without a picture, all words fit alike and the height alone decides.
        blank = np.zeros(recogniser.vocabulary.embeddings.shape[1])
        look = Look.of(embeddings, [cells for cells, _ in best]).mean if best else blank
        names[surface["id"]] = recogniser.name_surface(look, height)
    return names


def _keyframes(folder: Path) -> list[Keyframe]:
    if not (folder / MAP).exists():
        return []
    try:
        return [each for each in read_map_file(folder, read_graph)[0] if each.picture]
    except (ValueError, KeyError, OSError) as error:
        logger.warning("Surfaces are named without pictures, as %s cannot be read: %s", MAP, error)
        return []


def _facing(keyframes: Sequence[Keyframe], surface: Entry) -> list[Keyframe]:
    """Return the keyframes that would show most of a surface's outline, if nothing hid it."""
    outline = np.array(surface["outline"], float)
    corners = np.vstack([outline, (outline + outline.mean(axis=0)) / 2])

    def promise(keyframe: Keyframe) -> float:
        assert keyframe.picture
        pose, camera = keyframe.pose.matrix, keyframe.picture.camera
        points = (corners - pose[:3, 3]) @ pose[:3, :3]
        points = points[points[:, 2] > NEAREST]
        middle = np.array([camera.cx, camera.cy])
        is_inside = (np.abs(camera.project(points) - middle) < middle).all(axis=1)
        return float((1 / np.maximum(points[is_inside, 2], 1)).sum())

    near = (each for each in keyframes if each.pose.world.name == surface["frame_id"])
    return sorted(near, key=promise, reverse=True)[:COMPARED]


def _crop(keyframe: Keyframe, surface: Entry) -> tuple[int, np.ndarray] | None:
    """Return how many of a keyframe's cells show a surface, and an upright crop around them."""
    assert keyframe.picture
    scene, pose = keyframe.picture.scene(), keyframe.pose.matrix
    corners = (np.array(surface["outline"], float) - pose[:3, 3]) @ pose[:3, :3]
    up = np.array(surface["up"], float) @ pose[:3, :3]
    level = np.linalg.svd(up[None])[2][1:].T
    outline = (corners @ level).astype(np.float32)
    is_level = (np.abs((scene.points - corners[0]) @ up) < ON_SURFACE) & (scene.depth > 0)
    places = (scene.points[is_level] @ level).tolist()
    cells = np.argwhere(is_level)[[cv2.pointPolygonTest(outline, p, False) > 0 for p in places]]
    if len(cells) < LEAST_CELLS:
        return None
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    margin = int(MARGIN * (high - low).max())
    (top, left), (bottom, right) = np.maximum(low - margin, 0), high + margin
    return len(cells), np.rot90(scene.color[top:bottom, left:right], quarter_turns_of(up))
