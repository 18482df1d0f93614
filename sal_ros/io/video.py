"""Video files: colour only, upright, with the container's own time stamps."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2

from sal_ros.config import Config
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.frame import Frame, check_image_size
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.source import Entry, ReadOptions, Source

VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}
END_TOLERANCE = 0.5  # seconds; many containers only estimate their length


class VideoSource(Source):
    def __init__(self, path: Path, config: Config, options: ReadOptions) -> None:
        super().__init__(path, options)
        video = self._open()
        width = int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        check_image_size(width, height)
        rate = video.get(cv2.CAP_PROP_FPS)
        self._fps = rate if 0 < rate < 1000 else config.fps
        self.frame_count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        turn = int(video.get(cv2.CAP_PROP_ORIENTATION_META))
        self.facts = {
            "layout": "video",
            "frames": str(self.frame_count or "unknown"),
            "colour": f"{width}x{height}" + (f", turned upright by {turn} degrees" if turn else ""),
            "depth": "none: colour only",
            "stamps": f"from the file, about {self._fps:.4g} Hz",
        }
        video.release()

    def entries(self) -> Iterator[Entry]:
        video, period, stamp = self._open(), round(1e9 / self._fps), -1
        try:
            for index in itertools.count():
                if not video.grab():
                    break
                told = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                stamp = told if told > stamp else stamp + period
                name = f"{index:06d}"
                yield Entry(name, stamp, functools.partial(_load, video, name, stamp))
        finally:
            video.release()
        promised = self.frame_count or 0
        if min(promised - index, promised - stamp / period) > max(END_TOLERANCE * self._fps, 2):
            self.losses = [f"{self.path.name} is cut off after {index} of {promised} frames."]

    def _open(self) -> cv2.VideoCapture:
        with utf8_alias(self.path) as name:
            video = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise InputError(
                f"{self.path} is damaged or in a format that OpenCV cannot read. "
                "Convert it to H.264."
            )
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return video


def _load(video: cv2.VideoCapture, name: str, stamp: int) -> Frame:
    decoded, bgr = video.retrieve()
    if not decoded:
        raise DamagedFrameError("The video frame cannot be decoded.")
    return Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), stamp_ns=stamp, name=name)
