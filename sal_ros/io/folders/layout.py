"""Describes a folder's frames in terms that are the same for every dataset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.images import read_color, read_depth, read_image


class FrameFiles(NamedTuple):
    """The files of one frame, and what else is known about it before they are read."""

    color: Path  # an image, or a video
    depth: Path | None = None
    stamp_ns: int | None = None
    pose: Callable[[], np.ndarray | None] | None = None  # returns the 4x4 camera-to-world pose
    video_index: int | None = None  # the frame's number, if `color` is a video
    confidence: Path | None = None  # an image that is 0 where the depth is a guess
    calibration: Calibration | None = None  # the intrinsics of this frame alone
    depth_scale: float = 0.0  # metres per depth unit in this frame alone; 0 if not stated
    mask: Path | None = None  # an image that is black where no objects are to be found
    problem: str = ""  # why this frame cannot be read, if that is known beforehand

    @property
    def name(self) -> str:
        """The frame's name: the stem of its colour file, or its number in the video."""
        return self.color.stem if self.video_index is None else f"{self.video_index:06d}"


class DepthCamera(NamedTuple):
    """The camera of depth images that have to be registered to the colour images."""

    calibration: Calibration
    to_color: np.ndarray | None  # 4x4, to the colour camera's frame; None if unknown
    origin: str  # where these values come from, for messages


class ImageReader:
    """Reads a frame's image files. A format with an encoding of its own overrides the methods."""

    def color(self, path: Path, upright: bool = True) -> np.ndarray:
        """Return RGB, turned as its EXIF tag says if `upright`."""
        return read_color(path, upright)

    def depth(self, path: Path) -> np.ndarray:
        """Return depth in the file's own type and unit."""
        return read_depth(path)

    def confidence(self, path: Path) -> np.ndarray:
        """Return the depth's confidence, which is 0 where the depth is a guess."""
        return read_image(path)


@dataclass(frozen=True)
class Layout:
    """The frames of a folder, with the unit, intrinsics and reader that they share."""

    files: list[FrameFiles]
    unit: DepthUnit | None = None  # the unit of integer depth, if it is not the usual one
    calibration: Calibration | None = None
    calibration_origin: str = ""
    pose_origin: str = ""
    depth_camera: DepthCamera | None = None
    depth_problem: str = ""  # why the folder's depth cannot be used, if so
    warnings: list[str] = field(default_factory=list)
    reader: ImageReader = field(default_factory=ImageReader)
    has_hidden_frames: bool = False  # True if frames that the video's edit list hides are counted.

    @property
    def has_depth(self) -> bool:
        """True if any frame has a depth file."""
        return any(files.depth for files in self.files)
