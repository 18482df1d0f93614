"""Reads the frames of any layout."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.camera import Camera
from sal_ros.config import Config
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.frame import Frame
from sal_ros.io.calibration import Calibration, read_calibration
from sal_ros.io.folders.listing import visible_entries
from sal_ros.io.images import depth_in_metres, read_color, read_image
from sal_ros.io.registration import register, resize_registered
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration

# Without a stated unit, a median beyond this many metres more likely means tenths of millimetres.
FARTHEST_ASSUMED_MEDIAN = 10.0
_CALIBRATION_WORDS = ("camera", "calib", "intrinsic", "ost")


class FrameFiles(NamedTuple):
    color: Path
    depth: Path | None = None
    stamp_ns: int | None = None
    pose: Callable[[], np.ndarray | None] | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    files: list[FrameFiles]
    calibration: Calibration | None = None  # what the dataset is known to use
    depth_scale: float = 0.0  # metres a unit, if the dataset fixes it
    unregistered: tuple[Camera, np.ndarray] | None = None  # the depth camera, and from it to colour
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def has_depth(self) -> bool:
        return any(files.depth for files in self.files)


class FileSource(Source):
    def __init__(self, path: Path, layout: Layout, config: Config, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._layout, self._config = layout, config
        self._uses_depth = config.use_depth and layout.has_depth
        self._depth_scale = config.depth_scale or layout.depth_scale
        self._calibration, origin = (
            self._find_calibration() if self._uses_depth else (options.calibration, "given")
        )
        self._unit_is_plausible = bool(self._depth_scale)
        _check_names(layout.files)
        has_poses = any(files.pose for files in layout.files)
        if options.world_frame and not has_poses:
            raise InputError(
                f"{path} has no poses. Leave out --world-frame; the motion is then estimated."
            )
        unit = (
            f"{self._depth_scale:g} m a unit"
            if self._depth_scale
            else "millimetres if 16-bit, metres if float"
        )
        self.frame_count = len(layout.files)
        self.facts = {
            "layout": layout.name,
            "frames": f"{len(layout.files)}, the first being {layout.files[0].color.name}",
            "depth": unit if self._uses_depth else "none: colour only",
            "intrinsics": describe_calibration(self._calibration, origin),
            "stamps": "from the dataset"
            if layout.files[0].stamp_ns is not None
            else f"none: {config.fps:g} Hz (fps)",
            "poses": "from the dataset" if has_poses else "none: estimated from the images",
            **layout.facts,
        }

    def entries(self) -> Iterator[Entry]:
        for index, files in enumerate(self._layout.files):
            stamp = (
                round(index * 1e9 / self._config.fps) if files.stamp_ns is None else files.stamp_ns
            )
            yield Entry(files.color.stem, stamp, functools.partial(self._load, files, stamp))

    def _load(self, files: FrameFiles, stamp: int) -> Frame:
        color, pose = read_color(files.color), files.pose() if files.pose else None
        if self._uses_depth and not files.depth:
            raise DamagedFrameError(f"{files.color} has no depth image. Add it, or use --no-depth.")
        raw = read_image(files.depth) if self._uses_depth and files.depth else None
        try:
            camera = self._calibration.camera_for(color) if self._calibration else None
            depth = None if raw is None or camera is None else self._depth(raw, camera, color.shape)
            world = self.options.world_frame or "world"
            frame_id = self.options.optical_frame or "camera"
            return Frame(color, depth, camera, stamp, frame_id, pose, world, name=files.color.stem)
        except InputError as error:
            raise InputError(
                f"{files.depth if raw is not None else files.color}: {error}"
            ) from error

    def _depth(self, raw: np.ndarray, camera: Camera, shape: tuple[int, ...]) -> np.ndarray:
        depth = depth_in_metres(raw, self._depth_scale)
        if not self._unit_is_plausible and (measured := depth[(depth > 0) & (depth < np.inf)]).size:
            if np.median(measured) > FARTHEST_ASSUMED_MEDIAN:
                raise InputError(
                    f"In the usual unit the median depth would be {np.median(measured):.3g} m. "
                    "Give the metres in one unit with --depth-scale (depth_scale), "
                    "such as 0.001, 0.0002 or 0.0001."
                )
            self._unit_is_plausible = True
        if self._layout.unregistered and not self._config.depth_registered:
            return register(depth, *self._layout.unregistered, camera, shape)
        return resize_registered(depth, shape)

    def _find_calibration(self) -> tuple[Calibration, str]:
        if self.options.calibration:
            return self.options.calibration, "given"
        files = [
            file
            for file in visible_entries(self.path)
            if file.suffix.lower() in (".yaml", ".yml")
            and any(word in file.stem.lower() for word in _CALIBRATION_WORDS)
            and "depth" not in file.stem.lower()
        ]
        files = [file for file in files if file.stem.lower() == "camera_info"] or files
        if len(files) > 1:
            names = " and ".join(file.name for file in files)
            raise InputError(
                f"{self.path} has both {names}. Choose the colour camera's with --intrinsics FILE."
            )
        if files:
            return read_calibration(files[0]), files[0].name
        if self._layout.calibration:
            return self._layout.calibration, "the dataset's"
        raise InputError(
            f"{self.path} has depth but no intrinsics. Add camera_info.yaml in the ROS calibration "
            "format, give --intrinsics fx,fy,cx,cy, or use --no-depth."
        )


def _check_names(frames: list[FrameFiles]) -> None:
    """Result files are named after the stems."""
    seen: dict[str, Path] = {}
    for files in frames:
        if (stem := files.color.stem.lower()) in seen:
            raise InputError(
                f"{seen[stem]} and {files.color.name} name the same frame. Remove one."
            )
        seen[stem] = files.color
