"""Writes an event into an object's history whenever its standing changes."""

import numpy as np

from sal_ros.data.candidate import Change
from sal_ros.mapping.lifecycle.changes import change_of
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import GONE
from sal_ros.matching.presence import DISTURBED

# An object's standing, as the field `noted` of the table holds it.
UNLISTED, LISTED, LISTED_AS_GONE, LISTED_AS_CHANGED = range(4)

_REASONS = {
    "first_seen": "no earlier look shows its place without it",
    "added": "an earlier look shows its place without it",
    "moved": "an earlier look shows its new place without it",
    "gone": "its place was seen without it",
    "back": "it was seen again",
    "unchanged": "later looks show it where it was",
    "withdrawn": "later looks refute it",
}


def note_events(objects: Objects, ids: list[int]) -> None:
    """Add an event to the history of each of those objects whose standing has changed."""
    records, rows = objects.table.records, objects.table.rows(ids)
    some = records.take(rows)
    standings = np.where(some["state"] == GONE, LISTED_AS_GONE, LISTED) * some["is_confirmed"]
    may_have_changed = some["earlier_presence"] >= DISTURBED
    may_have_changed |= some["fills_empty_place"] | some["has_left_place"]
    is_open = (standings != some["noted"]) | (may_have_changed & (standings == LISTED))
    for index in np.flatnonzero(is_open).tolist():
        id, record, standing = ids[index], records[rows[index]], standings[index]
        change = change_of(record, objects.details[id])
        if standing == LISTED and change in (Change.ADDED, Change.MOVED):
            standing = LISTED_AS_CHANGED
        if standing != record["noted"]:
            kind = _kind(int(record["noted"]), standing, change)
            objects.note(id, kind, _REASONS[kind])
            record["noted"] = standing


def _kind(before: int, now: int, change: Change | None) -> str:
    if now in (UNLISTED, LISTED_AS_GONE):
        return "gone" if now else "withdrawn"
    is_news = now == LISTED_AS_CHANGED or before == LISTED_AS_CHANGED
    if change and change is not Change.NOT_SEEN and (is_news or before == UNLISTED):
        return change.value
    return "back"
