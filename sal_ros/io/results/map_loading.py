"""Reads a result folder's map without changing it. A map holds numbers and text, never code."""

import contextlib
import dataclasses
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.config import Workspace
from sal_ros.data.frame import checked_pose
from sal_ros.data.network_prediction import EMBEDDING_LENGTH
from sal_ros.data.privacy import Privacy
from sal_ros.errors import DamagedFrameError
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.entries import box_of, fingerprint, read_view
from sal_ros.io.results.files import CANDIDATES, MAP, MAP_FOLDER
from sal_ros.io.results.map_parts import clouds_of, has_part, image_of, read_part
from sal_ros.io.results.reading import (
    NoMapError,
    label_of,
    read_run,
    read_versioned,
    refusing_damage,
)
from sal_ros.io.results.rebuilding import rebuild_map
from sal_ros.localization.keyframe import Keyframe
from sal_ros.mapping.gallery import Gallery, GalleryEntry
from sal_ros.mapping.labels import checked_label
from sal_ros.mapping.objects import Details
from sal_ros.mapping.serialization import Arrays, objects_of
from sal_ros.mapping.shape.fusion import CloudFusion
from sal_ros.mapping.shape.triangulation import Bearings
from sal_ros.state.saved_map import Origin, SavedMap

logger = logging.getLogger(__name__)


def load_map(folder: str | os.PathLike[str]) -> SavedMap:
    """Load a result's map for `Discovery(map=...)`, or rebuild it if the result has none."""
    folder = Path(folder).expanduser().absolute()
    with reading_result(folder, untouched=True), refusing_damage(folder):
        run = read_run(folder)
        if not (folder / MAP).exists() and "visit" in run and not run["has_map"]:
            raise NoMapError(f"{folder} was stopped before it saved a map. Give an earlier result.")
        listed = read_versioned(folder, CANDIDATES)["candidates"]
        origin = Origin(folder, int(run.get("visit", 1)), fingerprint(listed), {}, set())
        saved = _read_map(origin, run, listed) if "visit" in run else rebuild_map(origin, listed)
        for entry in listed:  # Another program, or the user, may have named them since.
            if "label" in entry and (details := saved.objects.details.get(entry["id"])):
                details.label = label_of(entry)
    objects = saved.objects
    origin.with_views.update(
        id for id in objects.candidate_ids if objects.details[id].gallery.views
    )
    return saved


def _read_map(origin: Origin, run: dict[str, Any], listed: list[dict[str, Any]]) -> SavedMap:
    """Read a map, doing without files that were removed, but refusing files that have changed."""
    folder = origin.folder
    index = read_versioned(folder, MAP) if (folder / MAP).exists() else None
    if index and all(has_part(folder, name) for name in index["objects"]):
        saved = _read_objects(origin, index)
    else:
        logger.warning(
            "%s lacks %s or files under %s/, so its map is rebuilt from the candidates. Their ids, "
            "labels, boxes and views are kept. The evidence about them is lost%s.",
            *(folder, MAP, MAP_FOLDER, "" if index else ", and so are the keyframes"),
        )
        saved = rebuild_map(origin, listed)
        next_id = max(saved.next_id, int((index or run).get("next_id", 1)))
        next_world = max(saved.next_world, int(index["next_world"]) if index else 1)
        saved = dataclasses.replace(saved, next_id=next_id, next_world=next_world)
    keyframes = _read_keyframes(folder, index["keyframes"] if index else [])
    return dataclasses.replace(saved, keyframes=keyframes)


def _read_keyframes(folder: Path, listed: list[dict[str, Any]]) -> tuple[Keyframe, ...]:
    keyframes = []
    for each in (each for each in listed if has_part(folder, each["image"])):
        image = image_of(*read_part(folder, each["image"]))
        pose = Pose(checked_pose(each["pose"]), CoordinateFrame.named(each["world_frame"]))
        keyframes.append(Keyframe(image, pose, 0.0, float(each["hidden"]), storable=image))
    if len(keyframes) < len(listed):
        logger.warning(
            "%s lacks %d of its %d keyframes. Without poses, the camera can find the places that "
            "they showed only by three known objects.",
            *(folder, len(listed) - len(keyframes), len(listed)),
        )
    return tuple(keyframes)


def _read_objects(origin: Origin, index: dict[str, Any]) -> SavedMap:
    parts = [read_part(origin.folder, name) for name in index["objects"]]
    next_id = int(index["next_id"])
    objects = objects_of([arrays for arrays, _ in parts], index["given_worlds"], next_id)
    for arrays, notes in parts:
        objects.details.update(_details(origin, arrays, notes))
    privacy = Privacy(Workspace(**index.get("workspace", {})), index.get("workspace_frame", ""))
    known = set(objects.candidate_ids)
    for details in objects.details.values():
        details.seen_with &= known
    return SavedMap(objects, (), next_id, int(index["next_world"]), origin, privacy)


def _details(origin: Origin, arrays: Arrays, notes: Any) -> Iterator[tuple[int, Details]]:
    clouds, histograms = iter(clouds_of(arrays, notes["clouds"])), iter(arrays["view_histograms"])
    embeddings = iter(arrays.get("embeddings", ()))
    for id, note in zip(arrays["records"]["id"].tolist(), notes["objects"], strict=True):
        if note["entry"]:
            origin.entries[id] = note["entry"]
        views = [(each, next(histograms)) for each in note["views"]]
        gallery = Gallery([*_gallery_entries(origin, id, views)] if views and note["entry"] else ())
        fusion = CloudFusion(next(clouds) if note["has_cloud"] else None)
        label = note["label"] and checked_label(*note["label"])
        own = Details([*map(int, note["merged"])], gallery, fusion, set(note["seen_with"]), label)
        if box := box_of(note.get("triangulated")):
            own.bearings = Bearings(box.frame_id, (), box)
        if note.get("has_embedding"):
            own.embedding = next(embeddings).astype(np.float32).reshape(EMBEDDING_LENGTH)
        yield id, own


def _gallery_entries(
    origin: Origin, id: int, views: list[tuple[dict[str, Any], np.ndarray]]
) -> Iterator[GalleryEntry]:
    """Yield an object's views, skipping lost pictures, since the map is valid without them."""
    listed = {Path(each["image"]).stem: each for each in json.loads(origin.entries[id])["views"]}
    for geometry, histogram in (each for each in views if each[0]["stem"] in listed):
        direction = geometry["direction"] and np.array(geometry["direction"], float).reshape(3)
        with contextlib.suppress(DamagedFrameError):
            view = read_view(origin.folder, id, listed[geometry["stem"]] | geometry)
            yield GalleryEntry(view, direction, histogram, None)
