"""One recording, from its input to its result folder."""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sal_ros.cli.conveyor import Conveyor
from sal_ros.cli.main import INTERRUPTED, REFUSED
from sal_ros.cli.terminal import DONE, INCOMPLETE, stop_requests, with_progress
from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.images import read_mask
from sal_ros.io.ownership import VIDEO, check_output
from sal_ros.io.source import Reading, ReadOptions, Skipped
from sal_ros.io.sources import open_source
from sal_ros.report.recorder import Recorder
from sal_ros.report.video import OverlayVideo

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    input: Path
    out: Path
    config: Config = dataclasses.field(default_factory=Config)
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    stills: bool = False
    proposals: int = 0
    video: bool = False
    overwrite: bool = False
    ignore: Path | None = None

    @property
    def about(self) -> dict[str, Any]:
        """With the settings, all that decides the result."""
        given = {
            name: value
            for name, value in vars(self.options).items()
            if value != getattr(ReadOptions, name)
        }
        return {
            "input": str(self.input.resolve()),
            "options": {
                name: value if isinstance(value, int | float) else str(value)
                for name, value in given.items()
            },
            "ignore": self.ignore and str(self.ignore.resolve()),
            "stills": self.stills,
            "proposals": self.proposals,
            "video": self.video,
        }


@dataclass(frozen=True)
class Outcome:
    folder: Path
    state: str  # finished, finished earlier, unfinished, interrupted or failed
    frames: int = 0
    candidates: int = 0
    problem: str = ""

    @property
    def has_report(self) -> bool:
        return self.state != "failed" and (self.folder / "report.html").exists()

    @property
    def status(self) -> int:
        statuses = {"failed": REFUSED, "interrupted": INTERRUPTED}
        return statuses.get(self.state, INCOMPLETE if self.problem else DONE)

    def __str__(self) -> str:
        counts = f", {self.frames} frames, {self.candidates} candidates" if self.frames else ""
        return f"{self.folder}: {self.state}{counts}. {self.problem}".strip()


def process(job: Job, show_progress: bool = False) -> Outcome:
    check_output(job.out, job.overwrite, job.video)
    discovery = Discovery(job.config, tracking=not job.stills)
    source = open_source(job.input, job.config, job.options)
    # An earlier result gives way only once the input has proved readable.
    readings = _with_first_frame_read(_masked(source.readings(), job.ignore))
    if show_progress:
        readings = with_progress(readings, "Discovering", source.expected_readings)

    with stop_requests() as stop:
        about = {**job.about, "source": source.facts}
        recorder = Recorder(job.out, discovery, about, job.proposals, source.expected_readings)
        video = OverlayVideo(job.out / VIDEO) if job.video else None
        try:
            with contextlib.closing(video) if video else contextlib.nullcontext():
                Conveyor(discovery, recorder, video).run(readings, stop)
        except BaseException as error:
            with contextlib.suppress(InputError):  # The disk may be what failed.
                recorder.save(finished=False, losses=[*source.losses, str(error)])
            raise
        state = "interrupted" if stop.is_set() else "unfinished" if source.losses else "finished"
        recorder.save(finished=state == "finished", losses=source.losses)

    folder = recorder.folder
    if "left out" in source.facts:
        logger.warning("Left out: %s.", source.facts["left out"])
    problems = [*source.losses]
    if folder.skipped:
        problems.append(f"{len(folder.skipped)} frame(s) skipped; see run.json.")
    return Outcome(job.out, state, folder.frames_read, folder.candidate_count, " ".join(problems))


def _masked(
    readings: Iterator[Reading | Skipped], ignore: Path | None
) -> Iterator[Reading | Skipped]:
    mask = read_mask(ignore) if ignore else None
    for reading in readings:
        if mask is not None and isinstance(reading, Reading):
            reading = reading._replace(frame=dataclasses.replace(reading.frame, ignore=mask))
        yield reading


def _with_first_frame_read(readings: Iterator[Reading | Skipped]) -> Iterator[Reading | Skipped]:
    ahead = [next(readings)]
    while isinstance(ahead[-1], Skipped):
        ahead.append(next(readings))
    return itertools.chain(ahead, readings)
