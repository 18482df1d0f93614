"""Each format is read back by its own library, where it has one."""

import csv
import json
import os
import shutil
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis.extra.numpy import arrays
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from pycocotools import mask as rle
from pycocotools.coco import COCO

import sal_ros
from helpers.cli import COMMAND, contents, in_process, read_json, read_labels, read_lines, refused
from helpers.masks import iou
from sal_ros.exports.training_sets import _polygon
from sal_ros.exports.verification import FingerprintCheck
from sal_ros.io.results.image_fingerprint import image_fingerprint
from sal_ros.libraries import hidden_module

RELEASED = Path(__file__).parents[1] / "released/0.1.0/result"
FORMULA = '=HYPERLINK("x");+1'
CLASSES = {1: "mug", 2: "mug", 3: FORMULA, 4: "object"}


@pytest.fixture
def named(earlier):
    """5 has turned out to be 1, and 6 to be no object."""
    edits = {1: {"label": "mug", "merged": [5]}, 2: {"label": "mug"}, 3: {"label": FORMULA}, 4: {}}
    listed = read_json(earlier / "candidates.json")["candidates"]
    entries = [each | edits[each["id"]] for each in listed if each["id"] in edits]
    (earlier / "candidates.json").write_text(json.dumps({"format": 1, "candidates": entries}))
    return earlier


def export(result, format, *options):
    before, out = contents(result), result.parent / f"as {format}"
    in_process("export", result, "--format", format, "--out", out, *options)
    assert contents(result) == before
    return out


def expected_labels(result):
    return [np.array([0, 1, 2, 3, 4, 1, 0])[labels] for labels in read_labels(result)]


def boxes_of(result):
    return {each["id"]: each["box"] for each in read_json(result / "candidates.json")["candidates"]}


def is_picture_of(jpeg, shot):
    return (
        cv2.absdiff(
            cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1)[..., ::-1].copy(), shot.frame.color
        ).mean()
        < 3
    )


def test_coco(named, shots):
    out = export(named, "coco", "--keep-unnamed")
    coco = COCO(out / "annotations/instances_default.json")
    assert len(coco.imgs) == 6 and len(coco.cats) == 3
    for image, labels, shot in zip(coco.imgs.values(), expected_labels(named), shots, strict=False):
        assert is_picture_of((out / "images" / image["file_name"]).read_bytes(), shot)
        found = {each["track_id"]: each for each in coco.imgToAnns[image["id"]]}
        assert {id: coco.cats[each["category_id"]]["name"] for id, each in found.items()} == CLASSES
        for id, each in found.items():
            assert (coco.annToMask(each) == (labels == id)).all()
            # torchvision and CVAT pass the segmentation to this, which fails on compressed RLE.
            encoded = rle.frPyObjects(each["segmentation"], image["height"], image["width"])
            assert (rle.decode(encoded) == (labels == id)).all() and each["iscrowd"] == 0
            assert (each["bbox"], each["area"]) == (rle.toBbox(encoded).tolist(), rle.area(encoded))


def test_yolo(named, shots):
    out = export(named, "yolo", "--keep-unnamed")
    description = yaml.safe_load((out / "data.yaml").read_text())
    images = [
        each for split in ("train", "val") for each in sorted((out / description[split]).iterdir())
    ]
    assert len(images) == 6
    for image, labels, shot in zip(images, expected_labels(named), shots, strict=False):
        assert is_picture_of(image.read_bytes(), shot)
        rows = (out / "labels" / image.parent.name / f"{image.stem}.txt").read_text().splitlines()
        for id, (kind, *corners) in zip(CLASSES, map(str.split, rows), strict=True):
            polygon = np.rint(np.array(corners, float).reshape(-1, 2) * (640, 480)).astype(np.int32)
            drawn = cv2.fillPoly(np.zeros(labels.shape, np.uint8), [polygon], 1)
            assert (
                description["names"][int(kind)] == CLASSES[id]
                and iou(drawn > 0, labels == id) > 0.97
            )


def yolo_rows(folder):
    names = yaml.safe_load((folder / "data.yaml").read_text())["names"]
    lines = (folder / "labels/train/000003.txt").read_text().splitlines()
    return [*names.values()], [names[int(line.split()[0])] for line in lines]


def test_training_sets_ignore_the_unnamed_and_leave_out_the_rejected(earlier, tmp_path):
    with sal_ros.edit(earlier) as editor:
        editor.label(1, "mug")
        editor.label(2, "bowl")
        editor.label(3, "can")
        editor.reject(3)
    done = sal_ros.export(str(earlier), "COCO", tmp_path / "coco", every=3)
    assert ({*done.ids}, {*done.ignored}, done.frames) == ({1, 2}, {4, 5, 6}, 2)
    coco = COCO(tmp_path / "coco/annotations/instances_default.json")
    found = {
        each["track_id"]: (coco.cats[each["category_id"]]["name"], each["iscrowd"], each["ignore"])
        for each in coco.anns.values()
    }
    ignored = dict.fromkeys([4, 5, 6], ("object", 1, 1))
    assert found == {1: ("mug", 0, 0), 2: ("bowl", 0, 0), **ignored}

    said = in_process("export", earlier, "--format", "yolo", "--out", tmp_path / "yolo").stdout
    assert "Left out: 3 unnamed candidates" in said
    assert yolo_rows(tmp_path / "yolo") == (["bowl", "mug"], ["mug", "bowl"])
    assert 3 not in sal_ros.export(earlier, "csv", tmp_path / "list.csv").ids


def test_a_result_without_any_name_gives_a_set_of_one_class(earlier, tmp_path):
    said = in_process("export", earlier, "--format", "yolo", "--out", tmp_path / "yolo").stdout
    assert "sal-ros name" in said and yolo_rows(tmp_path / "yolo") == (["object"], ["object"] * 6)


@pytest.mark.parametrize("every", [0, 1.5, "2"])
def test_the_function_refuses_a_bad_step(earlier, tmp_path, every):
    with pytest.raises(sal_ros.InputError, match="whole number"):
        sal_ros.export(earlier, "coco", tmp_path / "set", every=every)


def test_csv_has_kinds_places_and_times_in_words(earlier):
    with sal_ros.edit(earlier) as editor:
        editor.label(1, "Anna's coffee mugs")
    text = export(earlier, "csv").read_text(encoding="utf-8-sig")
    rows = {int(row["id"]): row for row in csv.DictReader(text.splitlines())}
    assert (rows[1]["kind"], rows[2]["kind"]) == ("mug", "")
    assert rows[2]["where"].startswith("on a surface")
    assert rows[2]["where"].endswith(" Anna's coffee mugs")
    assert rows[1]["first_seen"] == "0.0 s into the recording"
    assert rows[1]["last_seen"] == f"{float(rows[1]['last_seen_s']):.1f} s into the recording"
    assert cv2.imread(str(earlier / rows[1]["last_seen_image"])).shape == (360, 480, 3)


@given(arrays(bool, (4, 4)).filter(np.any))
def test_one_polygon_stands_for_all_parts_and_holes(blocks):
    mask = np.kron(blocks, np.ones((20, 20))).astype(np.uint8)
    drawn = cv2.fillPoly(np.zeros_like(mask), [_polygon(mask)], 1)
    assert drawn[mask > 0].all() and iou(drawn > 0, mask > 0) > 0.9


def test_csv_holds_no_formula_whichever_separator_a_spreadsheet_takes(named):
    text = export(named, "csv").read_text(encoding="utf-8-sig")
    rows = {int(row["id"]): row for row in csv.DictReader(text.splitlines())}
    assert rows[1]["merged"] == "5" and rows[3]["label"] == "'=HYPERLINK(\"x\");'+1"
    for id, box in boxes_of(named).items():
        assert [float(rows[id][f"{axis}_m"]) for axis in "xyz"] == box["center"]
    assert not any(cell[:1] in "=+@" for row in text.splitlines() for cell in row.split(";"))


def test_mcap(named, shots):
    topics = defaultdict(list)
    with export(named, "mcap", "--every", 2).open("rb") as file:
        for each in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages():
            topics[each.channel.topic].append(each.decoded_message)
    assert len(topics["/color/image_raw/compressed"]) == 3
    assert is_picture_of(topics["/color/image_raw/compressed"][2].data, shots[4])
    assert topics["/color/camera_info"][0].k[0] == shots[0].frame.camera.fx
    assert (
        np.frombuffer(topics["/labels"][1].data, "<u2") == expected_labels(named)[2].ravel()
    ).all()
    place, line = topics["/tf"][2].transforms[0], read_lines(named / "frames.jsonl")[4]
    assert place.transform.translation.x == line["pose"][0][3]
    ((cloud,), (markers,)), boxes = (topics["/cloud"], topics["/markers"]), boxes_of(named)
    assert place.header.frame_id == cloud.header.frame_id == line["world_frame"]
    assert {m.id: m.pose.position.z for m in markers.markers} == {
        id: b["center"][2] for id, b in boxes.items()
    }
    assert "1 mug" in [each.text for each in markers.markers]
    points = np.frombuffer(cloud.data, [("xyz", "<f4", 3), ("rgb", "<u4"), ("label", "<u4")])
    assert np.linalg.norm(points["xyz"][points["label"] == 2].mean(0) - boxes[2]["center"]) < 0.1


def test_rerun(named, shots):
    from rerun.chunk import RrdReader

    columns = defaultdict(list)
    for chunk in RrdReader(export(named, "rerun")).stream():
        batch, entity = chunk.to_record_batch(), chunk.entity_path.partition("odometry_1/")[2]
        for name in (each for each in batch.column_names if ":" in each):
            columns[entity, name] += batch[name].to_pylist()
    positions = [np.array(line["pose"])[:3, 3] for line in read_lines(named / "frames.jsonl")]
    assert np.allclose(columns["camera_path", "LineStrips3D:strips"][0][0], positions, atol=1e-5)
    pictures = columns["camera/image/color", "EncodedImage:blob"]
    assert len(pictures) == len(columns["camera/image/masks", "SegmentationImage:buffer"]) == 6
    assert any(is_picture_of(bytes(each[0]), shots[5]) for each in pictures)
    for id, box in boxes_of(named).items():
        assert np.allclose(
            columns[f"objects/{id}/box", "Boxes3D:centers"][0], box["center"], atol=1e-5
        )
        assert len(columns[f"objects/{id}/cloud", "Points3D:positions"][0]) > 100


def test_a_recording_that_has_moved_is_asked_for_and_another_is_refused(recording, tmp_path):
    result = shutil.copytree(RELEASED, tmp_path / "released")
    command = "export", result, "--format", "coco", "--out", tmp_path / "set"
    assert "Give it with --input" in refused(*command)
    assert "left out" in in_process(*command[:3], "mcap", "--out", tmp_path / "a.mcap").stderr
    for file in (recording / "color").iterdir():
        cv2.imwrite(str(file), 255 - cv2.imread(str(file)))
    assert "is another picture" in refused(*command, "--input", recording)
    assert {each.name for each in tmp_path.iterdir()} == {"recording", "released", "a.mcap"}


def without_fingerprints(result):
    """Make it a result of the releases that stored none."""
    lines = read_lines(result / "frames.jsonl")
    kept = [{key: value for key, value in line.items() if key != "fingerprint"} for line in lines]
    (result / "frames.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in kept))


def change_images(recording, change, numbers=range(6)):
    files = sorted((recording / "color").iterdir())
    images = [cv2.imread(str(file)) for file in files]
    for number in numbers:
        cv2.imwrite(str(files[number]), change(images, number))


def as_another_decoder_gives_it(images, number):
    """Compressed, and then converted by BT.709's matrix in place of BT.601's."""
    lossy = cv2.imdecode(cv2.imencode(".jpg", images[number], [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
    luma, red, blue = cv2.split(
        cv2.cvtColor(lossy, cv2.COLOR_BGR2YCrCb) - np.array([0.0, 128, 128])
    )
    bgr = [luma + 1.8556 * blue, luma - 0.1873 * blue - 0.4681 * red, luma + 1.5748 * red]
    return np.dstack(bgr).clip(0, 255).round().astype(np.uint8)


@pytest.mark.parametrize("is_released", [False, True])
def test_any_one_wrong_frame_is_refused_and_another_decoder_is_not(
    earlier, recording, tmp_path, is_released
):
    if is_released:
        without_fingerprints(earlier)
    command = "export", earlier, "--format", "yolo", "--out", tmp_path / "set", "--input"
    for number in range(6):
        wrong = shutil.copytree(recording, tmp_path / f"wrong{number}")
        change_images(wrong, lambda images, n: images[abs(n - 1)], [number])
        assert f"frame {number:06d} is another picture" in refused(*command, wrong)
    change_images(recording, as_another_decoder_gives_it)
    in_process(*command, recording)


def test_a_released_result_s_views_vouch_for_frames_that_have_none(recording, tmp_path):
    result = shutil.copytree(RELEASED, tmp_path / "released")
    command = "export", result, "--format", "coco", "--every", 100, "--input", recording, "--out"
    entries = read_json(result / "candidates.json")["candidates"]
    assert "000000" not in {view["frame"] for entry in entries for view in entry["views"]}
    change_images(recording, lambda images, n: images[n][:, ::-1])
    assert "is another picture" in refused(*command, tmp_path / "set")


def test_fingerprints_notice_a_slow_camera_s_next_frame_and_one_more_object(shots, tmp_path):
    color = shots[0].frame.color
    images = [
        cv2.warpAffine(color, np.array([[1, 0, n / 4], [0, 1, 0]]), (600, 480))[:, 8:]
        for n in range(4)
    ]
    lines = [{"number": n, "fingerprint": image_fingerprint(each)} for n, each in enumerate(images)]
    check = FingerprintCheck(tmp_path, lines)
    assert [[check.fits(line, each) for each in images] for line in lines] == np.eye(4).tolist()
    cluttered = images[0].copy()
    cluttered[300:330, 100:130] = 255
    assert not check.fits(lines[0], cluttered)
    assert not check.fits(lines[0], cv2.resize(images[0], None, fx=2, fy=2))
    assert len(lines[0]["fingerprint"]) < 100


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_export_leaves_nothing_behind(earlier, tmp_path, number):
    labels, out = earlier / "labels/000003.png", tmp_path / "exports/set"
    labels.unlink()
    os.mkfifo(labels)  # The export waits at this frame, with three others written.
    command = [*COMMAND, "export", earlier, "--format", "coco", "--out", out]
    process = subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    with labels.open("wb"):
        written = list(out.parent.rglob("*.jpg"))
        process.send_signal(number)
        assert process.wait(60) == 130
    assert len(written) == 3 and not list(out.parent.iterdir())


def test_nothing_is_replaced_and_mistakes_are_named(earlier, tmp_path):
    before = contents(earlier)
    for format, out, words in [
        ("csv", earlier / "candidates.json", "exists already"),
        ("yolo", earlier, "exists already"),
        ("cocoa", tmp_path / "new", "Did you mean 'coco'"),
    ]:
        assert words in refused("export", earlier, "--format", format, "--out", out)
    with hidden_module("rerun"):
        assert "'.[rerun]'" in refused(
            "export", earlier, "--format", "rerun", "--out", tmp_path / "r"
        )
    assert contents(earlier) == before
