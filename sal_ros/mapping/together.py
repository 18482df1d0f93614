"""Which objects were seen side by side, and so are two however much alike they look later."""

from typing import NamedTuple

import numpy as np

from sal_ros.mapping.table import SIGHTING_TIMES, ObjectTable
from sal_ros.stamps import ROUNDING, Moment


class TogetherRules(NamedTuple):
    period: float = 0.2  # seconds between the frames that are noted
    # One object too falls into two masks now and then, so it takes both of these.
    fewest: int = 3  # such frames
    share: float = 0.3  # of those in which the rarer of the two was seen


TOGETHER = TogetherRules()


def note_sightings(table: ObjectTable, rows: np.ndarray, now: Moment) -> None:
    periods = np.floor((np.array([now.time - now.step, now.time]) + ROUNDING) / TOGETHER.period)
    if periods[0] != periods[1]:
        table.sighting_times[rows, table.sighting_times[rows].argmin(axis=1)] = now.time + 1


def pool_sightings(table: ObjectTable, kept_row: int, ended_row: int) -> None:
    latest = np.unique(table.sighting_times[[kept_row, ended_row]])[-SIGHTING_TIMES:]
    table.sighting_times[kept_row] = np.pad(latest, (0, SIGHTING_TIMES - len(latest)))


def were_side_by_side(table: ObjectTable, row: int, other: int) -> bool:
    ours, theirs = ({*times[times > 0].tolist()} for times in table.sighting_times[[row, other]])
    needed = max(TOGETHER.fewest, TOGETHER.share * min(len(ours), len(theirs)))
    return len(ours & theirs) >= needed
