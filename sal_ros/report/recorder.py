"""Keeps a run's result folder up to date, and ends it with the report."""

from pathlib import Path
from typing import Any

from sal_ros.config import Config
from sal_ros.data.result import Result
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.report.page import render_report
from sal_ros.report.pictures import FrameStrip
from sal_ros.runtime.progress import activity
from sal_ros.state.saved_map import Origin


class Recorder:
    """Writes a run's frames to its result folder, and keeps snapshots of them for the report."""

    def __init__(
        self,
        path: Path,
        config: Config,
        about: dict[str, Any],
        proposal_count: int = 0,
        strip: FrameStrip | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.folder = ResultFolder(path, config, about, proposal_count, origin)
        self._strip = strip or FrameStrip(config.output)

    def add(self, result: Result, source_name: str | None = None) -> None:
        """Write a frame's result to the folder and offer it to the report's frame strip."""
        self.folder.add(result, source_name)
        self._strip.add(result)

    @activity("Saving the result")
    def save(self, checkpoint: Checkpoint, finished: bool, **notes: Any) -> None:
        """Save a checkpoint and the report, with `notes` in `run.json`."""
        self.folder.save(checkpoint, False, **notes)
        keyframes = checkpoint.map.keyframes if checkpoint.map else None
        self.folder.write_report(
            render_report(self.folder.path, [*self._strip.snapshots], finished, keyframes=keyframes)
        )
        if finished:  # The result is marked as finished only once the report is written.
            self.folder.describe(True, **notes)
