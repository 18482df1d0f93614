"""Names surfaces by their height, and by how the map's keyframes show them."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.data.look import MOST_PICTURES, Crop, Look, Subject
from sal_ros.geometry.gravity import quarter_turns_of
from sal_ros.io.results.files import MAP
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.map_file import read_map_file
from sal_ros.io.results.map_keyframes import read_graph
from sal_ros.mapping.labels import Label
from sal_ros.semantics.looks import LazyView, embed_views
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.result_looks import ResultLooks

COMPARED = 12  # keyframes that are decoded for a surface
GROWTH = 2  # times its area, after which a surface is looked at again
ON_SURFACE = 0.04  # metres between a point and the plane
LEAST_CELLS = 150  # of a keyframe that show the surface
MARGIN = 0.3  # of a crop's size; legs, doors and taps tell what a surface is
NEAREST = 0.3  # metres ahead of the camera, from which a point can be projected

logger = logging.getLogger(__name__)


def name_surfaces(
    folder: Path, surfaces: Sequence[Entry], recogniser: Recogniser, looks: ResultLooks
) -> dict[int, Label | None]:
    """Return by id a name for each surface of a result, or None if in doubt."""
    keyframes, names = functools.cache(lambda: _keyframes(folder)), {}
    for surface in surfaces:
        subject = Subject(recogniser.model, surface["id"], is_surface=True)
        if needs_look(surface, look := looks.kept.get(subject)):
            views = surface_views(keyframes(), surface)
            looks.kept[subject] = embed_views(recogniser.embed, views, area_of(surface), look)
        names[surface["id"]] = name_surface(surface, looks.kept.get(subject), recogniser)
    return names


def name_surface(surface: Entry, look: Look | None, recogniser: Recogniser) -> Label | None:
    """Return a surface's name, or None if in doubt or if it still needs a look."""
    if (height := surface.get("height_above_floor")) == 0:
        return Label("floor", 1.0, is_suggested=True)
    # If the look has no picture, all words fit alike and the height alone decides.
    return recogniser.name_surface(look.mean, height) if look else None


def needs_look(surface: Entry, look: Look | None) -> bool:
    """Return whether a surface is no floor, and has no look or has outgrown it."""
    is_outgrown = not look or area_of(surface) > GROWTH * look.extent
    return is_outgrown and surface.get("height_above_floor") != 0


def area_of(surface: Entry) -> float:
    """Return the area of a surface's outline, in square metres."""
    corners = np.array(surface["outline"], float) - surface["outline"][0]
    return float(np.linalg.norm(np.cross(corners[:-1], corners[1:]).sum(axis=0)) / 2)


def surface_views(keyframes: Sequence[Keyframe], surface: Entry) -> list[LazyView]:
    """Return the crops of keyframes that show most of a surface, best first."""
    found = filter(None, (_view(each, surface) for each in _facing(keyframes, surface)))
    best = sorted(found, key=lambda each: -each.quality)[:MOST_PICTURES]
    return [each._replace(quality=each.quality / best[0].quality) for each in best]


def _keyframes(folder: Path) -> list[Keyframe]:
    if not (folder / MAP).exists():
        return []
    try:
        return [*read_map_file(folder, read_graph)[0]]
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

    near = (
        each for each in keyframes if each.picture and each.pose.world.name == surface["frame_id"]
    )
    return sorted(near, key=promise, reverse=True)[:COMPARED]


def _view(keyframe: Keyframe, surface: Entry) -> LazyView | None:
    """Return an upright crop around the cells that show a surface, with their number as quality."""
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
    (top, left), (bottom, right) = np.maximum(low - margin, 0).tolist(), (high + margin).tolist()
    rgb = np.rot90(scene.color[top:bottom, left:right], quarter_turns_of(up))
    crop = Crop(keyframe.stamp_ns, left, top, right - left, bottom - top)
    return LazyView(crop, len(cells), rgb.copy)
