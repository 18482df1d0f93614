"""Writes a batch folder's `index.html`, which lists every result and every failed input."""

import dataclasses
import json
from pathlib import Path

from sal_ros.cli.outcome import Outcome
from sal_ros.io.results import unrecorded
from sal_ros.io.results.files import INDEX, read_lines
from sal_ros.io.results.ownership import STATE, OwnedFiles, replace_atomically, writing_to
from sal_ros.report.page import render_index

# Failures are kept in this file because a failed job leaves no result folder.
_FAILURES = f"{STATE}/failures.jsonl"


class BatchIndex:
    """The index page of a batch folder. The caller must hold the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder, OwnedFiles(folder, "index", unrecorded.index_files)
        self._files.check(INDEX)

    def write(self, outcomes: dict[Path, Outcome]) -> Path:
        """Write the index and return its path. `outcomes` holds this batch's jobs by input."""
        failures = {entry["input"]: entry for entry in read_lines(self._folder / _FAILURES)}
        for input, outcome in outcomes.items():
            if outcome.state == "failed":
                entry = {"input": str(input), "name": outcome.folder.name, "why": outcome.problem}
                failures[str(input)] = entry
            elif outcome.frames:
                failures.pop(str(input), None)
        latest = {outcome.folder.name: outcome for outcome in outcomes.values()}
        reasons = {entry["name"]: entry["why"] for entry in failures.values()}
        names = {entry.name for entry in self._folder.iterdir()} | {*latest, *reasons}
        rows = [self._row(name, latest.get(name), reasons.get(name)) for name in sorted(names)]
        lines = "".join(json.dumps(entry) + "\n" for entry in failures.values())
        with writing_to(self._folder):
            replace_atomically(self._folder / _FAILURES, lines.encode(), self._folder)
            self._files.write(INDEX, render_index([row for row in rows if row]))
        return self._folder / INDEX

    def _row(self, name: str, latest: Outcome | None, failure: str | None) -> Outcome | None:
        stored = Outcome.on_disk(self._folder / name)
        if failure is None:
            return latest if latest and latest.frames else stored or latest
        if stored is None:
            return Outcome(self._folder / name, "failed", problem=failure)
        problem = stored.problem.removesuffix(failure)
        return dataclasses.replace(stored, problem=f"{problem} The last attempt failed: {failure}")
