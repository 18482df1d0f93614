"""Scores each object by all of its evidence, and decides whether it is a candidate."""

from typing import NamedTuple

import numpy as np

from sal_ros.config import TrackingConfig
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.table import ObjectTable, has_measured_place
from sal_ros.matching.presence import PRESENT
from sal_ros.models.boosted_trees import load_trees
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

CONFIRMATION_MODEL = "confirmation"

# The confirmation model's features. Means and shares are over time, so that the frame rate does not
# matter. Sizes and distances are left out, as what they tell in simulation misleads in real rooms.
TRACK_FEATURES = record(
    "time_seen quality peak_quality",
    "found covered split",  # shares of its time in sight; see `Misses`
    "affinity truncated",
    "person",  # the share of its mask that seemed to be on a person
    "scored",  # the share of its time in which the pretrained networks saw it
    "network_score background part",  # the means over that time; see `Detection`
    "embedding_change",  # how far its embeddings lay from their mean
    kind=np.float32,
)


class ConfirmationRules(NamedTuple):
    """Thresholds for confirming an object as a candidate, and for withdrawing it."""

    fewest_sightings: int = 2  # however slow the camera
    early_sightings: int = 3  # while an object's size and appearance are still settling
    # share of `min_score` that keeps a candidate, so that it does not flicker
    withdrawal: float = 0.85
    established: float = 2.0  # seconds seen, before which a candidate needs the full `min_score`
    # An object that is more often inside a larger detection, or in pieces, than found needs
    # `min_score` to this power (about 0.9). Otherwise a part would be listed beside its whole.
    outvoted_power: float = 0.15
    # What an earlier visit looked at and did not list needs this power (about 0.67). Otherwise each
    # round would give every doubtful thing another chance, and the list would keep growing.
    overlooked_power: float = 0.5


CONFIRMATION = ConfirmationRules()


def track_features(table: ObjectTable, rows: np.ndarray) -> np.ndarray:
    """Return a `TRACK_FEATURES` record for each row."""
    features = np.zeros(len(rows), TRACK_FEATURES)
    _fill(features, table.records, rows)
    return features


def update_scores(table: ObjectTable, rows: np.ndarray, models: str, has_depth: bool) -> None:
    """Set each row's score to the confidence that it belongs in the inventory.

    `has_depth` is of the camera. What it cannot place is judged like all else that it sees.
    """
    with_depth = has_measured_place(table.records.take(rows)) | has_depth
    for uses_depth, some in [(True, rows[with_depth]), (False, rows[~with_depth])]:
        if len(some):
            model = load_trees(CONFIRMATION_MODEL, models, uses_depth)
            table.records["score"][some] = model.calibrated(
                model.predict(track_features(table, some))
            )


def confirm(
    table: ObjectTable, rows: np.ndarray, config: TrackingConfig, is_revisit: bool
) -> tuple[list[int], list[int]]:
    """Update which rows are candidates. Return the newly confirmed ids and the withdrawn ids."""
    records = table.records.take(rows)
    was = records["is_confirmed"]
    is_seen_enough = (records["sightings"] >= CONFIRMATION.fewest_sightings) & (
        records["time_seen"] >= config.confirm_time - ROUNDING
    )
    is_established = was & (records["time_seen"] >= CONFIRMATION.established - ROUNDING)
    was_overlooked = (records["earlier_presence"] == PRESENT) & ~records["is_from_earlier_visit"]
    needed = config.min_score ** np.where(
        was_overlooked & is_revisit, CONFIRMATION.overlooked_power, 1
    )
    needed *= np.where(is_established, CONFIRMATION.withdrawal, 1)
    is_outvoted = records["time_covered"] + records["time_split"] > records["time_seen"]
    needed = np.maximum(needed, is_outvoted * config.min_score**CONFIRMATION.outvoted_power)
    is_illusion = records["is_attached"] | (2 * records["time_mirrored"] > records["time_seen"])
    is_earned = (was | is_seen_enough) & (records["score"] >= needed) & ~is_illusion
    now = is_earned | records["is_pinned"]
    table.records["is_confirmed"][rows] = now
    return table.ids(rows[now & ~was]), table.ids(rows[was & ~now])


@kernel
def _fill(features: np.ndarray, records: np.ndarray, rows: np.ndarray) -> None:
    """Write each row's `TRACK_FEATURES` into the zeroed `features`."""
    for index, row in enumerate(rows):
        out, sums = features[index], records[row]
        time = out.time_seen = sums.time_seen
        out.quality, out.peak_quality = sums.quality_sum / time, sums.peak_quality
        in_sight = time + sums.time_missed
        out.found, out.covered = time / in_sight, sums.time_covered / in_sight
        out.split = sums.time_split / in_sight
        out.affinity, out.truncated = sums.affinity_sum / time, sums.time_truncated / time
        out.person, out.scored = sums.person_sum / time, sums.time_scored / time
        scored = max(sums.time_scored, ROUNDING)
        out.network_score, out.part = sums.network_score_sum / scored, sums.part_sum / scored
        out.background = sums.background_sum / scored
        out.embedding_change = sums.embedding_change_sum / scored
