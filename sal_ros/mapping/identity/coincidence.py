"""Finds candidates that share one place, as when a poor pose or another side broke a track."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.mapping.identity.reidentification import resembles
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.resuming import differ_in_shape
from sal_ros.mapping.table import GONE, ObjectTable
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.runtime.kernel import kernel


class CoincidenceRules(NamedTuple):
    """Thresholds for deciding that two candidates in one place are the same object."""

    least_similarity: float = 0.7  # the product of colour histograms
    revisit_similarity: float = 0.85  # if an earlier visit has seen the same side,
    same_side: float = 0.3  # by the cosine between the two directions
    search_radii: float = 4.0  # of the larger, within which the centres of a part and its whole lie
    # Either they are of one size, and their centres are near,
    least_size_ratio: float = 0.6
    radius_share: float = 0.8  # of the larger radius
    place_error: float = 0.02  # further metres, for each metre from which they were seen
    # or one's cloud lies in the other's box.
    inside_share: float = 0.7
    alike_inside_share: float = 0.55  # if their colours are very alike
    very_alike: float = 0.9
    margin: float = 0.02  # metres around that box


COINCIDENCE = CoincidenceRules()


def in_same_place(objects: Objects, id: int) -> int | None:
    """Return the nearest candidate that stands in this one's place and may be the same, or None."""
    table, row = objects.table, objects.table.row(id)
    for other in neighbours(table, row).tolist():
        other_id = int(table.records["id"][other])
        if _is_swap(table, row, other) or objects.are_distinct(id, other_id):
            continue
        if differ_in_shape(objects, id, other_id, may_have_toppled=False):
            continue
        ours, theirs = objects.cloud(id), objects.cloud(other_id)
        # Two cameras see one place at once, so its two sides may have any colours.
        is_simultaneous = table.records["seen_by"][[row, other]].all()
        if is_simultaneous and holds(ours, theirs) and holds(theirs, ours):
            return other_id
        similarity, rules = table.similarity(row, other), COINCIDENCE
        share = rules.alike_inside_share if similarity > rules.very_alike else rules.inside_share
        is_alike = similarity > _needed_similarity(table, row, other)
        if is_alike and (coincide(table, row, other) or overlap(ours, theirs, share)):
            return other_id
    return None


def neighbours(table: ObjectTable, row: int) -> np.ndarray:
    """Return the rows of the candidates that may overlap this row's object, the nearest first."""
    rows, distances = _near(table.records, row, _place_error(table.records[row]))
    return rows[np.argsort(distances)]


@kernel
def _near(records: np.ndarray, row: int, place_error: float) -> tuple[np.ndarray, np.ndarray]:
    rows, distances = np.empty(len(records), np.int64), np.empty(len(records))
    own, count = records[row], 0
    for index in range(len(records) if own.world != NOWHERE else 0):
        other, squared = records[index], 0.0
        for axis in range(3):
            squared += (other.center[axis] - own.center[axis]) ** 2
        reach = COINCIDENCE.search_radii * max(other.mean_radius, own.mean_radius) + place_error
        if squared < reach**2 and other.is_confirmed and other.world == own.world and index != row:
            rows[count], distances[count], count = index, np.sqrt(squared), count + 1
    return rows[:count], distances[:count]


def coincide(table: ObjectTable, row: int, other: int) -> bool:
    """Return whether two objects have about the same size and centre."""
    a, b = table.records[row], table.records[other]
    smaller, larger = sorted([a["mean_radius"], b["mean_radius"]])
    reach = COINCIDENCE.radius_share * larger + _place_error(a)
    is_near = a["world"] == b["world"] and math.dist(a["center"], b["center"]) < reach
    return bool(is_near and smaller > COINCIDENCE.least_size_ratio * larger)


def overlap(first: Cloud | None, second: Cloud | None, share: float) -> bool:
    """Return whether either cloud has more than `share` of its points in the other's box."""
    return holds(first, second, share) or holds(second, first, share)


def holds(whole: Cloud | None, part: Cloud | None, share: float = COINCIDENCE.inside_share) -> bool:
    """Return whether more than `share` of the points of `part` lie in the box of `whole`."""
    if not (whole and part and (box := whole.box)):
        return False
    return box.share_of(part.points, COINCIDENCE.margin) > share


def _needed_similarity(table: ObjectTable, row: int, other: int) -> float:
    """Between two visits, something else may have been put in its place."""
    pair = table.records[[row, other]]
    if pair["is_seen_in_this_visit"].sum() != 1:
        return COINCIDENCE.least_similarity
    ours, theirs = pair["viewpoint"] - pair["center"]
    is_same_side = ours @ theirs > COINCIDENCE.same_side * math.hypot(*ours) * math.hypot(*theirs)
    is_suspect = is_same_side or (pair["state"] == GONE).any()
    return COINCIDENCE.revisit_similarity if is_suspect else COINCIDENCE.least_similarity


def _is_swap(table: ObjectTable, row: int, other: int) -> bool:
    """The camera has watched the place change, so what is there now must be just like it."""
    pair = table.records[[row, other]]
    has_changed = (pair["is_disturbed"] & pair["is_watched"]).any()
    return bool(pair["was_taken"].any() or (has_changed and not resembles(table, row, other)))


def _place_error(record: np.void) -> float:
    return COINCIDENCE.place_error * record["distance_sum"] / record["time_seen"]
