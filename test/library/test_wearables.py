"""Video without depth: propagated masks, places that come back, triangulated boxes and people."""

import dataclasses

import cv2
import numpy as np
import pytest

from helpers.cli import read_json, read_lines
from helpers.detections import Rig, Square
from helpers.masks import covering_id, iou
from sal_ros import Config, Discovery, Frame, load_map, save_map
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.simulation.scene import look_at
from sal_ros.simulation.shots import film, orbit, table_top
from sal_ros.simulation.wearer import STEP, first_person_clips

VIDEO = Config(fps=30)


def panned(image, x, how=cv2.INTER_LINEAR):
    """The image is twice as wide as the view, which begins at `x`."""
    return cv2.warpAffine(image, np.array([[1.0, 0, -x], [0, 1, 0]]), (640, 480), flags=how)


@pytest.fixture(scope="module")
def pan(shots):
    """Frames at 30 Hz, each with its true labels and its result."""
    discovery, truth = Discovery(VIDEO), shots[0].labels.astype(np.float32)
    frames = [Frame(panned(shots[0].frame.color, x)) for x in range(0, 63, 3)]
    truths = [panned(truth, x, cv2.INTER_NEAREST) for x in range(0, 63, 3)]
    return list(zip(truths, map(discovery.process, frames), strict=True))


def test_every_frame_of_fast_video_has_its_masks_though_few_are_detected(pan):
    assert [n for n, (_, result) in enumerate(pan) if "mapping" in result.timings] == [
        *range(0, 21, 4)
    ]
    ids = np.array([[covering_id(t == n, r.labels) for n in range(1, 7)] for t, r in pan])
    assert ((ids == ids[0]).all(axis=0) & (ids[0] > 0)).sum() >= 5


def test_a_propagated_frame_is_as_complete_as_a_detected_one(pan):
    (_, detected), (_, propagated) = pan[4], pan[7]
    assert len(propagated.objects) < len(propagated.proposals) <= VIDEO.max_proposals
    assert all((each.mask == (propagated.labels == each.id)).all() for each in propagated.objects)
    other = next(each for each in detected.proposals if not each.id and each.mask.sum() > 3000)
    (same,) = [each for each in propagated.proposals if each.score == other.score]
    assert iou(same.mask, np.roll(other.mask, -9, axis=1)) > 0.85
    assert np.abs(propagated.saliency[:, :600] - detected.saliency[:, 9:609]).mean() < 0.02


def test_a_cut_is_detected_at_once_and_a_period_of_zero_detects_every_frame(shots):
    first, other = Frame(shots[0].frame.color), Frame(255 - shots[0].frame.color[::-1])
    for config, expected in [(VIDEO, [1, 0, 1]), (VIDEO.updated({"detect_period": 0}), [1, 1, 1])]:
        results = map(Discovery(config).process, [first, first, other])
        assert ["mapping" in each.timings for each in results] == expected


def test_nothing_is_propagated_into_the_ignore_mask(shots):
    discovery, color = Discovery(VIDEO), shots[0].frame.color
    ignore = discovery.process(Frame(color)).labels == 1
    propagated = discovery.process(Frame(color, ignore=ignore))
    assert "propagation" in propagated.timings and propagated.objects
    assert not any((each.mask & ignore).any() for each in propagated.proposals)


@pytest.mark.parametrize("shape", [(16, 16), (17, 900), (700, 19), (33, 65)])
def test_video_of_any_shape_is_taken(shape):
    discovery, rng = Discovery(VIDEO), np.random.default_rng(0)
    color = rng.integers(0, 256, (*shape, 3), np.uint8)
    assert all(discovery.process(Frame(color)).labels.shape == shape for _ in range(6))


def test_objects_have_their_ids_at_once_when_their_place_comes_back(shots):
    discovery, color, truth = Discovery(), shots[0].frame.color, shots[0].labels
    for _ in range(10):
        before = discovery.process(Frame(color)).labels
    for _ in range(35):  # Every track ends, and the way back is lost.
        discovery.process(Frame(np.full_like(color, 90)))
    after = discovery.process(Frame(panned(color, 40))).labels
    shifted = panned(truth.astype(np.float32), 40, cv2.INTER_NEAREST)
    pairs = [
        (covering_id(truth == n, before), covering_id(shifted == n, after)) for n in range(1, 7)
    ]
    assert sum(old == new != 0 for old, new in pairs) >= 5


def with_poses(poses):
    discovery = Discovery(Config(use_depth=False))
    for shot in film(table_top(), poses, zoom=0.5):
        discovery.process(dataclasses.replace(shot.frame, pose=shot.pose))
    return discovery


def test_poses_without_depth_give_rough_boxes_that_last(tmp_path):
    discovery, bodies = with_poses(orbit(16, sweep=0.8)), table_top().objects
    boxed = [each for each in discovery.candidates() if each.box]
    assert len(boxed) >= 5 and all(each.is_triangulated and not each.cloud for each in boxed)
    for each in boxed:
        body = min(bodies, key=lambda body: np.linalg.norm(body.center - each.box.center))
        assert np.linalg.norm(body.center - each.box.center) < 0.05
        assert each.box.size.max() == pytest.approx(np.ptp(body.bounds, axis=0).max(), rel=0.4)
        assert each.box.frame_id == "world" and each.box.rotation[2, 2] == pytest.approx(1)
    assert discovery.near(boxed[0].box.center, 0.0, "world")[0].id == boxed[0].id

    save_map(discovery, tmp_path / "map")
    assert sum(
        e["triangulated"] for e in read_json(tmp_path / "map/candidates.json")["candidates"]
    ) == len(boxed)
    later = Discovery(map=load_map(tmp_path / "map")).candidate(boxed[0].id)
    assert later.box.center == pytest.approx(boxed[0].box.center, abs=1e-3)


def test_a_head_that_only_turns_places_nothing():
    poses = [look_at((0, -0.75, 0.55), (x, 0, 0.05)) for x in np.linspace(-0.12, 0.12, 12)]
    candidates = with_poses(poses).candidates()
    assert len(candidates) >= 5 and not any(each.box for each in candidates)


def test_what_lies_on_a_person_is_no_candidate():
    rig = Rig(has_depth=False)
    ids = rig.show(Square(x=40, person=0.1), Square(x=120, person=0.7), frames=10)
    assert [*rig.ids] == ids[:1]


def test_a_simulated_wearer_s_arms_are_left_out_and_the_things_are_listed():
    on_people = on_things = 0
    for seed in range(3):
        discovery, (clip,) = (
            Discovery(Config(fps=1 / STEP)),
            first_person_clips(seed, 1, 8, zoom=0.5),
        )
        for shot in clip:
            labels = discovery.process(Frame(shot.frame.color)).labels
        for candidate in discovery.candidates():
            under = shot.labels[labels == candidate.id]
            on_people += np.isin(under, shot.people).sum() > len(under) / 2
            on_things += (under > 0).sum() > len(under) / 2
    assert on_people == 0 and on_things >= 6


@pytest.mark.parametrize(
    ("stills", "expected"), [(False, [0, 1, 2, 3, 4, 5, 15, 25]), (True, [*range(30)])]
)
def test_long_video_keeps_a_label_image_a_second_and_says_so(
    pan, tmp_path, caplog, stills, expected
):
    folder = ResultFolder(
        tmp_path, Config().updated({"output.full_time": 0.55}), {"stills": stills}
    )
    result = pan[0][1]
    for number in range(30):
        frame = dataclasses.replace(result.frame, name=str(number), stamp_ns=number * 10**8)
        folder.add(dataclasses.replace(result, frame=frame))
    folder.save(Checkpoint([]), finished=True)
    lines = read_lines(tmp_path / "frames.jsonl")
    assert [int(line["frame"]) for line in lines if line["labels"]] == expected
    assert len(lines) == 30 and len([*tmp_path.glob("labels/*")]) == len(expected)
    assert caplog.text.count("output.full_time") == (not stills)
