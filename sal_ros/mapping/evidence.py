"""What sightings and misses add up to: an object's score, state, appearance and confirmation."""

from typing import NamedTuple

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.mapping.table import GONE, NOWHERE, OUT_OF_VIEW, VISIBLE, ObjectTable
from sal_ros.observation import Misses, Observation
from sal_ros.stamps import Moment

ROUNDING = 1e-6  # seconds by which a sum of steps may fall short of its true value


class ConfirmationRules(NamedTuple):
    fewest_sightings: int = 3  # however slow the camera, since a poor mask may well come twice
    score: float = 0.6
    score_without_depth: float = 0.4  # The models are never as sure from colour alone.


class AveragingRules(NamedTuple):
    """How an object's size and appearance follow its sightings."""

    time_constant: float = 1.0  # seconds
    fastest_rate: float = 0.5  # so that at a low frame rate one sighting does not replace all
    partial_radius: float = 0.8  # of its mean radius, below which a truncated sighting is a part


class AbsenceRules(NamedTuple):
    in_sight_share: float = 0.8  # of its samples, for a miss to count against its score
    free_share: float = 0.7  # of its samples that depth must see through, for it to be absent
    gone_time: float = 0.4  # seconds of absence, which a few frames with a poor pose don't reach


CONFIRMATION, AVERAGING, ABSENCE = ConfirmationRules(), AveragingRules(), AbsenceRules()


def scores(records: np.ndarray) -> np.ndarray:
    """The sightings' mean quality, lowered for the time it was in sight but not found."""
    found = records["time_seen"] / (records["time_seen"] + records["time_missed"])
    return records["quality_sum"] / records["sightings"] * np.sqrt(found)


def record_sightings(table: ObjectTable, rows: np.ndarray, seen: Observation) -> np.ndarray:
    """Add each detection to the object in its row. Tells which have given theirs a new place."""
    detections, places, located = seen.detections, seen.places, seen.located
    if not detections:
        return np.zeros(0, bool)
    records, now = table.records, located.now
    qualities = np.array([each.quality for each in detections], float)
    _count_sightings(records, rows, qualities, now.stamp_ns, now.time, now.step)
    x, y, path_length = located.accumulated_motion
    centers = np.array([each.samples for each in detections]).mean(axis=1)
    records["direction"][rows], records["path_length"][rows] = np.add(centers, (x, y)), path_length

    is_truncated = np.array([each.is_truncated for each in detections], bool)
    rates = _averaging_rates(records, rows, is_truncated, places.is_placed, places.radii, now.step)
    histograms = np.array([each.histogram for each in detections])
    thumbnails = np.array([each.thumbnail for each in detections])
    _average_appearance(table.histograms, table.thumbnails, rows, histograms, thumbnails, rates)

    is_moved = places.is_placed & (rates > 0)
    if located.pose and is_moved.any():
        moved, radii = rows[is_moved], places.radii[is_moved]
        means = records["mean_radius"][moved]
        records["mean_radius"][moved] += (radii - means) * np.where(means, rates[is_moved], 1)
        records["world"][moved] = table.world_code(located.pose.world)
        records["center"][moved], records["radius"][moved] = places.centers[is_moved], radii
        table.samples[moved] = places.samples[is_moved]
    return is_moved


def confirm(table: ObjectTable, rows: np.ndarray, confirm_time: float) -> np.ndarray:
    """Make candidates of those with enough evidence. Tells which have just become one."""
    records = table.records[rows]
    has_depth = records["world"] != NOWHERE
    is_new = (
        ~records["is_confirmed"]
        & (records["sightings"] >= CONFIRMATION.fewest_sightings)
        & (records["time_seen"] >= confirm_time - ROUNDING)
        & (
            scores(records)
            >= np.where(has_depth, CONFIRMATION.score, CONFIRMATION.score_without_depth)
        )
    )
    table.records["is_confirmed"][rows[is_new]] = True
    return is_new


def record_misses(table: ObjectTable, misses: Misses, now: Moment) -> list[int]:
    """Returns the ids of those that this frame shows to be gone."""
    rows = table.rows(misses.ids.tolist())
    is_gone = _count_misses(table.records, rows, misses.in_sight, misses.seen_through, now.step)
    return misses.ids[is_gone].tolist()


def pool_evidence(table: ObjectTable, kept_row: int, ended_row: int) -> bool:
    """Add one object's evidence to another's. True if the ended one's place is the newer."""
    kept, ended = table.records[kept_row], table.records[ended_row]
    is_newer = ended["last_seen"] > kept["last_seen"]
    takes_place = bool(is_newer and ended["world"] != NOWHERE)
    taken = []
    if is_newer:
        taken += ["state", "is_stored", "last_seen", "last_seen_ns", "time_free"]
        taken += ["direction", "path_length"]
    if takes_place:
        taken += ["world", "center", "radius", "mean_radius"]
        table.samples[kept_row] = table.samples[ended_row]
    if ended["first_seen"] < kept["first_seen"]:
        taken += ["first_seen", "first_seen_ns"]
    for name in taken:
        kept[name] = ended[name]
    for name in ("sightings", "quality_sum", "time_seen"):
        kept[name] += ended[name]
    return takes_place


@kernel
def _count_sightings(
    records: np.ndarray,
    rows: np.ndarray,
    qualities: np.ndarray,
    stamp_ns: int,
    time: float,
    step: float,
) -> None:
    for index, row in enumerate(rows):
        record = records[row]
        if record.sightings == 0:
            record.first_seen_ns, record.first_seen = stamp_ns, time
        record.last_seen_ns, record.last_seen = stamp_ns, time
        record.state, record.is_stored, record.time_free = VISIBLE, False, 0.0
        record.sightings += 1
        record.quality_sum += qualities[index]
        record.time_seen += step


@kernel
def _averaging_rates(
    records: np.ndarray,
    rows: np.ndarray,
    is_truncated: np.ndarray,
    is_placed: np.ndarray,
    radii: np.ndarray,
    step: float,
) -> np.ndarray:
    """Each sighting's weight in its object's means: 0 for a part that the image's rim has left."""
    rates = np.zeros(len(rows))
    for index, row in enumerate(rows):
        record = records[row]
        is_whole = (
            is_placed[index] and radii[index] >= AVERAGING.partial_radius * record.mean_radius
        )
        is_young = record.sightings <= CONFIRMATION.fewest_sightings
        if is_whole or is_young or not is_truncated[index]:
            steady = min(step / AVERAGING.time_constant, AVERAGING.fastest_rate)
            rates[index] = max(1 / record.sightings, steady)
    return rates


@kernel
def _average_appearance(
    mean_histograms: np.ndarray,
    mean_thumbnails: np.ndarray,
    rows: np.ndarray,
    histograms: np.ndarray,
    thumbnails: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Histograms are stored as square roots, so their squares are averaged."""
    for index, row in enumerate(rows):
        rate = rates[index]
        for entry in range(histograms.shape[1]):
            old, new = mean_histograms[row, entry], histograms[index, entry]
            mean_histograms[row, entry] = np.sqrt((1 - rate) * old**2 + rate * new**2)
        for entry in range(thumbnails.shape[1]):
            old, new = mean_thumbnails[row, entry], thumbnails[index, entry]
            mean_thumbnails[row, entry] = (1 - rate) * old + rate * new


@kernel
def _count_misses(
    records: np.ndarray,
    rows: np.ndarray,
    in_sight: np.ndarray,
    seen_through: np.ndarray,
    step: float,
) -> np.ndarray:
    is_newly_gone = np.zeros(len(rows), np.bool_)
    for index, row in enumerate(rows):
        record = records[row]
        if record.state == GONE:
            continue
        if seen_through[index] > ABSENCE.free_share:
            record.time_free += step
        else:
            record.time_free = 0.0
            record.time_missed += step * (in_sight[index] > ABSENCE.in_sight_share)
        is_newly_gone[index] = record.time_free >= ABSENCE.gone_time - ROUNDING
        record.state = GONE if is_newly_gone[index] else OUT_OF_VIEW
    return is_newly_gone
