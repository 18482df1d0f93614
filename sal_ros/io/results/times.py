"""Turns a result's stamps into times of day, where its recordings have them."""

import contextlib
from datetime import datetime, timedelta
from typing import Any

EARLIEST_DATE = 10**18  # ns since 1970; a lower stamp counts from the start of something else


def time_of_day(run: dict[str, Any], stamp_ns: int, visit: int | None) -> datetime | None:
    """Return the time of a stamp, or None if neither it nor its recording tells the date.

    `run` is the content of `run.json`, and `visit` is the stamp's visit, or None if unknown. The
    time is in the zone that the recording states, or else in this computer's.
    """
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        if stamp_ns > EARLIEST_DATE:
            return datetime.fromtimestamp(stamp_ns / 1e9).astimezone()
        start = datetime.fromisoformat(run["start_times"][str(visit)])
        time = start + timedelta(seconds=stamp_ns / 1e9)
        return time if time.utcoffset() else time.astimezone()
    return None


def time_seen(run: dict[str, Any], entry: dict[str, Any], field: str) -> datetime | None:
    """Return the time of day of an entry's `first_seen_ns` or `last_seen_ns`, if it is known."""
    visit = run.get("visit", 1) if is_of_last_visit(run, entry, field) else None
    return time_of_day(run, entry[field], visit)


def is_of_last_visit(run: dict[str, Any], entry: dict[str, Any], field: str) -> bool:
    """Return whether an entry's `first_seen_ns` or `last_seen_ns` is known to be of this run."""
    visit, changes = run.get("visit", 1), ["first_seen"]
    if field == "last_seen_ns":
        changes += ["added", "moved", "unchanged"]
        if (entry.get("last_seen") or {}).get("visit") == visit:  # It may have gone since.
            return True
    return visit == 1 or entry.get("change") in changes
