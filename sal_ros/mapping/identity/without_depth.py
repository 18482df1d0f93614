"""Re-identifies an object without depth, by its triangulated place or its embedding."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.lifecycle.handling import HANDLING
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.world_codes import NOWHERE


class RecognitionRules(NamedTuple):
    """Thresholds for re-identifying an object without depth."""

    shortlist: int = 24  # candidates, the nearest in colour
    least_color_similarity: float = 0.6
    least_similarity: float = 0.55  # of the embeddings, below which they are two
    sure_similarity: float = 0.85
    # Less will do for two that were seen beside the same things, and yet never together.
    neighbourly_similarity: float = 0.58
    fewest_neighbours: int = 2
    margin: float = 0.03  # over the next most similar, or it may be either
    same_place: float = 0.7  # sizes between their boxes' centres
    other_place: float = 3.0


RECOGNITION = RecognitionRules()


def recognize(objects: Objects, id: int) -> int | None:
    """Return the candidate that is surely the same object, or None."""
    own = objects.details[id]
    if own.embedding is None and not own.bearings.box:
        return None
    others = _possible(objects, id)
    for other in others:
        if _sizes_apart(objects, id, other) < RECOGNITION.same_place:
            return other
    best = _most_similar(objects, id, others)
    return best if best and _most_similar(objects, best, _possible(objects, best)) == id else None


def _possible(objects: Objects, id: int) -> list[int]:
    table, rules = objects.table, RECOGNITION
    rows = table.most_similar(row := table.row(id), rules.shortlist)
    rows = rows[table.histograms[rows] @ table.histograms[row] > rules.least_color_similarity]
    return [
        other
        for other in table.ids(rows[table.records["world"][rows] == NOWHERE])
        if not (objects.are_distinct(id, other) or are_two(objects, id, other))
    ]


def _most_similar(objects: Objects, id: int, others: list[int]) -> int | None:
    rules, details = RECOGNITION, objects.details
    similarities = np.nan_to_num([_similarity(objects, id, other) for other in others])
    second, most = np.sort([0, 0, *similarities])[-2:]
    if most < second + rules.margin:
        return None
    best = others[similarities.argmax()]
    shared = sum(map(objects.is_candidate, details[id].seen_with & details[best].seen_with))
    is_neighbourly = shared >= rules.fewest_neighbours
    needed = rules.neighbourly_similarity if is_neighbourly else rules.sure_similarity
    return best if most > needed else None


def are_two(objects: Objects, id: int, other: int) -> bool:
    """Return whether place or embedding shows two objects to differ, whatever their colours."""
    records = objects.table.records[objects.table.rows([id, other])]
    may_have_moved = records["time_handled"].max() >= HANDLING.least_time
    is_elsewhere = _sizes_apart(objects, id, other) > RECOGNITION.other_place
    differs = _similarity(objects, id, other) < RECOGNITION.least_similarity
    return differs or (is_elsewhere and not may_have_moved)


def _sizes_apart(objects: Objects, id: int, other: int) -> float:
    """NaN if that is not known, as for the next."""
    ours, theirs = (objects.details[each].bearings.box for each in (id, other))
    if not (ours and theirs and ours.frame_id == theirs.frame_id):
        return math.nan
    return math.dist(ours.center, theirs.center) / max(ours.size.mean(), theirs.size.mean())


def _similarity(objects: Objects, id: int, other: int) -> float:
    ours, theirs = (objects.details[each].embedding for each in (id, other))
    if ours is None or theirs is None:
        return math.nan
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9))
