"""Keeps a run's result folder up to date, and ends it with the report."""

from pathlib import Path
from typing import Any

from sal_ros.discovery import Discovery
from sal_ros.io.result_folder import ResultFolder
from sal_ros.report.page import render_report
from sal_ros.report.pictures import FrameStrip
from sal_ros.result import Result


class Recorder:
    def __init__(
        self,
        path: Path,
        discovery: Discovery,
        about: dict[str, Any],
        proposal_count: int = 0,
        expected_frames: int | None = None,
    ) -> None:
        self.folder = ResultFolder(path, discovery.config, about, proposal_count)
        self._discovery = discovery
        self._strip = FrameStrip(expected_frames)

    def add(self, result: Result, source_name: str | None = None) -> None:
        self.folder.add(result, source_name)
        self._strip.add(result)

    def checkpoint_if_due(self) -> None:
        """Call it between two frames, with all results added."""
        if self.folder.is_checkpoint_due:
            self.checkpoint()

    def checkpoint(self) -> None:
        self.folder.save(self._discovery.candidates())

    def save(self, finished: bool, **notes: Any) -> None:
        self.folder.save(self._discovery.candidates(), False, **notes)
        self.folder.write_report(render_report(self.folder.path, self._strip.stills, finished))
        if finished:  # Only now is the result whole.
            self.folder.save([], True, **notes)
