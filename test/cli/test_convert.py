import dataclasses

import numpy as np
import pytest
import yaml

from helpers import bags
from helpers.cli import read_labels, read_lines, refusal, sal_ros
from sal_ros import Discovery
from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.source import Reading, ReadOptions
from sal_ros.io.sources import open_source

FIRST_FRAMES = 30


def test_poses_and_fine_depth_survive_conversion(shots, tmp_path):
    frames = [
        dataclasses.replace(
            shot.frame,
            depth=shot.frame.depth + 0.0002,
            pose=shot.pose,
            stamp_ns=n * 10**8,
            name=str(n),
        )
        for n, shot in enumerate(shots[:3])
    ]
    writer = BagWriter(tmp_path / "bag", "mcap")
    for frame in frames:
        writer.add(Reading(frame, None, False))
    writer.close()
    for found, frame in zip(
        open_source(tmp_path / "bag", options=ReadOptions(world_frame="world")).frames(),
        frames,
        strict=True,
    ):
        assert np.array_equal(found.depth, frame.depth, equal_nan=True)
        assert found.pose == pytest.approx(frame.pose)


def test_the_metadata_is_in_the_form_that_humble_reads_too(frame_set, tmp_path):
    sal_ros("convert", frame_set, tmp_path / "bag", "--storage", "sqlite3", "--end", 0.2)
    metadata = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text())[
        "rosbag2_bagfile_information"
    ]
    for topic in metadata["topics_with_message_count"]:
        assert topic["message_count"] == 2
        assert (
            yaml.safe_load(topic["topic_metadata"]["offered_qos_profiles"])[0]["reliability"] == 1
        )
    assert "exists already" in refusal("convert", frame_set, tmp_path / "bag")


@pytest.fixture(scope="module")
def kitchen_frames(kitchen):
    return list(open_source(kitchen).frames())


@pytest.fixture(scope="module")
def kitchen_labels(kitchen_frames):
    discovery = Discovery()
    return [discovery.process(frame).labels.astype(np.uint16) for frame in kitchen_frames]


@pytest.mark.parametrize(("storage", "count"), [("mcap", 180), ("sqlite3", FIRST_FRAMES)])
def test_the_kitchen_as_a_bag_gives_its_folder_s_labels(
    storage, count, kitchen, kitchen_labels, tmp_path
):
    sal_ros("convert", kitchen, tmp_path / "bag", "--storage", storage, "--end", count / 10)
    sal_ros("run", tmp_path / "bag", "--out", tmp_path)
    assert np.array_equal(read_labels(tmp_path), kitchen_labels[:count])
    line = read_lines(tmp_path / "frames.jsonl")[9]
    assert (line["frame"], line["source"]) == ("000009", "kitchen_small_1_10")


REENCODINGS = {
    "bgr8, 32FC1": (
        lambda f, t: bags.image(f.color[..., ::-1], "bgr8", t),
        lambda f, t: bags.image(bags.millimetres(f) / np.float32(1000), "32FC1", t),
    ),
    "bgra8 padded, big-endian padded": (
        lambda f, t: bags.image(f.color[..., [2, 1, 0, 0]], "bgra8", t, padding=7),
        lambda f, t: bags.image(bags.millimetres(f), "16UC1", t, padding=3, big_endian=True),
    ),
    "png, compressedDepth png": (
        lambda f, t: bags.compressed(
            bags.encoded(f.color[..., ::-1]), "rgb8; png compressed bgr8", t
        ),
        lambda f, t: bags.compressed_depth(bags.millimetres(f), "png", t),
    ),
    "rvl": (bags.plain_color, lambda f, t: bags.compressed_depth(bags.millimetres(f), "rvl", t)),
}


@pytest.mark.parametrize("encoders", REENCODINGS.values(), ids=REENCODINGS)
def test_so_do_its_lossless_reencodings(encoders, kitchen_frames, kitchen_labels, tmp_path):
    messages = bags.camera_messages(kitchen_frames[:FIRST_FRAMES], *encoders)
    frames = open_source(bags.write_bag(tmp_path / "bag", messages)).frames()
    discovery = Discovery()
    for frame, expected in zip(frames, kitchen_labels[:FIRST_FRAMES], strict=True):
        assert np.array_equal(discovery.process(frame).labels, expected)


@pytest.mark.parametrize(
    ("bag", "options", "words"),
    [
        ("spot/raw.bag", [], "--color-topic /spot/camera/hand_color/image"),
        (
            "spot/compressed.bag",
            ["--color-topic", "/spot/camera/frontleft/image/compressed"],
            "--no-depth",
        ),
        ("spot/compressedDepth.bag", [], "only depth"),
        ("realsense/single_depth_color_640x480.bag", [], "+0.102 s off"),
        ("ros2-sqlite", [], "only 2x2"),
    ],
)
def test_real_bags_that_cannot_be_run_say_why(data, bag, options, words, tmp_path):
    assert (
        words in sal_ros("run", data / "bags" / bag, "--out", tmp_path, *options, status=1).stderr
    )
