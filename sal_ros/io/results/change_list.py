"""Reads what has changed between a result and the earlier one whose map it continued."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.data.candidate import Change
from sal_ros.errors import InputError
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.entries import fingerprint
from sal_ros.io.results.files import CANDIDATES
from sal_ros.io.results.parts import object_entries
from sal_ros.io.results.reading import read_run, read_versioned, refusing_damage
from sal_ros.runtime.progress import activity

Entry = dict[str, Any]


class Comparison(NamedTuple):
    """The changes that a later visit has found."""

    changes: dict[str, list[Entry]]  # the candidates' entries by kind of change, in order of id
    is_lost: bool  # True if the camera never found its place in the earlier map.


@activity("Comparing the results")
def compare_results(before: Path, after: Path) -> Comparison:
    """Return the changes in `after`, which must have continued the map of `before`."""
    (_, earlier), (run, later) = _read(before), _read(after)
    with refusing_damage(before):
        expected = fingerprint(object_entries(earlier))  # Corrections do not change it.
    if (run.get("earlier") or {}).get("fingerprint") != expected:
        raise InputError(
            f"{after} did not go on from {before}, so their ids mean different things. "
            f"Give the earlier one first, or run it again with --map {before}."
        )
    with refusing_damage(after):
        return Comparison(by_change(later["candidates"]), bool(run.get("is_lost")))


def by_change(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Group candidates' entries by their kind of change, each group in order of id."""
    ordered = sorted(entries, key=lambda entry: entry["id"])
    return {kind.value: [e for e in ordered if e.get("change") == kind.value] for kind in Change}


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with reading_result(folder, untouched=True), refusing_damage(folder):
        return read_run(folder), read_versioned(folder, CANDIDATES)


def distance_moved(entry: dict[str, Any]) -> float | None:
    """Return the metres by which an entry has moved, or None if it has not or they are unknown."""
    before = entry["change"] == "moved" and entry.get("before") and entry["before"]["box"]
    return math.dist(before["center"], entry["box"]["center"]) if before and entry["box"] else None
