"""Small folders of frames whose content tells each frame's number, and a check of their reading."""

import json

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sal_ros import Camera
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source

CAMERA = Camera(140, 141, 79.5, 60.5)
K = CAMERA.matrix
GIVEN = ReadOptions(Calibration(CAMERA))
NUMBERS = range(5)
POSES = np.tile(np.eye(4), (len(NUMBERS), 1, 1))
POSES[:, :3, :3] = Rotation.from_rotvec(np.outer(NUMBERS, (0.1, 0.2, 0.3))).as_matrix()
POSES[:, :3, 3] = np.outer(NUMBERS, (1, 2, 3)) + 0.5
POSITIONS, QUATERNIONS = POSES[:, :3, 3], Rotation.from_matrix(POSES[:, :3, :3]).as_quat()
SEVENS = np.hstack([POSITIONS, QUATERNIONS])


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif path.suffix == ".json":
        path.write_text(json.dumps(content))
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix in (".txt", ".csv"):
        np.savetxt(path, content, delimiter=", " if path.suffix == ".csv" else " ")
    elif not cv2.imwrite(str(path), content):
        raise OSError(path)


def grey(n, shape=(120, 160)):
    return np.full((*shape, 3), 40 * n + 20, np.uint8)


def depth(n, units=1000, dtype=np.uint16, shape=(120, 160)):
    value = units * (1 + n / 10)
    return np.full(shape, value if np.dtype(dtype).kind == "f" else round(value), dtype)


def write(folder, color_name="rgb/{}.png", depth_name="depth/{}.png", names=NUMBERS, **details):
    for n, name in enumerate(names):
        if color_name:
            save(folder / color_name.format(name), grey(n))
        if depth_name:
            save(folder / depth_name.format(name), depth(n, **details))
    return folder


def write_video(path, count=5):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 20, (160, 120))
    for n in range(count):
        video.write(grey(n % 5))
    video.release()


def read(folder, options=None, camera=CAMERA, poses=None):
    source = open_source(folder, options=options)
    frames = list(source.frames())
    assert [round(f.color[60, 80, 0] / 40 - 0.5) for f in frames] == list(NUMBERS)
    assert [f.depth[60, 80] for f in frames] == pytest.approx([1, 1.1, 1.2, 1.3, 1.4], abs=0.001)
    assert frames[0].camera == camera and not source.warnings
    if poses is None:
        assert all(frame.pose is None for frame in frames)
    else:
        assert np.array([frame.pose for frame in frames]) == pytest.approx(poses, abs=1e-5)
    return frames


def padded(matrix):
    return np.block([[matrix, np.zeros((3, 1))], [np.eye(4)[3]]])


def lines(rows):
    return "\n".join(" ".join(map(str, np.ravel(row))) for row in rows)
