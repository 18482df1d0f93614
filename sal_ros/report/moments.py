"""Says in words when a candidate was seen."""

from typing import Any

from sal_ros.io.results.times import is_of_last_visit, time_seen
from sal_ros.report.wording import seconds


def when_seen(run: dict[str, Any], entry: dict[str, Any], field: str, start_ns: int) -> str:
    """Return the time of an entry's `first_seen_ns` or `last_seen_ns` for people to read.

    `run` is the content of `run.json`, and `start_ns` is the stamp of its first frame.
    """
    if run.get("stills"):
        return f"in {entry['views'][0]['frame']}" if entry["views"] else ""
    if time := time_seen(run, entry, field):
        return f"{time:%Y-%m-%d %H:%M:%S}"
    if not is_of_last_visit(run, entry, field):
        return "at an earlier visit"
    return f"{seconds(max(entry[field] - start_ns, 0) / 1e9)} into the recording"
