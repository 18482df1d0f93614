"""Gathers the cues of whether two objects of the map are one, and finds an object's match."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Box
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, ObjectTable, has_measured_place
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.matching.identity import IDENTITY, SAME, Cues, identify, proximity, reason, resemblance
from sal_ros.matching.presence import DISTURBED, PRESENCE
from sal_ros.runtime.kernel import kernel


class ComparisonRules(NamedTuple):
    """Thresholds for choosing the candidates that an object is compared with, and for the cues."""

    every: int = 8  # sightings between an object's searches, as its appearance settles
    shortlist: int = 12  # candidates elsewhere: the nearest in colour, and the last seen
    search_radii: float = 4.0  # of the larger, within which the centres of a part and its whole lie
    box_error: float = 0.02  # metres
    rough_error: float = 0.35  # of a rough place, as a share of its distance and the possible drift


COMPARISON = ComparisonRules()


class Match(NamedTuple):
    """Another object that is the same as a given one, and why."""

    id: int
    reason: str


def find_match(objects: Objects, id: int, return_time: float) -> Match | None:
    """Return the candidate that is this one, by its place or else by its appearance, or None."""
    match, is_by_place = _best_match(objects, id, return_time)
    if match and not is_by_place:  # Each must be the other's best.
        theirs, _ = _best_match(objects, match.id, return_time)
        return match if theirs and theirs.id == id else None
    return match


def compare(objects: Objects, row: int, others: np.ndarray, return_time: float = 0.0) -> Cues:
    """Return the cues between the object in one row and those in the `others`."""
    drifts = objects.possible_drift(objects.table.records["keyframe"][np.append(others, row)])
    pairs = [
        _cues(objects, row, other, return_time, max(drift, drifts[-1]))
        for other, drift in zip(others.tolist(), drifts[:-1], strict=True)
    ]
    return Cues(*map(np.array, zip(*pairs, strict=True)))


def appearance_cues(objects: Objects, row: int, other: int) -> Cues:
    """Return the cues between two rows that hold wherever the two objects are."""
    keys = objects.table.key(row), objects.table.key(other)
    return Cues(
        place=0.0,
        color=objects.table.similarity(row, other),
        embedding=_cosine(*(objects.details[key].embedding for key in keys)),
        is_vetoed=objects.are_distinct(*keys),
    )


def neighbours(table: ObjectTable, row: int) -> np.ndarray:
    """Return the rows of the candidates that may overlap this row's object."""
    return _search(table.records, row)[0]


def share_inside(part: Cloud | None, whole: Cloud | None) -> float:
    """Return the share of the points of `part` that lie in the box of `whole`."""
    if not (whole and part and (box := whole.box) and part.frame_id == whole.frame_id):
        return 0.0
    return box.share_of(part.points, COMPARISON.box_error)


def _best_match(objects: Objects, id: int, return_time: float) -> tuple[Match | None, bool]:
    table, row = objects.table, objects.table.row(id)
    rows = _shortlist(objects, row)
    if not len(rows):
        return None, False
    cues = compare(objects, row, rows, return_time)
    alike = resemblance(cues._replace(offset=np.nan))
    if (is_twin := cues.is_vetoed & (alike > 1 - IDENTITY.margin)).any():
        table.records["has_twin"][[row, *rows[is_twin]]] = True
        objects.note_together([id], set(table.ids(rows[is_twin])))  # Pieces don't look alike.
    by_place, by_appearance = identify(cues)
    is_by_place = bool((by_place > SAME)[table.records["is_confirmed"][rows]].any())
    affinity = (by_place if is_by_place else by_appearance) * table.records["is_confirmed"][rows]
    best, ids = int(affinity.argmax()), table.ids(rows)
    # A label stays behind unless only one object can be the labelled one, and clearly is.
    is_labelled = objects.is_relied_on(id) or objects.is_relied_on(ids[best])
    least = SAME if is_labelled else affinity[best] - IDENTITY.margin
    is_in_doubt = not is_by_place and any(
        each != best and objects.are_distinct(ids[best], ids[each])
        for each in np.flatnonzero(by_appearance > least).tolist()
    )
    is_in_doubt |= is_labelled and not is_by_place and affinity[best] < SAME + IDENTITY.margin
    if not has_measured_place(table.records[row]) and not is_by_place:
        # Among many white things white says little, so the more there are, the more has to agree.
        is_in_doubt |= alike[best] ** np.sum(1 - cues.color < IDENTITY.color) < SAME
    if affinity[best] <= SAME or is_in_doubt:
        return None, False
    return Match(ids[best], reason(cues, best, is_by_place)), is_by_place


def _shortlist(objects: Objects, row: int) -> np.ndarray:
    table = objects.table
    near, elsewhere = _search(table.records, row)
    # The last seen are worth a look whatever their colours, as the light may have changed.
    latest = elsewhere[np.argsort(-table.records["last_seen"][elsewhere], kind="stable")]
    alike = table.most_similar(row, COMPARISON.shortlist, elsewhere)
    own = objects.details[table.key(row)]
    near = near[[id not in own.seen_with or id in own.touches for id in table.ids(near)]]
    return np.unique(np.concatenate([near, alike, latest[: COMPARISON.shortlist // 2]]))


@kernel
def _search(records: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the candidates near this one, and of those that it may be elsewhere."""
    rows, counts, own = np.empty((2, len(records)), np.int64), [0, 0], records[row]
    for index in range(len(records)):
        other, squared = records[index], 0.0
        # A new track is no match as yet, but may be a rival.
        is_rival = other.seen_by > 0 and own.state == GONE
        if index == row or not (other.is_confirmed or is_rival):
            continue
        for axis in range(3):
            squared += (other.center[axis] - own.center[axis]) ** 2
        reach = COMPARISON.search_radii * max(other.mean_radius, own.mean_radius)
        earlier, later = (other, own) if other.last_seen < own.first_seen else (own, other)
        has_left = earlier.state == GONE or earlier.is_held or earlier.was_released
        if other.is_confirmed and NOWHERE != own.world == other.world and squared < reach**2:
            rows[0, counts[0]], counts[0] = index, counts[0] + 1
        is_rough = own.is_rough or own.world == NOWHERE
        may_follow = is_rough or (has_left and earlier.last_seen < later.first_seen)
        if may_follow and is_rough == (other.is_rough or other.world == NOWHERE):
            rows[1, counts[1]], counts[1] = index, counts[1] + 1
    return rows[0, : counts[0]].copy(), rows[1, : counts[1]].copy()


def _cues(objects: Objects, row: int, other: int, return_time: float, drift: float) -> Cues:
    table = objects.table
    row, other = sorted([row, other], key=lambda each: table.records["last_seen"][each])
    earlier, later = table.records[row], table.records[other]
    ours, theirs = (objects.details[table.key(each)] for each in (row, other))
    cues = appearance_cues(objects, row, other)
    if not (has_measured_place(earlier) and has_measured_place(later)):
        return _with_rough_places(cues, table, row, other, drift)

    clouds, radii = (
        (ours.fusion.cloud, theirs.fusion.cloud),
        (earlier["mean_radius"], later["mean_radius"]),
    )
    distance = math.dist(earlier["center"], later["center"])
    if earlier["world"] != later["world"]:
        distance = math.inf
    error = PRESENCE.pose_error * later["distance_sum"] / later["time_seen"]
    is_near = distance < COMPARISON.search_radii * max(radii)
    shares = (share_inside(*clouds), share_inside(*clouds[::-1])) if is_near else (0.0, 0.0)
    is_elsewhere = distance > 2 * earlier["mean_radius"]
    spans_visits = earlier["is_seen_in_this_visit"] != later["is_seen_in_this_visit"]
    is_disturbed = earlier["presence"] >= DISTURBED and (earlier["is_watched"] or spans_visits)
    is_vacated = earlier["was_taken"] or (spans_visits and earlier["state"] == GONE)
    # Two solid things don't share a space, whatever colours their sides have.
    is_solid_match = min(shares) > SAME and earlier["seen_by"] and later["seen_by"]
    return cues._replace(
        place=max(float(proximity(distance, *radii, error)), *shares) * (not is_vacated),
        color=np.nan if is_solid_match else cues.color,
        size=_size(radii, ours.box, theirs.box),
        proportions=_proportions(ours.box, theirs.box) if spans_visits else np.nan,
        is_disturbed=is_disturbed or earlier["state"] == GONE,
        may_have_moved=_may_have_moved(earlier, later, is_elsewhere, return_time),
    )


def _may_have_moved(
    earlier: np.void, later: np.void, is_elsewhere: bool, return_time: float
) -> bool:
    """The earlier one must have left its place before the later turned up, or they are two."""
    if earlier["last_seen"] >= later["first_seen"] or later["is_from_earlier_visit"]:
        return False
    if earlier["is_held"]:
        return is_elsewhere  # What turns up in its old place is the next part.
    if earlier["was_taken"] and later["first_seen"] > earlier["gone_at"] + return_time:
        return False
    return bool(earlier["state"] == GONE or earlier["was_released"])


def _with_rough_places(cues: Cues, table: ObjectTable, row: int, other: int, drift: float) -> Cues:
    """Add what rough places and the thumbnails tell where depth does not."""
    pair = table.records[[row, other]]
    is_free = not pair["is_from_earlier_visit"].all()  # What a visit has left as two stays two.
    cues = cues._replace(
        thumbnail=math.dist(*table.thumbnails[[row, other]]), may_have_moved=is_free
    )
    if pair["has_twin"].any():  # Equal things have equal embeddings, so places decide.
        cues = cues._replace(embedding=np.nan)
    if not NOWHERE != pair["world"][0] == pair["world"][1]:
        return cues
    distance, radii = math.dist(*pair["center"]), pair["mean_radius"]
    reach = np.linalg.norm(pair["center"] - pair["viewpoint"], axis=1).max()
    has_left = pair["state"][0] == GONE or pair["time_handled"].any()
    error = 2 * radii.max() + COMPARISON.rough_error * (reach + drift)
    place = float(proximity(distance, radii[0], radii[1], 2 * PRESENCE.pose_error * reach))
    return cues._replace(
        place=place * (pair["state"][0] != GONE),
        offset=np.nan if has_left else distance / error,
    )


def _size(radii: tuple[float, float], first: Box | None, second: Box | None) -> float:
    """Occlusion and turning change a silhouette or a length, but seldom both."""
    pairs = [radii, *([(first.size.max(), second.size.max())] if first and second else [])]
    return min(abs(math.log((ours + 1e-9) / (theirs + 1e-9))) for ours, theirs in pairs)


def _proportions(first: Box | None, second: Box | None) -> float:
    """A part's box lies within its whole's, and a thing may have been toppled."""
    if not (first and second):
        return np.nan
    ours, theirs = (np.sort(each.size) + COMPARISON.box_error for each in (first, second))
    growth = np.log(ours / theirs)
    return max(min(growth.max(), -growth.min()), 0)


def _cosine(first: np.ndarray | None, second: np.ndarray | None) -> float:
    if first is None or second is None:
        return np.nan
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
