"""Reconstructs an object of the map from what a result's list of candidates says about it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.appearance.descriptors import color_histogram, thumbnail
from sal_ros.appearance.lighting import sample_colors
from sal_ros.data.candidate import State, View
from sal_ros.data.cloud import CLOUD, Cloud
from sal_ros.data.detection import SAMPLES
from sal_ros.geometry.box import Box, Supports
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.gallery import Gallery, GalleryEntry
from sal_ros.mapping.lifecycle.handling import HANDLING
from sal_ros.mapping.objects import STATES, Objects
from sal_ros.mapping.shape.fusion import CloudFusion
from sal_ros.mapping.table import ObjectTable


class Guesses(NamedTuple):
    """Typical values for the evidence that a list of candidates does not have."""

    period: float = 0.1  # seconds per sighting
    affinity: float = 0.8
    measured: float = 0.5
    distance: float = 1.5  # metres
    # share of the box's surface that a camera sees; for a box it averages a quarter
    silhouette: float = 0.2


GUESSES = Guesses()
_STATE_CODES = {state: code for code, state in STATES.items()}


class ListedCandidate(NamedTuple):
    """A candidate as `candidates.json` and the files beside it describe it."""

    id: int
    merged: list[int]
    score: float
    state: State
    first_seen_ns: int
    last_seen_ns: int
    sightings: int
    is_held: bool
    was_handled: bool
    views: list[View]
    box: Box | None
    is_triangulated: bool
    cloud: tuple[np.ndarray, np.ndarray] | None  # Nx3 points and their colours


def reconstruct(objects: Objects, listed: ListedCandidate, is_stored: bool) -> None:
    """Add a listed candidate to the objects; if `is_stored`, without views or a full cloud."""
    objects.add(listed.id)
    table, details = objects.table, objects.details[listed.id]
    row = table.row(listed.id)
    details.merged = listed.merged
    _guess_evidence(table, row, listed)
    table.records["is_stored"][row] = is_stored
    entries = _take_appearance(table, row, listed.views)
    if not is_stored:
        details.gallery = Gallery(entries)
    if listed.box and listed.is_triangulated:
        details.rough_box = listed.box
    elif listed.box:
        cloud = _take_place(table, row, listed.box, listed.cloud)
        details.fusion = CloudFusion(cloud.coarsened() if is_stored else cloud)


def _guess_evidence(table: ObjectTable, row: int, listed: ListedCandidate) -> None:
    record, quality = table.records[row], listed.score
    time = max(listed.sightings, 1) * GUESSES.period
    for name in ("score", "sightings", "first_seen_ns", "last_seen_ns", "is_held"):
        record[name] = getattr(listed, name)
    record["is_confirmed"], record["state"] = True, _STATE_CODES[listed.state]
    record["first_seen"] = listed.first_seen_ns / 1e9
    record["last_seen"] = listed.last_seen_ns / 1e9
    record["recent_quality"] = record["peak_quality"] = quality
    record["time_seen"], record["quality_sum"] = time, time * quality
    record["mean_measured"] = GUESSES.measured
    record["affinity_sum"] = time * GUESSES.affinity
    cells = listed.views[0].mask.sum() / 4 if listed.views else 0
    record["log_area_sum"] = time * math.log(cells + 1)
    record["time_handled"] = HANDLING.least_time * listed.was_handled


def _take_appearance(table: ObjectTable, row: int, views: list[View]) -> list[GalleryEntry]:
    """Describe the object by its views, and return them as entries for its gallery."""
    entries: list[GalleryEntry] = []
    for view in views:
        cells = np.ascontiguousarray(np.argwhere(view.mask)[:, ::-1], np.int32)
        lab = cv2.cvtColor(view.image, cv2.COLOR_RGB2Lab)
        if not entries:
            table.thumbnails[row] = thumbnail(cells, lab)
            samples = cells[_evenly_spread(len(cells))]
            table.colors[row], table.records["light"][row] = sample_colors(samples, view.image)
        entries.append(GalleryEntry(view, None, color_histogram(cells, lab), None))
    if entries:
        table.histograms[row] = np.sqrt(np.mean([each.histogram**2 for each in entries], axis=0))
    return entries


def _take_place(
    table: ObjectTable, row: int, box: Box, cloud: tuple[np.ndarray, np.ndarray] | None
) -> Cloud:
    """Place the object by its cloud, or by its box's corners if the cloud was lost."""
    color = table.colors[row].mean(axis=0).astype(np.uint8)
    points, colors = cloud or (box.corners, np.tile(color, (len(box.corners), 1)))
    up, (length, width, height) = box.rotation[:, 2], box.size
    record, chosen = table.records[row], _evenly_spread(len(points))
    table.samples[row], table.colors[row] = points[chosen], colors[chosen]
    record["world"] = table.world_code(CoordinateFrame.named(box.frame_id))
    record["center"] = points.mean(axis=0)
    record["distance_sum"] = record["time_seen"] * GUESSES.distance
    record["viewpoint"] = box.center - 100 * up  # so that no camera has the same view
    surface = 2 * (length * width + width * height + height * length)
    record["radius"] = record["mean_radius"] = math.sqrt(GUESSES.silhouette * surface / math.pi)
    supports = Supports(up, np.array([box.center @ up - height / 2]))
    weights = np.full(len(points), CLOUD.trusted_weight, np.int64)
    return Cloud(box.frame_id, points, colors, weights, supports, box)


def _evenly_spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, SAMPLES).astype(int)
