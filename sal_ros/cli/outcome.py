"""How a job ended, for the terminal, the exit status and a batch's index."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sal_ros.cli.terminal import DONE, INCOMPLETE, INTERRUPTED, REFUSED
from sal_ros.io.results.files import REPORT, earlier_run, read_candidates, read_frame_lines
from sal_ros.report.wording import counted


@dataclass(frozen=True)
class Outcome:
    """How a job ended: its state, its counts, and any problem or warnings."""

    folder: Path
    state: str  # finished, finished earlier, unfinished, interrupted or failed
    frames: int = 0
    candidates: int = 0
    problem: str = ""
    warnings: tuple[str, ...] = ()
    are_stills: bool = False
    is_set_aside: bool = False  # True if `folder` has kept its earlier result.

    @classmethod
    def of_run(cls, folder: Path, run: dict[str, Any], candidates: int) -> "Outcome":
        """Build an outcome from `run.json`, so that a result reads the same now and later."""
        problems = [*run.get("losses", [])]
        if run["frames_skipped"]:
            problems.append(f"{run['frames_skipped']} frame(s) skipped; see run.json.")
        state = "finished" if run["finished"] else "unfinished"
        warnings = tuple(run.get("warnings", ()))
        counts, are_stills = (run["frames_read"], candidates), bool(run.get("stills"))
        return cls(folder, state, *counts, " ".join(problems), warnings, are_stills)

    @classmethod
    def on_disk(cls, folder: Path) -> "Outcome | None":
        """Read a result folder's outcome, or return None if it holds no readable result."""
        try:
            run = earlier_run(folder)
            # Version 0.1.0 listed the objects of stills only in `frames.jsonl`.
            if run and run.get("stills"):
                lines = read_frame_lines(folder)
                return cls.of_run(folder, run, sum(len(line["objects"]) for line in lines))
            return cls.of_run(folder, run, len(read_candidates(folder))) if run else None
        except (OSError, ValueError, KeyError):
            return None

    @property
    def has_report(self) -> bool:
        """True if the job did not fail and its folder holds a report page."""
        return self.state != "failed" and (self.folder / REPORT).exists()

    @property
    def status(self) -> int:
        """The command's exit status for this outcome."""
        statuses = {"failed": REFUSED, "interrupted": INTERRUPTED}
        return statuses.get(self.state, INCOMPLETE if self.problem else DONE)

    def __str__(self) -> str:
        found = counted(self.candidates, "object" if self.are_stills else "candidate")
        counts = f", {counted(self.frames, 'frame')}, {found}" if self.frames else ""
        return f"{self.folder}: {self.state}{counts}. {self.problem}".strip()
