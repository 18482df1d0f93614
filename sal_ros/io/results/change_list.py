"""What a result says has changed since the one that it went on from."""

from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.data.candidate import Change
from sal_ros.errors import InputError
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.entries import fingerprint
from sal_ros.io.results.files import CANDIDATES
from sal_ros.io.results.map_loading import read_run, read_versioned, refusing_damage

Entry = dict[str, Any]


class Comparison(NamedTuple):
    changes: dict[str, list[Entry]]  # by kind, in the order of their ids
    is_lost: bool  # The camera never found its place in the earlier map.


def compare_results(before: Path, after: Path) -> Comparison:
    (_, earlier), (run, later) = _read(before), _read(after)
    with refusing_damage(before):
        expected = fingerprint(earlier)
    if (run.get("earlier") or {}).get("fingerprint") != expected:
        raise InputError(
            f"{after} did not go on from {before}, so their ids mean different things. "
            f"Give the earlier one first, or run it again with --map {before}."
        )
    with refusing_damage(after):
        return Comparison(by_change(later), bool(run.get("is_lost")))


def by_change(entries: list[Entry]) -> dict[str, list[Entry]]:
    ordered = sorted(entries, key=lambda entry: entry["id"])
    return {kind.value: [e for e in ordered if e.get("change") == kind.value] for kind in Change}


def _read(folder: Path) -> tuple[dict[str, Any], list[Entry]]:
    with reading_result(folder, untouched=True), refusing_damage(folder):
        return read_run(folder), read_versioned(folder, CANDIDATES)["candidates"]
