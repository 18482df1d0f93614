"""Implements `sal-ros diff`, which lists the changes between two visits."""

import json
from pathlib import Path

from sal_ros.cli.tables import print_table, size_and_place
from sal_ros.cli.terminal import say, warn
from sal_ros.discovery import LOST
from sal_ros.io.results.change_list import Entry, compare_results, distance_moved


def print_changes(before: Path, after: Path, as_json: bool) -> None:
    """Print the changes from the result `before` to the result `after`, as a table or JSON."""
    changes, is_lost = compare_results(before, after)
    if as_json:
        say(json.dumps({kind: [each["id"] for each in found] for kind, found in changes.items()}))
    else:
        rows = [
            _row(kind, each) for kind in changes if kind != "unchanged" for each in changes[kind]
        ]
        print_table(("change", "id", "label", "size (cm)", "place (m)", ""), rows)
        say(
            ", ".join(f"{len(found)} {kind.replace('_', ' ')}" for kind, found in changes.items())
            + "."
        )
    if is_lost:
        warn(LOST)


def _row(kind: str, entry: Entry) -> tuple[str, ...]:
    size, place = size_and_place(entry["box"])
    way = f"by {100 * distance:.0f} cm" if (distance := distance_moved(entry)) else ""
    return kind.replace("_", " "), str(entry["id"]), entry["label"] or "", size, place, way
