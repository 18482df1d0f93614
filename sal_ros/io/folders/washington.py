"""Washington RGB-D Scenes, v1 and v2."""

import dataclasses
import functools
import re
from pathlib import Path

from sal_ros.camera import Camera
from sal_ros.errors import InputError
from sal_ros.io.calibration import Calibration
from sal_ros.io.folders.file_source import Layout
from sal_ros.io.folders.generic import generic_layout
from sal_ros.io.folders.listing import images_in
from sal_ros.io.poses import is_pose, pose_matrix
from sal_ros.io.text_files import read_rows

# v2's are unpublished; it was recorded with the same kind of camera.
CALIBRATION = Calibration(Camera(570.3, 570.3, 319, 239), (640, 480))
_V1_DEPTH = re.compile(
    r"(background|desk|kitchen_small|meeting_small|table|table_small)_\d+_\d+_depth"
)
_V2_DEPTH = re.compile(r"\d{5}-depth")
_V2_FOLDER = re.compile(r"scene_(\d\d)")


def washington_layout(folder: Path) -> Layout | None:
    stems = [image.stem.lower() for image in images_in(folder)]
    scene = _V2_FOLDER.fullmatch(folder.resolve().name.lower())
    if any(map(_V1_DEPTH.fullmatch, stems)) and (layout := generic_layout(folder)):
        return dataclasses.replace(
            layout, name="Washington RGB-D Scenes v1", calibration=CALIBRATION, depth_scale=0.001
        )
    if scene and any(map(_V2_DEPTH.fullmatch, stems)) and (layout := generic_layout(folder)):
        poses = folder.resolve().parent.parent / "pc" / f"{scene[1]}.pose"
        layout = _with_poses(layout, poses) if poses.exists() else layout
        return dataclasses.replace(
            layout, name="Washington RGB-D Scenes v2", calibration=CALIBRATION, depth_scale=0.0001
        )
    return None


def _with_poses(layout: Layout, path: Path) -> Layout:
    """Line n of the file is `qw qx qy qz x y z` of frame n."""
    poses = []
    for row in read_rows(path):
        w, *turn, x, y, z = row.numbers(7)
        if not is_pose([x, y, z, *turn, w]):
            raise row.error("does not start with a unit quaternion")
        poses.append(functools.partial(pose_matrix, [x, y, z], [*turn, w]))
    numbers = [int(files.color.stem[:5]) for files in layout.files]
    if max(numbers) >= len(poses):
        raise InputError(
            f"{path} has {len(poses)} poses, but there is a frame {max(numbers)}. "
            "Restore or remove it."
        )
    frames = [files._replace(pose=poses[n]) for files, n in zip(layout.files, numbers, strict=True)]
    return dataclasses.replace(layout, files=frames)
