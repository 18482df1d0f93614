"""Turns misses into evidence against an object, or into the finding that it is gone."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import is_dark
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Misses, Observation
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.identity.coincidence import coincide, holds, neighbours, overlap
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OUT_OF_VIEW, ObjectTable
from sal_ros.runtime.kernel import kernel


class AbsenceRules(NamedTuple):
    """Thresholds for deciding that a missed object is gone.

    Shares are of an object's samples. A pair holds the values for a camera that has moved since the
    last sighting, and for one that has not.
    """

    in_sight_share: float = 0.8  # that must be in sight for a miss to count against the score
    # share of all samples that depth must see through
    least_free: tuple[float, float] = (0.4, 0.15)
    free_share: tuple[float, float] = (0.55, 0.4)  # share of those in sight that must be free
    disturbed_share: tuple[float, float] = (0.5, 0.2)  # share that must be off the surface
    # An earlier visit's object is gone if depth sees through `vacated_share` of it, and another
    # object overlaps it by `overlap_share`.
    vacated_share: float = 0.2
    overlap_share: float = 0.4
    gone_time: float = 0.4  # seconds of absence, which a few frames with a poor pose don't reach
    # seconds since the last sighting within which a removal counts as observed
    watched_time: float = 30.0
    # Time missed stops growing at this multiple of time seen, so that a well-known object stays
    # known.
    most_missed: float = 2.0


ABSENCE = AbsenceRules()


def record_misses(table: ObjectTable, seen: Observation) -> list[int]:
    """Add a frame's misses to the evidence, and return the ids of the objects that have gone."""
    misses, located, records = seen.misses, seen.located, table.records
    rows, step = table.rows(misses.ids.tolist()), located.now.step * (not located.is_blocked)
    is_counted, is_gone = _count_absence(records, rows, misses, step, located.camera_number)
    if not is_dark(located.grid.color):
        _count_misses(records, rows, misses, step * is_counted)
    if is_gone.any():
        is_recent = located.now.time - records["last_seen"][rows] < ABSENCE.watched_time
        _declare_gone(table, rows[is_gone], located)
        records["was_taken"][rows[is_gone & misses.is_same_view & is_recent]] = True
    return misses.ids[is_gone].tolist()


def displace_others(objects: Objects, id: int, located: LocatedFrame) -> list[int]:
    """Mark as gone the objects in whose place this candidate now stands, and return their ids."""
    table, row = objects.table, objects.table.row(id)
    records, rows = table.records, neighbours(table, row)
    rows = rows[records["state"][rows] == OUT_OF_VIEW]
    cloud, ids = objects.cloud(id), []
    for other, other_id in zip(rows, table.ids(rows), strict=True):
        record, theirs = records[other], objects.cloud(other_id)
        is_earlier = record["last_seen"] < records["first_seen"][row] and record["is_disturbed"]
        is_vacated = record["seen_through"] > ABSENCE.vacated_share
        is_vacated &= not record["is_seen_in_this_visit"]
        if (
            (is_earlier and holds(cloud, theirs))
            or (is_earlier and record["is_watched"] and coincide(table, row, other))
            or (is_vacated and overlap(cloud, theirs, ABSENCE.overlap_share))
        ):
            ids.append(other_id)
    _declare_gone(table, table.rows(ids), located)
    return ids


def _declare_gone(table: ObjectTable, rows: np.ndarray, located: LocatedFrame) -> None:
    records = table.records
    records["state"][rows], records["gone_at"][rows] = GONE, located.now.time
    records["gone_odometer"][rows] = located.odometer
    records["absence_camera"][rows], records["seen_by"][rows] = located.camera_number, 0


@kernel
def _count_absence(
    records: np.ndarray, rows: np.ndarray, misses: Misses, step: float, camera: int
) -> tuple[np.ndarray, np.ndarray]:
    """Update each missed object's absence, and return two masks over `rows`.

    The first marks objects that are in place and should have been detected, and the second those
    that have just gone. `step` is in seconds.
    """
    is_counted, is_newly_gone = np.zeros((2, len(rows)), np.bool_)
    for index, row in enumerate(rows):
        record, in_sight, free = records[row], misses.in_sight[index], misses.seen_through[index]
        record.seen_by &= ~(1 << camera)
        if record.state == GONE or record.seen_by:
            continue
        view, is_recolored = int(misses.is_same_view[index]), misses.is_recolored[index]
        is_free = free > max(ABSENCE.least_free[view], ABSENCE.free_share[view] * in_sight)
        record.is_disturbed = free + misses.buried[index] > ABSENCE.disturbed_share[view]
        record.is_watched, record.seen_through = misses.is_same_view[index], free
        if is_free or is_recolored:
            record.time_absent, record.absence_camera = record.time_absent + step, camera
        else:
            # Only the camera that saw the absence resets it; others may not see the place.
            record.time_absent *= record.absence_camera != camera
            is_counted[index] = in_sight > ABSENCE.in_sight_share and not (
                view and record.is_disturbed
            )
        is_newly_gone[index] = record.time_absent >= ABSENCE.gone_time - ROUNDING
        record.state = OUT_OF_VIEW
    return is_counted, is_newly_gone


@kernel
def _count_misses(records: np.ndarray, rows: np.ndarray, misses: Misses, steps: np.ndarray) -> None:
    """Add `steps` seconds to each row's time missed."""
    for index, row in enumerate(rows):
        record, step = records[row], steps[index]
        is_covered, is_split = misses.covered_by[index] > 0, misses.is_split[index]
        if not (is_covered or is_split):
            if record.time_missed >= ABSENCE.most_missed * record.time_seen:
                continue
            step *= min(misses.areas[index] / np.exp(record.log_area_sum / record.time_seen), 1)
        record.time_missed += step
        record.time_covered += step * is_covered
        record.time_split += step * is_split
