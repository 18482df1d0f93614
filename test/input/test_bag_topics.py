"""Which of a bag's topics are read, and that none that looks like depth is passed over."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from helpers import bags
from helpers.bags import COLOR, COLOR_INFO, DEPTH
from sal_ros import Camera, Config, InputError
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
MILLIMETRES = np.tile(np.arange(900, 964, dtype=np.uint16), (48, 1))
GREY = RGB[..., 0]
RAW_COLOR, RAW_DEPTH = bags.image(RGB, "rgb8"), bags.image(MILLIMETRES, "16UC1")
INFO = bags.info(Camera(54, 54, 31.5, 23.5), GREY.shape)
JPEG = bags.compressed(bags.encoded(RGB, ".jpg"), "rgb8; jpeg compressed bgr8")
GREY_JPEG = bags.compressed(bags.encoded(GREY, ".jpg"), "16UC1; jpeg compressed mono8")
VIDEO = bags.compressed(b"\0\0\0\1 a video", "h264")


def foreign(kind):
    bags.STORE.register(get_types_from_msg("uint8 payload", kind.replace("/", "/msg/")))
    return bags.message(kind, 0)


def cloud(height, width):
    layout = [], False, 0, 0, np.zeros(0, np.uint8), False
    return bags.message("sensor_msgs/PointCloud2", bags.header(), height, width, *layout)


THEORA = foreign("theora_image_transport/Packet")
FFMPEG = foreign("ffmpeg_image_transport_msgs/FFMPEGPacket")


def assert_reads_the_camera(path, messages):
    (frame,) = open_source(bags.write_bag(path / "bag", messages)).frames()
    assert np.array_equal(frame.color, RGB)
    assert np.array_equal(bags.millimetres(frame), MILLIMETRES)


@pytest.mark.parametrize("has_raw", [True, False])
def test_the_forms_of_all_transports_are_one_camera(has_raw, tmp_path):
    messages = [(COLOR_INFO, INFO), (f"{COLOR}/compressed", JPEG)]
    messages += [(f"{DEPTH}/compressed", GREY_JPEG)]
    messages += [(f"{COLOR}/compressedDepth", bags.compressed(b"", "rgb8; compressedDepth"))]
    for topic, raw in [(COLOR, RAW_COLOR), (DEPTH, RAW_DEPTH)]:
        messages += [(topic, raw)] * has_raw + [(f"{topic}/zstd", bags.zstd_transport(raw))]
        messages += [(f"{topic}/theora", THEORA), (f"{topic}/ffmpeg", FFMPEG)]
        messages += [(f"{topic}/h264", VIDEO), (f"{topic}/a_new_codec", VIDEO)]
    assert_reads_the_camera(tmp_path, messages)


def test_azure_kinect_s_whole_topic_set_is_one_camera(tmp_path):
    own = MILLIMETRES[::2, ::2]
    messages = [
        ("/k4a/rgb/camera_info", INFO),
        ("/k4a/rgb/image_raw", RAW_COLOR),
        ("/k4a/depth_to_rgb/image_raw", RAW_DEPTH),
        ("/k4a/depth/image_raw", bags.image(own, "16UC1", frame="depth")),
        ("/k4a/ir/image_raw", bags.image(own, "mono16", frame="depth")),
        ("/k4a/rgb_to_depth/image_raw", bags.image(RGB[::2, ::2], "rgb8", frame="depth")),
        ("/k4a/rgb_to_depth/image_raw/compressed", bags.compressed(JPEG.data, "jpeg")),
        ("/k4a/points2", cloud(24, 32)),
    ]
    assert_reads_the_camera(tmp_path, messages)


UNREADABLE = {
    "64FC1": ("/camera/range", bags.image(MILLIMETRES / 1000, "64FC1")),
    "32SC1": (DEPTH, bags.image(MILLIMETRES.astype(np.int32), "32SC1")),
    "8 bits": ("/camera/aligned_depth_to_color/image_raw", bags.image(GREY, "mono8")),
    "colourised": ("/camera/depth_image", RAW_COLOR),
    "JPEG": (f"{DEPTH}/compressed", GREY_JPEG),
    "theora": (f"{DEPTH}/theora", THEORA),
    "ffmpeg": (f"{DEPTH}/ffmpeg", FFMPEG),
    "video": (f"{DEPTH}/h264", VIDEO),
    "disparity image": ("/stereo/disparity", bags.image(np.float32(GREY), "32FC1")),
    "disparity type": ("/stereo/matches", foreign("some_msgs/DisparityImage")),
    "RGBD type": ("/camera/both", foreign("realsense2_camera_msgs/RGBD")),
    "organised cloud": ("/camera/points", cloud(48, 64)),
    "camera's cloud": ("/camera/depth/color/points", cloud(1, 2000)),
    "damaged": (f"{DEPTH}/compressedDepth", bags.compressed(b"?" * 40, "16UC1; compressedDepth")),
    "empty": (DEPTH, "sensor_msgs/msg/Image"),
}


@pytest.mark.parametrize(("topic", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_depth_that_cannot_be_read_is_named_in_a_refusal(topic, message, tmp_path):
    bag = bags.write_bag(
        tmp_path / "bag", [(COLOR_INFO, INFO), (COLOR, RAW_COLOR), (topic, message)]
    )
    with pytest.raises(InputError, match=rf"--no-depth.*\n  {topic}: \w"):
        open_source(bag)
    (frame,) = open_source(bag, Config(use_depth=False)).frames()
    assert np.array_equal(frame.color, RGB)


def test_a_depth_topic_whose_messages_cannot_be_deserialised_is_named(tmp_path):
    broken = bags.image(MILLIMETRES, "16UC1")
    broken.undeclared = b"stray bytes"
    bag = bags.write_ros1_bag(tmp_path / "a.bag", [(COLOR, RAW_COLOR), (DEPTH, broken)])
    with pytest.raises(InputError, match=f"{DEPTH}: Its messages are damaged"):
        open_source(bag)


def test_one_damaged_first_image_does_not_cost_the_depth(tmp_path):
    early = bags.image(MILLIMETRES, "16UC1", bags.SECOND // 2)
    early.data = early.data[:9]
    messages = [(DEPTH, early), (COLOR_INFO, INFO), (COLOR, RAW_COLOR), (DEPTH, RAW_DEPTH)]
    assert_reads_the_camera(tmp_path, messages)


def test_what_only_sounds_like_depth_lets_colour_run(tmp_path):
    color = "/depth_camera/image_raw"
    messages = [
        (color, RAW_COLOR),
        (f"{color}/compressedDepth", bags.compressed(b"", "rgb8; compressedDepth")),
        ("/submarine/depth", bags.message("std_msgs/Float32", 12.0)),
        ("/lidar/points", cloud(64, 1024)),
        ("/map_cloud", cloud(1, 5000)),
        ("/camera/depth/camera_info", INFO),
    ]
    (frame,) = open_source(bags.write_bag(tmp_path / "bag", messages)).frames()
    assert frame.depth is None


def test_other_nodes_images_are_neither_a_camera_nor_its_depth(tmp_path):
    messages = [(COLOR, RAW_COLOR), (COLOR_INFO, INFO), ("/yolo/dbg_image", RAW_COLOR)]
    messages += [("/segmentation/instances", RAW_DEPTH)]
    messages += [("/saliency", bags.image(GREY.astype(np.float32) / 255, "32FC1"))]
    messages += [("/lidar/range_image", bags.image(np.tile(MILLIMETRES, 8), "mono16"))]
    (frame,) = open_source(bags.write_bag(tmp_path / "bag", messages)).frames()
    assert frame.depth is None


def test_grey_that_is_named_like_distances_is_not_passed_over(tmp_path):
    ranges = bags.image(MILLIMETRES, "mono16")
    messages = [(COLOR, RAW_COLOR), (COLOR_INFO, INFO), ("/tof/range", ranges)]
    bag = bags.write_bag(tmp_path / "bag", messages)
    with pytest.raises(InputError, match="give --depth-topic /tof/range"):
        open_source(bag)
    (frame,) = open_source(bag, options=ReadOptions(depth_topic="/tof/range")).frames()
    assert np.array_equal(bags.millimetres(frame), MILLIMETRES)
