"""Recordings laid out as librealsense's recorder writes them."""

import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import bags
from helpers.bags import SECOND
from sal_ros import Camera, Config, InputError
from sal_ros.io.bags.salvage import zstd
from sal_ros.io.sources import open_source

SENSOR = "/device_0/sensor_0"
DEPTH, COLOR = f"{SENSOR}/Depth_0", "/device_0/sensor_1/Color_0"
SHAPE, START, PERIOD = (120, 160), 1_700_000_000 * SECOND, 33_000_000
DEPTH_CAMERA, COLOR_CAMERA = Camera(95, 95, 80, 60), Camera(150, 150, 80, 60)
TO_COLOR = np.eye(4)
TO_COLOR[:3, :3] = Rotation.from_euler("yz", [4, 3], degrees=True).as_matrix()
TO_COLOR[:3, 3] = 0.05, 0.01, 0
ORANGE = np.full((*SHAPE, 3), (200, 110, 40), np.uint8)
KINDS = ["bag", "db3", "compressed db3"]


def text(**entries):
    values = {key: ",".join(map(str, np.ravel(value))) for key, value in entries.items()}
    return bags.message("std_msgs/String", ";".join(f"{k}={v}" for k, v in values.items()))


def slope(camera, to_camera):
    """The depth of the plane z = 0.5 + x / 2 of the depth camera's frame."""
    plane = np.array([-0.5, 0, 1, -0.5]) @ np.linalg.inv(to_camera)
    return -plane[3] / (camera.ray_image(*SHAPE) @ plane[:3])


def description(kind, stream, camera, model, motion):
    if kind == "bag":
        info = bags.info(
            camera, SHAPE, 0, "", distortion_model=model, d=np.zeros(5), p=np.zeros(12)
        )
        yield f"{stream}/info/camera_info", info, 1
        yield f"{stream}/tf/3", bags.tf("", "", motion).transforms[0].transform, 1
    else:
        intrinsics = {"fx": camera.fx, "ppx": camera.cx, "fy": camera.fy, "ppy": camera.cy}
        lens = {"model": model, "coeffs": [0] * 5}
        yield f"{stream}/camera_info", text(width=160, height=120, **intrinsics, **lens), 1
        yield f"{stream}/tf/ref_3", text(rotation=motion[:3, :3].T, translation=motion[:3, 3]), 1


def picture(kind, stream, pixels, exposed, delay, unit):
    received, topic, is_depth = exposed - START + delay, f"{stream}/image/data", stream == DEPTH
    encoding = "mono16" if is_depth else "rgb8"
    if kind == "bag":
        image = bags.image(pixels, encoding, exposed, "1")
        image.undeclared = struct.pack("<f", unit)
        yield topic, image, received
        return
    image = bags.image(pixels, encoding, received, "Depth" if is_depth else "Color")
    if kind == "compressed db3":
        header, topic = image.header, topic + ("/compressedDepth" if is_depth else "/compressed")
        payload = zstd.compress(pixels.tobytes())
        image = bags.compressed(payload, "rgb8; zstd; 160x120 step=480")
        image = bags.compressed_depth(pixels, "png") if is_depth else image
        image.header = header
    yield topic, image, received
    stated = {"depth_units": unit} if unit else {}
    yield f"{stream}/image/metadata", text(timestamp=exposed / 1e6, **stated), received


def record(path, kind, units, option=None, in_frames=True, depth_camera=DEPTH_CAMERA):
    messages = [
        *description(kind, DEPTH, depth_camera, "Brown Conrady", np.eye(4)),
        *description(kind, COLOR, COLOR_CAMERA, "Inverse Brown Conrady", TO_COLOR),
    ]
    if option:
        kind_and_value = ("Float32", option) if kind == "bag" else ("String", f"{option:f}")
        value = bags.message(f"std_msgs/{kind_and_value[0]}", kind_and_value[1])
        messages.append((f"{SENSOR}/option/Depth_Units/value", value, 1))
    for number, unit in enumerate(units):
        exposed = START + number * PERIOD
        depth = np.rint(slope(depth_camera, np.eye(4)) / unit).clip(0, 65535).astype(np.uint16)
        messages += picture(kind, DEPTH, depth, exposed, 5_000_000, unit * in_frames)
        messages += picture(kind, COLOR, ORANGE, exposed, 36_000_000, 0)  # nearer the next depth
    messages.sort(key=lambda entry: entry[2])
    if kind == "bag":
        return bags.write_ros1_bag(path / "recording.bag", messages)
    return bags.write_bag(path / "recording", messages, "sqlite3") / "recording.db3"


def assert_shows_the_slope(source, count):
    frames = list(source.frames())
    assert [frame.stamp_ns for frame in frames] == [START + n * PERIOD for n in range(count)]
    for frame in frames:
        assert np.array_equal(frame.color, ORANGE)
        assert frame.camera == COLOR_CAMERA
        assert np.isfinite(frame.depth).mean() > 0.7
        assert np.nanmax(np.abs(frame.depth / slope(COLOR_CAMERA, TO_COLOR) - 1)) < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_each_frame_has_its_own_unit_and_is_registered(kind, tmp_path):
    recording = record(tmp_path, kind, [0.0001, 0.0001, 0.00025, 0.001], option=0.001)
    assert_shows_the_slope(open_source(recording), 4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_sensor_s_option_gives_the_unit_where_frames_do_not(kind, tmp_path):
    recording = record(tmp_path, kind, [0.0001] * 3, option=0.0001, in_frames=False)
    assert_shows_the_slope(open_source(recording), 3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_unit_that_is_not_recorded_is_asked_for(kind, tmp_path):
    recording = record(tmp_path, kind, [0.00025] * 3, in_frames=False)
    with pytest.raises(InputError, match=r"does not state the unit.*--depth-scale"):
        open_source(recording)
    assert_shows_the_slope(open_source(recording, Config(depth_scale=0.00025)), 3)
    assert len(list(open_source(recording, Config(use_depth=False)).frames())) == 3


def test_a_given_unit_overrides_the_recorded_one(tmp_path):
    recording = record(tmp_path, "bag", [0.001] * 2)
    as_recorded, doubled = (
        next(open_source(recording, Config(depth_scale=scale)).frames()).depth[60, 80]
        for scale in (0, 0.002)
    )
    assert doubled == pytest.approx(2 * as_recorded, rel=0.05)


def test_depth_is_registered_even_if_both_lenses_are_alike_as_on_the_d455(tmp_path):
    recording = record(tmp_path, "bag", [0.001] * 2, depth_camera=Camera(151, 151, 80, 60))
    assert_shows_the_slope(open_source(recording), 2)


# The box's first and last column are those that pyrealsense2 2.59's `align` gives.
@pytest.mark.parametrize(
    ("name", "box", "wall", "columns"),
    [
        ("sdk-2.55.bag", 0.85, 1, (267, 393)),
        ("sdk-2.55-distorted.bag", 0.85, 1, (267, 393)),
        ("sdk-2.58.db3", 0.85, 1, (267, 393)),
        ("sdk-2.59-d405.db3", 0.25, 0.3, (292, 419)),
    ],
)
def test_the_sdk_s_own_recordings(name, box, wall, columns, data):
    frames = list(open_source(data / "bags/realsense-sdk" / name).frames())
    assert len(frames) == 5
    for frame in frames:
        assert [np.nanmin(frame.depth), np.nanmax(frame.depth)] == pytest.approx([box, wall])
        y, x = np.nonzero(frame.depth < (box + wall) / 2)
        assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([*columns, 176, 303], abs=1)
