"""Takes a recording's frames through discovery and into the result folder."""

import logging
from collections.abc import Iterator
from threading import Event

from sal_ros.data.result import Result
from sal_ros.discovery import STALE_POSES, Discovery
from sal_ros.io.results.folder import CheckpointTimer
from sal_ros.io.source import Reading, Skipped
from sal_ros.preprocessing.checks.freeze import FROZEN, FROZEN_DEPTH
from sal_ros.report.recorder import Recorder
from sal_ros.report.video import OverlayVideo

logger = logging.getLogger(__name__)

MOST_SKIPS_SHOWN = 10


class FrameLoop:
    """The main loop of `sal-ros run`.

    While one frame is processed, spare threads write the previous result and read the next frame.
    """

    def __init__(
        self, discovery: Discovery, recorder: Recorder, video: OverlayVideo | None, are_stills: bool
    ) -> None:
        self._discovery, self._recorder, self._video = discovery, recorder, video
        self.warnings: set[str] = set()  # Camera faults that any frame has shown.
        self._checkpoints = CheckpointTimer(discovery, are_stills)
        self._filmed_camera: str | None = None  # The video shows only the first camera.
        self._unwritten: tuple[Result, str | None] | None = None

    def run(self, readings: Iterator[Reading | Skipped], stop: Event) -> None:
        """Process and record the readings until they end or `stop` is set."""
        reading = next(readings, None)
        try:
            while reading:
                if isinstance(reading, Skipped):
                    self._skip(reading)
                    reading = next(readings, None)
                else:
                    reading = self._step(reading, readings)
                if stop.is_set():
                    return
        finally:
            self._write()

    def _step(
        self, reading: Reading, readings: Iterator[Reading | Skipped]
    ) -> Reading | Skipped | None:
        """Process one reading and return the next, or None at the end."""
        if reading.restarts or self._checkpoints.is_due:
            self._write()
            self._recorder.folder.save(self._checkpoints.take())
        if reading.restarts:
            name, camera_name = reading.frame.name, reading.frame.camera_name
            logger.warning("Time jumps back at frame %s, so tracking starts anew.", name)
            # Keep a map to which other cameras or earlier visits have contributed.
            if camera_name or self._discovery.origin:
                self._discovery.restart(camera_name)
            else:
                self._discovery.reset()
        with self._discovery.spare_threads.tasks() as tasks:
            writing, following = tasks.start(self._write), tasks.start(next, readings, None)
            result = self._discovery.process(reading.frame)
            self.warnings |= {FROZEN, FROZEN_DEPTH, STALE_POSES}.intersection(result.warnings)
            writing.result()
            self._unwritten = result, reading.source_name
            return following.result()

    def _write(self) -> None:
        if self._unwritten:
            (result, source_name), self._unwritten = self._unwritten, None
            self._recorder.add(result, source_name)
            self._filmed_camera = self._filmed_camera or result.frame.camera_name
            if self._video and result.frame.camera_name == self._filmed_camera:
                self._video.add(result)

    def _skip(self, skipped: Skipped) -> None:
        self._recorder.folder.skip(*skipped)
        if len(self._recorder.folder.skipped) <= MOST_SKIPS_SHOWN:
            logger.warning("Skipped frame %s: %s", *skipped)
