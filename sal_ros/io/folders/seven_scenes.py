"""7-Scenes, and the datasets that 3DMatch has put into the same layout."""

import dataclasses
import functools
import re
from pathlib import Path

import numpy as np

from sal_ros.camera import Camera
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.frame import checked_pose
from sal_ros.io.calibration import Calibration, read_calibration
from sal_ros.io.folders.file_source import Layout
from sal_ros.io.folders.generic import generic_layout
from sal_ros.io.folders.listing import find_file, images_in
from sal_ros.io.poses import pose_matrix
from sal_ros.io.text_files import read_rows

FPS = 30
# 7-Scenes is a Kinect's raw output, and publishes the depth camera's intrinsics only. The colour
# camera's are a Kinect's nominal ones, with which depth edges were found to fall on colour edges.
DEPTH_CAMERA = Camera(585, 585, 320, 240)
COLOR_CAMERA = Camera(525, 525, 320, 240)
DEPTH_TO_COLOR = pose_matrix((-0.025, 0, 0), (0, 0, 0, 1))
_COLOR = re.compile(r"frame-(\d{6})\.color")


def seven_scenes_layout(folder: Path) -> Layout | None:
    if not any(_COLOR.fullmatch(image.stem.lower()) for image in images_in(folder)):
        return None
    layout = generic_layout(folder)
    assert layout
    file = find_file(folder, "camera-intrinsics.txt") or find_file(
        folder.resolve().parent, "camera-intrinsics.txt"
    )
    calibration = read_calibration(file) if file else Calibration(DEPTH_CAMERA)
    is_raw_kinect = calibration.camera == DEPTH_CAMERA
    to_posed_camera = np.linalg.inv(DEPTH_TO_COLOR) if is_raw_kinect else np.eye(4)
    names = {entry.name.lower(): entry for entry in folder.iterdir()}
    frames = []
    for files in layout.files:
        if found := _COLOR.fullmatch(files.color.stem.lower()):
            pose_file = names.get(f"frame-{found[1]}.pose.txt")
            pose = functools.partial(_read_pose, pose_file, to_posed_camera) if pose_file else None
            frames.append(files._replace(stamp_ns=int(found[1]) * 10**9 // FPS, pose=pose))
    layout = dataclasses.replace(
        layout, name="7-Scenes", files=frames, calibration=calibration, depth_scale=0.001
    )
    if not is_raw_kinect:
        return layout
    return dataclasses.replace(
        layout,
        calibration=Calibration(COLOR_CAMERA, (640, 480)),
        unregistered=(DEPTH_CAMERA, DEPTH_TO_COLOR),
        facts={**layout.facts, "registration": "by sal_ros, with a Kinect's nominal geometry"},
    )


def _read_pose(path: Path, to_posed_camera: np.ndarray) -> np.ndarray:
    try:
        rows = [row.numbers(4) for row in read_rows(path)]
    except InputError as error:
        raise DamagedFrameError(str(error)) from error
    try:
        return checked_pose(np.array(rows)) @ to_posed_camera
    except InputError as error:
        raise DamagedFrameError(f"{path}: {error}") from error
