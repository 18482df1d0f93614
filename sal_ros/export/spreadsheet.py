"""Writes the inventory as CSV."""

import csv
import re
from pathlib import Path
from typing import Any

from sal_ros.export.inventory import Inventory
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.times import time_seen

COLUMNS = (
    *("id", "label", "label_score", "score", "state", "frame_id", "x_m", "y_m", "z_m"),
    *("length_m", "width_m", "height_m", "first_seen_s", "last_seen_s", "sightings"),
    *("rests_on", "handled", "change", "merged", "image"),
    *("first_seen_at", "last_seen_at"),
)
# Matches where a spreadsheet would see a formula: at the start of a cell, and after any separator
# at which another locale may split the cell.
_BEFORE_FORMULA = re.compile(r'((?:^|[,;\t\r\n])[\s"]*)(?=[=+\-@])')


def write_csv(out: Path, inventory: Inventory) -> None:
    """Write one row for each candidate, with text escaped so that it cannot become a formula."""
    # The byte order mark tells Excel that the file is UTF-8.
    with out.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(
            map(_escape_formulas, _row(inventory.run, entry)) for entry in inventory.entries
        )


def _row(run: dict[str, Any], entry: Entry) -> list[Any]:
    times = (time_seen(run, entry, name) for name in ("first_seen_ns", "last_seen_ns"))
    box = entry["box"]
    return [
        *(entry[name] for name in COLUMNS[:5]),
        *([box["frame_id"], *box["center"], *box["size"]] if box else [None] * 7),
        *(round(entry[name] / 1e9, 3) for name in ("first_seen_ns", "last_seen_ns")),
        *(entry.get(name) for name in ("sightings", "rests_on", "handled", "change")),
        " ".join(map(str, entry["merged"])),
        entry["views"][0]["image"] if entry["views"] else None,
        *(time and time.isoformat(" ", "seconds") for time in times),
    ]


def _escape_formulas(cell: Any) -> Any:
    return _BEFORE_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
