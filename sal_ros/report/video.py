"""Writes the overlay as a video file."""

import contextlib

import cv2

from sal_ros.data.result import Result
from sal_ros.errors import InputError
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.results.files import VIDEO
from sal_ros.io.results.ownership import OwnedFiles
from sal_ros.report.overlay import draw_overlay

LONGEST_HOLD = 1.0  # seconds that one frame stays, however long the gap after it
FPS = 30


class OverlayVideo:
    """An overlay video that keeps the recording's pace by repeating or leaving out frames."""

    def __init__(self, files: OwnedFiles) -> None:
        self._files, self._cleanup = files, contextlib.ExitStack()
        # The file cannot be played until it is closed, so only then is it moved into the result.
        self._path = self._cleanup.enter_context(files.partial_file(".mp4"))
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._last_stamp: int | None = None
        self._due = 1.0  # The number of video frames that are due to be written.

    def add(self, result: Result) -> None:
        """Write a frame's overlay as many times as the time since the last frame calls for."""
        stamp = result.frame.stamp_ns or 0
        if self._last_stamp is not None:
            self._due += FPS * min(max((stamp - self._last_stamp) / 1e9, 0), LONGEST_HOLD)
        self._last_stamp = stamp
        if self._writer is None:
            height, width = result.labels.shape
            self._size = (width - width % 2, height - height % 2)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            with utf8_alias(self._path) as name:
                self._writer = cv2.VideoWriter(name, codec, FPS, self._size)
            if not self._writer.isOpened():
                raise InputError(f"OpenCV cannot write {VIDEO}. Leave out --video.")
        if repeats := round(self._due):
            image = cv2.resize(cv2.cvtColor(draw_overlay(result), cv2.COLOR_RGB2BGR), self._size)
            for _ in range(repeats):
                self._writer.write(image)
            self._due -= repeats

    def close(self) -> None:
        """Finish the video and move it into the result folder."""
        with self._cleanup:
            if self._writer and self._writer.isOpened():
                self._writer.release()
                self._files.move_in(VIDEO, self._path)
