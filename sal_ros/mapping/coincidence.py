"""Candidates that take turns in one place are one: a poor pose or another side broke its track."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.cloud import Cloud
from sal_ros.mapping.table import NOWHERE, ObjectTable
from sal_ros.mapping.together import were_side_by_side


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


def in_same_place(
    table: ObjectTable, id: int, cloud_of: Callable[[int], Cloud | None]
) -> int | None:
    """The nearest candidate that stands where this one does, and was not seen beside it."""
    rules, records, row = COINCIDENCE, table.records, table.row(id)
    own = records[row]
    if own["world"] == NOWHERE:
        return None
    rows = np.flatnonzero(records["is_confirmed"] & (records["world"] == own["world"]))
    rows = rows[records["last_seen"][rows] != own["last_seen"]]
    distances = np.linalg.norm(records["center"][rows] - own["center"], axis=1)
    error = rules.place_error * own["distance_sum"] / own["time_seen"]
    larger = np.maximum(records["mean_radius"][rows], own["mean_radius"])
    smaller = np.minimum(records["mean_radius"][rows], own["mean_radius"])
    is_twin = (distances < rules.radius_share * larger + error) & (
        smaller > rules.least_size_ratio * larger
    )
    near = np.flatnonzero(distances < rules.search_radii * larger + error)
    for index in near[np.argsort(distances[near])]:
        other = rows[index]
        is_alike = table.histograms[row] @ table.histograms[other] > rules.least_similarity
        if is_alike and not were_side_by_side(table, row, other):
            other_id = int(records["id"][other])
            ours, theirs = cloud_of(id), cloud_of(other_id)
            if is_twin[index] or _holds(ours, theirs) or _holds(theirs, ours):
                return other_id
    return None


def _holds(whole: Cloud | None, part: Cloud | None) -> bool:
    if not (whole and part and (box := whole.box)):
        return False
    offsets = abs((part.points - box.center) @ box.rotation)
    return (offsets < box.size / 2 + COINCIDENCE.margin).all(
        axis=1
    ).mean() > COINCIDENCE.inside_share
