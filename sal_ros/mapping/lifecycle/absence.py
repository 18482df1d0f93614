"""Turns misses into evidence against an object, or into the finding that it is gone."""

from typing import NamedTuple

import numpy as np

from sal_ros.appearance.lighting import is_dark
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Misses, Observation
from sal_ros.data.stamps import ROUNDING
from sal_ros.mapping.identity.comparison import neighbours, share_inside
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE, OUT_OF_VIEW, ObjectTable
from sal_ros.matching.identity import SAME
from sal_ros.matching.presence import ABSENT, DISTURBED, PRESENCE, PRESENT, UNKNOWN
from sal_ros.runtime.kernel import kernel


class AbsenceRules(NamedTuple):
    """Thresholds for deciding that a missed object is gone."""

    gone_time: float = 0.4  # seconds of absence, which a few frames with a poor pose don't reach
    # seconds since the last sighting within which a removal counts as observed
    watched_time: float = 30.0
    # Time missed stops growing at this multiple of time seen, so that a well-known object stays
    # known.
    most_missed: float = 2.0


ABSENCE = AbsenceRules()


def record_misses(
    table: ObjectTable, seen: Observation, is_lost: bool, forget_time: float
) -> list[int]:
    """Add a frame's misses to the evidence, and return the ids of the objects that have gone.

    While the camera `is_lost`, the frame says nothing about an earlier visit's objects.
    """
    misses, located, records = seen.misses, seen.located, table.records
    rows = table.rows(misses.ids.tolist())
    is_judged = (records["is_seen_in_this_visit"][rows] | (not is_lost)) & (not located.is_blocked)
    # A place counts as changed only if the scene around it is where it was.
    for index in np.flatnonzero((misses.presence >= DISTURBED) & (records["state"][rows] != GONE)):
        row = rows[index]
        is_judged[index] &= located.is_aligned_with(
            int(records["keyframe"][row]), table.samples[row]
        )
    steps = located.now.step * is_judged
    looks = np.minimum(steps, ABSENCE.gone_time / 2)  # One look never suffices.
    is_counted, is_gone = _count_absence(records, rows, misses, looks, located.camera_number)
    # A rough place may be hidden or far off, so a miss counts only soon after a sighting.
    unseen_times = located.now.time - records["last_seen"][rows]
    is_counted &= ~records["is_rough"][rows] | (unseen_times <= forget_time)
    if not is_dark(located.grid.color):
        _count_misses(records, rows, misses, steps * is_counted)
    if is_gone.any():
        is_recent = unseen_times < ABSENCE.watched_time
        _declare_gone(table, rows[is_gone], located)
        records["was_taken"][rows[is_gone & misses.is_same_view & is_recent]] = True
    # A place is checked once the map agrees with it, so one glimpse of an absence is no check.
    agrees = misses.presence == np.where(records["state"][rows] == GONE, ABSENT, PRESENT)
    _note_checks(records, np.append(rows[is_judged & agrees], table.rows(seen.ids)), located)
    return misses.ids[is_gone].tolist()


def displace_others(objects: Objects, id: int, located: LocatedFrame) -> list[int]:
    """Mark as gone the objects whose place has changed and now holds this one; return their ids."""
    table, row = objects.table, objects.table.row(id)
    rows = neighbours(table, row)
    others = table.records.take(rows)
    own = table.records[row]
    is_newcomer = (others["last_seen"] < own["first_seen"]) | (own["earlier_presence"] == ABSENT)
    has_changed = (others["presence"] >= DISTURBED) & (
        others["is_watched"] | ~others["is_seen_in_this_visit"]
    )
    ours = objects.cloud(id)
    ids = [
        other
        for other in table.ids(rows[is_newcomer & has_changed & (others["seen_by"] == 0)])
        if max(share_inside(ours, theirs := objects.cloud(other)), share_inside(theirs, ours))
        > SAME
    ]
    own["fills_empty_place"] |= bool(ids)
    ids = [other for other in ids if table.records["state"][table.row(other)] != GONE]
    _declare_gone(table, table.rows(ids), located)
    return ids


def _declare_gone(table: ObjectTable, rows: np.ndarray, located: LocatedFrame) -> None:
    records = table.records
    records["state"][rows], records["gone_at"][rows] = GONE, located.now.time
    records["absence_keyframe"][rows], records["has_left_place"][rows] = located.keyframe, True
    records["time_absent"][rows] = ABSENCE.gone_time
    records["absence_camera"][rows], records["seen_by"][rows] = located.camera_number, 0
    _note_checks(records, rows, located)


def _note_checks(records: np.ndarray, rows: np.ndarray, located: LocatedFrame) -> None:
    records["last_checked_ns"][rows], records["is_checked"][rows] = located.now.stamp_ns, True


@kernel
def _count_absence(
    records: np.ndarray, rows: np.ndarray, misses: Misses, steps: np.ndarray, camera: int
) -> tuple[np.ndarray, np.ndarray]:
    """Update each missed object's absence, and return two masks over `rows`.

    The first marks objects that are in place and should have been detected, and the second those
    that have just gone. `steps` are in seconds.
    """
    is_counted, is_newly_gone = np.zeros((2, len(rows)), np.bool_)
    for index, row in enumerate(rows):
        record, verdict = records[row], misses.presence[index]
        record.seen_by &= ~(1 << camera)
        is_in_sight = misses.in_sight[index] > 1 - PRESENCE.telling_share
        if record.state == GONE:
            # It is back once its place has shown it for longer than it has shown it absent.
            is_shown = verdict == PRESENT and is_in_sight and not misses.covered_by[index]
            record.time_absent += steps[index] * (int(verdict == ABSENT) - int(is_shown))
        if record.seen_by or (record.state == GONE and record.time_absent >= 0):
            continue
        record.state, record.was_taken = OUT_OF_VIEW, False
        if verdict != UNKNOWN and steps[index]:
            record.presence, record.is_watched = verdict, misses.is_same_view[index]
        if verdict == ABSENT:
            record.time_absent, record.absence_camera = record.time_absent + steps[index], camera
        else:
            # Only the camera that saw the absence resets it; others may not see the place.
            record.time_absent = max(record.time_absent, 0) * (record.absence_camera != camera)
            is_changed = verdict == DISTURBED and misses.is_same_view[index]
            is_counted[index] = is_in_sight and not is_changed
        is_newly_gone[index] = record.time_absent >= ABSENCE.gone_time - ROUNDING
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
