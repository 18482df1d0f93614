"""Accuracy on real data must not fall below these floors. `docs/benchmarks.md` has the figures."""

from collections import Counter

import pytest

from benchmarks.accuracy import (
    Datasets,
    backwards,
    measure,
    with_shifted_depth,
    with_sparse_depth,
    without_pose,
)
from benchmarks.color_only import first_person, red_kitchen
from helpers.cli import read_json
from helpers.datasets import data_folder
from sal_ros import Config, Discovery
from sal_ros.io.images import read_image
from sal_ros.io.settings import load_config


@pytest.fixture(scope="module")
def real(data):
    return Datasets(data)


def test_missing_data_is_skipped_only_where_none_was_expected(tmp_path, monkeypatch):
    outcomes = pytest.skip.Exception, pytest.fail.Exception
    monkeypatch.setenv("CI", "true")
    for folder, outcome in zip(["", str(tmp_path)], outcomes, strict=True):
        monkeypatch.setenv("SAL_ROS_DATA", folder)
        with pytest.raises(outcomes) as raised:
            data_folder()
        assert raised.type is outcome


def test_osd(real):
    scores = measure(real.osd, real.osd_truth, Config(), stills=True)
    assert scores["overlap_f"] >= 94.5
    assert scores["boundary_f"] >= 88.5
    assert scores["percent_75"] >= 93
    assert (
        measure(map(with_sparse_depth, real.osd), real.osd_truth, Config(), stills=True)[
            "overlap_f"
        ]
        >= 90
    )


def test_osd_with_its_depth_beside_the_colour(real):
    scores = measure(map(with_shifted_depth, real.osd), real.osd_truth, Config(), stills=True)
    assert scores["overlap_f"] >= 92


@pytest.mark.parametrize(("has_poses", "strict_floor"), [(True, 70), (False, 70)])
def test_a_whole_room(real, has_poses, strict_floor):
    scores = measure(
        real.room if has_poses else map(without_pose, real.room), real.room_truth, Config()
    )
    assert scores["inventory_recall"] >= 70
    assert scores["inventory_precision"] >= 78
    assert scores["inventory_strict_precision"] >= strict_floor


def test_the_room_s_mugs_have_tight_boxes(real):
    names = read_json(real.room_truth / "names.json")
    mugs = {int(value): Counter() for value, name in names.items() if "mug" in name}
    discovery = Discovery()
    for frame in real.room:
        labels = discovery.process(frame).labels
        if (path := real.room_truth / f"labels/{frame.name}.png").exists():
            truth = read_image(path)
            for value, ids in mugs.items():
                ids.update(labels[(truth == value) & (labels > 0)].tolist())
    boxes = {id: each.box for each in discovery.candidates() for id in (each.id, *each.merged)}
    assert [boxes[ids.most_common(1)[0][0]].size.max() < 0.14 for ids in mugs.values()] == [
        True
    ] * 2


def test_kitchen_sequence(real):
    scores = measure(real.kitchen, real.kitchen_truth, Config())
    assert scores["mask_recall"] >= 90
    assert scores["found_per_frame"] <= 18
    assert min(scores["id_recall"], scores["live_id_recall"]) >= 85
    assert scores["objects_in_a_best_view"] == 8
    assert scores["duplicate_candidates"] <= 1
    assert scores["candidates"] <= 45
    assert scores["views_sent"] <= 60


def test_kitchen_backwards_and_thinned(real):
    for frames in (backwards(real.kitchen), real.kitchen[::2]):
        assert measure(frames, real.kitchen_truth, Config())["id_recall"] >= 90


def test_kitchen_from_colour_alone(real):
    scores = measure(real.kitchen, real.kitchen_truth, Config(use_depth=False))
    assert scores["id_recall"] >= 58
    assert scores["objects_in_a_best_view"] >= 6
    assert scores["candidates"] <= 45


def test_first_person_video(data):
    scores = first_person(data, Config(), 0)
    assert scores["strict_f"] >= 52
    assert scores["strict_precision"] >= 46
    assert scores["on_people"] <= 3


def test_a_room_at_three_frames_a_second_from_colour_alone(data):
    assert red_kitchen(data, 2, Config(), 0)["strict_f"] >= 50


@pytest.mark.parametrize(
    ("config", "count", "floor"),
    [(Config(), 20, 93), (Config(use_depth=False), 50, 89), (load_config("late-fusion"), 50, 70)],
    ids=["default", "colour only", "late fusion"],
)
def test_kitchen_proposals(real, config, count, floor):
    assert (
        measure(real.kitchen[::3], real.kitchen_truth, config, True, count)[f"recall_at_{count}"]
        >= floor
    )
