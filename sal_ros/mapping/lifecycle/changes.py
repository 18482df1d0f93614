"""Change detection: how each candidate compares with the map that this visit began from.

A change is claimed only if a look at the place showed it without the object.
"""

from typing import NamedTuple

import numpy as np

from sal_ros.data.candidate import Change
from sal_ros.geometry.box import Box
from sal_ros.mapping.details import Details
from sal_ros.mapping.table import GONE
from sal_ros.matching.presence import ABSENT, DISTURBED, PRESENCE, PRESENT, UNKNOWN


class ShiftRules(NamedTuple):
    """How far two visits may disagree on an object's place, beyond the error of their poses."""

    size_share: float = 0.3  # of the object's length, since each visit sees other parts


SHIFTS = ShiftRules()


def change_of(record: np.void, details: Details) -> Change | None:
    """Return an object's change, or None if it was present at neither visit."""
    before, earlier = details.before, record["earlier_presence"]
    is_gone, was_seen = (
        record["state"] == GONE and not record["is_held"],
        record["is_seen_in_this_visit"],
    )
    if not before or before.was_gone:
        if is_gone or not was_seen:
            return None
        is_added = earlier == ABSENT or (earlier != PRESENT and record["fills_empty_place"])
        return Change.ADDED if is_added else Change.FIRST_SEEN
    if is_gone or not was_seen:
        return Change.GONE if is_gone else Change.NOT_SEEN
    # An earlier look must show its new place without it, or else a later one its old place.
    is_new_here = earlier >= DISTURBED or (earlier == UNKNOWN and record["has_left_place"])
    error = PRESENCE.rough_error if record["is_rough"] else PRESENCE.pose_error
    error *= record["distance_sum"] / record["time_seen"]
    if is_new_here and _is_displaced(before.box, details.box, error):
        return Change.MOVED
    return Change.UNCHANGED


def _is_displaced(before: Box | None, now: Box | None, error: float) -> bool:
    """Return whether neither box lies within the other, as a part's box would."""
    if not (before and now and before.frame_id == now.frame_id):
        return False
    offsets = np.abs((now.center - before.center) @ before.rotation)
    extents = np.abs(before.rotation.T @ now.rotation) @ now.size
    shift = np.linalg.norm(np.maximum(offsets - np.abs(extents - before.size) / 2, 0))
    length = max(before.size[0], now.size[0])
    return bool(shift > error + SHIFTS.size_share * length)
