"""Re-identification: knowing an object again by its appearance, where its place cannot tell."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.identity.without_depth import are_two, recognize
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.resuming import differ_in_shape
from sal_ros.mapping.table import GONE, ObjectTable
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.runtime.kernel import kernel


class SearchRules(NamedTuple):
    """Thresholds for choosing the candidates that an object is compared with."""

    shortlist: int = 8  # candidates, the nearest in colour
    every: int = 8  # sightings between an object's searches, as its appearance settles
    least_similarity: float = 0.88  # with depth: the product of colour histograms
    least_size_ratio: float = 0.7  # with depth: of the radii, which vary with the side seen
    revisit_size_ratio: float = 0.6  # across visits, as it may be turned and half hidden
    put_back_size_ratio: float = 0.8  # in the very place from which it was seen to go
    uncertainty_margin: float = 1.2  # times its position uncertainty, within which it may turn up
    least_score: float = 0.45  # without depth: appearance is only as reliable as its masks


class DistanceRules(NamedTuple):
    """Weights of the appearance distance, in units of the distance between two thumbnails."""

    most: float = 1.25
    color_weight: float = 3.0
    per_metre: float = 0.3  # up to one, so that of two look-alikes the nearer is taken
    # Among many white things, white says little and shape has to say more.
    common_similarity: float = 0.8
    common_count: int = 3
    common_thumbnail_weight: float = 2.5


class DirectionRules(NamedTuple):
    """Weights for the accumulated image motion, which roughly locates objects without depth."""

    error: float = 50.0  # cells
    drift: float = 0.3  # further cells of error per cell that the image has moved since
    weight: float = 0.15  # in the distance, of the squared offset over the error
    # The vaguer the direction, the less it counts against a match, and the more appearance must.
    vagueness_weight: float = 0.06  # of the logarithm of the error's growth
    most_vagueness: float = 4.0


SEARCH, DISTANCE, DIRECTION = SearchRules(), DistanceRules(), DirectionRules()


def reidentify(objects: Objects, id: int, return_time: float) -> int | None:
    """Return the candidate that is the same object seen at another time, or None."""
    table, row = objects.table, objects.table.row(id)
    is_placed = table.records["world"][row] != NOWHERE
    if not is_placed and (other_id := recognize(objects, id)):
        return other_id
    rivals = _displaced_rivals(table.records, row)
    shortlist = table.most_similar(row, SEARCH.shortlist, rivals if is_placed else None)
    # The last seen are worth a look whatever their colours, as the light may have changed.
    latest = rivals[np.argsort(-table.records["last_seen"][rivals], kind="stable")]
    possible = [
        other
        for other in dict.fromkeys(shortlist.tolist() + latest[: SEARCH.shortlist].tolist())
        if _may_follow(table, row, other, return_time)
        or _may_follow(table, other, row, return_time)
    ]
    possible = [
        other
        for other, other_id in zip(possible, table.ids(possible), strict=True)
        if not objects.are_distinct(id, other_id)
        and not differ_in_shape(objects, id, other_id, may_have_toppled=True)
        and (is_placed or not are_two(objects, id, other_id))
    ]
    if not possible:
        return None
    similar = table.histograms[shortlist] @ table.histograms[row] > DISTANCE.common_similarity
    weight = DISTANCE.common_thumbnail_weight if similar.sum() >= DISTANCE.common_count else 1
    distances = [appearance_distance(table, row, other, weight) for other in possible]
    best = possible[np.argmin(distances)]
    return int(table.records["id"][best]) if min(distances) < DISTANCE.most else None


def resembles(table: ObjectTable, row: int, other: int) -> bool:
    """Return whether two objects are alike in colour and metric size."""
    smaller, larger = sorted(table.records["mean_radius"][[row, other]])
    spans_visits = table.records["is_seen_in_this_visit"][[row, other]].sum() == 1
    is_of_size = smaller >= larger * (
        SEARCH.revisit_size_ratio if spans_visits else SEARCH.least_size_ratio
    )
    return is_of_size and table.similarity(row, other) > SEARCH.least_similarity


@kernel
def _displaced_rivals(records: np.ndarray, row: int) -> np.ndarray:
    """The candidates from before or after this one, where the earlier may have left its place."""
    rows, count, own = np.empty(len(records), np.int64), 0, records[row]
    for index in range(len(records)):
        other = records[index]
        earlier, later = (other, own) if other.last_seen < own.first_seen else (own, other)
        is_displaced = earlier.state == GONE or earlier.is_held or earlier.position_uncertainty > 0
        if is_displaced and other.is_confirmed and earlier.last_seen < later.first_seen:
            rows[count], count = index, count + 1
    return rows[:count]


def _may_follow(table: ObjectTable, earlier_row: int, later_row: int, return_time: float) -> bool:
    """With depth, the earlier must be gone or misplaced, or else they are two of a kind."""
    earlier, later = table.records[earlier_row], table.records[later_row]
    if earlier["last_seen"] >= later["first_seen"] or later["is_from_earlier_visit"]:
        return False  # What an earlier visit has left as two stays two.
    if earlier["world"] == NOWHERE and later["world"] == NOWHERE:
        return bool(min(earlier["score"], later["score"]) > SEARCH.least_score)
    smaller, larger = sorted([earlier["mean_radius"], later["mean_radius"]])
    is_elsewhere = math.dist(earlier["center"], later["center"]) > 2 * earlier["mean_radius"]
    if earlier["is_held"]:  # What turns up in its old place is the next part.
        return is_elsewhere and resembles(table, earlier_row, later_row)
    is_swap = not is_elsewhere and smaller < SEARCH.put_back_size_ratio * larger
    if earlier["was_taken"] and (is_swap or later["first_seen"] > earlier["gone_at"] + return_time):
        return False
    is_misplaced = earlier["world"] == later["world"] and (
        math.dist(earlier["center"], later["center"])
        < SEARCH.uncertainty_margin * earlier["position_uncertainty"]
    )
    return (earlier["state"] == GONE or is_misplaced) and resembles(table, earlier_row, later_row)


def appearance_distance(
    table: ObjectTable, row: int, other: int, thumbnail_weight: float = 1
) -> float:
    """Return how much two objects differ in appearance and place, in `DistanceRules` units."""
    a, b = table.records[row], table.records[other]
    if a["world"] != NOWHERE:
        away = min(math.dist(a["center"], b["center"]), 1) if a["world"] == b["world"] else 1
        return (
            DISTANCE.color_weight * (1 - table.similarity(row, other)) + DISTANCE.per_metre * away
        )
    colors = DISTANCE.color_weight * (1 - float(table.histograms[row] @ table.histograms[other]))
    shapes = thumbnail_weight * math.dist(table.thumbnails[row], table.thumbnails[other])
    error = DIRECTION.error + DIRECTION.drift * abs(a["path_length"] - b["path_length"])
    offset = math.dist(a["direction"], b["direction"]) / error
    vagueness = min(math.log(error / DIRECTION.error), DIRECTION.most_vagueness)
    return colors + shapes + DIRECTION.weight * offset**2 + DIRECTION.vagueness_weight * vagueness
