"""What is ignored is in no picture of a result or an export, and whole frames can be left out."""

import json
import shutil

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from helpers.cli import contents, in_process, read_json, read_lines, refused, sql
from helpers.pictures import decoded, keyframes_in, leaks, painted, pictures_in, shows, tell_tale
from sal_ros import load_map
from sal_ros.io.results.hidden_pixels import decode_hidden, encode_hidden
from sal_ros.report.page import snapshots_in
from sal_ros.simulation.export import write_frame_set

# It lies on no grid, and crosses the context of several objects.
IGNORED = np.zeros((480, 640), bool)
IGNORED[:, 301:346] = IGNORED[:101, :203] = True
NO_FRAMES = "--set", "output.whole_frames=false"


@pytest.fixture(scope="module")
def private(shots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    write_frame_set([painted(shot, IGNORED) for shot in shots[:6]], folder / "in")
    cv2.imwrite(str(folder / "mask.png"), IGNORED * np.uint8(255))
    options = "--ignore", folder / "mask.png", "--video"
    in_process("run", folder / "in", "--out", folder / "out", *options)
    return folder


def test_ignored_pixels_are_in_no_picture_of_the_result(private):
    result = private / "out"
    assert len(snapshots_in(result / "report.html")) == 6 and not leaks(result)
    keyframes = keyframes_in(result)
    assert keyframes and all(not shows(k, IGNORED) and shows(k, ~IGNORED) for k in keyframes)
    is_read, image = cv2.VideoCapture(str(result / "overlay.mp4")).read()
    assert is_read and np.ptp(image[:90, :190]) < 20


def test_nor_are_they_in_the_views_of_stills(private, tmp_path):
    options = "--ignore", private / "mask.png", "--stills", "--end", 0.05
    in_process("run", private / "in", "--out", tmp_path, *options)
    assert read_json(tmp_path / "candidates.json")["candidates"] and not leaks(tmp_path)


def test_nor_in_what_is_taken_over_from_a_map_that_shows_them(private, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    in_process("run", private / "in", "--out", first)
    before = contents(first)
    assert any(name.startswith("candidates") for name in leaks(first))
    options = "--ignore", private / "mask.png", "--map", first, "--end", 0.05
    in_process("run", private / "in", "--out", second, *options)
    assert not leaks(second) and not any(shows(each, IGNORED) for each in keyframes_in(second))
    assert contents(first) == before


def exported_images(result, format, out):
    in_process("export", result, "--format", format, "--out", out)
    if format == "mcap":
        with out.open("rb") as file:
            reader = make_reader(file, decoder_factories=[DecoderFactory()])
            messages = reader.iter_decoded_messages("/color/image_raw/compressed")
            return [decoded(each.decoded_message.data) for each in messages]
    if format == "rerun":
        from rerun.chunk import RrdReader

        batches, name = (
            (each.to_record_batch() for each in RrdReader(out).stream()),
            "EncodedImage:blob",
        )
        blobs = (row for b in batches if name in b.column_names for row in b[name].to_pylist())
        return [decoded(bytes(each[0])) for each in blobs]
    return [*pictures_in(out).values()]


@pytest.mark.parametrize("format", ["coco", "yolo", "mcap", "rerun"])
def test_nor_in_an_export_even_if_the_mask_is_gone(private, shots, tmp_path, format):
    result = shutil.copytree(private / "out", tmp_path / "result")
    run = read_json(result / "run.json") | {"ignore": str(tmp_path / "gone.png")}
    (result / "run.json").write_text(json.dumps(run))
    images = exported_images(result, format, tmp_path / "export")
    assert len(images) == 6 and not any(tell_tale(each).any() for each in images)
    original = shots[0].frame.color[..., ::-1].copy()
    assert min(cv2.absdiff(each, original)[:, 360:].mean() for each in images) < 3


def test_an_earlier_release_s_export_reads_the_mask_again(private, tmp_path):
    result = shutil.copytree(private / "out", tmp_path / "result")
    lines = read_lines(result / "frames.jsonl")
    old = [{key: value for key, value in line.items() if key != "hidden"} for line in lines]
    (result / "frames.jsonl").write_text("".join(json.dumps(line) + "\n" for line in old))
    images = exported_images(result, "coco", tmp_path / "export")
    assert images and not any(tell_tale(each).any() for each in images)

    run = read_json(result / "run.json") | {"ignore": str(tmp_path / "gone.png")}
    (result / "run.json").write_text(json.dumps(run))
    assert "gone.png" in refused("export", result, "--format", "coco", "--out", tmp_path / "next")


@pytest.mark.parametrize("shape", [(16, 17), (481, 643), (1080, 1920), (1280, 720)])
def test_the_stored_mask_covers_every_hidden_pixel_and_little_else(shape):
    hidden = np.zeros(shape, bool)
    hidden[0, 0] = hidden[-1, -1] = hidden[7, 11] = True
    stored = decode_hidden(encode_hidden(hidden), shape)
    assert stored[hidden].all() and stored.mean() < 0.02


def ids_of(result):
    return {each["id"] for each in read_json(result / "candidates.json")["candidates"]}


def test_one_setting_stores_no_whole_frame_and_the_map_still_serves(
    short_set, short_result, tmp_path
):
    first, second = tmp_path / "first", tmp_path / "second"
    in_process("run", short_set, "--out", first, "--map", short_result, *NO_FRAMES)
    pictures = [image for name, image in pictures_in(first).items() if "labels" not in name]
    assert pictures and all(image.size < IGNORED.size for image in pictures)
    assert not keyframes_in(first) and not snapshots_in(first / "report.html")
    assert not in_process("run", short_set, "--out", second, "--map", first).stderr
    assert ids_of(second) == ids_of(short_result)
    assert "whole_frames" in refused(
        "run", short_set, "--out", tmp_path / "x", "--video", *NO_FRAMES
    )


def test_a_map_loads_without_one_of_its_keyframes(earlier, caplog):
    listed = sql(earlier, "SELECT id FROM keyframes")
    sql(earlier, "DELETE FROM keyframes WHERE id = ?", *listed[0])
    saved = load_map(earlier)
    assert len(saved.keyframes) == len(listed) - 1 and {*saved.objects.details} == ids_of(earlier)
    assert f"lacks 1 of its {len(listed)} keyframes" in caplog.text


@pytest.mark.parametrize("removed", [["map.sqlite"], ["map.sqlite", "candidates/2"]])
def test_a_map_whose_file_was_removed_is_rebuilt(short_set, earlier, tmp_path, removed):
    next_id, listing = load_map(earlier).next_id, read_json(earlier / "candidates.json")
    listing["candidates"][0]["label"] = "mine"
    (earlier / "candidates.json").write_text(json.dumps(listing))
    for path in (earlier / name for name in removed):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert load_map(earlier).next_id == next_id
    done = in_process("run", short_set, "--out", tmp_path / "out", "--map", earlier)
    assert "rebuilt from the candidates" in done.stderr and "keyframes" in done.stderr
    found = {e["id"]: e for e in read_json(tmp_path / "out/candidates.json")["candidates"]}
    assert ids_of(earlier) <= {*found} and found[listing["candidates"][0]["id"]]["label"] == "mine"
    assert sum(each["change"] == "unchanged" for each in found.values()) >= 5
