"""What a folder holds, in terms that are the same for every dataset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.images import read_color, read_depth, read_image


class FrameFiles(NamedTuple):
    color: Path  # an image, or a video
    depth: Path | None = None
    stamp_ns: int | None = None
    pose: Callable[[], np.ndarray | None] | None = None
    video_index: int | None = None
    confidence: Path | None = None  # 0 where the depth is a guess
    calibration: Calibration | None = None  # this frame's own
    depth_scale: float = 0.0  # likewise, in metres
    mask: Path | None = None  # black where nothing is to be found
    problem: str = ""  # why this frame cannot be read, if that is known beforehand

    @property
    def name(self) -> str:
        return self.color.stem if self.video_index is None else f"{self.video_index:06d}"


class DepthCamera(NamedTuple):
    """Of depth that has to be registered."""

    calibration: Calibration
    to_color: np.ndarray | None  # 4x4, to the colour camera's frame; None if unknown
    origin: str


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
    files: list[FrameFiles]
    unit: DepthUnit | None = None  # of integer depth, if it is not the usual one
    calibration: Calibration | None = None
    calibration_origin: str = ""
    pose_origin: str = ""
    depth_camera: DepthCamera | None = None
    depth_problem: str = ""  # why the depth that is there cannot be used
    warnings: list[str] = field(default_factory=list)
    reader: ImageReader = field(default_factory=ImageReader)
    has_hidden_frames: bool = False  # The video's frames count those that its edit list hides.

    @property
    def has_depth(self) -> bool:
        return any(files.depth for files in self.files)
