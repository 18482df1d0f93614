"""Reads the frames of any layout, with the unit, intrinsics and poses that lie in its folder."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from sal_ros.config import Config
from sal_ros.data.depth_image import PLAUSIBLE_DEPTH
from sal_ros.data.frame import Frame
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.geometry.camera import Camera
from sal_ros.io.folders.calibration_search import stated_unit, unread_calibration, with_calibration
from sal_ros.io.folders.datasets import Dataset
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.pose_search import unread_poses, with_poses
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import DepthUnit, refuse_absurd_depth
from sal_ros.io.geometry.registration import (
    has_proportions,
    register,
    resize_registered,
    same_intrinsics,
)
from sal_ros.io.images import depth_in_metres, read_mask
from sal_ros.io.source import Entry, ReadOptions, Source, describe_calibration
from sal_ros.io.video import open_video


class FileSource(Source):
    """The frames of a folder, an archive or a single image, read from the files of a `Layout`."""

    def __init__(
        self, path: Path, dataset: Dataset, layout: Layout, config: Config, options: ReadOptions
    ) -> None:
        super().__init__(path, options, config)
        if config.use_depth and layout.depth_problem:
            raise InputError(layout.depth_problem)
        _check_names(layout.files)
        self._uses_depth = config.use_depth and layout.has_depth
        self._layout = layout = self._completed(dataset, layout) if path.is_dir() else layout
        self._calibration = options.calibration or layout.calibration
        if self._uses_depth and not self._calibration:
            raise InputError(
                f"{path} has depth but no intrinsics{unread_calibration(path)}. Add a calibration "
                "file such as camera_info.yaml, give --intrinsics fx,fy,cx,cy, or use --no-depth."
            )
        self.has_poses = config.use_poses and any(files.pose for files in layout.files)
        if options.world_frame and not self.has_poses:
            raise InputError(
                f"{path} has no poses. Leave out --world-frame; the motion is then estimated."
            )
        self.unit = self._find_unit() if self._uses_depth else None
        self.frame_count, self.warnings = len(layout.files), [*layout.warnings]
        self.facts = {"layout": dataset.name, **self._facts()}

    def entries(self) -> Iterator[Entry]:
        """Yield an entry for each frame. Frames without stamps are spaced by the setting `fps`."""
        if self._layout.files[0].video_index is not None:
            yield from self._video_entries()
            return
        for index, files in enumerate(self._layout.files):
            stamp = (
                round(index * 1e9 / self.config.fps) if files.stamp_ns is None else files.stamp_ns
            )
            load = functools.partial(self._load, files, stamp)
            yield Entry(files.name, None if files.problem else stamp, load)

    def _video_entries(self) -> Iterator[Entry]:
        frames = self._layout.files
        video = open_video(frames[0].color, not self._uses_depth, self._layout.has_hidden_frames)
        for number, own_stamp, picture in video.frames(self.config.fps):
            if number < len(frames):
                files = frames[number]
                stamp = own_stamp if files.stamp_ns is None else files.stamp_ns
                yield Entry(files.name, stamp, functools.partial(self._load, files, stamp, picture))
        self.losses = video.losses

    def _completed(self, dataset: Dataset, layout: Layout) -> Layout:
        """Add what the layout lacks, from the folder's other files or else from the dataset."""
        folder = self.path
        elsewhere = [file for file in [folder / dataset.calibration_file] if file.is_file()]
        if self._uses_depth and not self.config.depth_scale and not layout.unit:
            unit = stated_unit(folder, elsewhere) or dataset.unit
            layout = dataclasses.replace(layout, unit=unit)
        if not layout.calibration:
            layout = dataclasses.replace(
                layout,
                calibration=dataset.calibration,
                calibration_origin=f"the usual ones of {dataset.name}",
            )
            try:
                layout = with_calibration(layout, folder, elsewhere)
            except InputError:
                if self._uses_depth and not self.options.calibration:
                    raise
        if self.config.use_poses and not layout.pose_origin:
            listed = folder / dataset.pose_file
            path = listed if listed.is_file() else None
            try:
                layout = with_poses(layout, folder, path, dataset.pose_columns if path else "")
            except InputError:  # Beside photos, a groundtruth.txt may be anything.
                if self._uses_depth or self.options.world_frame:
                    raise
        return dataset.adapt(layout, folder)

    def _find_unit(self) -> DepthUnit:
        if self.config.depth_scale:
            return DepthUnit(self.config.depth_scale, "given")
        unit, raw = self._layout.unit, self._first_depth()
        is_float = raw.dtype.kind == "f" and not self._layout.files[0].depth_scale
        # A stated unit applies to integers. Floats are metres, unless they are too large for that.
        if unit and (not is_float or (unit.origin and _are_too_far_for_metres(raw))):
            return unit
        return DepthUnit.usual(is_float)

    def _first_depth(self) -> np.ndarray:
        for files in self._layout.files:
            with contextlib.suppress(DamagedFrameError):
                if files.depth:
                    return self._layout.reader.depth(files.depth)
        return np.empty(0, np.uint16)

    def _facts(self) -> dict[str, str]:
        layout, first = self._layout, self._layout.files[0]
        depth = next((files.depth for files in layout.files if files.depth), None)
        origin = "given" if self.options.calibration else layout.calibration_origin
        is_stamped = first.stamp_ns is not None or first.video_index is not None
        unread = unread_poses(self.path) if self.config.use_poses and self.path.is_dir() else ""
        otherwise = "estimated from the images" if self._uses_depth else "none"
        facts = {
            "frames": f"{len(layout.files)}, the first being {first.color.name}",
            "depth": f"{os.path.relpath(depth, self.path)} and its like"
            if depth and self._uses_depth
            else "none: colour only",
            **({"unit": str(self.unit)} if self.unit else {}),
            "intrinsics": describe_calibration(self._calibration, origin),
            "stamps": "from the dataset" if is_stamped else f"none: {self.config.fps:g} Hz (fps)",
            "poses": layout.pose_origin if self.has_poses else otherwise + unread,
        }
        if self._uses_depth and layout.depth_camera and not self.config.depth_registered:
            facts["registration"] = f"by {layout.depth_camera.origin}, where the cameras differ"
        return facts

    def _load(
        self, files: FrameFiles, stamp: int, picture: Callable[[], np.ndarray] | None = None
    ) -> Frame:
        if files.problem:
            raise DamagedFrameError(files.problem)
        reader = self._layout.reader
        color = picture() if picture else reader.color(files.color, upright=not self._uses_depth)
        ignore = ~read_mask(files.mask) if files.mask else None
        pose = files.pose() if files.pose and self.has_poses else None
        if self._uses_depth and not files.depth:
            raise DamagedFrameError(
                f"{files.color} has no depth image for {files.name}. Add it, or use --no-depth."
            )
        raw = reader.depth(files.depth) if self._uses_depth and files.depth else None
        if raw is not None and files.confidence:
            confidence = reader.confidence(files.confidence)
            raw = np.where(confidence == 0, 0, raw) if confidence.shape == raw.shape else raw
        calibration = self.options.calibration or files.calibration or self._calibration
        try:
            camera, depth = calibration and calibration.fitting(color), None
            if raw is not None and calibration:
                depth = self._in_metres(raw, files)
                if not picture and not has_proportions(depth, color.shape):
                    color = reader.color(files.color)  # The depth may have been saved upright.
                camera = calibration.camera_for(color)
                depth = self._registered(depth, camera, color.shape)
            world = self.options.world_frame or "world"
            frame_id = self.options.optical_frame or "camera"
            return Frame(color, depth, camera, stamp, frame_id, pose, world, ignore, files.name)
        except InputError as error:
            raise InputError(
                f"{files.depth if raw is not None else files.color}: {error}"
            ) from error

    def _in_metres(self, raw: np.ndarray, files: FrameFiles) -> np.ndarray:
        assert self.unit
        scale = self.config.depth_scale or files.depth_scale or self.unit.metres
        depth = depth_in_metres(raw, scale)
        refuse_absurd_depth(depth, DepthUnit(scale))
        return depth

    def _registered(self, depth: np.ndarray, camera: Camera, shape: tuple[int, ...]) -> np.ndarray:
        own = self._layout.depth_camera
        if not own or self.config.depth_registered:
            return resize_registered(depth, shape)
        color = Calibration(camera, (shape[1], shape[0]))
        size = own.calibration.size or (depth.shape[1], depth.shape[0])
        is_same = same_intrinsics(color, own.calibration._replace(size=size))
        if is_same and (own.to_color is None or np.allclose(own.to_color, np.eye(4))):
            return resize_registered(depth, shape)
        if own.to_color is None:
            raise InputError(
                f"The depth is not registered to the colour image: {own.origin} gives it other "
                "intrinsics. Align it; or, if it is aligned after all, add "
                "--set depth_registered=true."
            )
        return register(depth, own.calibration.camera_for(depth), own.to_color, camera, shape)


def _are_too_far_for_metres(raw: np.ndarray) -> bool:
    values = raw[np.isfinite(raw) & (raw > 0)]
    return bool(values.size and np.median(values) > PLAUSIBLE_DEPTH[1])


def _check_names(frames: list[FrameFiles]) -> None:
    """Refuse two frames with one name, since result files are named after the frames."""
    seen: dict[str, Path] = {}
    for files in frames:
        if (stem := files.name.lower()) in seen:
            raise InputError(
                f"{seen[stem]} and {files.color.name} name the same frame. Remove one."
            )
        seen[stem] = files.color
