"""Lists of poses, and which frame each pose belongs to."""

import numpy as np
import pytest

from helpers.folders import GIVEN, NUMBERS, POSES, POSITIONS, SEVENS, lines, read, save, write
from sal_ros import Config, InputError
from sal_ros.io.sources import open_source


def labelled(labels, rows):
    return "\n".join(f"{label} {lines([row])}" for label, row in zip(labels, rows, strict=True))


POSE_LISTS = {
    "a matrix a line": ("poses.txt", POSES.reshape(-1, 16)),
    "column by column": ("poses.csv", POSES.transpose(0, 2, 1).reshape(-1, 16)),
    "KITTI's": ("poses.txt", POSES[:, :3].reshape(-1, 12)),
    "stacked": ("Trajectory.txt", "\n\n".join(map(lines, POSES))),
    "printed": ("poses.txt", "\n".join(map(str, POSES))),
    "an array": ("poses.npy", POSES),
    "Open3D's": (
        "trajectory.log",
        "\n".join(f"{n} {n} {n + 1}\n{lines(POSES[n])}" for n in NUMBERS),
    ),
    "quaternions": ("camera_poses.txt", SEVENS),
    "numbered": ("poses.txt", labelled(NUMBERS[::-1], POSES[::-1])),
    "numbered from 1": ("poses.txt", labelled(range(1, 6), SEVENS)),
    "named": ("poses.txt", labelled([f"rgb/{n}.png" for n in NUMBERS], POSES)),
    "stamped": ("traj.txt", labelled([1700000000.5 + n for n in NUMBERS], SEVENS)),
    "headed": ("poses.csv", "qw qx qy qz x y z\n" + lines(SEVENS[:, [6, 3, 4, 5, 0, 1, 2]])),
    "rostopic's": (
        "odom.csv",
        "%time,field.header.seq,"
        + ",".join(f"field.pose.position.{axis}" for axis in "xyz")
        + "".join(f",field.pose.orientation.{axis}" for axis in "xyzw")
        + "\n"
        + labelled([f"{n + 0.5} 7" for n in NUMBERS], SEVENS).replace(" ", ","),
    ),
    "with units": (
        "groundtruth.csv",
        "#q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z [],p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m]\n"
        + lines(SEVENS[:, [6, 3, 4, 5, 0, 1, 2]]).replace(" ", ","),
    ),
    "RTAB-Map's": ("rtabmap_camera_poses.txt", SEVENS),
    "named for the convention": ("c2w.npy", POSES),
    "quoted": ("poses.csv", "\n".join(", ".join(f'"{x}"' for x in row) for row in SEVENS)),
    "of more frames": ("poses.txt", np.vstack([POSES, POSES]).reshape(-1, 16)),
}


@pytest.mark.parametrize(("name", "content"), POSE_LISTS.values(), ids=POSE_LISTS)
def test_lists_of_poses(name, content, tmp_path):
    save(write(tmp_path) / name, content)
    read(tmp_path, GIVEN, poses=POSES)
    assert next(open_source(tmp_path, Config(use_poses=False), GIVEN).frames()).pose is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (POSES[:3].reshape(-1, 16), "has 3 poses for 5 frames"),
        (2 * POSES.reshape(-1, 16), "line 1, is no rigid motion"),
        (POSITIONS, "neither a 4x4"),
        (labelled(["n/a", 1, 2, 3, 4], SEVENS), "'n/a' among its times"),
        (labelled([0.5 + n for n in NUMBERS], SEVENS), r"-1699999999\.600 s .* one clock"),
    ],
)
def test_poses_that_do_not_fit_the_frames_are_refused(content, words, tmp_path):
    write(tmp_path, names=[f"170000000{n}.1" for n in NUMBERS])
    save(tmp_path / "groundtruth.txt", content)
    with pytest.raises(InputError, match=words):
        open_source(tmp_path, options=GIVEN)


def test_stamped_poses_at_another_rate_are_not_taken_by_order(tmp_path):
    fast = labelled(np.arange(15) / 30 + 0.01, np.repeat(SEVENS, 3, axis=0))
    save(write(tmp_path) / "groundtruth.txt", fast)
    with pytest.raises(InputError, match="has 15 poses for 5 frames"):
        open_source(tmp_path, options=GIVEN)


def test_a_trajectory_in_a_sub_folder_is_named(tmp_path):
    save(write(tmp_path) / "scene/trajectory.log", "0 0 1")
    assert "scene/trajectory.log is not read" in open_source(tmp_path, options=GIVEN).summary
