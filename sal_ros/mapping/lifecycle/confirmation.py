"""Scores each object by all of its evidence, and decides whether it is a candidate."""

from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.table import ObjectTable
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.models.boosted_trees import load_trees
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

CONFIRMATION_MODEL = "confirmation"

# The confirmation model's features. Means and shares are over time, so that the frame rate does not
# matter.
TRACK_FEATURES = record(
    "time_seen quality quality_spread peak_quality",
    "found covered split",  # shares of its time in sight; see `Misses`
    "affinity clarity truncated area size_spread",
    "radius distance wander",  # `wander` is how far the centre strays, in radii.
    "sides side_quality best_side_quality",
    kind=np.float32,
)


class ConfirmationRules(NamedTuple):
    """Thresholds for confirming an object as a candidate, and for withdrawing it."""

    fewest_sightings: int = 3  # however slow the camera, since a poor mask may well come twice
    # share of `min_score` that keeps a candidate, so that it does not flicker
    withdrawal: float = 0.85
    established: float = 2.0  # seconds seen, before which a candidate needs the full `min_score`
    # An object that is more often inside a larger detection, or in pieces, than found needs
    # `min_score` to this power (0.9 by default). Otherwise a part would be listed beside its whole.
    outvoted_power: float = 0.15
    side_time: float = 0.2  # seconds from which a side counts in full


class NetworkScoreRules(NamedTuple):
    """Weights for blending the pretrained networks' score into the confirmation model's.

    `gain`, `loss` and `power` each hold a value without depth and a value with it.
    """

    gain: tuple[float, float] = (0.8, 1.0)  # weight of the networks' score where it is the higher
    loss: tuple[float, float] = (0.95, 0.0)  # weight of the networks' score where it is the lower
    power: tuple[float, float] = (1.2, 1.0)  # on their mean score, as middling ones are too hopeful
    full_time: float = 0.2  # seconds with a score, from which that score counts in full
    sure: float = 0.55  # mean score from which the object is no part, whatever else was found there
    # The score falls to zero between these shares on a person: a held thing's, and a body part's.
    person: tuple[float, float] = (0.25, 0.55)


CONFIRMATION, NETWORK_SCORES = ConfirmationRules(), NetworkScoreRules()


def track_features(table: ObjectTable, rows: np.ndarray) -> np.ndarray:
    """Return a `TRACK_FEATURES` record for each row."""
    features = np.zeros(len(rows), TRACK_FEATURES)
    _fill(features, table.records, rows, table.sides)
    return features


def update_scores(table: ObjectTable, rows: np.ndarray, models: str) -> None:
    """Set each row's score to the probability that it is one whole object."""
    is_placed = table.records["world"][rows] != NOWHERE
    for has_depth, some in [(True, rows[is_placed]), (False, rows[~is_placed])]:
        if len(some):
            model = load_trees(CONFIRMATION_MODEL, models, has_depth)
            table.records["score"][some] = model.calibrated(
                model.predict(track_features(table, some))
            )
            table.records["score"][some] = _with_network_scores(table.records[some], has_depth)


def _with_network_scores(records: np.ndarray, has_depth: bool) -> np.ndarray:
    """Return the scores blended with the networks' scores, and lowered for parts of people."""
    rules, time_scored, ours = NETWORK_SCORES, records["time_scored"], records["score"]
    theirs = records["network_score_sum"] / np.maximum(time_scored, ROUNDING)
    theirs **= rules.power[has_depth]
    weights = np.where(theirs > ours, rules.gain[has_depth], rules.loss[has_depth])
    scores = ours + weights * np.minimum(time_scored / rules.full_time, 1) * (theirs - ours)
    return scores * np.interp(records["person_sum"] / records["time_seen"], rules.person, (1, 0))


def confirm(
    table: ObjectTable, rows: np.ndarray, config: TrackingConfig
) -> tuple[list[int], list[int]]:
    """Update which rows are candidates. Return the newly confirmed ids and the withdrawn ids."""
    records = table.records[rows]
    was = records["is_confirmed"]
    is_seen_enough = (records["sightings"] >= CONFIRMATION.fewest_sightings) & (
        records["time_seen"] >= config.confirm_time - ROUNDING
    )
    is_established = was & (records["time_seen"] >= CONFIRMATION.established - ROUNDING)
    needed = config.min_score * np.where(is_established, CONFIRMATION.withdrawal, 1)
    is_outvoted = records["time_covered"] + records["time_split"] > records["time_seen"]
    is_outvoted &= records["network_score_sum"] <= NETWORK_SCORES.sure * records["time_scored"]
    needed = np.maximum(needed, is_outvoted * config.min_score**CONFIRMATION.outvoted_power)
    now = ((was | is_seen_enough) & (records["score"] >= needed)) | records["is_pinned"]
    table.records["is_confirmed"][rows] = now
    return table.ids(rows[now & ~was]), table.ids(rows[was & ~now])


@kernel
def _fill(features: np.ndarray, records: np.ndarray, rows: np.ndarray, sides: np.ndarray) -> None:
    """Write each row's `TRACK_FEATURES` into the zeroed `features`."""
    for index, row in enumerate(rows):
        out, sums = features[index], records[row]
        time = out.time_seen = sums.time_seen
        out.quality, out.peak_quality = sums.quality_sum / time, sums.peak_quality
        out.quality_spread = _spread(sums.quality_sum, sums.quality_squares, time)
        in_sight = time + sums.time_missed
        out.found, out.covered = time / in_sight, sums.time_covered / in_sight
        out.split = sums.time_split / in_sight
        out.affinity, out.clarity = sums.affinity_sum / time, sums.clarity_sum / time
        out.truncated, out.area = sums.time_truncated / time, sums.log_area_sum / time
        out.size_spread, out.wander = sums.resizing_sum / time, sums.wander_sum / time
        out.radius, out.distance = sums.mean_radius, sums.distance_sum / time
        for seen, missed, quality_sum in sides[row]:
            if seen > 0:
                weight = min(seen / CONFIRMATION.side_time, 1)
                quality = quality_sum / seen * np.sqrt(seen / (seen + missed))
                out.sides += weight
                out.side_quality += weight * quality
                out.best_side_quality = max(out.best_side_quality, weight * quality)
        out.side_quality /= out.sides


@kernel
def _spread(total: float, squares: float, weight: float) -> float:
    return np.sqrt(max(squares / weight - (total / weight) ** 2, 0))
