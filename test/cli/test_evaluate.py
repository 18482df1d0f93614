import json
import shutil

import cv2
import numpy as np
import PIL.Image
import pytest
import scipy.io
import scipy.ndimage

from helpers.cli import refusal, refused, sal_ros
from sal_ros.evaluation.identity import IdentityTally
from sal_ros.evaluation.inventory import PERSON, InventoryTally
from sal_ros.evaluation.objects import score_objects
from sal_ros.evaluation.recall import RecallCurves
from sal_ros.evaluation.results import evaluate
from sal_ros.evaluation.truth import Masks


@pytest.fixture(scope="module")
def result(frame_set, tracked, tmp_path_factory):
    out = tmp_path_factory.mktemp("result")
    sal_ros("run", frame_set, "--out", out, "--proposals", 10, "--end", 0.8)
    return out


def two_squares():
    labels = np.zeros((100, 200), int)
    labels[20:60, 20:60], labels[20:60, 100:140] = 1, 2
    return Masks(["a", "b"], labels, np.ones(labels.shape, bool))


def test_object_measures_on_squares():
    truth = two_squares()
    assert score_objects(truth, truth.labels) == (1, 1, 1)
    half = truth.labels.copy()
    half[:, 120:] = 0
    scores = score_objects(truth, half)
    assert (scores.overlap_f, scores.percent_75) == pytest.approx((2 * 2400 / (3200 + 2400), 0.5))
    assert scores.boundary_f == pytest.approx(2 * 240 / (320 + 280), abs=0.02)
    assert score_objects(truth, 0 * half) == (0, 0, 0)


def test_identity_measures_on_an_id_that_changes():
    truth = two_squares()
    views = [{"frame": "0"}]
    tally = IdentityTally(
        [
            {"id": 1, "merged": [5], "views": views},
            *({"id": id, "merged": [], "views": views} for id in (2, 6)),
        ]
    )
    for frame in range(8):
        tally.add(str(frame), truth, truth.labels, np.array([0, 1, 2] if frame < 5 else [0, 5, 6]))
    scores = tally.scores()
    assert (tally.mask_recall, scores["live_id_recall"], scores["id_recall"]) == (100, 62.5, 81.25)
    assert (scores["duplicate_candidates"], scores["objects_in_a_best_view"]) == (1, 2)


def test_inventory_measures_on_each_kind_of_wrong_candidate():
    labels = two_squares().labels
    labels[70:, :50] = 3
    known = np.ones(labels.shape, bool)
    known[:, 180:] = False
    truth, tally = Masks(["a", "b", PERSON], labels, known), InventoryTally([1, 2, 3, 4, 5, 9])
    found = (labels == 1) + 3 * (labels == 3)
    found[20:30, 100:140], found[70:, 100:140], found[:, 175:] = 2, 4, 5
    tally.add(truth, found, np.arange(6))
    tally.add(truth, 1 * (labels == 1), np.array([0, 9]))
    assert tally.scores() == {
        "inventory_objects": 2,
        "inventory_found": 1,
        "inventory_recall": 50,
        "inventory_strict_precision": pytest.approx(100 / 6),  # 5 lies where nobody has labelled.
        "inventory_strict_f": 25,
        "inventory_precision": 20,
        "inventory_f": pytest.approx(200 / 7),
        **{f"inventory_{kind}": 1 for kind in ("duplicates", "parts", "on_structure", "on_people")},
    }


@pytest.mark.parametrize(("ranked_ids", "duplicates"), [([1, 2], 0), ([2, 1], 1)])
def test_of_two_candidates_on_an_object_the_better_ranked_is_its_own(ranked_ids, duplicates):
    labels = 1 * (two_squares().labels == 1)
    known = np.ones(labels.shape, bool)
    known[:, 100:] = False
    truth, tally = Masks(["a"], labels, known), InventoryTally(ranked_ids)
    tally.add(truth, labels | ~known, np.array([0, 2]))  # Mostly unlabelled, so it is no fault.
    tally.add(truth, labels, np.array([0, 1]))
    assert tally.scores()["inventory_duplicates"] == duplicates


def test_recall_per_frame_and_of_distinct_objects():
    curves = RecallCurves(2)
    curves.add(["a", "b"], np.array([[0.9, 0.6], [0.1, 0.2]]))
    curves.add(["a", "b"], np.array([[0.0, 0.0], [0.1, 0.7]]))
    found = {name: curve.tolist() for name, curve in curves.curves().items()}
    assert found == {"recall": [25, 50], "distinct_recall": [50, 100], "precision": [50, 50]}


def test_the_command_prints_the_measures_and_draws_the_curves(result, frame_set):
    scores = json.loads(sal_ros("evaluate", result, "--truth", frame_set).stdout)
    assert (scores["frames"], scores["labelled_frames_not_in_result"]) == (8, 8)
    assert scores["id_recall"] == scores["recall_at_10"] == scores["percent_75"] == 100
    assert cv2.imread(str(result / "evaluation.png")).std() > 10


def test_a_result_from_a_converted_bag_scores_the_same(result, frame_set, tmp_path):
    copy = shutil.copytree(frame_set, tmp_path / "set")
    for file in list(copy.glob("*/*.png")):
        file.rename(file.with_stem(f"shot_{int(file.stem) + 1}"))
    sal_ros("convert", copy, tmp_path / "bag", "--end", 0.8)
    sal_ros("run", tmp_path / "bag", "--out", tmp_path, "--proposals", 10)
    assert evaluate(tmp_path, copy) == evaluate(result, frame_set)


def test_labels_on_every_third_frame_as_palette_and_colour_images(result, shots, tmp_path):
    palette = np.random.default_rng(0).integers(1, 255, (7, 3), np.uint8) * (np.arange(7) > 0)[
        :, None
    ].astype(np.uint8)
    for kind in ("palette", "colour"):
        (tmp_path / kind).mkdir()
        for number in (0, 3, 6):
            image = PIL.Image.fromarray(np.maximum(shots[number].labels, 0).astype(np.uint8))
            image.putpalette(palette.tobytes())
            image.convert("P" if kind == "palette" else "RGB").save(
                tmp_path / kind / f"{number}_mask.png"
            )
    scores = evaluate(result, tmp_path / "palette")
    assert (scores["frames"], scores["objects"], scores["id_recall"]) == (3, 6, 100)
    assert evaluate(result, tmp_path / "colour") == scores


def test_washington_boxes(frame_set, shots, tmp_path):
    scene, cells = tmp_path / "desk_1", np.empty((1, 4), object)
    scene.mkdir()
    fields = [(name, object) for name in ("category", "instance", "top", "bottom", "left", "right")]
    for number in range(4):
        for kind, suffix in [("color", ""), ("depth", "_depth")]:
            shutil.copy(
                frame_set / f"{kind}/{number:06d}.png", scene / f"desk_1_{number + 1}{suffix}.png"
            )
        windows = scipy.ndimage.find_objects(np.maximum(shots[number].labels, 0))
        rows = [
            ("can", n, *np.uint16([y.start + 1, y.stop, x.start + 1, x.stop]))
            for n, (y, x) in enumerate(windows)
        ]
        cells[0, number] = np.array([rows], fields) if number else np.empty((1, 0))
    scipy.io.savemat(tmp_path / "desk_1.mat", {"bboxes": cells})
    sal_ros("run", scene, "--out", tmp_path, "--proposals", 10)
    scores = evaluate(tmp_path, tmp_path / "desk_1.mat")
    assert (scores["true_per_frame"], scores["box_recall"], scores["live_id_recall"]) == (
        4.5,
        100,
        100,
    )
    assert scores["mean_best_iou_at_10"] > 88

    shutil.copy(tmp_path / "desk_1.mat", tmp_path / "table_1.mat")
    assert "has ground truth" in refused("evaluate", tmp_path, "--truth", tmp_path / "table_1.mat")
    cells[0, 1]["left"], cells[0, 1]["right"] = np.uint16(700), np.uint16(800)
    scipy.io.savemat(tmp_path / "desk_1.mat", {"bboxes": cells})
    assert "lies outside" in refused("evaluate", tmp_path, "--truth", tmp_path / "desk_1.mat")


@pytest.mark.parametrize(
    ("name", "image", "words"),
    [
        ("other.png", np.ones((480, 640), np.uint8), "has ground truth"),
        ("000000.png", np.full((480, 640), 255, np.uint8), "marks no object"),
        ("000000.png", np.ones((240, 320), np.uint8), "their own size"),
    ],
)
def test_unusable_truth_is_refused(name, image, words, result, tmp_path):
    cv2.imwrite(str(tmp_path / name), image)
    assert words in refusal("evaluate", result, "--truth", tmp_path)


@pytest.mark.parametrize("kind", ["photos", "grey photos", "photos on white", "depth"])
def test_photos_and_depth_images_are_no_truth(kind, result, shots, tmp_path):
    color, depth = shots[0].frame.color, np.nan_to_num(shots[0].frame.depth)
    image = {
        "photos": color,
        "grey photos": color[..., 0],
        "photos on white": np.where(shots[0].labels[..., None] > 0, color, np.uint8(255)),
        "depth": np.uint16(1000 * depth),
    }[kind]
    cv2.imwrite(str(tmp_path / "000000.png"), image)
    assert "is a photo or a depth image" in refused("evaluate", result, "--truth", tmp_path)
    assert "is a photo" in refused("evaluate", result / "labels", "--truth", tmp_path)


def test_labels_of_other_frames_are_refused_but_a_poor_result_is_scored(result, shots, tmp_path):
    def truth(name, change):
        (tmp_path / name).mkdir()
        for number in (0, 3, 6):
            labels = change(np.maximum(shots[number].labels, 0).astype(np.uint8))
            cv2.imwrite(str(tmp_path / name / f"{number:06d}.png"), labels)
        return tmp_path / name

    assert "other frames" in refused("evaluate", result, "--truth", truth("mirrored", np.fliplr))
    one_heap = truth("heap", lambda labels: np.uint8(labels > 0))
    assert evaluate(result, one_heap)["mask_recall"] == 0


def test_a_folder_of_saliency_maps_is_scored_as_such(tmp_path):
    for folder in ("maps", "masks"):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "a.png"), np.uint8(255) * (two_squares().labels > 0))
    plot = tmp_path / "curve.png"
    done = sal_ros("evaluate", tmp_path / "maps", "--truth", tmp_path / "masks", "--plot", plot)
    scores = json.loads(done.stdout)
    assert (scores["max_f"], scores["mae"], plot.exists()) == (1, 0, True)
