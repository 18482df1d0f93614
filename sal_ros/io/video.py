"""Video files, with the container's own time stamps."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from sal_ros.config import Config
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.frame import Frame, check_image_size
from sal_ros.io.native_paths import utf8_alias
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration

VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"}
END_TOLERANCE = 0.5  # seconds; many containers only estimate their length
DEPTH_TRACK = b"b16g"  # the code of 16-bit grey, in which an Azure Kinect's recorder stores depth
HEADER_BYTES = 2**16


class Video:
    def __init__(self, path: Path, upright: bool = True) -> None:
        """`upright`: turned as its tag says, and not as it is stored."""
        self._path, self._upright = path, upright
        self.losses: list[str] = []  # complete after reading
        video = self._open()
        self.width = int(video.get(cv2.CAP_PROP_FRAME_WIDTH))
        self.height = int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        check_image_size(self.width, self.height)
        rate = video.get(cv2.CAP_PROP_FPS)
        self.fps = rate if 0 < rate < 1000 else None
        self.frame_count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        self.turn = int(video.get(cv2.CAP_PROP_ORIENTATION_META))  # degrees
        video.release()

    @property
    def has_depth_track(self) -> bool:
        with self._path.open("rb") as file:
            header = file.read(HEADER_BYTES)
        return DEPTH_TRACK in header and b"DEPTH" in header

    def frames(self, usual_fps: float) -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
        """Each one's stamp, and a function that gives its RGB until the next is asked for."""
        video, fps, stamp = self._open(), self.fps or usual_fps, -1
        period, count = round(1e9 / fps), 0
        try:
            while video.grab():
                count += 1
                told = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                stamp = told if told > stamp else stamp + period
                yield stamp, functools.partial(_picture, video)
        finally:
            video.release()
        promised = self.frame_count or 0
        if min(promised - count, promised - stamp / period) > max(END_TOLERANCE * fps, 2):
            self.losses = [f"{self._path.name} is cut off after {count} of {promised} frames."]

    def _open(self) -> cv2.VideoCapture:
        with utf8_alias(self._path) as name:
            video = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise InputError(
                f"{self._path} is damaged or in a format that OpenCV cannot read. "
                "Convert it to H.264."
            )
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, int(self._upright))
        return video


class VideoSource(Source):
    """Colour only, and upright."""

    def __init__(self, path: Path, config: Config, options: ReadOptions) -> None:
        super().__init__(path, options, config)
        self._video = video = Video(path)
        if config.use_depth and video.has_depth_track:
            raise InputError(
                f"{path} has a depth track, which is not read from a video. Export it as aligned "
                "colour and depth images, or use --no-depth."
            )
        self.frame_count = video.frame_count
        turn = f", turned upright by {video.turn} degrees" if video.turn else ""
        self.facts = {
            "layout": "video",
            "frames": str(self.frame_count or "unknown"),
            "colour": f"{video.width}x{video.height}{turn}",
            "depth": "none: colour only",
            "intrinsics": describe_calibration(options.calibration, "given"),
            "stamps": f"from the file, about {video.fps or config.fps:.4g} Hz",
            "poses": "none",
        }

    def entries(self) -> Iterator[Entry]:
        for index, (stamp, picture) in enumerate(self._video.frames(self.config.fps)):
            name = f"{index:06d}"
            yield Entry(name, stamp, functools.partial(self._load, picture, name, stamp))
        self.losses = self._video.losses

    def _load(self, picture: Callable[[], np.ndarray], name: str, stamp: int) -> Frame:
        color, calibration = picture(), self.options.calibration
        camera = calibration.fitting(color) if calibration else None
        return Frame(color, camera=camera, stamp_ns=stamp, name=name)


def _picture(video: cv2.VideoCapture) -> np.ndarray:
    decoded, bgr = video.retrieve()
    if not decoded:
        raise DamagedFrameError("The video frame cannot be decoded.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
