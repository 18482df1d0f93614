"""The datasets and apps whose folders we know, and what their files leave unsaid."""

import dataclasses
import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sal_ros.camera import Camera
from sal_ros.errors import InputError
from sal_ros.frame import checked_pose
from sal_ros.io.folders.generic import by_key, generic_layout
from sal_ros.io.folders.layout import DepthCamera, FrameFiles, Layout
from sal_ros.io.folders.listing import find_file, images_in, number_in, role_and_key
from sal_ros.io.folders.tum import listed_layout
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.depth_unit import MILLIMETRE, DepthUnit
from sal_ros.io.geometry.pose_files import read_pose
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.images import read_color
from sal_ros.io.text_files import LARGEST_LIST, read_json

VGA = (640, 480)
# 7-Scenes is a Kinect's raw output, and publishes the depth camera's intrinsics only. The colour
# camera's are a Kinect's nominal ones, with which depth edges were found to fall on colour edges.
KINECT_DEPTH = Calibration(Camera(585, 585, 320, 240))
KINECT_COLOR = Calibration(Camera(525, 525, 320, 240), VGA)
KINECT_DEPTH_TO_COLOR = pose_matrix((-0.025, 0, 0), (0, 0, 0, 1))
KINECT_FPS = 30
WASHINGTON = Calibration(Camera(570.3, 570.3, 319, 239), VGA)  # v2's are unpublished


@dataclass(frozen=True)
class Dataset:
    name: str
    mark: str  # a pattern for FOLDER/ENTRY in lower case, which one of its entries matches
    unit: DepthUnit | None = None  # Without an origin it is checked, as others use the layout too.
    calibration: Calibration | None = None  # for a folder that has none
    calibration_file: str = ""  # where it may lie outside the folder
    pose_file: str = ""  # likewise; {} is the mark's group
    pose_columns: str = ""
    frames: Callable[[Path], Layout | None] = generic_layout
    adapt: Callable[[Layout, Path], Layout] = lambda layout, folder: layout


def _seven_scenes(layout: Layout, folder: Path) -> Layout:
    frames = [
        files._replace(stamp_ns=int(number_in(files.name) or 0) * 10**9 // KINECT_FPS)
        for files in layout.files
    ]
    if not layout.calibration or layout.calibration.camera != KINECT_DEPTH.camera:
        return dataclasses.replace(layout, files=frames)  # 3DMatch's others are registered.
    return dataclasses.replace(
        layout,
        files=[f._replace(pose=f.pose and functools.partial(_of_color, f.pose)) for f in frames],
        calibration=KINECT_COLOR,
        calibration_origin="a Kinect's nominal ones",
        depth_camera=DepthCamera(KINECT_DEPTH, KINECT_DEPTH_TO_COLOR, "a Kinect's geometry"),
    )


def _of_color(depth_pose: Callable[[], np.ndarray | None]) -> np.ndarray | None:
    pose = depth_pose()
    return None if pose is None else pose @ np.linalg.inv(KINECT_DEPTH_TO_COLOR)


def _scannet_frames(folder: Path) -> Layout | None:
    """Anyone may have a folder called `intrinsic`, and another unit."""
    names = ("intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt")
    return generic_layout(folder) if any((folder / name).exists() for name in names) else None


def _scannet(layout: Layout, folder: Path) -> Layout:
    """Both cameras have one centre. People often shrink the colour to the depth's size."""
    depth = layout.depth_camera
    if not depth or not layout.calibration:
        return layout
    extrinsics = [read_pose(file) for file in folder.glob("intrinsic/extrinsic_*.txt")]
    if not all(pose is not None and np.allclose(pose, np.eye(4), atol=1e-3) for pose in extrinsics):
        return layout
    image = read_color(layout.files[0].color)
    if not layout.calibration.fitting(image) and depth.calibration.fitting(image):
        return dataclasses.replace(
            layout, calibration=depth.calibration, calibration_origin=depth.origin
        )
    return dataclasses.replace(layout, depth_camera=depth._replace(to_color=np.eye(4)))


def _bop(layout: Layout, folder: Path) -> Layout:
    """Each frame has its own intrinsics and unit, and perhaps a world-to-camera pose in mm."""
    path = find_file(folder, "scene_camera.json")
    assert path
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
        pose_origin=path.name if any(files.pose for files in frames) else layout.pose_origin,
    )


def _replica(folder: Path) -> Layout | None:
    return generic_layout(folder / "results") if (folder / "results").is_dir() else None


def _stray_scanner(folder: Path) -> Layout | None:
    layout, home = generic_layout(folder), find_file(folder, "confidence")
    if not layout or layout.files[0].video_index is None:
        return None
    maps = by_key(images_in(home)) if home else {}
    frames = [f._replace(confidence=maps.get(role_and_key(f.name)[1])) for f in layout.files]
    return dataclasses.replace(layout, files=frames)


def _fixed(metres: float) -> DepthUnit:
    return DepthUnit(metres, "the dataset's")


DATASETS = (
    Dataset(
        "TUM RGB-D",
        r".*/rgb\.txt",
        DepthUnit(1 / 5000, rival=MILLIMETRE),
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
    Dataset("BOP", r".*/scene_camera\.json", adapt=_bop),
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
        DepthUnit(1 / 6553.5, rival=MILLIMETRE),
        Calibration(Camera(600, 600, 599.5, 339.5), (1200, 680)),
        calibration_file="../cam_params.json",
        frames=_replica,
    ),
    Dataset(
        "Replica, as Semantic-NeRF renders it",
        r".*/traj_w_c\.txt",
        calibration=Calibration(Camera(320, 320, 319.5, 239.5), VGA),
    ),
    Dataset("Stray Scanner", r".*/camera_matrix\.csv", _fixed(MILLIMETRE), frames=_stray_scanner),
    Dataset("folder of images", ".*"),
)


def recognise(folder: Path) -> tuple[Dataset, Layout] | None:
    """The first dataset that the folder could be, and the frames that it has as such."""
    own_name = folder.resolve().name
    names = [f"{own_name}/{entry.name}".lower() for entry in folder.iterdir()]
    for dataset in DATASETS:
        found = next(filter(None, map(re.compile(dataset.mark, re.DOTALL).fullmatch, names)), None)
        if found and (layout := dataset.frames(folder)):
            pose_file = dataset.pose_file.format(*found.groups())
            return dataclasses.replace(dataset, pose_file=pose_file), layout
    return None
