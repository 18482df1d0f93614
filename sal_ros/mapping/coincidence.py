"""Candidates that take turns in one place are one: a poor pose or another side broke its track."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.cloud import Cloud
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.reidentification import resembles
from sal_ros.mapping.table import NOWHERE, ObjectTable


class CoincidenceRules(NamedTuple):
    least_similarity: float = 0.7  # the product of colour histograms
    search_radii: float = 4.0  # of the larger, within which the centres of a part and its whole lie
    # Either they are of one size, and their centres are near,
    least_size_ratio: float = 0.6
    radius_share: float = 0.8  # of the larger radius
    place_error: float = 0.02  # further metres, for each metre from which they were seen
    # or one's cloud lies in the other's box.
    inside_share: float = 0.7
    margin: float = 0.02  # metres around that box


COINCIDENCE = CoincidenceRules()


def in_same_place(objects: Objects, id: int) -> int | None:
    """The nearest candidate that stands where this one does, and was never seen beside it."""
    table, row = objects.table, objects.table.row(id)
    for other in neighbours(table, row).tolist():
        other_id = int(table.records["id"][other])
        if _is_swap(table, row, other) or objects.were_together(id, other_id):
            continue
        ours, theirs = objects.cloud(id), objects.cloud(other_id)
        # Two cameras see one place at once, so its two sides may have any colours.
        is_simultaneous = table.records["seen_by"][[row, other]].all()
        if is_simultaneous and holds(ours, theirs) and holds(theirs, ours):
            return other_id
        is_alike = table.similarity(row, other) > COINCIDENCE.least_similarity
        if is_alike and (coincide(table, row, other) or holds(ours, theirs) or holds(theirs, ours)):
            return other_id
    return None


def neighbours(table: ObjectTable, row: int) -> np.ndarray:
    """The rows of the candidates that may share room with it, the nearest first."""
    records, own = table.records, table.records[row]
    rows = np.flatnonzero(records["is_confirmed"] & (records["world"] == own["world"]))
    rows = rows[(rows != row) & (own["world"] != NOWHERE)]
    distances = np.linalg.norm(records["center"][rows] - own["center"], axis=1)
    larger = np.maximum(records["mean_radius"][rows], own["mean_radius"])
    near = np.flatnonzero(distances < COINCIDENCE.search_radii * larger + _place_error(own))
    return rows[near[np.argsort(distances[near])]]


def coincide(table: ObjectTable, row: int, other: int) -> bool:
    """They are of one size, and their centres are near."""
    a, b = table.records[row], table.records[other]
    smaller, larger = sorted([a["mean_radius"], b["mean_radius"]])
    reach = COINCIDENCE.radius_share * larger + _place_error(a)
    is_near = a["world"] == b["world"] and math.dist(a["center"], b["center"]) < reach
    return bool(is_near and smaller > COINCIDENCE.least_size_ratio * larger)


def holds(whole: Cloud | None, part: Cloud | None) -> bool:
    if not (whole and part and (box := whole.box)):
        return False
    return box.share_of(part.points, COINCIDENCE.margin) > COINCIDENCE.inside_share


def _is_swap(table: ObjectTable, row: int, other: int) -> bool:
    """The camera has watched the place change, so what is there now must be just like it."""
    pair = table.records[[row, other]]
    has_changed = (pair["is_disturbed"] & pair["is_watched"]).any()
    return bool(pair["was_taken"].any() or (has_changed and not resembles(table, row, other)))


def _place_error(record: np.void) -> float:
    return COINCIDENCE.place_error * record["distance_sum"] / record["time_seen"]
