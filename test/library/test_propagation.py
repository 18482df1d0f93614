"""A 30 Hz camera with depth: few frames are detected, and propagated ones are as complete."""

import dataclasses

import cv2
import numpy as np
import pytest

from helpers.masks import covering_id, iou
from sal_ros import Config, Discovery
from sal_ros.geometry.box import transform
from sal_ros.preprocessing.grid_images import reduced
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film, orbit, table_top

VIDEO, ZOOM = Config(fps=30), 0.5
OBJECTS = table_top().objects
PLACE = orbit(2, sweep=0.1)[0]


@pytest.fixture(scope="module")
def walk():
    return list(film(table_top(), orbit(16, sweep=0.25), zoom=ZOOM))


def detected(results):
    return [n for n, result in enumerate(results) if "propagation" not in result.timings]


def found_as(number, shot, result):
    id = covering_id(shot.labels == number, result.labels)
    return next(each for each in result.objects if each.id == id)


@pytest.mark.parametrize("has_poses", [True, False])
def test_propagated_frames_have_true_masks_boxes_and_poses(walk, has_poses):
    discovery = Discovery(VIDEO)
    frames = [dataclasses.replace(s.frame, pose=s.pose if has_poses else None) for s in walk]
    results = [*map(discovery.process, frames)]
    assert detected(results) == [0, 8]
    ids = [found_as(n, walk[0], results[0]).id for n in range(1, 7)]
    for shot, result in zip(walk, results, strict=True):
        ours, true = (
            np.linalg.inv(a.pose) @ b.pose for a, b in [(results[0], result), (walk[0], shot)]
        )
        assert np.abs(ours - true).max() < (0.015 if result.is_propagated else 0.004)
        assert result.is_pose_given == has_poses
        assert all(each.box and each.mask.any() for each in result.proposals[:10])
        for number, body in enumerate(OBJECTS, 1):
            found = found_as(number, shot, result)
            assert found.id == ids[number - 1] and iou(found.mask, shot.labels == number) > 0.75
            assert np.linalg.norm(transform(shot.pose, found.box.center) - body.center) < 0.03


def test_a_box_keeps_up_with_a_thing_that_moves_between_two_detected_frames():
    discovery, places = Discovery(VIDEO), []
    for step in range(5):
        bodies = [*table_top().bodies]
        bodies[1] = bodies[1].moved((0.01 * step, 0, 0))
        (shot,) = film(Scene(bodies), [PLACE], zoom=ZOOM)
        result = discovery.process(dataclasses.replace(shot.frame, pose=PLACE))
        places.append(transform(PLACE, found_as(2, shot, result).box.center))
    assert "propagation" in result.timings
    assert places[-1] - places[0] == pytest.approx((0.04, 0, 0), abs=0.012)


@pytest.mark.parametrize("is_camouflaged", [False, True])
def test_a_still_scene_rests_yet_a_new_object_is_found_at_once(is_camouflaged):
    bodies = table_top().bodies
    before = [each.frame for each in film(Scene(bodies[:2] + bodies[3:]), [PLACE] * 4, zoom=ZOOM)]
    (after,) = film(table_top(), [PLACE], zoom=ZOOM)
    frame = (
        dataclasses.replace(after.frame, color=before[0].color) if is_camouflaged else after.frame
    )
    discovery = Discovery(VIDEO)
    resting = detected([discovery.process(before[n % 4]) for n in range(122)])
    assert np.diff(resting)[:7].max() == 8 and np.diff(resting)[-2:].min() >= 14
    assert len(discovery.candidates()) == 5
    # The worst moment is right after a detected frame.
    while "propagation" in discovery.process(before[0]).timings:
        pass
    result = discovery.process(frame)
    assert not result.is_propagated
    assert is_camouflaged or iou(found_as(3, after, result).mask, after.labels == 3) > 0.75


def test_every_frame_of_a_slow_camera_is_detected_and_few_of_a_hurried_one(walk):
    frames = [each.frame for each in walk]
    assert detected(map(Discovery(Config(fps=10)).process, frames[:4])) == [0, 1, 2, 3]
    discovery = Discovery(VIDEO)
    assert detected(discovery.process(each, hurry=True) for each in frames) == [0]


def test_new_settings_and_a_first_pose_hold_from_the_next_frame(walk):
    discovery = Discovery(VIDEO)
    discovery.process(walk[0].frame)
    posed = [dataclasses.replace(each.frame, pose=each.pose) for each in walk]
    assert discovery.process(posed[1]).world_frame == "world"
    discovery.configure(VIDEO.updated({"max_depth": 0.1}))
    assert not discovery.process(posed[2]).objects


@pytest.mark.parametrize("stride", [3, 4, 7])
def test_large_images_are_reduced_as_opencv_does(stride):
    image = np.random.default_rng(0).integers(0, 256, (50, 75, 3), np.uint8)
    ours = reduced(image, stride)
    whole = image[: stride * len(ours), : stride * ours.shape[1]]
    assert (
        cv2.absdiff(ours, cv2.resize(whole, ours.shape[1::-1], interpolation=cv2.INTER_AREA)).max()
        <= 1
    )
