"""Intrinsics and depth units, in the files that programs and people write."""

import cv2
import numpy as np
import pytest

from helpers.folders import CAMERA, GIVEN, NUMBERS, POSES, K, lines, padded, read, save, write
from sal_ros import Camera, Config, InputError
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.calibration_files import read_calibration
from sal_ros.io.sources import open_source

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
