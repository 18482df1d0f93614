"""How a job ended, for the terminal, the exit status and a batch's index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sal_ros.cli.terminal import DONE, INCOMPLETE, INTERRUPTED, REFUSED
from sal_ros.io.results.files import REPORT, earlier_run, read_candidates, read_frame_lines
from sal_ros.report.wording import counted


@dataclass(frozen=True)
class Outcome:
    folder: Path
    state: str  # finished, finished earlier, unfinished, interrupted or failed
    frames: int = 0
    candidates: int = 0
    problem: str = ""
    warnings: tuple[str, ...] = ()
    are_stills: bool = False

    @classmethod
    def of_run(cls, folder: Path, run: dict[str, Any], candidates: int) -> "Outcome":
        """From `run.json`, so that a result tells the same whenever it is asked."""
        problems = [*run.get("losses", [])]
        if run["frames_skipped"]:
            problems.append(f"{run['frames_skipped']} frame(s) skipped; see run.json.")
        state = "finished" if run["finished"] else "unfinished"
        warnings = tuple(run.get("warnings", ()))
        counts, are_stills = (run["frames_read"], candidates), bool(run.get("stills"))
        return cls(folder, state, *counts, " ".join(problems), warnings, are_stills)

    @classmethod
    def on_disk(cls, folder: Path) -> "Outcome | None":
        """None if the folder holds no readable result."""
        try:
            run = earlier_run(folder)
            if run and run.get("stills"):  # Version 0.1.0 listed their objects only there.
                lines = read_frame_lines(folder)
                return cls.of_run(folder, run, sum(len(line["objects"]) for line in lines))
            return cls.of_run(folder, run, len(read_candidates(folder))) if run else None
        except (OSError, ValueError, KeyError):
            return None

    @property
    def has_report(self) -> bool:
        return self.state != "failed" and (self.folder / REPORT).exists()

    @property
    def status(self) -> int:
        statuses = {"failed": REFUSED, "interrupted": INTERRUPTED}
        return statuses.get(self.state, INCOMPLETE if self.problem else DONE)

    def __str__(self) -> str:
        found = counted(self.candidates, "object" if self.are_stills else "candidate")
        counts = f", {counted(self.frames, 'frame')}, {found}" if self.frames else ""
        return f"{self.folder}: {self.state}{counts}. {self.problem}".strip()
