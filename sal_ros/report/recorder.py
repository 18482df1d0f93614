"""Keeps a run's result folder up to date, and ends it with the report."""

from pathlib import Path
from typing import Any

from sal_ros.config import Config
from sal_ros.io.results.folder import ResultFolder
from sal_ros.mapping.candidate import Candidate
from sal_ros.report.page import render_report
from sal_ros.report.pictures import FrameStrip
from sal_ros.result import Result


class Recorder:
    def __init__(
        self,
        path: Path,
        config: Config,
        about: dict[str, Any],
        proposal_count: int = 0,
        expected_frames: int | None = None,
    ) -> None:
        self.folder = ResultFolder(path, config, about, proposal_count)
        self._strip = FrameStrip(expected_frames)

    def add(self, result: Result, source_name: str | None = None) -> None:
        self.folder.add(result, source_name)
        self._strip.add(result)

    def save(self, candidates: list[Candidate], finished: bool, **notes: Any) -> None:
        self.folder.save(candidates, False, **notes)
        self.folder.write_report(render_report(self.folder.path, self._strip.stills, finished))
        if finished:  # Only now is the result whole.
            self.folder.save([], True, **notes)
