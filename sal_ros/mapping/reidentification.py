"""Re-identification: knowing an object again by its appearance, where its place cannot tell."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.table import GONE, NOWHERE, ObjectTable


class SearchRules(NamedTuple):
    shortlist: int = 8  # candidates, the nearest in colour
    every: int = 8  # sightings between an object's searches, as its appearance settles
    least_similarity: float = 0.88  # with depth: the product of colour histograms
    least_size_ratio: float = 0.7  # with depth: of the radii, which vary with the side seen
    least_score: float = 0.45  # without: appearance is only as reliable as the masks it came from


class DistanceRules(NamedTuple):
    """The distance in appearance, in units of that between two thumbnails."""

    most: float = 1.25
    color_weight: float = 3.0
    # Among many white things, white says little and shape has to say more.
    common_similarity: float = 0.8
    common_count: int = 3
    common_thumbnail_weight: float = 2.5


class DirectionRules(NamedTuple):
    """Without depth, the accumulated image motion tells roughly where an object was."""

    error: float = 50.0  # cells
    drift: float = 0.3  # further cells of error per cell that the image has moved since
    weight: float = 0.15  # in the distance, of the squared offset over the error
    # The vaguer the direction, the less it counts against a match, and the more appearance must.
    vagueness_weight: float = 0.06  # of the logarithm of the error's growth
    most_vagueness: float = 4.0


SEARCH, DISTANCE, DIRECTION = SearchRules(), DistanceRules(), DirectionRules()


def reidentify(table: ObjectTable, id: int) -> int | None:
    """The candidate that is the same object at another time, if any is."""
    row = table.row(id)
    shortlist = table.most_similar(row, SEARCH.shortlist)
    possible = [
        other
        for other in shortlist.tolist()
        if _may_follow(table, row, other) or _may_follow(table, other, row)
    ]
    if not possible:
        return None
    similar = table.histograms[shortlist] @ table.histograms[row] > DISTANCE.common_similarity
    weight = DISTANCE.common_thumbnail_weight if similar.sum() >= DISTANCE.common_count else 1
    distances = [_distance(table, row, other, weight) for other in possible]
    best = possible[np.argmin(distances)]
    return int(table.records["id"][best]) if min(distances) < DISTANCE.most else None


def resembles(table: ObjectTable, row: int, other: int) -> bool:
    """In colours and metric size."""
    smaller, larger = sorted(table.records["mean_radius"][[row, other]])
    similarity = table.histograms[row] @ table.histograms[other]
    return smaller >= SEARCH.least_size_ratio * larger and similarity > SEARCH.least_similarity


def _may_follow(table: ObjectTable, earlier_row: int, later_row: int) -> bool:
    """With depth, the earlier must be gone from its place, or else they are two of a kind."""
    earlier, later = table.records[earlier_row], table.records[later_row]
    if earlier["last_seen"] >= later["first_seen"]:
        return False
    if earlier["world"] != NOWHERE or later["world"] != NOWHERE:
        return earlier["state"] == GONE and resembles(table, earlier_row, later_row)
    return bool(min(earlier["score"], later["score"]) > SEARCH.least_score)


def _distance(table: ObjectTable, row: int, other: int, thumbnail_weight: float) -> float:
    a, b = table.records[row], table.records[other]
    colors = DISTANCE.color_weight * (1 - float(table.histograms[row] @ table.histograms[other]))
    if a["world"] != NOWHERE:
        return colors
    shapes = thumbnail_weight * math.dist(table.thumbnails[row], table.thumbnails[other])
    error = DIRECTION.error + DIRECTION.drift * abs(a["path_length"] - b["path_length"])
    offset = math.dist(a["direction"], b["direction"]) / error
    vagueness = min(math.log(error / DIRECTION.error), DIRECTION.most_vagueness)
    return colors + shapes + DIRECTION.weight * offset**2 + DIRECTION.vagueness_weight * vagueness
