"""Writes the inventory as CSV."""

import csv
import re
from pathlib import Path
from typing import Any

from sal_ros.exports.inventory import Inventory
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.times import time_seen
from sal_ros.report.moments import when_seen
from sal_ros.semantics.kinds import kind_of

COLUMNS = (
    *("id", "label", "label_score", "score", "state", "frame_id", "x_m", "y_m", "z_m"),
    *("length_m", "width_m", "height_m", "first_seen_s", "last_seen_s", "sightings"),
    *("rests_on", "handled", "change", "merged", "image"),
    *("first_seen_at", "last_seen_at"),
    *("kind", "where", "first_seen", "last_seen", "last_seen_image"),
)
_STAMPS = ("first_seen_ns", "last_seen_ns")
# Matches where a spreadsheet would see a formula: at the start of a cell, and after any separator
# at which another locale may split the cell.
_BEFORE_FORMULA = re.compile(r'((?:^|[,;\t\r\n])[\s"]*)(?=[=+\-@])')


def write_csv(out: Path, inventory: Inventory) -> None:
    """Write one row for each candidate, with text escaped so that it cannot become a formula."""
    start_ns = next(read_frame_lines(inventory.folder), {}).get("stamp_ns", 0)
    # The byte order mark tells Excel that the file is UTF-8.
    with out.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(
            map(_escape_formulas, _row(inventory.run, entry, start_ns))
            for entry in inventory.entries
        )


def _row(run: dict[str, Any], entry: Entry, start_ns: int) -> list[Any]:
    times = (time_seen(run, entry, name) for name in _STAMPS)
    box = entry["box"]
    return [
        *(entry[name] for name in COLUMNS[:5]),
        *([box["frame_id"], *box["center"], *box["size"]] if box else [None] * 7),
        *(round(entry[name] / 1e9, 3) for name in _STAMPS),
        *(entry.get(name) for name in ("sightings", "rests_on", "handled", "change")),
        " ".join(map(str, entry["merged"])),
        entry["views"][0]["image"] if entry["views"] else None,
        *(time and time.isoformat(" ", "seconds") for time in times),
        entry["label"] and kind_of(entry["label"]),
        entry["where"],
        *(when_seen(run, entry, name, start_ns) for name in _STAMPS),
        entry["last_seen_image"],
    ]


def _escape_formulas(cell: Any) -> Any:
    return _BEFORE_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
