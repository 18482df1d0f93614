"""Reads a finished result's candidates, for the commands that find, name and export."""

from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.results.files import CANDIDATES, read_frame_lines
from sal_ros.io.results.ownership import is_on_record
from sal_ros.io.results.reading import (
    LATER_FIELDS,
    box_fields,
    label_of,
    read_run,
    read_versioned,
    refusing_damage,
)
from sal_ros.runtime.progress import activity

Entry = dict[str, Any]
_NUMBERS = ("id", "score", "first_seen_ns", "last_seen_ns", "sightings")


@activity("Reading the result")
def read_listing(folder: Path) -> tuple[dict[str, Any], list[Entry]]:
    """Return `run.json` and the candidates' entries, with defaults for fields that they lack.

    The caller must hold a lock on the folder.
    """
    with refusing_damage(folder):
        run = read_run(folder)
        listing = read_versioned(folder, CANDIDATES)
        entries = [checked_entry(each) for each in listing["candidates"]]
        refresh_where(folder, listing, entries)
        is_bare = not entries and any(line["objects"] for line in read_frame_lines(folder))
    if run.get("stills") and is_bare:
        raise InputError(f"{folder} is from a release that kept no crops of stills. Run it again.")
    return run, entries


def refresh_where(folder: Path, listing: dict[str, Any], entries: list[Entry]) -> None:
    """Put the places into words again, if the result's listing lacks them or was typed into."""
    has_words = all("where" in each for each in listing["candidates"])
    if not (has_words and is_on_record(folder, "result", CANDIDATES)):
        from sal_ros.io.results.where import set_where  # SciPy's geometry is slow to import.

        set_where(entries, listing.get("surfaces", ()))


def checked_entry(entry: Entry) -> Entry:
    """Return an entry with defaults for the fields that it lacks. Damage raises an error."""
    entry = LATER_FIELDS | entry
    if not all(isinstance(entry[name], int | float) for name in _NUMBERS):
        raise ValueError(f"{CANDIDATES} has something else in place of a number")
    for box in (entry["box"], entry.get("unscaled_box")):
        if box is not None:
            box_fields(box)
    label = label_of(entry)
    return entry | {
        "merged": [*map(int, entry["merged"])],
        "state": str(entry["state"]),
        "views": [view | {"image": str(view["image"])} for view in entry["views"]],
        "label": label and label.text,
        "label_score": label and label.score,
    }
