"""Other programs' folders and calibration files, written here as those programs write them."""

import json
import re

import cv2
import numpy as np
import PIL.Image
import pytest
import yaml
from scipy.spatial.transform import Rotation

from sal_ros import Camera, Config, InputError
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.calibration_files import read_calibration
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


def test_scannet_with_a_wider_depth_camera_and_a_lost_pose(tmp_path):
    color = Camera(300, 300, 161.5, 120.5)
    for n in NUMBERS:
        save(tmp_path / f"color/{n}.jpg", grey(n, (242, 324)))
        step = depth(n)
        step[:, 120:] = 2000
        save(tmp_path / f"depth/{n}.png", step)
        save(tmp_path / f"pose/{n}.txt", POSES[n])
    for name, matrix in [("color", color.matrix), ("depth", K)]:
        save(tmp_path / f"intrinsic/intrinsic_{name}.txt", padded(matrix))
        save(tmp_path / f"intrinsic/extrinsic_{name}.txt", np.eye(4))
    frame = read(tmp_path, camera=color, poses=POSES)[0]
    assert np.argmax(frame.depth[120] > 1.5) == pytest.approx(161.5 + 40 * 300 / 140, abs=1.5)

    save(tmp_path / "pose/2.txt", np.full((4, 4), -np.inf))
    source = open_source(tmp_path)
    assert [frame.pose is None for frame in source.frames()] == [n == 2 for n in NUMBERS]
    assert "1 of 5 frames have no pose" in source.warnings[0]

    write(tmp_path, "color/{}.jpg", None)  # shrunk to the depth's size
    assert next(open_source(tmp_path).frames()).camera == CAMERA


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_bop_with_each_frames_own_crop(color, tmp_path):
    write(tmp_path, color + "/{:06d}.png", "depth/{:06d}.png", units=10_000)
    write(tmp_path, "mask_visib/{:06d}_000000.png", None)
    entries = {
        n: {
            "cam_K": [140, 0, 30 + n, 0, 141, 20, 0, 0, 1],
            "depth_scale": 0.1,
            "cam_R_w2c": to_camera[:3, :3].ravel().tolist(),
            "cam_t_w2c": (1000 * to_camera[:3, 3]).tolist(),
        }
        for n, to_camera in enumerate(np.linalg.inv(POSES))
    }
    save(tmp_path / "scene_camera.json", entries)
    assert read(tmp_path, camera=Camera(140, 141, 30, 20), poses=POSES)[4].camera.cx == 34
    save(tmp_path / "scene_camera.json", {0: entries[0]})
    with pytest.raises(InputError, match="needs a valid cam_K for each image"):
        open_source(tmp_path)


def test_replica(tmp_path):
    room = tmp_path / "room0"
    write(room, "results/frame{:06d}.jpg", "results/depth{:06d}.png", units=6553.5)
    save(room / "traj.txt", POSES.reshape(-1, 16))
    camera = {"w": 160, "h": 120, "fx": 140, "fy": 141, "cx": 79.5, "cy": 60.5, "scale": 6553.5}
    save(tmp_path / "cam_params.json", {"camera": camera})
    read(room, poses=POSES)
    with pytest.raises(InputError, match=f"Give one or more of these:\n  {room}$"):
        open_source(tmp_path)


def test_stray_scanner(tmp_path):
    write(tmp_path, None, "depth/{:06d}.png", shape=(48, 64))
    write_video(tmp_path / "rgb.mp4")
    confidence = np.full((48, 64), 2, np.uint8)
    confidence[:8] = 0
    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x"]
    for n in NUMBERS:
        save(tmp_path / f"confidence/{n:06d}.png", confidence)
        rows.append(f"{7.5 + n / 4}, {n:06d}, {', '.join(map(str, SEVENS[n]))}, 140, 141, 79, 60, ")
    save(tmp_path / "odometry.csv", "\n".join(rows))
    save(tmp_path / "imu.csv", "timestamp, a_x, a_y, a_z, alpha_x, alpha_y, alpha_z\n1,0,0,9,0,0,0")
    save(tmp_path / "camera_matrix.csv", K)
    frames = read(tmp_path, poses=POSES)
    assert frames[1].stamp_ns == 7_750_000_000
    assert np.isnan(frames[0].depth[:20]).all() and np.isfinite(frames[0].depth[20:]).all()
    write_video(tmp_path / "rgb.mp4", 30)
    with pytest.raises(InputError, match="has 30 frames, but the 5 depth images"):
        open_source(tmp_path)


def test_foundation_pose_whose_poses_are_an_objects(tmp_path):
    names = [1581120424100262102 + n * 33_000_000 for n in NUMBERS]
    write(tmp_path, names=names)
    write(tmp_path, "masks/{}.png", None, names[:1])
    save(tmp_path / "cam_K.txt", K)
    for name, pose in zip(names, POSES, strict=True):
        save(tmp_path / f"annotated_poses/{name}.txt", pose)
    save(tmp_path / "obj_in_cam_poses.npy", POSES)
    read(tmp_path)
    assert "annotated_poses is not read" in open_source(tmp_path).summary


def lines(rows):
    return "\n".join(" ".join(map(str, np.ravel(row))) for row in rows)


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


@pytest.mark.parametrize(
    ("color_name", "depth_name", "details"),
    [
        ("rgb/{}.png", "depth/{}.npy", {"units": 1, "dtype": np.float32}),
        ("rgb/{}.png", "depth/{}.npy", {"units": 1, "dtype": ">f8", "shape": (120, 160, 1)}),
        ("rgb/{}.png", "depth/{}.npy", {"dtype": np.int64}),
        ("{}.jpg", "{}_depth.npy", {}),
        ("rgb/{}.png", "depth/{}.tiff", {"units": 1, "dtype": np.float32}),
        ("rgb/{}.png", "depth/{}.tif", {"units": 1, "dtype": np.float64}),
        ("rgb/{}.png", "depth_mm/{}.png", {}),
        ("rgb/{}.png", "D/{}.pgm", {}),
        ("{}.png", "{}_d.png", {}),
        ("left/{}.png", "depth/{}.png", {}),
        ("camera_color_image_raw/{}.png", "camera_depth_image_raw/{}.png", {}),
        ("c{}.png", "d{}.png", {}),
        ("ColorImage{}.png", "DepthImage{}.png", {}),
        ("colorimage{}.png", "depthimage{}.png", {}),
    ],
)
def test_depth_in_other_formats_and_under_other_names(color_name, depth_name, details, tmp_path):
    read(write(tmp_path, color_name, depth_name, **details), GIVEN)


def test_previews_and_infrared_beside_the_depth_are_neither_depth_nor_colour(tmp_path):
    write(tmp_path, "{}.png", "{}_depth.npy", units=1, dtype=np.float32)
    read(write(tmp_path, "{}_depth.png", "{}_ir.png", units=30), GIVEN)


@pytest.mark.parametrize(
    "name",
    [
        *("range/{}.png", "{}_z.png", "{}.npy", "extra/maps/{}.tif", "disparity/{}.png"),
        *("depth/{}.exr", "depth/{}.bin", "{}.pfm", "depth.zip", "depth.mkv", "depth_vis/{}.jpg"),
    ],
)
def test_what_looks_like_depth_is_used_or_named(name, tmp_path):
    write(tmp_path, "{}.png", None)
    for n in NUMBERS:
        is_image = name.endswith((".png", ".tif", ".npy"))
        content = grey(n) if name.endswith(".jpg") else depth(n) if is_image else "data"
        save(tmp_path / name.format(n), content)
    with pytest.raises(InputError, match=f"{re.escape(name.format(0))} looks like depth"):
        open_source(tmp_path, options=GIVEN)
    assert len(list(open_source(tmp_path, Config(use_depth=False)).frames())) == len(NUMBERS)


@pytest.mark.parametrize("part", ["rgb", "rgb/1.png", "rgb.mp4", "depth/1.png"])
def test_a_part_of_a_recording_is_not_silently_read_without_its_depth(part, tmp_path):
    write_video(write(tmp_path) / "rgb.mp4")
    with pytest.raises(InputError, match=r"looks like (the )?depth.*--no-depth"):
        open_source(tmp_path / part)
    assert next(open_source(tmp_path / part, Config(use_depth=False)).frames()).depth is None


def test_photos_with_masks_and_notes_are_colour_only(tmp_path):
    write(tmp_path, "d{}.jpg", "masks/{}.png")
    save(tmp_path / "why no depth.md", "text")
    assert "colour only" in open_source(tmp_path).summary


@pytest.mark.parametrize(
    ("color", "other"), [("front", "depth_0"), ("rgb", "z"), ("rgb/data", "depth/data")]
)
def test_depth_in_a_folder_beside_the_given_one_is_named(color, other, tmp_path):
    write(tmp_path, color + "/{}.png", other + "/{}.png")
    with pytest.raises(InputError, match="looks like the depth of"):
        open_source(tmp_path / color)


STRAYS = {
    "groundtruth.txt": "10,20,30,40\n" * 5,  # a tracker's boxes
    "notes on depth of field.txt": "text",
    "part{}.bin": "data",
    "semantic/{}.png": np.tril(np.full((120, 160), 3, np.uint16)),
}


@pytest.mark.parametrize(("name", "content"), STRAYS.items(), ids=STRAYS)
def test_stray_files_do_not_stop_a_run_on_photos(name, content, tmp_path):
    for n in (1, 2):
        save(write(tmp_path, "{}.jpg", None) / name.format(n), content)
    source = open_source(tmp_path)
    assert len(list(source.frames())) == len(NUMBERS) and not source.warnings


@pytest.mark.parametrize("name", ["red colour.jpg", "depth of field.jpg", "gas mask.jpg"])
def test_a_photos_title_gives_it_no_role(name, tmp_path):
    save(write(tmp_path, "{}.jpg", None) / name, grey(0))
    assert open_source(tmp_path).frame_count == len(NUMBERS) + 1


def test_photos_beside_a_folder_of_images_are_not_left_out_in_silence(tmp_path):
    save(write(tmp_path, "{}.jpg", None) / "images/logo.png", grey(0))
    assert "5 image(s) outside images/" in open_source(tmp_path).warnings[0]


def test_stamped_poses_at_another_rate_are_not_taken_by_order(tmp_path):
    fast = labelled(np.arange(15) / 30 + 0.01, np.repeat(SEVENS, 3, axis=0))
    save(write(tmp_path) / "groundtruth.txt", fast)
    with pytest.raises(InputError, match="has 15 poses for 5 frames"):
        open_source(tmp_path, options=GIVEN)


def test_depth_that_cannot_be_paired_can_be_left_out(tmp_path):
    write(tmp_path, depth_name="depth/other_{}.png")
    with pytest.raises(InputError, match=r"belongs to a colour image.*--no-depth"):
        open_source(tmp_path, options=GIVEN)
    assert len(list(open_source(tmp_path, Config(use_depth=False)).frames())) == len(NUMBERS)


def test_the_depth_of_a_single_photo_is_named(tmp_path):
    save(write(tmp_path, "{}.png", None, names=[1]) / "1.exr", "data")
    with pytest.raises(InputError, match=r"1\.exr looks like depth"):
        open_source(tmp_path)


def test_a_trajectory_in_a_sub_folder_is_named(tmp_path):
    save(write(tmp_path) / "scene/trajectory.log", "0 0 1")
    assert "scene/trajectory.log is not read" in open_source(tmp_path, options=GIVEN).summary


def write_lists(folder, *kinds):
    for kind in kinds:
        save(folder / f"{kind}.txt", "".join(f"{n + 0.5} {kind}/{n}.png\n" for n in NUMBERS))


def test_a_list_of_colour_images_without_one_of_depth(tmp_path):
    write_lists(write(tmp_path, units=5000), "rgb")
    read(tmp_path, GIVEN)


def test_ones_own_recording_in_tums_layout(tmp_path):
    write_lists(write(tmp_path), "rgb", "depth")
    save(tmp_path / "camera_info.yaml", yaml.safe_dump({"k": K.ravel().tolist()}))
    with pytest.raises(InputError, match=r"usual 0\.2 mm is doubtful.* 0\.001 gives"):
        next(open_source(tmp_path).frames())
    frame = next(open_source(tmp_path, Config(depth_scale=0.001)).frames())
    assert (frame.camera, frame.depth[0, 0]) == (CAMERA, 1)


@pytest.mark.parametrize("offset", [0, 0.004])
def test_names_that_are_seconds_are_read_in_order(offset, tmp_path):
    seconds = [9.95, 12.0, 12.05, 12.1, 12.15]
    write(tmp_path, "rgb/{}.png", None, seconds)
    read(write(tmp_path, None, "depth/{}.png", [round(t + offset, 3) for t in seconds]), GIVEN)


def test_names_with_two_counters_are_read_in_order(tmp_path):
    read(write(tmp_path, names=["1.1", "1.2", "1.9", "1.10", "1.11"]), GIVEN)


@pytest.mark.parametrize(("tag", "is_depth_upright"), [(3, False), (6, False), (6, True)])
def test_colour_with_an_exif_turn_stays_on_its_depth(tag, is_depth_upright, tmp_path):
    color, near = grey(0), depth(0)
    color[:40, :40], near[:40, :40] = 255, 500
    exif = PIL.Image.Exif()
    exif[274] = tag
    PIL.Image.fromarray(color).save(tmp_path / "1.jpg", exif=exif, quality=100)
    save(tmp_path / "1_depth.png", np.rot90(near, -1).copy() if is_depth_upright else near)
    camera = Camera(140, 140, 60, 80) if is_depth_upright else CAMERA
    (frame,) = open_source(tmp_path, options=ReadOptions(Calibration(camera))).frames()
    assert np.array_equal(frame.color[..., 0] > 128, frame.depth < 0.7)


LENS = (-0.1, 0.02, 0.001, 0.002, 0.0)
FLAT = K.ravel().tolist()
CALIBRATIONS = {
    "intrinsics.txt": "140 141 79.5 60.5",
    "camera.csv": "cx,cy,fx,fy,note\n79.5,60.5,140,141,checked",
    "calib.txt": "fx = 140\nfy = 141\ncx: 79.5\ncy: 60.5",
    "cam.txt": f"K = {K}",
    "K.txt": str(K),
    "K.npy": K,
    "cameras.json": [{"id": 0, "fx": 140, "fy": 141, "cx": 79.5, "cy": 60.5, "scale": 0.5}],
    "info.txt": f"m_colorWidth = 160\nm_calibrationColorIntrinsic = {lines([padded(K)])}",
    "intrinsics.json": FLAT,
    "camera_intrinsic.json": {"intrinsic_matrix": K.T.ravel().tolist()},
    "camera.json": {"K": K.tolist()},
    "calibration.json": {
        "depth_to_color": {"matrix": np.eye(4).tolist()},
        "ir": {"fx": 90, "fy": 90, "ppx": 80, "ppy": 60},
        "color": {"fx": 140, "fy": 141, "ppx": 79.5, "ppy": 60.5, "model": "distortion.none"},
    },
    "841612070098.yaml": "%YAML:1.0\n---\ncamera_matrix:\n   rows: 3\n   data: " + str(FLAT),
    "camera_info.yaml": f"header:\n  frame_id: a\nk: {FLAT}\nroi:\n  width: 0\n---\nk: []\n---\n",
    "settings.yaml": "%YAML:1.0\nCamera.fx: 140\nCamera.fy: 141\nCamera.cx: 79.5\nCamera.cy: 60.5",
}


@pytest.mark.parametrize(("name", "content"), CALIBRATIONS.items(), ids=CALIBRATIONS)
def test_calibration_files_are_found_and_read(name, content, tmp_path):
    save(write(tmp_path) / name, content)
    read(tmp_path)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_calibration_as_opencv_writes_it(suffix, tmp_path):
    storage = cv2.FileStorage(str(path := tmp_path / f"out.{suffix}"), cv2.FILE_STORAGE_WRITE)
    values = {"image_width": 160, "image_height": 120, "camera_matrix": K}
    for name, value in {**values, "distortion_coefficients": np.array([LENS]).T}.items():
        storage.write(name, value)
    storage.release()
    assert read_calibration(path) == Calibration(Camera(140, 141, 79.5, 60.5, LENS), (160, 120))


def test_calibration_as_open3d_writes_it(tmp_path):
    open3d = pytest.importorskip("open3d")
    parameters = open3d.camera.PinholeCameraParameters()
    parameters.intrinsic = open3d.camera.PinholeCameraIntrinsic(160, 120, 140, 141, 79.5, 60.5)
    open3d.io.write_pinhole_camera_parameters(str(tmp_path / "camera.json"), parameters)
    assert read_calibration(tmp_path / "camera.json") == Calibration(CAMERA, (160, 120))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "ost.txt",
            f"# oST version 5.0 parameters\n\n[image]\n\nwidth\n160\n\nheight\n120\n\n[left]\n\n"
            f"camera matrix\n{lines(K)}\n\ndistortion\n{lines([LENS])}\n\n"
            f"rectification\n{lines(np.eye(3))}\n\nprojection\n{lines(padded(K)[:3])}\n",
        ),
        (
            "camchain.yaml",
            "cam0:\n  camera_model: pinhole\n  intrinsics: [140, 141, 79.5, 60.5]\n"
            f"  distortion_model: radtan\n  distortion_coeffs: {[*LENS]}\n  resolution: [160, 120]",
        ),
    ],
)
def test_calibration_as_ros_and_kalibr_write_it(name, content, tmp_path):
    save(tmp_path / name, content)
    expected = Calibration(Camera(140, 141, 79.5, 60.5, LENS), (160, 120))
    assert read_calibration(tmp_path / name) == expected


def test_rtab_maps_export_with_a_calibration_per_frame(tmp_path):
    write(tmp_path, "rgb/{}.jpg")
    for n in NUMBERS:
        matrix = [140 + n, *FLAT[1:]]
        save(tmp_path / f"calib/{n}.yaml", f"%YAML:1.0\n---\ncamera_matrix:\n   data: {matrix}")
    assert read(tmp_path)[3].camera.fx == 143


@pytest.mark.parametrize("value", [10_000, 0.1, 0.0001])
def test_a_unit_in_the_calibration_file_is_used(value, tmp_path):
    save(write(tmp_path, units=10_000) / "camera.json", {"K": FLAT, "depth_scale": value})
    read(tmp_path)
    read(tmp_path, GIVEN)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize(
    ("name", "content", "units"),
    [
        ("config.yaml", "depth_scale: 2000", 2000),
        ("d435.yaml", "DepthMapFactor: 4000.0", 4000),
        ("meta.json", {"depth_unit": "mm", "scale": 0.5}, 1000),
    ],
)
def test_a_unit_in_a_file_of_any_name_is_used(name, content, units, dtype, tmp_path):
    write(tmp_path, depth_name="depth/{}.npy", units=units, dtype=dtype)
    save(tmp_path / name, content)
    read(tmp_path, GIVEN)
    save(tmp_path / "camera.json", {"K": FLAT, "depth_scale": 0.01})
    with pytest.raises(InputError, match=r"states the depth unit as 10 mm \(camera.json\) and as"):
        open_source(tmp_path)
    assert open_source(tmp_path, Config(depth_scale=1 / units)).unit.origin == "given"


@pytest.mark.parametrize("content", [{"model": {"depth_scale": 80}}, {"depthUnits": 100}])
def test_numbers_that_may_mean_something_else_state_no_unit(content, tmp_path):
    save(write(tmp_path) / "config.json", content)
    read(tmp_path, GIVEN)


def test_a_folder_called_intrinsic_does_not_state_scannets_unit(tmp_path):
    save(write(tmp_path, units=10_000) / "intrinsic/K.txt", K)
    with pytest.raises(InputError, match="Nothing states the depth unit"):
        next(open_source(tmp_path).frames())


def test_calibration_as_opencvs_tutorials_save_it(tmp_path):
    camera = Camera(140, 141, 79.5, 60.5, LENS)
    np.savez(write(tmp_path / "a") / "B.npz", mtx=K, dist=[LENS], rvecs=np.zeros((30, 3, 1)))
    read(tmp_path / "a", camera=camera)
    save(write(tmp_path / "b") / "camera_matrix.npy", K)
    save(tmp_path / "b/dist_coeffs.npy", np.array([LENS]))
    read(tmp_path / "b", camera=camera)
    save(write(tmp_path / "c") / "K.txt", K)
    save(tmp_path / "c/distortion.json", dict(zip(["k1", "k2", "p1", "p2"], LENS, strict=False)))
    read(tmp_path / "c", camera=camera)
    fisheye = {"camera_matrix": FLAT, "fisheye_model": 1, "distortion_coefficients": LENS[:4]}
    save(tmp_path / "out.json", fisheye)
    assert read_calibration(tmp_path / "out.json").camera.distortion_model == "equidistant"


def test_a_calibration_beside_each_frame(tmp_path):
    for n in NUMBERS:
        save(write(tmp_path) / f"{n}_intrinsics.txt", f"{140 + n} 141 79.5 60.5")
    assert read(tmp_path)[4].camera.fx == 144


def test_a_calibration_that_is_not_read_is_named(tmp_path):
    save(write(tmp_path) / "calibration.pkl", "data")
    with pytest.raises(InputError, match=r"calibration\.pkl is not read"):
        open_source(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        {"color": {"K": FLAT}, "depth": {"fx": 90, "fy": 90, "ppx": 80, "ppy": 60}},
        {"rgb_intrinsics": FLAT, "depth_intrinsics": [90, 90, 80, 60]},
    ],
)
def test_both_cameras_in_one_file_are_as_in_two(content, tmp_path):
    save(write(tmp_path) / "calibration.json", content)
    with pytest.raises(InputError, match=r"not registered.*calibration\.json"):
        next(open_source(tmp_path).frames())
    assert next(open_source(tmp_path, Config(depth_registered=True)).frames()).camera == CAMERA


def test_two_different_calibrations_are_not_chosen_between(tmp_path):
    save(write(tmp_path) / "calib_old.txt", "150 150 80 60")
    save(tmp_path / "calib_new.txt", K)
    with pytest.raises(InputError, match=r"calib_new\.txt and calib_old\.txt.*--intrinsics"):
        open_source(tmp_path)


def test_depth_with_intrinsics_of_its_own_is_not_taken_as_registered(tmp_path):
    save(write(tmp_path) / "color_intrinsics.txt", K)
    save(tmp_path / "depth_intrinsics.txt", "90 90 80 60")
    with pytest.raises(InputError, match=r"not registered.*depth_intrinsics\.txt"):
        next(open_source(tmp_path).frames())
    assert next(open_source(tmp_path, Config(depth_registered=True)).frames()).camera == CAMERA


def test_colour_alone_keeps_its_intrinsics_and_poses(tmp_path):
    save(write(tmp_path, depth_name=None) / "K.txt", K)
    save(tmp_path / "poses.npy", POSES)
    frame = list(open_source(tmp_path).frames())[2]
    assert frame.camera == CAMERA and frame.pose == pytest.approx(POSES[2])
