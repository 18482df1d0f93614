"""Rebuilds a map from candidates, clouds and views: for version 0.1.0, or if it was removed."""

import contextlib
import json
import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from sal_ros.appearance import color_histogram, thumbnail
from sal_ros.box import Supports
from sal_ros.config import TrackingConfig
from sal_ros.coordinates import CoordinateFrame
from sal_ros.detection import SAMPLES
from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.entries import box_of, read_own_file, read_view
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.ply import decode_ply
from sal_ros.lighting import look_at_cells
from sal_ros.mapping.candidate import View
from sal_ros.mapping.cloud import CLOUD, Cloud
from sal_ros.mapping.fusion import CloudFusion
from sal_ros.mapping.handling import HANDLING
from sal_ros.mapping.objects import STATES, Objects
from sal_ros.mapping.table import SIDES
from sal_ros.mapping.triangulation import Bearings
from sal_ros.mapping.views import Gallery, GalleryEntry
from sal_ros.saved_map import Origin, SavedMap


class Guesses(NamedTuple):
    """For the evidence that such a result does not have."""

    period: float = 0.1  # seconds a sighting
    affinity: float = 0.8
    clarity: float = 0.5
    distance: float = 1.5  # metres
    silhouette: float = 0.2  # of its box's surface; a box's own mean is a quarter


GUESSES = Guesses()
_CODES = {state.value: code for code, state in STATES.items()}


def rebuild_map(origin: Origin, listed: list[dict[str, Any]]) -> SavedMap:
    objects, highest_id, highest_world = Objects(), 0, 0
    last_seen_first = sorted(listed, key=lambda entry: -entry["last_seen_ns"])
    for rank, entry in enumerate(last_seen_first):
        origin.entries[entry["id"]] = json.dumps(entry)
        _add(objects, origin, entry, is_stored=rank >= TrackingConfig().max_candidates)
        highest_id = max(highest_id, entry["id"], *entry["merged"])
    owners = {id: entry["id"] for entry in listed for id in (entry["id"], *entry["merged"])}
    for line in read_frame_lines(origin.folder):
        ids = [found["id"] for found in line["objects"]]
        together = {owners[id] for id in ids if id in owners}
        objects.note_together([*together], together)
        highest_id = max([highest_id, *ids])
        world = CoordinateFrame.named(line["world_frame"] or "")
        highest_world = max(highest_world, world.number or 0)
    highest_world = max(highest_world, int(objects.table.records["world"].max(initial=0)))
    return SavedMap(objects, (), highest_id + 1, highest_world + 1, origin)


def _add(objects: Objects, origin: Origin, entry: dict[str, Any], is_stored: bool) -> None:
    id, table = entry["id"], objects.table
    objects.add(id)
    row, details = table.row(id), objects.details[id]
    record, time = table.records[row], max(entry["sightings"], 1) * GUESSES.period
    views = []
    for each in entry["views"][: 1 if is_stored else None]:
        with contextlib.suppress(DamagedFrameError):  # The next result warns of lost pictures.
            views.append(read_view(origin.folder, id, each))
    if looks := [_appearance(view) for view in views]:
        table.histograms[row] = np.sqrt(np.mean([histogram**2 for histogram, *_ in looks], axis=0))
        _, table.thumbnails[row], table.colors[row], record["light"] = looks[0]
    details.merged = [*map(int, entry["merged"])]
    if not is_stored:
        pairs = zip(views, looks, strict=True)
        details.gallery = Gallery([GalleryEntry(view, None, look[0], 0.0) for view, look in pairs])

    for name in ("score", "sightings", "first_seen_ns", "last_seen_ns"):
        record[name] = entry[name]
    record["is_confirmed"], record["is_stored"] = True, is_stored
    record["state"], record["last_seen"] = _CODES[entry["state"]], entry["last_seen_ns"] / 1e9
    record["first_seen"], quality = entry["first_seen_ns"] / 1e9, entry["score"]
    record["recent_quality"] = record["peak_quality"] = quality
    record["time_seen"], record["quality_sum"] = time, time * quality
    record["quality_squares"], record["mean_measured"] = time * quality**2, 0.5
    record["affinity_sum"], record["clarity_sum"] = time * GUESSES.affinity, time * GUESSES.clarity
    record["log_area_sum"] = time * math.log((views[0].mask.sum() / 4 if views else 0) + 1)
    table.sides[row, SIDES // 2] = time, 0, time * quality

    record["is_held"] = entry.get("held", False)
    record["time_handled"] = HANDLING.least_time * entry.get("handled", False)

    if not (box := box_of(entry["box"])):
        return
    if entry.get("triangulated"):
        details.bearings = Bearings(box.frame_id, (), box)
        return
    try:
        points, colors = decode_ply(read_own_file(origin.folder, entry["points"] or ""))
    except DamagedFrameError:  # The box alone still gives its place.
        corners = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
        points = box.center + corners * box.size @ box.rotation.T
        colors = np.zeros(points.shape, np.uint8) + table.colors[row].mean(axis=0).astype(np.uint8)
    up, (length, width, height) = box.rotation[:, 2], box.size
    supports = Supports(up, np.array([box.center @ up - height / 2]))
    weights = np.full(len(points), CLOUD.trusted_weight, np.int64)
    cloud = Cloud(box.frame_id, points, colors, weights, supports, box)
    details.fusion = CloudFusion(cloud.coarsened() if is_stored else cloud)
    chosen = np.linspace(0, len(points) - 1, SAMPLES).astype(int)
    table.samples[row], table.colors[row] = points[chosen], colors[chosen]
    record["world"] = table.world_code(CoordinateFrame.named(box.frame_id))
    record["center"], record["distance_sum"] = points.mean(axis=0), time * GUESSES.distance
    record["viewpoint"] = box.center - 100 * up  # so that no camera has the same view
    surface = 2 * (length * width + width * height + height * length)
    record["radius"] = record["mean_radius"] = math.sqrt(GUESSES.silhouette * surface / math.pi)


def _appearance(view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Its histogram, its thumbnail, and the two parts of its `Look`."""
    cells = np.ascontiguousarray(np.argwhere(view.mask)[:, ::-1], np.int32)
    lab = cv2.cvtColor(view.image, cv2.COLOR_RGB2Lab)
    samples = cells[np.linspace(0, len(cells) - 1, SAMPLES).astype(int)]
    return color_histogram(cells, lab), thumbnail(cells, lab), *look_at_cells(samples, view.image)
