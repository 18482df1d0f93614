"""Knowing an object again by its looks, where its place cannot tell."""

import math

import numpy as np

from sal_ros.tracking.candidate import State
from sal_ros.tracking.roster import Roster
from sal_ros.tracking.track import Track

SHORTLIST = 8
MIN_LIKENESS = 0.88  # the product of colour signatures
MIN_SIZE_RATIO = 0.7
MIN_SCORE = 0.45  # Looks are only as reliable as the masks that they were taken from.
COLOR_WEIGHT = 3.0  # against the distance of two sketches
COMMON_LIKENESS = 0.8
COMMON_SKETCH_WEIGHT = 2.5
MAX_DIFFERENCE = 1.25
DIRECTION_ERROR = 50.0  # cells
DIRECTION_DRIFT = 0.3  # of the way that the gaze has gone since
DIRECTION_WEIGHT = 0.15
DOUBT_WEIGHT = 0.06
MOST_DOUBT = 4.0


def resembles(a: Track, b: Track) -> bool:
    """In colours and metric size."""
    sized_alike = min(a.radius, b.radius) >= MIN_SIZE_RATIO * max(a.radius, b.radius)
    return sized_alike and bool(a.signature @ b.signature > MIN_LIKENESS)


def same_object_at_another_time(track: Track, roster: Roster) -> Track | None:
    """With depth, the earlier of the two must be gone from its place, or else they are twins."""
    shortlist = roster.most_alike(track, SHORTLIST)
    # Among many white things, white says little and shape has to say more.
    is_common = sum(track.signature @ other.signature > COMMON_LIKENESS for other in shortlist) > 2
    differences = {
        other: _difference(track, other, COMMON_SKETCH_WEIGHT if is_common else 1)
        for other in shortlist
        if _may_follow(track, other) or _may_follow(other, track)
    }
    best = min(differences, key=differences.__getitem__, default=None)
    return best if best and differences[best] < MAX_DIFFERENCE else None


def _may_follow(earlier: Track, later: Track) -> bool:
    if earlier.last_seen.time >= later.first_seen.time:
        return False
    if earlier.place or later.place:
        return earlier.state is State.GONE and resembles(earlier, later)
    return min(earlier.score, later.score) > MIN_SCORE


def _difference(a: Track, b: Track, sketch_weight: float) -> float:
    colors = COLOR_WEIGHT * (1 - a.signature @ b.signature)
    if a.place:
        return float(colors)
    # The vaguer the direction, the less it counts against a match, and the more the looks must.
    error = DIRECTION_ERROR + DIRECTION_DRIFT * abs(a.direction.travel - b.direction.travel)
    off = math.dist(a.direction[:2], b.direction[:2]) / error
    doubt = DOUBT_WEIGHT * min(math.log(error / DIRECTION_ERROR), MOST_DOUBT)
    return float(
        colors
        + sketch_weight * np.linalg.norm(a.sketch - b.sketch)
        + DIRECTION_WEIGHT * off**2
        + doubt
    )
