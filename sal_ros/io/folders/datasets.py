"""Recognises the folders of known datasets and apps, and supplies what their files leave out."""

import dataclasses
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sal_ros.geometry.camera import Camera
from sal_ros.io.folders.bop import bop_layout
from sal_ros.io.folders.generic import generic_layout
from sal_ros.io.folders.layout import DepthCamera, Layout
from sal_ros.io.folders.listing import number_in
from sal_ros.io.folders.nerfstudio import nerfstudio_layout
from sal_ros.io.folders.phone_scans import (
    arkitscenes_layout,
    polycam_layout,
    scanner_app_layout,
    stray_scanner_layout,
    with_stray_scanner_rows,
)
from sal_ros.io.folders.record3d import record3d_layout
from sal_ros.io.folders.tum import listed_layout
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import MILLIMETRE, DepthUnit
from sal_ros.io.geometry.pose_files import read_pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.images import read_color, read_depth

VGA = (640, 480)
SCANNET_SIZES = ((1296, 968), VGA)
# 7-Scenes is a Kinect's raw output, and publishes the depth camera's intrinsics only. The colour
# camera's are a Kinect's nominal ones, with which depth edges were found to fall on colour edges.
KINECT_DEPTH = Calibration(Camera(585, 585, 320, 240))
KINECT_COLOR = Calibration(Camera(525, 525, 320, 240), VGA)
KINECT_DEPTH_TO_COLOR = pose_matrix((-0.025, 0, 0), (0, 0, 0, 1))
KINECT_FPS = 30
# The intrinsics of version 2 are unpublished.
WASHINGTON = Calibration(Camera(570.3, 570.3, 319, 239), VGA)


@dataclass(frozen=True)
class Dataset:
    """A known folder format: how to recognise and read it, and its defaults."""

    name: str
    # The lower-case FOLDER/ENTRY of some entry must match this regular expression.
    entry_pattern: str
    # A unit without an origin is checked against the depth, since other data uses the layout too.
    unit: DepthUnit | None = None
    calibration: Calibration | None = None  # the default for a folder without intrinsics
    calibration_file: str = ""  # a relative path at which the intrinsics may lie outside the folder
    pose_file: str = ""  # a relative path to the poses; {} stands for the pattern's group
    pose_columns: str = ""  # the heading that the pose file lacks
    frames: Callable[[Path], Layout | None] = generic_layout  # lists the frames of a folder
    # This corrects the layout after its intrinsics and poses have been found.
    adapt: Callable[[Layout, Path], Layout] = lambda layout, folder: layout


def _seven_scenes(layout: Layout, folder: Path) -> Layout:
    frames = [
        files._replace(stamp_ns=int(number_in(files.name) or 0) * 10**9 // KINECT_FPS)
        for files in layout.files
    ]
    if not layout.calibration or layout.calibration.camera != KINECT_DEPTH.camera:
        return dataclasses.replace(layout, files=frames)  # 3DMatch's other scenes are registered.
    return dataclasses.replace(
        layout,
        files=[f._replace(pose=f.pose and functools.partial(_color_pose, f.pose)) for f in frames],
        calibration=KINECT_COLOR,
        calibration_origin="a Kinect's nominal ones",
        depth_camera=DepthCamera(KINECT_DEPTH, KINECT_DEPTH_TO_COLOR, "a Kinect's geometry"),
    )


def _color_pose(depth_pose: Callable[[], np.ndarray | None]) -> np.ndarray | None:
    pose = depth_pose()
    return None if pose is None else pose @ np.linalg.inv(KINECT_DEPTH_TO_COLOR)


def _scannet_frames(folder: Path) -> Layout | None:
    """Require ScanNet's own files, since other data may have a folder `intrinsic` too."""
    names = ("intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt")
    return generic_layout(folder) if any((folder / name).exists() for name in names) else None


def _scannet(layout: Layout, folder: Path) -> Layout:
    """Fit ScanNet's intrinsics to the images, which exporters shrink without changing them.

    The colour and depth cameras share one centre.
    """
    own, first = layout.depth_camera, layout.files[0]
    if not own or not layout.calibration or not first.depth:
        return layout
    extrinsics = [read_pose(file) for file in folder.glob("intrinsic/extrinsic_*.txt")]
    if not all(pose is not None and np.allclose(pose, np.eye(4), atol=1e-3) for pose in extrinsics):
        return layout
    color = _first_fitting([layout.calibration, own.calibration], read_color(first.color))
    depth = _first_fitting([own.calibration], read_depth(first.depth))
    return dataclasses.replace(
        layout, calibration=color, depth_camera=DepthCamera(depth, np.eye(4), own.origin)
    )


def _first_fitting(calibrations: list[Calibration], image: np.ndarray) -> Calibration:
    """Choose a calibration that fits the image as it is, or after resizing from ScanNet's sizes."""
    size = image.shape[1], image.shape[0]
    resized = (each.resized(own, size) for each in calibrations for own in (size, *SCANNET_SIZES))
    return next((each for each in resized if each.fitting(image)), calibrations[0])


def _replica(folder: Path) -> Layout | None:
    return generic_layout(folder / "results") if (folder / "results").is_dir() else None


def _fixed(metres: float) -> DepthUnit:
    return DepthUnit(metres, "the dataset's")


DATASETS = (
    Dataset(
        "TUM RGB-D",
        r".*/rgb\.txt",
        DepthUnit(1 / 5000, alternative=MILLIMETRE),
        Calibration(Camera(525, 525, 319.5, 239.5), VGA),
        frames=listed_layout,
    ),
    Dataset(
        "Washington RGB-D Scenes v1",
        r".*/(?:background|desk|kitchen_small|meeting_small|table|table_small)_\d+_\d+_depth\.\w+",
        _fixed(MILLIMETRE),
        WASHINGTON,
    ),
    Dataset(
        "Washington RGB-D Scenes v2",
        r"scene_(\d\d)/\d{5}-depth\.\w+",
        _fixed(0.0001),
        WASHINGTON,
        pose_file="../../pc/{}.pose",
        pose_columns="qw qx qy qz x y z",
    ),
    Dataset(
        "7-Scenes",
        r".*/frame-\d{6}\.color\.\w+",
        _fixed(MILLIMETRE),
        KINECT_DEPTH,
        calibration_file="../camera-intrinsics.txt",
        adapt=_seven_scenes,
    ),
    Dataset("BOP", r".*/scene_camera(?:_\w+)?\.json|(?:rgb|gray)_\w+/.*", frames=bop_layout),
    Dataset(
        "ScanNet",
        r".*/(?:intrinsic|intrinsics_depth\.txt)",
        _fixed(MILLIMETRE),
        frames=_scannet_frames,
        adapt=_scannet,
    ),
    Dataset(
        "Replica",
        r".*/traj\.txt",
        DepthUnit(1 / 6553.5, alternative=MILLIMETRE),
        Calibration(Camera(600, 600, 599.5, 339.5), (1200, 680)),
        calibration_file="../cam_params.json",
        frames=_replica,
    ),
    Dataset(
        "Replica, as Semantic-NeRF renders it",
        r".*/traj_w_c\.txt",
        calibration=Calibration(Camera(320, 320, 319.5, 239.5), VGA),
    ),
    Dataset(
        "Stray Scanner",
        r".*/camera_matrix\.csv",
        _fixed(MILLIMETRE),
        frames=stray_scanner_layout,
        adapt=with_stray_scanner_rows,
    ),
    Dataset("3d Scanner App", r".*/frame_\d+\.json", frames=scanner_app_layout),
    Dataset("Polycam", r".*/(?:keyframes|(?:corrected_)?cameras)", frames=polycam_layout),
    Dataset("Record3D", r".*/metadata(?:\.json)?", frames=record3d_layout),
    Dataset(
        "ARKitScenes",
        r".*/(?:(?:lowres|vga)_wide|(?:low|high)res_depth|\d+_frames)",
        frames=arkitscenes_layout,
    ),
    Dataset("nerfstudio", r".*/transforms\.json", _fixed(MILLIMETRE), frames=nerfstudio_layout),
    Dataset("folder of images", ".*"),
)


def recognise(folder: Path) -> tuple[Dataset, Layout] | None:
    """Return the first known dataset that the folder matches, with its layout, or None."""
    own_name = folder.resolve().name
    names = [f"{own_name}/{entry.name}".lower() for entry in folder.iterdir()]
    for dataset in DATASETS:
        found = next(
            filter(None, map(re.compile(dataset.entry_pattern, re.DOTALL).fullmatch, names)), None
        )
        if found and (layout := dataset.frames(folder)):
            pose_file = dataset.pose_file.format(*found.groups())
            return dataclasses.replace(dataset, pose_file=pose_file), layout
    return None
