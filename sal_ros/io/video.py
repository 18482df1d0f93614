"""Reads a video file as a recording."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration

if TYPE_CHECKING:
    from sal_ros.io.video_decoder import Video

VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}


def open_video(path: Path, upright: bool = True, with_hidden: bool = False) -> "Video":
    """Open a `Video`. FFmpeg's libraries are loaded only now, since most runs need none."""
    from sal_ros.io.video_decoder import Video

    return Video(path, upright, with_hidden)


class VideoSource(Source):
    """The frames of a video as a player shows them, in colour only."""

    def __init__(self, path: Path, config: Config, options: ReadOptions) -> None:
        super().__init__(path, options, config)
        self._video = video = open_video(path)
        if config.use_depth and video.has_depth_track:
            raise InputError(
                f"{path} has a depth track, which is not read from a video. Export it as aligned "
                "colour and depth images, or use --no-depth."
            )
        self.frame_count, self.start_time = video.frame_count, video.start_time
        turn = ", turned upright" if any(video.orientation) else ""
        tones = ", converted from HDR" if video.is_hdr else ""
        self.facts = {
            "layout": "video",
            "frames": str(self.frame_count or "unknown"),
            "colour": f"{video.width}x{video.height}{turn}{tones}",
            "depth": "none: colour only",
            "intrinsics": describe_calibration(options.calibration, "given"),
            "stamps": f"from the file, about {video.fps or config.fps:.4g} Hz",
            "poses": "none",
        }
        if video.start_time:
            self.facts["recorded"] = video.start_time.isoformat(" ", "seconds")

    def entries(self) -> Iterator[Entry]:
        """Yield an entry for each frame that decodes, named by its number in the video."""
        for number, stamp, picture in self._video.frames(self.config.fps):
            name = f"{number:06d}"
            yield Entry(name, stamp, functools.partial(self._load, picture, name, stamp))
        self.losses = self._video.losses

    def _load(self, picture: Callable[[], np.ndarray], name: str, stamp: int) -> Frame:
        color, calibration = picture(), self.options.calibration
        camera = calibration.fitting(color) if calibration else None
        return Frame(color, camera=camera, stamp_ns=stamp, name=name)
