"""Reads scenes of the BOP benchmark, which state each image's intrinsics, depth unit and pose."""

import dataclasses
import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import checked_pose
from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera
from sal_ros.io.folders.generic import generic_layout, paired_layout
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import find_file, images_in
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import MILLIMETRE, DepthUnit
from sal_ros.io.text_files import LARGEST_LIST, read_json


class _Sensor(NamedTuple):
    cameras: Path  # scene_camera_CAMTYPE.json
    color: Path
    depth: Path | None


def bop_layout(folder: Path) -> Layout | None:
    """Read a scene, or one sensor of a scene if `folder` is that sensor's colour folder."""
    if cameras := find_file(folder, "scene_camera.json"):
        layout = generic_layout(folder)
        return layout and _with_cameras(layout, cameras)
    real = folder.resolve()
    sensors = _sensors(folder) or [each for each in _sensors(real.parent) if each.color == real]
    if not sensors:
        return None
    chosen = min(sensors, key=lambda each: (not each.depth, not each.color.name.startswith("rgb")))
    depths = images_in(chosen.depth) if chosen.depth else []
    layout = paired_layout(folder, images_in(chosen.color), depths)
    if others := [each.color.name for each in sensors if each != chosen]:
        layout.warnings.append(
            f"Only the sensor of {chosen.color.name}/ is read. To read another, give its folder: "
            f"{', '.join(others)}."
        )
    return _with_cameras(layout, chosen.cameras)


def _sensors(scene: Path) -> list[_Sensor]:
    sensors = []
    for cameras in sorted(scene.glob("scene_camera_*.json")):
        kind = cameras.stem.removeprefix("scene_camera_")
        homes = (scene / name for name in (f"rgb_{kind}", f"gray_{kind}", kind))
        if color := next((home for home in homes if home.is_dir() and images_in(home)), None):
            depth = scene / f"depth_{kind}"
            sensors.append(_Sensor(cameras, color, depth if depth.is_dir() else None))
    return sensors


def _with_cameras(layout: Layout, path: Path) -> Layout:
    """Give each frame its intrinsics, unit and any pose, which BOP has world-to-camera in mm."""
    content = read_json(path, LARGEST_LIST)

    def completed(files: FrameFiles) -> FrameFiles:
        entry = entries[int(files.name)]
        (fx, _, cx), (_, fy, cy), _ = np.reshape(entry["cam_K"], (3, 3)).astype(float).tolist()
        files = files._replace(
            calibration=Calibration(Camera(fx, fy, cx, cy), is_cropped=True),
            depth_scale=float(entry.get("depth_scale", 0)) * MILLIMETRE,
        )
        if "cam_R_w2c" not in entry:
            return files
        to_camera = np.eye(4)
        to_camera[:3, :3] = np.reshape(entry["cam_R_w2c"], (3, 3))
        to_camera[:3, 3] = np.ravel(entry["cam_t_w2c"]) * MILLIMETRE
        return files._replace(pose=functools.partial(np.linalg.inv, checked_pose(to_camera)))

    try:
        entries = {int(number): entry for number, entry in content.items()}
        frames = [completed(files) for files in layout.files]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} needs a valid cam_K for each image's number, but fails at {error}. Restore it."
        ) from error
    return dataclasses.replace(
        layout,
        files=frames,
        unit=DepthUnit(frames[0].depth_scale, path.name) if frames[0].depth_scale else None,
        calibration=frames[0].calibration,
        calibration_origin=path.name,
        pose_origin=path.name if any(files.pose for files in frames) else "",
    )
