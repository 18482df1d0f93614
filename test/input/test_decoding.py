import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from helpers import bags
from helpers.system_python import read_with_cv_bridge
from sal_ros import Camera, Frame, InputError
from sal_ros.errors import DamagedFrameError
from sal_ros.io.bags.container import Bag
from sal_ros.io.messages.decoding import COLOR_LAYOUTS, DEPTH_LAYOUTS, decode_color, decode_depth
from sal_ros.io.messages.packed_images import unpack_image
from sal_ros.io.messages.rvl import decode_rvl

RGB = np.random.default_rng(0).integers(0, 256, (18, 22, 3), np.uint8)
RGBA = np.dstack([RGB, RGB[..., 0]])
ORANGE = np.full((18, 22, 3), (200, 110, 40), np.uint8)
MILLIMETRES = np.random.default_rng(1).integers(300, 4000, (18, 22), np.uint16)
METRES = MILLIMETRES / np.float32(1000)


def mosaic(pattern):
    return np.tile(ORANGE[0, 0][["rgb".index(letter) for letter in pattern]].reshape(2, 2), (9, 11))


@pytest.mark.parametrize("layout", [{}, {"padding": 5}, {"big_endian": True, "padding": 3}])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", RGBA),
        ("bgra8", RGBA[..., [2, 1, 0, 3]]),
        ("rgb16", RGB.astype(np.uint16) * 257),
    ],
)
def test_colour_encodings_with_padding_and_byte_order(encoding, pixels, layout):
    assert np.array_equal(decode_color(bags.image(pixels, encoding, **layout)), RGB)


@pytest.mark.parametrize(
    ("encoding", "factor"),
    [("mono8", np.uint8(1)), ("mono16", np.uint16(256)), ("mono16", np.uint16(16))],
)
def test_grey_becomes_rgb(encoding, factor):
    grey = RGB[..., 0].astype(factor.dtype) * factor
    assert np.array_equal(decode_color(bags.image(grey, encoding)), RGB[..., [0, 0, 0]])


def test_yuv_and_bayer_give_the_colour_that_was_encoded():
    y, u, v = 127, 83, 172  # BT.601 with limited range
    nv21 = bags.image(
        np.vstack([np.full((18, 22), y), np.tile([v, u], (9, 11))]).astype(np.uint8), "nv21"
    )
    nv21.height = 18
    images = [
        nv21,
        bags.image(np.tile(np.uint8([[u, y], [v, y]]), (18, 11, 1)), "yuv422"),
        bags.image(np.tile(np.uint8([[y, u], [y, v]]), (18, 11, 1)), "yuv422_yuy2"),
        *(bags.image(mosaic(name), f"bayer_{name}8") for name in ("rggb", "bggr", "gbrg", "grbg")),
        bags.compressed(bags.encoded(mosaic("grbg")), "bayer_grbg8; png compressed "),
        bags.compressed(bags.encoded(ORANGE[..., ::-1], ".jpg"), "rgb8; jpeg compressed bgr8"),
        bags.compressed(bags.encoded(ORANGE[..., ::-1]), "png"),
    ]
    for image in images:
        assert np.abs(decode_color(image).astype(int) - ORANGE).max() <= 3


@pytest.mark.parametrize("codec", ["png", "jpeg"])
@pytest.mark.parametrize("original", ["rgb8", "bgr8", "rgba8", "bgra8", "rgb16"])
@pytest.mark.parametrize("stored", ["bgr8", "bgra8", "rgb8", "rgba8", ""])
def test_compressed_colour_is_bgr_only_where_the_format_says_so(codec, original, stored):
    pixels = ORANGE[..., ::-1] if stored.startswith("bgr") else ORANGE
    if "a" in stored:
        pixels = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    format = f"{original}; {codec} compressed {stored}"
    decoded = decode_color(bags.compressed(bags.encoded(pixels, f".{codec}"), format))
    assert np.abs(decoded.astype(int) - ORANGE).max() <= 3


@pytest.mark.parametrize(
    ("format", "pixels"),
    [
        ("rgb8; tiff compressed ", ORANGE),
        ("bgr8; tiff compressed ", ORANGE[..., ::-1]),
        ("yuv422; png compressed bgr8", ORANGE[..., ::-1]),
        ("bayer_rggb8; png compressed bgr8", ORANGE[..., ::-1]),
    ],
)
def test_compressed_colour_of_other_origins(format, pixels):
    payload = bags.encoded(pixels, "." + format.split()[1])
    assert np.array_equal(decode_color(bags.compressed(payload, format)), ORANGE)


def test_zstd_images_whole_cut_off_and_larger_than_they_claim():
    raw = bags.image(RGB[..., ::-1], "bgr8", padding=2)
    assert np.array_equal(decode_color(bags.zstd_transport(raw)), RGB)
    for length in (0, 10, 19, 30, 500):
        packed = bags.zstd_transport(raw)
        packed.data = packed.data[:length]
        with pytest.raises(DamagedFrameError):
            decode_color(packed)
    raw.data = np.zeros(10**7, np.uint8)
    assert len(unpack_image(bags.zstd_transport(raw)).data) < 10**4


@pytest.mark.parametrize(
    "image",
    [
        bags.image(MILLIMETRES, "16UC1"),
        bags.image(MILLIMETRES, "mono16", padding=1, big_endian=True),
        bags.image(METRES, "32FC1", padding=2, big_endian=True),
        bags.compressed(bags.encoded(MILLIMETRES), "16UC1; png compressed "),
        bags.compressed_depth(MILLIMETRES, ""),
        bags.compressed_depth(MILLIMETRES, "rvl"),
        bags.zstd_transport(bags.image(MILLIMETRES, "16UC1", padding=3, big_endian=True)),
        bags.zstd_transport(bags.image(METRES, "32FC1")),
    ],
)
def test_depth_encodings_give_metres(image):
    assert decode_depth(image) == pytest.approx(METRES)


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_compressed_float_depth_is_inverse_depth(codec):
    samples = np.rint(10100 / METRES - 1009).astype(np.uint16)
    samples[0, 0] = 0
    depth = decode_depth(bags.compressed_depth(samples, codec, encoding="32FC1", a=10100, b=-1009))
    assert np.isnan(depth[0, 0])
    assert depth[1:] == pytest.approx(METRES[1:], abs=0.001)


def test_a_setting_overrides_the_unit():
    assert decode_depth(bags.image(MILLIMETRES, "16UC1"), 0.0002) == pytest.approx(METRES / 5)


def test_every_way_to_say_none_becomes_nan():
    camera, floats, integers = Camera(20, 20, 11, 9), METRES.copy(), MILLIMETRES.copy()
    floats[0, :5], integers[0, :5] = [0, np.nan, np.inf, -np.inf, -1], [0, 65535, 0, 0, 0]
    for image in (bags.image(floats, "32FC1"), bags.image(integers, "16UC1")):
        assert np.flatnonzero(np.isnan(Frame(RGB, decode_depth(image), camera).depth)).tolist() == [
            0,
            1,
            2,
            3,
            4,
        ]
    assert Frame(RGB, 0 * METRES, camera).depth is None


def png_that_claims(width, height):
    png = bags.encoded(MILLIMETRES)
    chunk = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]


def cut(image):
    image.data = image.data[: len(image.data) * 2 // 3]
    return image


@pytest.mark.parametrize(
    ("decode", "image", "words"),
    [
        (decode_color, bags.image(RGB, "hsv8"), "'hsv8' is not supported.*bgr8"),
        (decode_color, cut(bags.image(RGB, "rgb8")), "needs 18 rows of at least 66 bytes"),
        (decode_color, cut(bags.compressed(bags.encoded(RGB, ".jpg"), "jpeg")), "damaged"),
        (decode_depth, bags.image(RGB[..., 0], "mono8"), "'mono8' is not supported"),
        (
            decode_depth,
            bags.compressed(bags.encoded(RGB[..., 0], ".jpg"), "16UC1; jpeg compressed"),
            "8 bits",
        ),
        (decode_depth, cut(bags.compressed_depth(MILLIMETRES, "rvl")), "cut short"),
        (decode_depth, bags.compressed(png_that_claims(9000, 9000), "png"), "above the limit"),
        (decode_depth, bags.compressed(png_that_claims(90000, 90000), "png"), "above the limit"),
        (
            decode_depth,
            bags.compressed(bytes(12) + b"\xff" * 20, "16UC1; compressedDepth rvl"),
            "above the limit",
        ),
    ],
)
def test_refusals_name_the_cause(decode, image, words):
    with pytest.raises(InputError, match=words):
        decode(image)


def test_rvl_against_a_stream_worked_out_by_hand():
    # One zero; two values: +5 is zigzag 10 (nibbles A, 1), -1 is zigzag 1; one zero; no values.
    assert decode_rvl(struct.pack("<III", 2, 2, 0x12A11100)).tolist() == [[0, 5], [4, 0]]


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2)))
def test_rvl_round_trip(depth):
    assert np.array_equal(decode_rvl(bags.rvl(depth)), depth)


def decodes_or_is_refused(image):
    for decode, channels in [(decode_color, (3,)), (decode_depth, ())]:
        try:
            pixels = decode(image)
        except InputError as error:
            pixels, message = None, str(error)
        assert message.endswith(".") if pixels is None else pixels.shape[2:] == channels


@given(
    st.sampled_from([*COLOR_LAYOUTS, *DEPTH_LAYOUTS, ""]),
    st.tuples(*[st.integers(0, 9) | st.integers(0, 2**32 - 1)] * 2, st.integers(0, 80)),
    st.booleans(),
    st.binary(min_size=300, max_size=900) | st.binary(),
)
def test_fuzzed_buffers(encoding, sizes, big_endian, data):
    height, width, step = sizes
    fields = (
        bags.header(),
        height,
        width,
        encoding,
        big_endian,
        step,
        np.frombuffer(data, np.uint8),
    )
    decodes_or_is_refused(bags.message("sensor_msgs/Image", *fields))


@given(
    st.sampled_from(["rvl", "png"]),
    st.sampled_from(["16UC1", "32FC1", "bayer_rggb8"]),
    st.dictionaries(st.integers(0, 90), st.integers(0, 255), max_size=4),
    st.integers(0, 2000),
)
def test_fuzzed_compressed_images(codec, encoding, changes, length):
    image = bags.compressed_depth(MILLIMETRES, codec, encoding=encoding)
    image.data = image.data.copy()
    image.data[list(changes)] = list(changes.values())
    image.data = image.data[:length]
    decodes_or_is_refused(image)


def real_images(path):
    bag = Bag(path, [path])
    return {
        topic.name: list(bag.messages(topic.name))
        for topic in bag.counts
        if topic.type.endswith("Image")
    }


def test_spot_s_raw_and_compressed_images_agree(data):
    raw, compressed, depth = (
        real_images(data / f"bags/spot/{name}.bag")
        for name in ("raw", "compressed", "compressedDepth")
    )
    for topic, (image,) in (compressed | depth).items():
        (original,) = raw[topic.rpartition("/")[0]]
        if "depth" in topic:
            assert np.array_equal(decode_depth(image), decode_depth(original))
        else:
            without_noise = [cv2.blur(decode_color(each), (8, 8)) for each in (image, original)]
            assert cv2.absdiff(*without_noise).mean() < 1.5
    assert len(compressed | depth) == 5


def test_real_and_made_images_decode_as_with_cv_bridge(data, tmp_path):
    files = [
        "spot/raw.bag",
        "realsense/single_depth_color_640x480.bag",
        "ros2-sqlite/images.bag_0.db3",
    ]
    images = [
        image
        for file in files
        for topic in real_images(data / "bags" / file).values()
        for image in topic
    ]
    images += [
        bags.image(RGBA, "bgra8"),
        bags.image(RGB[..., 0], "bayer_gbrg8"),
        bags.image(RGB[..., :2], "yuv422"),
    ]
    wanted = ["passthrough" if "16" in image.encoding else "rgb8" for image in images]
    for image, expected in zip(
        images, read_with_cv_bridge(zip(images, wanted, strict=True), tmp_path), strict=True
    ):
        if expected.ndim == 2:
            assert np.array_equal(
                np.rint(1000 * decode_depth(image)), np.where(expected == 65535, 0, expected)
            )
        else:
            assert np.array_equal(decode_color(image), expected)
    assert len(images) == 13
