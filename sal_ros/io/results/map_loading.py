"""Reads a result folder's map without changing it. A map holds numbers and text, never code."""

import contextlib
import dataclasses
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.config import Workspace
from sal_ros.data.keyframe import Edge, Keyframe
from sal_ros.data.network_prediction import EMBEDDING_LENGTH
from sal_ros.data.privacy import Privacy
from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.annotations import annotated, annotation_of, edit_of, surface_labels
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.entries import box_of, fingerprint, read_view
from sal_ros.io.results.files import CANDIDATES, MAP, OLD_MAP, OLD_MAP_FOLDER
from sal_ros.io.results.locks import InUseError
from sal_ros.io.results.map_edits import read_edits
from sal_ros.io.results.map_file import read_map_file
from sal_ros.io.results.map_keyframes import read_graph
from sal_ros.io.results.map_looks import read_looks
from sal_ros.io.results.map_objects import SavedDetails, read_objects
from sal_ros.io.results.map_surfaces import read_surfaces
from sal_ros.io.results.map_tables import TableReader
from sal_ros.io.results.old_map import read_old_graph, read_old_objects
from sal_ros.io.results.parts import object_entries
from sal_ros.io.results.reading import (
    NoMapError,
    read_run,
    read_versioned,
    refusing_damage,
)
from sal_ros.io.results.rebuilding import rebuild_map
from sal_ros.io.results.sighting_entries import restore_sightings
from sal_ros.mapping.details import Details
from sal_ros.mapping.gallery import Gallery, GalleryEntry
from sal_ros.mapping.labels import checked_label
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.shape.fusion import CloudFusion
from sal_ros.runtime.progress import activity
from sal_ros.state.saved_map import Origin, SavedMap

LIVE_ATTEMPTS = 3  # how often a running result is read, if checkpoints keep overtaking the reader

logger = logging.getLogger(__name__)


class _Content(NamedTuple):
    """What a map's file holds, in either format. The views' pictures are not part of it."""

    meta: dict[str, Any]
    objects: Objects
    details: dict[int, SavedDetails]
    keyframes: tuple[Keyframe, ...]
    edges: tuple[Edge, ...]


@activity("Reading the map")
def load_map(folder: str | os.PathLike[str]) -> SavedMap:
    """Load a result's map for `Discovery(map=...)`, or rebuild it if the result has none.

    A result that is still being written gives its last checkpoint.
    """
    folder = Path(folder).expanduser().absolute()
    try:
        with reading_result(folder, untouched=True), refusing_damage(folder):
            return _load_at_rest(folder)
    except InUseError:
        if not (folder / MAP).exists():
            raise
    with refusing_damage(folder):
        return _load_live(folder)


def _load_at_rest(folder: Path) -> SavedMap:
    run, has_file = read_run(folder), (folder / MAP).exists()
    if not (has_file or (folder / OLD_MAP).exists()) and "visit" in run and not run["has_map"]:
        raise NoMapError(f"{folder} was stopped before it saved a map. Give an earlier result.")
    listed = object_entries(listing := read_versioned(folder, CANDIDATES))
    origin = Origin(folder, int(run.get("visit", 1)), fingerprint(listed), {}, set())
    if "visit" not in run:  # Version 0.1.0 saved no map.
        saved = rebuild_map(origin, listed)
    elif has_file:
        saved = _assemble(origin, read_map_file(folder, _read_tables))
    else:
        saved = _load_without_file(origin, run, listed)
    _take_corrections(saved.objects, origin, listing, listed)
    return _completed(origin, saved)


def _take_corrections(
    objects: Objects, origin: Origin, listing: dict[str, Any], listed: list[dict[str, Any]]
) -> None:
    """Let `candidates.json` overrule the map, since somebody may have typed into it."""
    for entry in listed:
        id, annotation = entry["id"], annotation_of(entry)
        details = objects.details.get(id)
        if "label" in entry and details and details.annotation != annotation:
            details.annotation = annotation
            if text := origin.entries.get(id):
                origin.entries[id] = json.dumps(annotated(json.loads(text), annotation))
    if "edits" in listing:
        objects.edits = [*map(edit_of, listing["edits"])]
    if "surfaces" in listing:
        objects.surface_labels = surface_labels(listing["surfaces"])


def _load_live(folder: Path) -> SavedMap:
    """Load a running result from its map alone, as its JSON files may be of another checkpoint."""
    for _ in range(LIVE_ATTEMPTS):
        content = read_map_file(folder, _read_tables)
        listed = (json.loads(each.entry) for each in content.details.values() if each.entry)
        origin = Origin(folder, int(content.meta["visit"]), fingerprint(listed), {}, set())
        saved = _assemble(origin, content)
        # The next checkpoint deletes the pictures that it no longer needs.
        if read_map_file(folder, lambda tables: tables.meta) == content.meta:
            break
    return _completed(origin, saved)


def _read_tables(tables: TableReader) -> _Content:
    objects, details = read_objects(tables)
    objects.surfaces = read_surfaces(tables)
    objects.edits, objects.surface_labels = read_edits(tables)
    return _Content(tables.meta, objects, details, *read_graph(tables))


def _load_without_file(
    origin: Origin, run: dict[str, Any], listed: list[dict[str, Any]]
) -> SavedMap:
    """Load a map of the earlier format, or rebuild a map whose files were removed."""
    folder = origin.folder
    index = read_versioned(folder, OLD_MAP) if (folder / OLD_MAP).exists() else None
    keyframes, edges = read_old_graph(folder, index, origin.visit) if index else ((), ())
    if index and (objects := read_old_objects(folder, index)):
        return _assemble(origin, _Content(index, *objects, keyframes, edges))
    logger.warning(
        "%s lacks %s, so its map is rebuilt from the candidates. Their ids, labels, boxes and "
        "views are kept. The evidence about them is lost%s.",
        folder,
        f"files under {OLD_MAP_FOLDER}/" if index else MAP,
        "" if index else ", and so are their histories and the keyframes",
    )
    saved = rebuild_map(origin, listed)
    next_id = max(saved.next_id, int((index or run).get("next_id", 1)))
    next_world = max(saved.next_world, int(index["next_world"]) if index else 1)
    return dataclasses.replace(
        saved, keyframes=keyframes, edges=edges, next_id=next_id, next_world=next_world
    )


def _assemble(origin: Origin, content: _Content) -> SavedMap:
    """Give the objects their details and views, and fill in the entries of `origin`."""
    meta, objects = content.meta, content.objects
    known = set(objects.candidate_ids)
    for id, saved in content.details.items():
        objects.details[id] = _details(origin.folder, id, saved, known)
        if saved.entry:
            origin.entries[id] = saved.entry
    privacy = Privacy(Workspace(**meta.get("workspace", {})), meta.get("workspace_frame", ""))
    numbers = int(meta["next_id"]), int(meta["next_world"])
    return SavedMap(objects, content.keyframes, *numbers, origin, privacy, content.edges)


def _details(folder: Path, id: int, saved: SavedDetails, known: set[int]) -> Details:
    notes = saved.notes
    details = Details(
        merged=[*map(int, notes["merged"])],
        gallery=Gallery([*_gallery_entries(folder, id, saved)]),
        fusion=CloudFusion(saved.cloud),
        seen_with=known.intersection(notes["seen_with"]),
        label=notes["label"] and checked_label(*notes["label"]),
        history=saved.history,
    )
    if saved.entry:
        details.marks = annotation_of(json.loads(saved.entry)).marks
    details.rough_box = box_of(notes.get("triangulated"))
    if saved.entry:
        restore_sightings(details.gallery, folder, json.loads(saved.entry))
    if saved.embedding is not None:
        details.embedding = saved.embedding.reshape(EMBEDDING_LENGTH)
    return details


def _gallery_entries(folder: Path, id: int, saved: SavedDetails) -> Iterator[GalleryEntry]:
    """Yield an object's views, skipping lost pictures, since the map is valid without them."""
    if not (saved.entry and saved.notes["views"]):
        return
    listed = {Path(each["image"]).stem: each for each in json.loads(saved.entry)["views"]}
    for geometry, histogram in zip(saved.notes["views"], saved.view_histograms, strict=True):
        if geometry["stem"] in listed:
            direction = geometry["direction"] and np.array(geometry["direction"], float).reshape(3)
            with contextlib.suppress(DamagedFrameError):
                view = read_view(folder, id, listed[geometry["stem"]] | geometry)
                yield GalleryEntry(view, direction, histogram, None)


def _completed(origin: Origin, saved: SavedMap) -> SavedMap:
    """Add the embeddings. Note which candidates came with views, and which visit was the last."""
    objects = saved.objects
    objects.looks = read_looks(origin.folder)
    origin.with_views.update(
        id for id in objects.candidate_ids if objects.details[id].gallery.views
    )
    visit = max([origin.visit, *(each.visit for each in saved.keyframes)])
    return dataclasses.replace(saved, visit=visit)
