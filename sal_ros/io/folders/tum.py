"""TUM RGB-D: lists of stamped colour and depth files, and a trajectory."""

import functools
from pathlib import Path

from sal_ros.camera import Camera
from sal_ros.errors import InputError
from sal_ros.io.calibration import Calibration
from sal_ros.io.folders.file_source import Layout
from sal_ros.io.folders.listing import find_file
from sal_ros.io.folders.stamps import nanoseconds, pair_by_time
from sal_ros.io.poses import Trajectory, is_pose
from sal_ros.io.text_files import Row, read_rows

CALIBRATION = Calibration(Camera(525, 525, 319.5, 239.5), (640, 480))
DEPTH_SCALE = 1 / 5000
LATEST_STAMP = 2**32  # seconds


def tum_layout(folder: Path) -> Layout | None:
    color_list, depth_list = find_file(folder, "rgb.txt"), find_file(folder, "depth.txt")
    if not color_list:
        return None
    colors, depths = read_list(color_list), read_list(depth_list) if depth_list else {}
    frames = pair_by_time(colors, depths)
    if not frames:
        offset = (min(depths) - min(colors)) / 1e9
        raise InputError(
            f"No stamp in {depth_list} is near one in {color_list.name}; the first ones are "
            f"{offset:+.3f} s apart. Put both on one clock."
        )
    if truth := find_file(folder, "groundtruth.txt"):
        trajectory = read_trajectory(truth)
        frames = [
            files._replace(pose=functools.partial(trajectory.at, files.stamp_ns or 0))
            for files in frames
        ]
    unpaired = len(colors) - len(frames)
    facts = (
        {"left out": f"{unpaired} colour image(s) with no depth of their own"} if unpaired else {}
    )
    return Layout("TUM RGB-D", frames, CALIBRATION, DEPTH_SCALE, facts=facts)


def read_list(path: Path) -> dict[int, Path]:
    files = {}
    for row in read_rows(path):
        if len(row.fields) != 2:
            raise row.error("is not a time stamp and a file name")
        files[_stamp(row)] = path.parent / row.fields[1].replace("\\", "/")
    if not files:
        raise InputError(f"{path} lists no images. Each line needs a time stamp and a file name.")
    return files


def read_trajectory(path: Path) -> Trajectory:
    """Each line is `t tx ty tz qx qy qz qw`, camera-to-world."""
    trajectory = Trajectory()
    rows = read_rows(path)
    if not rows:
        raise InputError(f"{path} lists no poses. Restore it, or remove it to have them estimated.")
    for row in rows:
        pose = row.numbers(8)[1:]
        if not is_pose(pose):
            raise row.error("does not end in a unit quaternion")
        trajectory.add(_stamp(row), pose)
    return trajectory


def _stamp(row: Row) -> int:
    if not 0 <= row._replace(fields=row.fields[:1]).numbers()[0] < LATEST_STAMP:
        raise row.error("does not start with a time in seconds")
    return nanoseconds(row.fields[0])
