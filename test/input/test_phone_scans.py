"""Phone scans, written here as their apps' sources and documentation describe them."""

import json
import os
import shutil
import struct

import lzfse
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers.folders import (
    CAMERA,
    GIVEN,
    NUMBERS,
    POSES,
    POSITIONS,
    depth,
    grey,
    lines,
    read,
    save,
    write,
)
from sal_ros import Camera, Config, InputError
from sal_ros.cli.job import _masked
from sal_ros.io.source import Skipped
from sal_ros.io.sources import open_source

SMALL = (48, 64)
# ARKit's camera is the optical frame turned half a turn about x.
ARKIT_POSES = POSES @ np.diag([1.0, -1, -1, 1])
ARKIT_QUATERNIONS = Rotation.from_matrix(ARKIT_POSES[:, :3, :3]).as_quat()
TIMES = [4000.25 + n / 8 for n in NUMBERS]


def confidence(high=2):
    image = np.full(SMALL, high, np.uint8)
    image[:8], image[8:16] = 0, high // 2
    return image


def check(path, has_confidence=True, times=TIMES):
    frames = read(path, poses=POSES)
    assert [frame.camera.fx for frame in frames] == [140 + n for n in NUMBERS]
    assert [frame.stamp_ns / 1e9 for frame in frames] == pytest.approx(times, abs=1e-6)
    assert np.isnan(frames[0].depth[:20]).all() == has_confidence
    assert np.isfinite(frames[0].depth[20:]).all()
    plain = next(open_source(path, Config(use_depth=False, use_poses=False)).frames())
    assert (plain.depth, plain.pose, plain.camera) == (None, None, CAMERA)


def skipped(path):
    return [each for each in open_source(path).readings() if isinstance(each, Skipped)]


def write_scanner_app(folder):
    for number in range(15):
        n = number // 3
        entry = {
            "intrinsics": [140 + n, 0, 79.5, 0, 141, 60.5, 0, 0, 1],
            "cameraPoseARFrame": ARKIT_POSES[n].ravel().tolist(),
            "time": TIMES[n] + number % 3 / 30,
        }
        save(folder / f"frame_{number:05d}.json", entry)
        save(folder / f"depth_{number:05d}.png", depth(n + number % 3, shape=SMALL))
        save(folder / f"conf_{number:05d}.png", confidence())
    for name in ("thumb_00000.jpg", "textured_output.jpg"):
        save(folder / name, grey(0))
    return write(folder, "frame_{:05d}.jpg", None, range(0, 15, 3))


def test_3d_scanner_app_where_every_third_frame_has_a_picture(tmp_path):
    check(write_scanner_app(tmp_path))


@pytest.mark.parametrize("content", ["{", "[]", '{"cameraPoseARFrame": [1], "intrinsics": 3}'])
def test_a_damaged_description_costs_only_its_frame(content, tmp_path):
    save(write_scanner_app(tmp_path) / "frame_00000.json", content)
    (lost,) = skipped(tmp_path)
    assert lost.name == "frame_00000" and "frame_00000.json" in lost.reason


def test_other_json_files_beside_frames_are_no_scan(tmp_path):
    save(write(tmp_path, "frame_{}.jpg", "depth_{}.png") / "frame_0.json", {"shapes": []})
    read(tmp_path, GIVEN)


def write_polycam(home, prefix, poses, shade):
    for n in NUMBERS:
        name = round(TIMES[n] * 1e6)
        camera = {"fx": 140 + n, "fy": 141, "cx": 79.5, "cy": 60.5, "width": 160, "height": 120}
        camera |= {f"t_{i}{j}": poses[n, i, j] for i in range(3) for j in range(4)}
        save(home / f"{prefix}cameras/{name}.json", camera | {"blur_score": 90})
        save(home / f"{prefix}images/{name}.jpg", grey(shade(n)))
        save(home / f"depth/{name}.png", depth(n, shape=SMALL))
        save(home / f"confidence/{name}.png", confidence(255))


def test_polycam_with_its_corrected_poses_if_it_has_them(tmp_path):
    save(tmp_path / "thumbnail.jpg", grey(0))
    save(tmp_path / "polycam.mp4", "a flight round the mesh")
    write_polycam(tmp_path / "keyframes", "", ARKIT_POSES, int)
    check(tmp_path)
    write_polycam(tmp_path / "keyframes", "", ARKIT_POSES[::-1], lambda n: 0)
    write_polycam(tmp_path / "keyframes", "corrected_", ARKIT_POSES, int)
    check(tmp_path)
    check(tmp_path / "keyframes")


def write_arkitscenes(home, rows=NUMBERS):
    for n in NUMBERS:
        name = f"41000000_{TIMES[n]:.3f}"
        save(home / f"lowres_wide/{name}.png", grey(n))
        save(home / f"lowres_depth/{name}.png", depth(n, shape=SMALL))
        save(home / f"confidence/{name}.png", confidence())
        pincam = f"lowres_wide_intrinsics/41000000_{TIMES[n] + n % 2 / 1000:.3f}.pincam"
        save(home / pincam, f"160 120 {140 + n} 141 79.5 60.5")
    to_camera = np.linalg.inv(POSES)
    turns = Rotation.from_matrix(to_camera[:, :3, :3]).as_rotvec()
    traj = [[TIMES[n] + 0.0004, *turns[n], *to_camera[n, :3, 3]] for n in rows]
    save(home / "lowres_wide.traj", lines(traj))
    return home


def test_arkitscenes_from_the_scan_s_folder_or_that_of_its_frames(tmp_path):
    check(write_arkitscenes(tmp_path / "41000000_frames"))
    check(tmp_path)


def test_arkitscenes_with_fewer_poses_than_frames(tmp_path):
    poses = [frame.pose for frame in open_source(write_arkitscenes(tmp_path, (0, 2, 4))).frames()]
    assert np.array(poses) == pytest.approx(POSES, abs=0.02)


def test_arkitscenes_without_its_intrinsics_names_a_remedy_that_works(tmp_path):
    shutil.rmtree(write_arkitscenes(tmp_path) / "lowres_wide_intrinsics")
    with pytest.raises(InputError, match="give --intrinsics"):
        open_source(tmp_path)
    read(tmp_path, GIVEN, poses=POSES)


def record3d_metadata():
    return {
        "w": 160,
        "h": 120,
        "fps": 4,
        "K": CAMERA.matrix.T.ravel().tolist(),
        "poses": np.hstack([ARKIT_QUATERNIONS, POSITIONS]).tolist(),
        "frameTimestamps": TIMES,
        "perFrameIntrinsicCoeffs": [[140 + n, 141, 79.5, 60.5] for n in NUMBERS],
    }


def write_r3d(folder, metadata):
    write(folder, "rgbd/{}.jpg", None)
    for n in NUMBERS:
        for suffix, image in [("depth", depth(n, 1, np.float32, SMALL)), ("conf", confidence())]:
            (folder / f"rgbd/{n}.{suffix}").write_bytes(lzfse.compress(image.tobytes()))
    save(folder / "metadata", json.dumps(metadata))
    return zipped(folder)


def zipped(folder):
    os.replace(shutil.make_archive(folder, "zip", folder), path := folder.with_suffix(".r3d"))
    return path


def test_record3d_packed_or_unpacked(tmp_path):
    check(write_r3d(tmp_path / "scan", record3d_metadata()))
    check(tmp_path / "scan")
    with pytest.raises(InputError, match=r"Give one or more of these:\n.*scan\n.*scan\.r3d"):
        open_source(tmp_path)


def test_record3d_s_older_files_and_its_untracked_selfie_camera(tmp_path):
    metadata = {key: record3d_metadata()[key] for key in ("w", "h", "fps", "K")}
    frames = read(write_r3d(tmp_path / "scan", metadata | {"poses": [[0, 0, 0, 1, 0, 0, 0]] * 5}))
    assert frames[4].stamp_ns == 10**9


def test_a_damaged_r3d_file(tmp_path):
    write_r3d(scan := tmp_path / "scan", record3d_metadata())
    os.truncate(scan / "rgbd/2.depth", 20)
    (lost,) = skipped(path := zipped(scan))
    assert "scan.r3d/rgbd/2.depth is damaged" in lost.reason
    os.truncate(path, 500)
    with pytest.raises(InputError, match="is cut off"):
        open_source(path)
    with pytest.raises(InputError, match=r"lacks the size, intrinsics, time or pose of a frame"):
        open_source(write_r3d(scan, record3d_metadata() | {"frameTimestamps": [0]}))


def exr(image):
    """An uncompressed OpenEXR file with the one channel R."""
    height, width = image.shape
    window = ("box2i", struct.pack("<4i", 0, 0, width - 1, height - 1))
    attributes = {
        "channels": ("chlist", b"R\0" + struct.pack("<4i", image.itemsize // 2, 0, 1, 1) + b"\0"),
        "compression": ("compression", b"\0"),
        "dataWindow": window,
        "displayWindow": window,
        "lineOrder": ("lineOrder", b"\0"),
    }
    header = b"\x76\x2f\x31\x01\x02\0\0\0"
    for name, (kind, value) in attributes.items():
        header += f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value
    rows = [struct.pack("<2i", y, row.nbytes) + row.tobytes() for y, row in enumerate(image)]
    offsets = len(header) + 1 + 8 * height + len(rows[0]) * np.arange(height, dtype="<i8")
    return header + b"\0" + offsets.tobytes() + b"".join(rows)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_record3d_s_exr_export(dtype, tmp_path):
    save(write(tmp_path, "rgb/{}.jpg", None) / "metadata.json", record3d_metadata())
    (tmp_path / "depth").mkdir()
    for n in NUMBERS:
        (tmp_path / f"depth/{n}.exr").write_bytes(exr(depth(n, 1, dtype, SMALL)))
    check(tmp_path, has_confidence=False)
    os.truncate(tmp_path / "depth/1.exr", 60)
    assert [each.name for each in skipped(tmp_path)] == ["1"]


def write_nerfstudio(folder, of_frame=lambda n: {}, **shared):
    write(folder, "images/frame_{}.jpg", None)
    write(folder, "images_2/frame_{}.jpg", None)
    frames = [
        {"file_path": f"./images/frame_{n}.jpg", "transform_matrix": ARKIT_POSES[n].tolist()}
        | of_frame(n)
        for n in (3, 0, 4, 1, 2)
    ]
    camera = {"fl_x": 140, "fl_y": 141, "cx": 79.5, "cy": 60.5, "w": 160, "h": 120}
    save(folder / "transforms.json", camera | shared | {"frames": frames})
    return folder


def test_nerfstudio_with_depth_and_each_frame_s_intrinsics(tmp_path):
    write(tmp_path, None, "lidar/{}.png", names="abcde", shape=SMALL)
    write_nerfstudio(
        tmp_path, lambda n: {"fl_x": 140 + n, "depth_file_path": f"lidar/{'abcde'[n]}.png"}
    )
    check(tmp_path, has_confidence=False, times=[n / 10 for n in NUMBERS])


def test_nerfstudio_with_depth_that_it_does_not_list(tmp_path):
    read(write_nerfstudio(write(tmp_path, None, "depth/frame_{}.png")), poses=POSES)


@pytest.mark.parametrize(
    ("keys", "lens"),
    [
        ({"camera_model": "OPENCV", "k1": 0.1, "p2": 0.01}, [(0.1, 0, 0, 0.01, 0)]),
        ({"distortion_params": [0.1, 0, 0.02, 0, 0, 0.01]}, [(0.1, 0, 0, 0.01, 0.02)]),
        ({"camera_model": "OPENCV_FISHEYE", "k4": 0.01}, [(0, 0, 0, 0.01), "equidistant"]),
    ],
)
def test_nerfstudio_s_lenses(keys, lens, tmp_path):
    frame = next(open_source(write_nerfstudio(tmp_path, **keys)).frames())
    assert frame.camera == Camera(140, 141, 79.5, 60.5, *lens)
    assert frame.pose == pytest.approx(POSES[0])


def test_nerfstudio_s_masks_and_colmap_s_unknown_scale(tmp_path):
    mask = np.full((120, 160), 255, np.uint8)
    mask[:30] = 0
    save(tmp_path / "masks/mask.png", mask)
    write_nerfstudio(tmp_path, lambda n: {"mask_path": "masks/mask.png", "colmap_im_id": n})
    source = open_source(tmp_path)
    assert (next(source.frames()).ignore == (mask == 0)).all()
    assert "not in metres" in source.warnings[0]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"camera_model": "EQUIRECTANGULAR"}, "EQUIRECTANGULAR is not supported"),
        ({"file_path": None}, "frame 0, needs a file_path"),
        ({"transform_matrix": (2 * np.eye(4)).tolist()}, "frame 0: The pose is no rigid motion"),
    ],
)
def test_an_unusable_transforms_file_is_refused(keys, words, tmp_path):
    with pytest.raises(InputError, match=words):
        open_source(write_nerfstudio(tmp_path, lambda n: keys))


def test_a_zipped_scan_names_the_remedy(tmp_path):
    archive = shutil.make_archive(tmp_path / "scan", "zip", write_scanner_app(tmp_path / "scan"))
    with pytest.raises(InputError, match="Unpack it"):
        open_source(archive)


def test_the_ignore_option_adds_to_a_scan_s_own_masks(tmp_path):
    kept = np.full((120, 160), 255, np.uint8)
    kept[:30] = 0
    save(tmp_path / "scan/masks/mask.png", kept)
    save(tmp_path / "ignore.png", 255 - kept[::-1])
    source = open_source(write_nerfstudio(tmp_path / "scan", mask_path="masks/mask.png"))
    ignored = next(_masked(source, tmp_path / "ignore.png")).frame.ignore
    assert ignored[:30].all() and ignored[90:].all() and not ignored[30:90].any()
