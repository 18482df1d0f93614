"""Which files are colour and which are depth, and in what order they are read."""

import re

import numpy as np
import PIL.Image
import pytest

from helpers.folders import CAMERA, GIVEN, NUMBERS, depth, grey, read, save, write, write_video
from sal_ros import Camera, Config, InputError
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source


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


def test_depth_that_cannot_be_paired_can_be_left_out(tmp_path):
    write(tmp_path, depth_name="depth/other_{}.png")
    with pytest.raises(InputError, match=r"belongs to a colour image.*--no-depth"):
        open_source(tmp_path, options=GIVEN)
    assert len(list(open_source(tmp_path, Config(use_depth=False)).frames())) == len(NUMBERS)


def test_the_depth_of_a_single_photo_is_named(tmp_path):
    save(write(tmp_path, "{}.png", None, names=[1]) / "1.exr", "data")
    with pytest.raises(InputError, match=r"1\.exr looks like depth"):
        open_source(tmp_path)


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
