import itertools
import sqlite3

import cv2
import numpy as np
import pytest

from helpers import bags
from helpers.bags import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO, PERIOD, SECOND
from sal_ros import Camera, Config, Frame, InputError
from sal_ros.io.geometry.calibration import calibration_of_message
from sal_ros.io.geometry.calibration_files import parse_intrinsics
from sal_ros.io.source import ReadOptions, Skipped
from sal_ros.io.sources import open_source
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.shots import table_top

SHAPE, CAMERA = (480, 640), Camera(540, 540, 319.5, 239.5)


@pytest.fixture
def frames(shots):
    return [shot.frame for shot in shots[:6]]


@pytest.fixture
def read(tmp_path):
    numbers = itertools.count()

    def read(messages, config=None, **options):
        bag = bags.write_bag(tmp_path / str(next(numbers)), messages)
        return list(open_source(bag, config, ReadOptions(**options)).frames())

    return read


def assert_same(found, expected):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert np.array_equal(ours.color, theirs.color)
        assert np.allclose(ours.depth, theirs.depth, equal_nan=True)
        assert ours.camera == theirs.camera


WRITERS = {
    "mcap": lambda path, messages: bags.write_bag(path, messages),
    "sqlite3": lambda path, messages: bags.write_bag(path, messages, "sqlite3"),
    "zstd chunks": lambda path, messages: bags.write_bag(path, messages, "mcap", "storage"),
    "zstd file": lambda path, messages: bags.write_bag(path, messages, "sqlite3", "file"),
    "zstd messages": lambda path, messages: bags.write_bag(path, messages, "sqlite3", "message"),
    "ros1": lambda path, messages: bags.write_ros1_bag(path.with_suffix(".bag"), messages),
    "ros1 lz4": lambda path, messages: bags.write_ros1_bag(
        path.with_suffix(".bag"), messages, "lz4"
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_containers_whole_bare_and_cut_off(kind, frames, tmp_path):
    bag = WRITERS[kind](tmp_path / "bag", bags.camera_messages(frames))
    assert_same(list(open_source(bag).frames()), frames)

    file = bag
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
        (file,) = bag.iterdir()
        assert_same(list(open_source(file).frames()), frames)

    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    source = open_source(bag)
    found = list(source.frames())
    assert_same(found, frames[:3])
    assert [frame.name for frame in found] == ["000000", "000001", "000002"]
    assert "cut off" in source.losses[0]


def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(frames, tmp_path):
    bag, messages = tmp_path / "bag", list(bags.camera_messages(frames))
    bag.mkdir()
    for number, part in [(2, messages[:8]), (10, messages[8:])]:
        next(bags.write_bag(tmp_path / str(number), part).glob("*.mcap")).rename(
            bag / f"bag_{number}.mcap"
        )
    (bag / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [bag_2.mcap, bag_11.mcap]}"
    )
    source = open_source(bag)
    assert_same(list(source.frames()), frames)
    assert source.losses == ["bag_11.mcap, a part of the bag, is missing."]


def test_a_bag_without_type_definitions(frames, tmp_path):
    bag = bags.write_bag(tmp_path / "bag", bags.camera_messages(frames), "sqlite3")
    with sqlite3.connect(bag / "bag.db3") as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert_same(list(open_source(bag).frames()), frames)


def test_damaged_messages_are_skipped_by_name(frames, tmp_path):
    messages = list(bags.camera_messages(frames))
    messages[4] = (COLOR, b"\x00\x01\x00\x00 not an image")
    messages[11][1].data = messages[11][1].data[:100]
    readings = list(open_source(bags.write_bag(tmp_path / "bag", messages)).readings())
    assert [reading.name for reading in readings if isinstance(reading, Skipped)] == [
        "000001",
        "000003",
    ]
    assert [r.frame.name for r in readings if not isinstance(r, Skipped)] == [
        "000000",
        "000002",
        "000004",
        "000005",
    ]


def test_start_end_and_every_keep_the_source_s_numbers(read, frames):
    found = read(bags.camera_messages(frames), start=0.1, end=0.5, every=2)
    assert [frame.name for frame in found] == ["000001", "000003"]


def test_an_absurd_unit_names_the_setting(read, frames):
    def in_millimetres(frame, stamp):
        return bags.image(1000 * frame.depth, "32FC1", stamp)

    with pytest.raises(InputError, match="depth_scale"):
        read(bags.camera_messages(frames, depth=in_millimetres))
    assert_same(
        read(bags.camera_messages(frames, depth=in_millimetres), Config(depth_scale=0.001)), frames
    )


def test_smaller_registered_depth_is_enlarged(read, frames):
    small = bags.millimetres(frames[0])[::2, ::2]
    messages = bags.camera_messages(
        frames[:1], depth=lambda _, stamp: bags.image(small, "16UC1", stamp, "own")
    )
    (frame,) = read(
        [*messages, (DEPTH_INFO, bags.info(CAMERA.scaled(0.5), small.shape, frame="own"))]
    )
    assert np.array_equal(bags.millimetres(frame), small.repeat(2, axis=0).repeat(2, axis=1))


def test_unregistered_depth_is_registered_or_refused(read, shots):
    to_color, renderer = np.eye(4), Renderer(table_top())
    to_color[0, 3] = 0.03
    truth = renderer.render(shots[0].pose, 540, *SHAPE).depth
    own = renderer.render(shots[0].pose @ to_color, 390, *SHAPE)
    images = list(
        bags.camera_messages(
            [shots[0].frame], depth=lambda _, stamp: bags.image(own.depth, "32FC1", stamp, "depth")
        )
    )
    depth_info = (DEPTH_INFO, bags.info(own.camera, SHAPE, frame="depth"))

    for topic in ("/tf_static", "/tf"):
        (frame,) = read(
            [*images, depth_info, (topic, bags.tf("optical", "depth", to_color, 2 * SECOND))]
        )
        assert np.mean(np.abs(frame.depth - truth) < 0.01 * truth) > 0.96
    with pytest.raises(InputError, match=r"focal length is 390.*align_depth"):
        read([*images, depth_info])
    with pytest.raises(InputError, match=r"its frame is 'depth'.*align_depth"):
        read(images)
    assert np.allclose(read(images, Config(depth_registered=True))[0].depth, own.depth, atol=1e-4)


@pytest.mark.parametrize(
    "changes", [{"k": np.zeros(9)}, {"k": np.full(9, np.nan)}, {"p": np.zeros(12)}]
)
def test_whichever_of_k_and_p_is_valid_is_used(changes):
    assert calibration_of_message(bags.info(CAMERA, SHAPE, **changes)).camera == CAMERA


def test_intrinsics_are_never_guessed(read, frames):
    images = [entry for entry in bags.camera_messages(frames) if entry[0] != COLOR_INFO]
    blank = (COLOR_INFO, bags.info(CAMERA, SHAPE, k=np.zeros(9), p=np.zeros(12)))
    with pytest.raises(InputError, match=r"no CameraInfo.*--intrinsics"):
        read(images)
    with pytest.raises(InputError, match="Neither the camera matrix"):
        read([blank, *images])
    with pytest.raises(InputError, match="for 1280x720 but the image is 640x480"):
        read([(COLOR_INFO, bags.info(CAMERA, (720, 1280))), *images])
    assert_same(
        read([blank, *images], calibration=parse_intrinsics("540, 540, 319.5, 239.5")), frames
    )


def test_binning_and_roi_are_applied():
    roi = bags.message("sensor_msgs/RegionOfInterest", 100, 40, 400, 320, False)
    calibration = calibration_of_message(
        bags.info(CAMERA, SHAPE, binning_x=2, binning_y=2, roi=roi)
    )
    assert calibration == (Camera(270, 270, 109.75, 99.75), (160, 200), True)


def test_distortion_holds_for_raw_images_only(read, frames):
    lens = Camera(540, 540, 319.5, 239.5, (-0.2, 0.05, 0, 0, 0))
    messages = [
        (topic, bags.info(lens, SHAPE) if topic == COLOR_INFO else m)
        for topic, m in bags.camera_messages(frames[:1])
    ]
    assert read(messages)[0].camera == lens
    assert (
        read((topic.replace("color/image_raw", "color/image_rect"), m) for topic, m in messages)[
            0
        ].camera
        == CAMERA
    )


def test_a_change_of_resolution_in_mid_run(read, frames):
    small = [Frame(f.color[::2, ::2], f.depth[::2, ::2], f.camera.scaled(0.5)) for f in frames[3:]]
    messages = list(bags.camera_messages(frames[:3] + small))
    messages.insert(11, messages.pop(9))  # The new CameraInfo comes after its images.
    assert_same(read(messages), frames[:3] + small)


def test_streams_that_never_pair_report_their_offset(read, frames):
    with pytest.raises(InputError, match=r"never pair: the depth stamps are \+7\.\d+ s off"):
        read(
            bags.camera_messages(
                frames, depth=lambda f, stamp: bags.plain_depth(f, stamp + 15 * SECOND // 2)
            )
        )


def test_zero_stamps_give_way_to_receive_times(frames, tmp_path):
    messages = bags.camera_messages(
        frames, lambda f, _: bags.plain_color(f, 0), lambda f, _: bags.plain_depth(f, 0)
    )
    source = open_source(bags.write_bag(tmp_path / "bag", messages))
    found = list(source.frames())
    assert_same(found, frames)
    assert np.diff([frame.stamp_ns for frame in found]).tolist() == [3 * 10**7] * 5
    assert ["stamps are zero" in warning for warning in source.warnings] == [True]


def test_a_loop_begins_a_new_sequence(frames, tmp_path):
    bag = bags.write_bag(tmp_path / "bag", 2 * list(bags.camera_messages(frames)))
    assert [reading.restarts for reading in open_source(bag).readings()] == [
        number == 6 for number in range(12)
    ]


def test_a_clock_that_is_set_back_a_little_goes_on_with_the_poses_of_the_new_time(shots, tmp_path):
    shots, messages = shots[:14], []
    for number, shot in enumerate(shots):
        stamp = SECOND + number * PERIOD - (number >= 8) * 530_000_000
        messages += [("/tf", bags.tf("map", "optical", shot.pose, stamp))]
        messages += bags.camera_messages([shot.frame], start=stamp)
    bag = bags.write_bag(tmp_path / "bag", messages)
    readings = list(open_source(bag, options=ReadOptions(world_frame="map")).readings())
    assert not any(reading.restarts for reading in readings)
    for reading, shot in zip(readings, shots, strict=True):
        assert reading.frame.pose == pytest.approx(shot.pose, abs=1e-6)


def test_poses_come_from_tf_even_when_it_lags(read, shots, frames):
    mount = np.eye(4)
    mount[:3, 3] = (0.1, 0.2, 0.3)
    messages = list(bags.camera_messages(frames))
    for number in range(5, -1, -1):
        pose = shots[number].pose @ np.linalg.inv(mount)
        messages.insert(
            3 * number + 6, ("/tf", bags.tf("map", "base", pose, SECOND + number * PERIOD))
        )
    messages.append(("/tf_static", bags.tf("base", "optical", mount)))
    found = read(messages, world_frame="map")
    assert np.allclose([frame.pose for frame in found], [shot.pose for shot in shots[:6]])
    assert found[0].world_frame == "map"
    assert np.allclose(read(messages)[0].pose, shots[0].pose)
    with pytest.raises(InputError, match="Did you mean 'map'"):
        read(messages, world_frame="mapp")


def test_several_cameras_are_listed_with_the_options_that_choose(read, frames):
    messages = [
        (topic.replace("camera/", f"{name}/", 1), message)
        for name, own in [("head", frames[:2]), ("wrist", frames[2:])]
        for topic, message in bags.camera_messages(own)
    ]
    with pytest.raises(
        InputError,
        match="--color-topic /head/color/image_raw\n  --color-topic /wrist/color/image_raw",
    ):
        read(messages)
    assert_same(read(messages, color_topic="/wrist/color/image_raw"), frames[2:])


def test_a_driver_s_whole_topic_set_needs_no_choice(read, frames):
    frame = frames[0]
    messages = [
        (topic.replace("depth", "aligned_depth_to_color"), m)
        for topic, m in bags.camera_messages([frame])
    ]
    messages += [
        (DEPTH, bags.image(bags.millimetres(frames[3]), "16UC1", frame="depth")),
        ("/camera/infra1/image_rect_raw", bags.image(frame.color[..., 0], "mono8", frame="infra")),
        ("/camera/ir/image_raw", bags.image(bags.millimetres(frames[4]), "16UC1")),
        (f"{COLOR}/compressed", bags.compressed(bags.encoded(frame.color, ".jpg"), "jpeg")),
    ]
    assert_same(read(messages), [frame])


def test_the_realsense_recorder_s_depth_edges_land_on_colour_edges(data):
    def edge_strength(**settings):
        (frame,) = open_source(
            data / "bags/realsense/single_depth_color_640x480.bag",
            Config(pair_tolerance=0.2, **settings),
        ).frames()
        depth = np.nan_to_num(frame.depth)
        at_step = (cv2.dilate(depth, np.ones((7, 7))) - depth > 0.05 * depth) & (depth > 0)
        return cv2.morphologyEx(frame.color, cv2.MORPH_GRADIENT, np.ones((7, 7)))[at_step].mean()

    assert edge_strength() > 1.3 * edge_strength(depth_registered=True)
