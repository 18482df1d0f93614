"""Knowing an object again without depth, by its triangulated place or the networks' embedding."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.mapping.handling import HANDLING
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import NOWHERE


class RecognitionRules(NamedTuple):
    shortlist: int = 24  # candidates, the nearest in colour
    least_color_similarity: float = 0.7
    # Pairs are for two things that may be one, and that are.
    embedding_similarity: tuple[float, float] = (0.6, 0.85)
    margin: float = 0.03  # over the next most similar, or it may be either
    sizes_apart: tuple[float, float] = (3.0, 0.7)  # between their boxes' centres


RECOGNITION = RecognitionRules()


def recognize(objects: Objects, id: int) -> int | None:
    """The candidate that is surely the same, if any is."""
    own, table, rules = objects.details[id], objects.table, RECOGNITION
    if own.embedding is None and not own.bearings.box:
        return None
    rows = table.most_similar(row := table.row(id), rules.shortlist)
    rows = rows[table.histograms[rows] @ table.histograms[row] > rules.least_color_similarity]
    others = [
        other
        for other in table.ids(rows[table.records["world"][rows] == NOWHERE])
        if not (objects.were_together(id, other) or are_two(objects, id, other))
    ]
    for other in others:
        if _sizes_apart(objects, id, other) < rules.sizes_apart[1]:
            return other
    similarities = np.nan_to_num([_similarity(objects, id, other) for other in others])
    second, best = np.sort([0, 0, *similarities])[-2:]
    is_sure = best > max(rules.embedding_similarity[1], second + rules.margin)
    return others[similarities.argmax()] if is_sure else None


def are_two(objects: Objects, id: int, other: int) -> bool:
    """However alike their colours are."""
    records = objects.table.records[objects.table.rows([id, other])]
    may_have_moved = records["time_handled"].max() >= HANDLING.least_time
    is_elsewhere = _sizes_apart(objects, id, other) > RECOGNITION.sizes_apart[0]
    differs = _similarity(objects, id, other) < RECOGNITION.embedding_similarity[0]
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
