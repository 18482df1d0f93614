import dataclasses
import itertools
import resource
import shutil
import signal
import subprocess
import time

import cv2
import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as coco

from helpers import bags
from helpers.cli import COMMAND, read_json, read_labels, read_lines, refusal, sal_ros
from sal_ros import Config, Discovery
from sal_ros.io.images import read_image
from sal_ros.io.results.files import files_of_candidate
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.io.sources import open_source
from sal_ros.state.saved_map import SavedMap

VERTEX = np.dtype([("point", "<f4", 3), ("color", "u1", 3)])  # as the PLY header says


@pytest.fixture(scope="module")
def result(frame_set, tracked, tmp_path_factory):
    out = tmp_path_factory.mktemp("result")
    sal_ros("run", frame_set, "--out", out, "--proposals", 20, "--video")
    return out


def test_the_demo_finds_its_six_objects_and_says_where(tmp_path):
    lines = sal_ros("demo", cwd=tmp_path).stdout.splitlines()
    assert lines[0].startswith(open_source(tmp_path / "sal_ros_demo/demo_scene").summary)
    assert "sal_ros_demo/report.html" in lines[-1]
    assert len(read_json(tmp_path / "sal_ros_demo/candidates.json")["candidates"]) == 6


def test_the_folder_holds_what_the_library_finds(result, tracked):
    discovery, results = tracked
    assert np.array_equal(read_labels(result), [each.labels for each in results])
    run, listing = read_json(result / "run.json"), read_json(result / "candidates.json")
    assert (run["finished"], run["frames_read"], listing["format"]) == (True, len(results), 1)
    for entry, candidate in zip(listing["candidates"], discovery.candidates(), strict=True):
        assert entry["id"] == candidate.id
        assert entry["box"]["size"] == pytest.approx(candidate.box.size, abs=1e-3)
        assert np.array_equal(
            cv2.imread(str(result / entry["views"][0]["image"]))[..., ::-1],
            candidate.views[0].image,
        )
        vertices = np.frombuffer(
            (result / entry["points"]).read_bytes().partition(b"end_header\n")[2], VERTEX
        )
        assert vertices["point"] == pytest.approx(candidate.cloud.points, abs=1e-4)
    assert (
        cv2.VideoCapture(str(result / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT)
        == 3 * len(results) - 2
    )


def test_a_withdrawn_candidate_leaves_the_folder_with_its_files(tracked, tmp_path):
    discovery, results = tracked
    dropped, *others = discovery.candidates()
    folder = ResultFolder(tmp_path, Config(), {})
    folder.save(Checkpoint([dropped, *others]))
    folder.add(dataclasses.replace(results[-1], withdrawn=[dropped.id]))
    folder.save(Checkpoint(others))
    listed = read_json(tmp_path / "candidates.json")["candidates"]
    assert [entry["id"] for entry in listed] == [candidate.id for candidate in others]
    assert not list(tmp_path.glob(f"candidates/{dropped.id}/*"))


def test_proposals_are_in_coco_s_own_encoding(result, tracked):
    for line, expected in zip(read_lines(result / "proposals.jsonl"), tracked[1], strict=True):
        for entry, proposal in zip(line["proposals"], expected.proposals, strict=True):
            encoded = coco.encode(np.asfortranarray(proposal.mask))
            assert entry["segmentation"] == {**encoded, "counts": encoded["counts"].decode()}
            assert entry["bbox"] == coco.toBbox(encoded).tolist()


def test_ids_past_sixteen_bits_are_written_whole(shots, tmp_path):
    discovery = Discovery(map=SavedMap(next_id=65_533))
    found = discovery.process(shots[0].frame)
    ResultFolder(tmp_path, Config(), {}).add(found)
    file = tmp_path / "labels/000000.tif"
    with PIL.Image.open(file) as image:
        assert np.array_equal(image, found.labels)
    assert np.array_equal(read_image(file), found.labels)


def test_bad_input_gets_one_line_and_leaves_nothing(frame_set, tmp_path):
    out, copy = tmp_path / "out", shutil.copytree(frame_set, tmp_path / "copy")
    assert "absent does not exist" in refusal("run", tmp_path / "absent", "--out", out)
    assert "Did you mean 'min_score'" in refusal("run", copy, "--out", out, "--set", "minscore=1")
    for image in copy.glob("color/*"):
        image.write_bytes(image.read_bytes()[:999])
    assert "000000.png is damaged" in refusal("run", copy, "--out", out)
    (copy / "camera_info.yaml").unlink()
    assert "no intrinsics" in refusal("run", copy, "--out", out)
    assert not out.exists()


def test_a_corrupt_frame_is_skipped_counted_and_named(frame_set, tmp_path):
    copy = shutil.copytree(frame_set, tmp_path / "copy")
    (copy / "depth/000004.png").write_bytes(b"")
    assert "Skipped frame 000004" in sal_ros("run", copy, "--out", tmp_path, status=3).stderr
    run = read_json(tmp_path / "run.json")
    assert (run["finished"], run["frames_read"], run["frames_skipped"]) == (True, 15, 1)
    assert run["skipped"][0]["frame"] == "000004"


def test_only_our_own_files_are_ever_replaced(result, frame_set, tmp_path):
    out = shutil.copytree(result, tmp_path / "out")
    theirs = [
        out / "notes.txt",
        out / "labels/mine.png",
        next(out.glob("candidates/*")) / "mine.png",
    ]
    for file in theirs:
        file.write_text("mine")
    assert "--overwrite" in refusal("run", frame_set, "--out", out)
    refusal("run", tmp_path / "absent", "--out", out, "--overwrite")
    assert read_json(out / "run.json")["frames_read"] == 16

    sal_ros("run", frame_set, "--out", out, "--overwrite", "--stills", "--end", 0.1)
    ours = ["run.json", "candidates.json", "frames.jsonl", "report.html", "labels/000000.png"]
    crops = [*map(files_of_candidate, read_json(out / "candidates.json")["candidates"])]
    assert {file for file in out.rglob("*") if file.is_file()} == {
        *theirs,
        *(out / name for names in crops for name in names),
        *(out / name for name in [*ours, "map.sqlite", ".sal_ros/result.jsonl"]),
    }


def assert_valid_but_unfinished(out):
    run, candidates = read_json(out / "run.json"), read_json(out / "candidates.json")["candidates"]
    assert not run["finished"]
    assert run["frames_read"] == len(read_labels(out)) >= 8
    assert len(candidates) >= 6
    assert all((out / view["image"]).exists() for entry in candidates for view in entry["views"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_valid_result(stop, frame_set, result, tmp_path):
    long = tmp_path / "long"
    for kind, number in itertools.product(("color", "depth"), range(600)):
        (long / kind).mkdir(parents=True, exist_ok=True)
        (long / kind / f"{number}.png").symlink_to(frame_set / kind / "000000.png")
    arguments = ["run", long, "--out", tmp_path, "--intrinsics", frame_set / "camera_info.yaml"]
    process = subprocess.Popen([*COMMAND, *arguments])
    while not (tmp_path / "labels/9.png").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(60) == 130
    assert_valid_but_unfinished(tmp_path)


def test_a_cut_off_bag_leaves_a_valid_result(shots, tmp_path):
    (file,) = bags.write_bag(
        tmp_path / "bag", bags.camera_messages(shot.frame for shot in shots)
    ).glob("*.mcap")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    assert "cut off" in sal_ros("run", file, "--out", tmp_path, status=3).stdout
    assert_valid_but_unfinished(tmp_path)


def test_a_disk_that_takes_no_more_is_a_clear_error(frame_set, result, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # An empty map fits.

    assert "Cannot write to" in refusal("run", frame_set, "--out", tmp_path, preexec_fn=limit_files)
    assert not read_json(tmp_path / "run.json")["finished"]
    assert read_json(tmp_path / "candidates.json")["format"] == 1


def test_info_tells_how_the_input_will_be_read(frame_set):
    shown = sal_ros("info", frame_set).stdout
    assert "fx 540, fy 540, cx 319.5, cy 239.5 (camera_info.yaml)" in shown
    assert "000000, 640x480" in shown
    assert str(frame_set) in sal_ros("info", frame_set.parent).stdout


def test_saliency_maps_never_replace_photos(frame_set, tmp_path):
    photo = shutil.copy(frame_set / "color/000000.png", tmp_path)
    sal_ros("saliency", photo, "--out", tmp_path / "maps")
    assert cv2.imread(str(tmp_path / "maps/000000.png"), cv2.IMREAD_UNCHANGED).shape == (480, 640)
    assert "not written by sal_ros" in refusal("saliency", photo, "--out", tmp_path, "--overwrite")
