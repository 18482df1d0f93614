"""Accumulates sightings into each object's evidence, place and appearance."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import is_dark
from sal_ros.data.observation import Observation, Places
from sal_ros.data.stamps import ROUNDING, Moment
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION
from sal_ros.mapping.table import EVIDENCE, VISIBLE, ObjectTable, has_measured_place
from sal_ros.mapping.world_codes import NOWHERE
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

_SIGHTING = record(
    "step quality affinity is_truncated area distance",
    "person network_score background part is_scored",
)


class AveragingRules(NamedTuple):
    """How an object's size and appearance follow its sightings."""

    time_constant: float = 1.0  # seconds
    fastest_rate: float = 0.5  # so that at a low frame rate one sighting does not replace all
    # share of the mean radius, below which a cut-off sighting is a part
    partial_radius: float = 0.8
    # A sighting needs this share of the object's usual cells with depth. With less, the depth that
    # it has may be the background's.
    measured_share: float = 0.5
    slowest_rate: float = 0.02  # the least rate at which the usual share of cells with depth adapts
    shrinking: float = 0.15  # share of the mean radius lost per second while only parts are found
    peak_time: float = 0.5  # seconds over which its quality is smoothed before the best is kept


AVERAGING = AveragingRules()


class Reliability(NamedTuple):
    """Masks that say how far each of a frame's sightings can be trusted."""

    is_measured: np.ndarray  # The sighting tells where its object is.
    is_whole: np.ndarray  # The sighting also shows all of the object that the camera can see.
    is_leading: np.ndarray  # No other camera, which has placed the object, still sees it.


def record_sightings(table: ObjectTable, rows: np.ndarray, seen: Observation) -> Reliability:
    """Add each detection to the evidence, size and appearance of the object in its row."""
    detections, places, located = seen.detections, seen.places, seen.located
    if not detections:
        return Reliability(*np.zeros((3, 0), bool))
    records, now = table.records, located.now
    # What a known object looks like with the lights off says nothing about it.
    is_lit = ~(records["is_confirmed"][rows] & is_dark(located.grid.color))
    sightings = _sightings(seen, now.step * is_lit)
    leaders = records["camera"][rows]
    is_leading = (leaders == located.camera_number) | (records["seen_by"][rows] >> leaders & 1 == 0)
    records["seen_by"][rows] |= 1 << located.camera_number
    _count_sightings(records, rows, sightings, now)

    is_cut = np.array([each.is_truncated or each.is_occluded for each in detections], bool)
    may_be_part = is_cut | _has_shrunk(records, rows, places, is_leading, now.step)
    rates = _averaging_rates(records, rows, may_be_part, places.is_known, places.radii, now.step)
    rates *= is_lit
    histograms = np.array([each.histogram for each in detections])
    thumbnails = np.array([each.thumbnail for each in detections])
    renewal = np.where(seen.is_relit & (rates > 0), 1, rates)
    _average_appearance(table.histograms, table.thumbnails, rows, histograms, thumbnails, renewal)
    is_nowhere = records["world"][rows] == NOWHERE
    _take_color_samples(table, rows, seen, (rates > 0) & is_nowhere)
    records["keyframe"][rows[is_nowhere]] = located.keyframe

    measured = np.array([each.measured for each in detections])
    usual = records["mean_measured"][rows]
    records["mean_measured"][rows] += (measured - usual) * np.maximum(rates, AVERAGING.slowest_rate)
    is_measured = places.is_placed & is_lit & (measured >= AVERAGING.measured_share * usual)
    if located.pose and located.pose.world.is_estimated:
        # A place in the frame of given poses is worth more than one from our own odometry.
        is_measured &= ~table.worlds.are_given(records["world"][rows]) | records["is_rough"][rows]
    was_measured = has_measured_place(records.take(rows))
    records["mean_radius"][rows[is_measured & (rates > 0) & ~was_measured]] = 0
    is_measured |= places.is_rough & is_lit & ~was_measured
    is_whole = is_measured & (rates > 0)
    is_sized = is_whole & is_leading
    whole, radii = rows[is_sized], places.radii[is_sized]
    means = records["mean_radius"][whole]
    # A cut-off sighting never lowers the radius, or an object that slides behind another would
    # shrink bit by bit.
    growth = np.where(is_cut[is_sized], np.maximum(radii - means, 0), radii - means)
    records["mean_radius"][whole] += growth * np.where(means, rates[is_sized], 1)
    return Reliability(is_measured, is_whole, is_leading)


def take_places(table: ObjectTable, rows: np.ndarray, seen: Observation, which: np.ndarray) -> None:
    """Move objects to the places of their detections, for those in the mask `which`."""
    if not (which.any() and (pose := seen.located.pose)):
        return
    records, places, moved = table.records, seen.places, rows[which]
    records["world"][moved], records["keyframe"][moved] = (
        table.world_code(pose.world),
        seen.located.keyframe,
    )
    records["viewpoint"][moved], records["heading"][moved] = pose.position, pose.matrix[:3, 2]
    records["center"][moved], records["radius"][moved] = places.centers[which], places.radii[which]
    records["camera"][moved] = seen.located.camera_number
    records["is_rough"][moved] = places.is_rough[which]
    table.samples[moved], table.is_guessed[moved] = places.samples[which], places.is_guessed[which]
    _take_color_samples(table, rows, seen, which)


def _take_color_samples(
    table: ObjectTable, rows: np.ndarray, seen: Observation, which: np.ndarray
) -> None:
    for index in np.flatnonzero(which).tolist():
        row = rows[index]
        table.colors[row], table.records["light"][row] = seen.detections[index].color_samples


def pool_evidence(table: ObjectTable, kept_row: int, ended_row: int) -> bool:
    """Add a merged object's evidence to the kept one's. Return whether its place is taken too."""
    kept, ended = table.records[kept_row], table.records[ended_row]
    is_newer = ended["last_seen"] > kept["last_seen"]
    is_simultaneous = kept["seen_by"] and ended["seen_by"]
    takes_place = bool(is_newer and ended["world"] != NOWHERE and not is_simultaneous)
    if (is_measured := has_measured_place(ended)) != has_measured_place(kept):
        takes_place = bool(is_measured)
    if is_simultaneous:  # Each camera must still be able to match the side that it sees.
        squares = np.square(table.histograms[[kept_row, ended_row]])
        table.histograms[kept_row] = np.sqrt(squares.mean(axis=0))
    taken = []
    if is_newer:
        taken += ["state", "is_stored", "last_seen", "last_seen_ns", "time_absent"]
        taken += ["presence", "is_watched", "gone_at", "absence_keyframe", "was_taken"]
        taken += ["absence_camera", "is_seen_in_this_visit"]
        taken += ["was_released", "last_checked_ns", "is_checked"]
    if takes_place:
        taken += ["world", "is_rough", "center", "radius", "mean_radius", "viewpoint", "keyframe"]
        taken += ["heading", "light", "camera", "earlier_presence", "fills_empty_place"]
        for array in (table.samples, table.colors, table.is_guessed, table.histograms):
            array[kept_row] = array[ended_row]
    if ended["first_seen"] < kept["first_seen"]:
        taken += ["first_seen", "first_seen_ns", "is_from_earlier_visit"]
    for name in taken:
        kept[name] = ended[name]
    for name in ("sightings", *EVIDENCE):
        kept[name] += ended[name]
    for name in ("peak_quality", "score", "is_pinned", "is_held", "has_twin", "has_left_place"):
        kept[name] = max(kept[name], ended[name])
    kept["seen_by"] |= ended["seen_by"]
    if kept["seen_by"]:
        kept["state"] = VISIBLE
    return takes_place


def subtract_evidence(table: ObjectTable, row: int, part_row: int) -> None:
    """Subtract from `row` the evidence that `pool_evidence` has added from `part_row`."""
    for name in ("sightings", *EVIDENCE):
        table.records[name][row] -= table.records[name][part_row]


def _has_shrunk(
    records: np.ndarray, rows: np.ndarray, places: Places, is_leading: np.ndarray, step: float
) -> np.ndarray:
    """Return a mask of the sightings that are in place but far smaller, and so may be parts.

    The mean radii of their objects shrink a little, so that a lasting change is accepted.
    """
    means = records["mean_radius"][rows]
    has_shrunk = is_leading & places.is_placed & (places.radii < AVERAGING.partial_radius * means)
    has_shrunk &= np.linalg.norm(places.centers - records["center"][rows], axis=1) < means
    records["mean_radius"][rows[has_shrunk]] *= 1 - step * AVERAGING.shrinking
    return has_shrunk


def _sightings(seen: Observation, steps: np.ndarray) -> np.ndarray:
    places, sightings = seen.places, np.zeros(len(seen.ids), _SIGHTING)
    for name in ("quality", "is_truncated", "area", "person", "background", "part"):
        sightings[name] = [getattr(each, name) for each in seen.detections]
    sightings["network_score"] = [each.network_score or 0 for each in seen.detections]
    sightings["is_scored"] = [each.network_score is not None for each in seen.detections]
    sightings["step"], sightings["affinity"] = steps, seen.affinities
    if pose := seen.located.pose:
        sightings["distance"] = np.linalg.norm(places.centers - pose.position, axis=1)
    return sightings


@kernel
def _count_sightings(
    records: np.ndarray, rows: np.ndarray, sightings: np.ndarray, now: Moment
) -> None:
    """Add one `_SIGHTING` record to each row's sums."""
    for index, row in enumerate(rows):
        record, sighting = records[row], sightings[index]
        quality, step = sighting.quality, max(sighting.step, ROUNDING)
        if record.sightings == 0:
            record.first_seen_ns, record.first_seen = now.stamp_ns, now.time
        if now.time >= record.last_seen:  # Another camera may be ahead.
            record.last_seen_ns, record.last_seen = now.stamp_ns, now.time
        record.is_seen_in_this_visit = True
        record.state, record.is_stored, record.time_absent = VISIBLE, False, 0.0
        record.presence = record.is_watched = record.was_taken = record.was_released = False
        record.sightings += 1
        record.time_seen += step
        record.quality_sum += step * quality
        rate = min(step / AVERAGING.peak_time, AVERAGING.fastest_rate)
        record.recent_quality += rate * (quality - record.recent_quality)
        record.peak_quality = max(record.peak_quality, record.recent_quality)
        record.affinity_sum += step * sighting.affinity
        record.time_truncated += step * sighting.is_truncated
        record.log_area_sum += step * np.log(sighting.area)
        record.person_sum += step * sighting.person
        record.network_score_sum += step * sighting.network_score
        record.background_sum += step * sighting.background
        record.part_sum += step * sighting.part
        record.time_scored += step * sighting.is_scored
        record.distance_sum += step * sighting.distance


@kernel
def _averaging_rates(
    records: np.ndarray,
    rows: np.ndarray,
    may_be_part: np.ndarray,
    is_placed: np.ndarray,
    radii: np.ndarray,
    step: float,
) -> np.ndarray:
    """Return each sighting's weight in its object's means, or 0 if it shows only a part."""
    rates = np.zeros(len(rows))
    for index, row in enumerate(rows):
        record = records[row]
        is_whole = (
            is_placed[index] and radii[index] >= AVERAGING.partial_radius * record.mean_radius
        )
        is_young = record.sightings <= CONFIRMATION.early_sightings  # Even a part counts then.
        if is_whole or is_young or not may_be_part[index]:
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
    """Blend each row's descriptors with new ones by `rates`; histograms by their squares."""
    for index, row in enumerate(rows):
        rate = rates[index]
        for entry in range(histograms.shape[1]):
            old, new = mean_histograms[row, entry], histograms[index, entry]
            mean_histograms[row, entry] = np.sqrt((1 - rate) * old**2 + rate * new**2)
        for entry in range(thumbnails.shape[1]):
            old, new = mean_thumbnails[row, entry], thumbnails[index, entry]
            mean_thumbnails[row, entry] = (1 - rate) * old + rate * new
