"""Reads iPhone and iPad scans: 3d Scanner App, Polycam, ARKitScenes and Stray Scanner.

All hold ARKit's small depth images in millimetres, registered to the colour, with a confidence of 0
where the depth is a guess. The images stay as the sensor took them, perhaps sideways, since the
intrinsics and poses refer to that orientation.
"""

import bisect
import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera
from sal_ros.io.folders.generic import by_key, generic_layout, left_out
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import find_file, images_in, role_and_key
from sal_ros.io.folders.stamps import pair_by_time, seconds_in_name, stamp_of
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.calibration_files import calibration_of_keys
from sal_ros.io.geometry.depth_unit import MILLIMETRE, DepthUnit
from sal_ros.io.geometry.pose_files import pose_of_opengl
from sal_ros.io.geometry.poses import Trajectory
from sal_ros.io.text_files import LARGEST_YAML, read_json, read_rows, read_table

ARKIT_UNIT = DepthUnit(MILLIMETRE, "the format's")
SAME_MOMENT = 5_000_000  # ns; ARKitScenes rounds the times in its file names inconsistently
_SCANNER_APP_IMAGE = re.compile(r"frame_(\d+)")


def scanner_app_layout(folder: Path) -> Layout | None:
    """Read the "All Data" export of 3d Scanner App, of whose frames only some have a JPEG."""

    def described(files: FrameFiles, content: Any) -> FrameFiles:
        matrix = content["cameraPoseARFrame"]
        return files._replace(
            stamp_ns=stamp_of(str(content.get("time"))),
            calibration=calibration_of_keys({"intrinsics": content["intrinsics"]}),
            pose=pose_of_opengl(matrix).copy,
        )

    frames = [
        FrameFiles(
            image,
            _existing(folder / f"depth_{found[1]}.png"),
            confidence=_existing(folder / f"conf_{found[1]}.png"),
        )
        for image in images_in(folder)
        if (found := _SCANNER_APP_IMAGE.fullmatch(image.stem))
    ]
    sidecars = [files.color.with_suffix(".json") for files in frames]
    if not _any_has_key(sidecars, "cameraPoseARFrame"):
        return None
    return _described_layout(frames, sidecars, described)


def polycam_layout(folder: Path) -> Layout | None:
    """Read Polycam's raw data, with its optimised poses and undistorted images if it has them."""

    def described(files: FrameFiles, content: Any) -> FrameFiles:
        matrix = [content[f"t_{row}{column}"] for row in range(3) for column in range(4)]
        keys = {key: content[key] for key in ("fx", "fy", "cx", "cy", "width", "height")}
        return files._replace(
            calibration=calibration_of_keys(keys), pose=pose_of_opengl(matrix).copy
        )

    home = folder / "keyframes" if (folder / "keyframes").is_dir() else folder
    images, cameras = home / "corrected_images", home / "corrected_cameras"
    if not (_files_in(images, ".jpg") and _files_in(cameras, ".json")):
        images, cameras = home / "images", home / "cameras"
    frames = [
        FrameFiles(
            image,
            _existing(home / "depth" / f"{image.stem}.png"),
            int(image.stem) * 1000,  # The names are times in microseconds.
            confidence=_existing(home / "confidence" / f"{image.stem}.png"),
        )
        for image in _files_in(images, ".jpg")
        if image.stem.isdecimal()
    ]
    sidecars = [cameras / f"{files.name}.json" for files in frames]
    return (
        _described_layout(frames, sidecars, described) if _any_has_key(sidecars, "t_00") else None
    )


def arkitscenes_layout(folder: Path) -> Layout | None:
    """Read a scan of ARKitScenes, whose files are named after their times."""
    home = next(folder.glob("[0-9]*_frames"), folder)
    color_home, colors = _first_stream(home, ("lowres_wide", "vga_wide", "wide"))
    depths = _first_stream(home, ("lowres_depth", "highres_depth"))[1]
    frames = pair_by_time(colors, depths)
    if not frames:
        return None
    confidences = _by_time(home / "confidence", ".png")
    cameras = _by_time(home / f"{color_home}_intrinsics", ".pincam")
    traj = _existing(home / "lowres_wide.traj")
    pose_at, times = traj and _read_traj(traj), sorted(cameras)

    def completed(files: FrameFiles) -> FrameFiles:
        stamp = files.stamp_ns or 0
        files = files._replace(
            confidence=files.depth and confidences.get(seconds_in_name(files.depth) or 0),
            pose=functools.partial(pose_at, stamp) if pose_at else None,
        )
        if not cameras:
            return files
        try:
            own = _read_pincam(cameras[_nearest(times, stamp)])
        except InputError as error:
            return files._replace(problem=str(error))
        return files._replace(calibration=own)

    layout = _layout_of([*map(completed, frames)], f"each frame's, in {color_home}_intrinsics/")
    return dataclasses.replace(
        layout,
        pose_origin=traj.name if traj else "",
        warnings=left_out([*colors.values()], [files.color for files in frames], "without depth"),
    )


def stray_scanner_layout(folder: Path) -> Layout | None:
    """Read a Stray Scanner recording.

    The app stamps the video's first frame before zero, so an edit list hides that frame from
    players. The depth images and poses count it all the same.
    """
    layout = generic_layout(folder, counts_hidden=True)
    if not layout or layout.files[0].video_index is None:
        return None
    maps = by_key(images_in(home)) if (home := find_file(folder, "confidence")) else {}
    frames = [f._replace(confidence=maps.get(role_and_key(f.name)[1])) for f in layout.files]
    return dataclasses.replace(layout, files=frames)


def with_stray_scanner_rows(layout: Layout, folder: Path) -> Layout:
    """Add each frame's stamp from odometry.csv, and its intrinsics, which newer versions write."""
    stamps, cameras = {}, {}
    # A damaged file is reported by the search for poses, and must not stop a run with --no-poses.
    with contextlib.suppress(KeyError, ValueError):
        heading, rows = read_table(folder / "odometry.csv")
        for row in rows:
            fields = dict(zip(heading, row.fields, strict=False))
            stamps[int(fields["frame"])] = stamp_of(fields["timestamp"])
            cameras[int(fields["frame"])] = calibration_of_keys(fields)
    if not all(files.video_index in stamps for files in layout.files):
        return layout
    frames = [
        files._replace(stamp_ns=stamps[number], calibration=cameras[number])
        for number, files in enumerate(layout.files)
    ]
    if not frames[0].calibration:
        return dataclasses.replace(layout, files=frames)
    origin = "each frame's, in odometry.csv"
    return dataclasses.replace(
        layout, files=frames, calibration=frames[0].calibration, calibration_origin=origin
    )


def _described_layout(
    frames: list[FrameFiles],
    sidecars: list[Path],
    described: Callable[[FrameFiles, Any], FrameFiles],
) -> Layout:
    """Complete each frame from its JSON file. A damaged file costs only its own frame."""

    def completed(files: FrameFiles, sidecar: Path) -> FrameFiles:
        try:
            content = read_json(sidecar, LARGEST_YAML)
        except InputError as error:
            return files._replace(problem=str(error))
        try:
            return described(files, content)
        except (KeyError, OverflowError, TypeError, ValueError):
            return files._replace(
                problem=f"{sidecar} lacks usable intrinsics or a pose. Export the scan again."
            )

    origin = f"each frame's, as in {sidecars[0].name}"
    layout = _layout_of([*map(completed, frames, sidecars)], origin)
    return dataclasses.replace(layout, pose_origin=origin)


def _layout_of(frames: list[FrameFiles], calibration_origin: str) -> Layout:
    if all(files.problem for files in frames):
        raise InputError(frames[0].problem)
    calibration = next((files.calibration for files in frames if files.calibration), None)
    return Layout(frames, ARKIT_UNIT, calibration, calibration_origin)


def _any_has_key(files: Iterable[Path], key: str) -> bool:
    for file in files:
        with contextlib.suppress(InputError):
            content = read_json(file, LARGEST_YAML)
            if isinstance(content, dict) and content:
                return key in content
    return False


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def _files_in(home: Path, suffix: str) -> list[Path]:
    return images_in(home, {suffix}) if home.is_dir() else []


def _by_time(home: Path, suffix: str) -> dict[int, Path]:
    stamped = ((seconds_in_name(file), file) for file in _files_in(home, suffix))
    return {stamp: file for stamp, file in stamped if stamp is not None}


def _first_stream(home: Path, names: tuple[str, ...]) -> tuple[str, dict[int, Path]]:
    streams = ((name, _by_time(home / name, ".png")) for name in names)
    return next((stream for stream in streams if stream[1]), ("", {}))


def _nearest(times: list[int], stamp: int) -> int:
    place = bisect.bisect(times, stamp)
    return min(times[max(place - 1, 0) : place + 1], key=lambda time: abs(time - stamp))


def _read_pincam(path: Path) -> Calibration:
    rows = read_rows(path)
    if not rows:
        raise InputError(f"{path} is empty. Restore it.")
    width, height, fx, fy, cx, cy = rows[0].numbers(6)
    return Calibration(Camera(fx, fy, cx, cy), (int(width), int(height)))


def _read_traj(path: Path) -> Callable[[int], np.ndarray | None]:
    """Return a function that gives the camera-to-world pose at a stamp in ns.

    Each row holds a time, and a world-to-camera pose as an axis-angle rotation and a translation.
    """

    @functools.cache
    def read() -> tuple[Trajectory, list[int]]:
        trajectory, times = Trajectory(), []
        for row in read_rows(path):
            time, *values = row.numbers(7)
            to_world = Rotation.from_rotvec(values[:3]).inv()
            times.append(round(time * 1e9))
            trajectory.add(times[-1], [*-to_world.apply(values[3:]), *to_world.as_quat()])
        return trajectory, sorted(times)

    def pose_at(stamp: int) -> np.ndarray | None:
        trajectory, times = read()  # Reading late lets --no-poses avoid a damaged file.
        nearest = _nearest(times, stamp) if times else stamp
        return trajectory.at(nearest if abs(nearest - stamp) < SAME_MOMENT else stamp)

    return pose_at
