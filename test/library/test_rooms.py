"""What a person would list in a room, each whole, and what they would not."""

import dataclasses
from collections import defaultdict

import numpy as np
import pytest

from helpers.masks import covering_id, iou
from helpers.stage import BLUE, GREEN, RED, ROOM, YELLOW, Stage, can, carton, thing, view_from
from sal_ros import Config, Discovery
from sal_ros.simulation import materials, rooms, shapes, things
from sal_ros.simulation.chairs import random_chair
from sal_ros.simulation.materials import Material
from sal_ros.simulation.people import random_person
from sal_ros.simulation.scene import NO_ASSETS, Body, Scene, look_at
from sal_ros.simulation.shots import film, room_walk

FLOOR = -0.75
EMPTY_ROOM = [body for body in ROOM if body.bounds[1][2] < FLOOR + 0.1 or body.bounds[1][2] > 1]


def look(bodies, pose):
    (shot,) = film(Scene(bodies), [pose])
    return shot.labels, Discovery().process(shot.frame).labels


def assert_whole(truth, labels, least_iou=0.7):
    assert iou(truth, labels == (covering_id(truth, labels) or -1)) > least_iou


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [lambda rng, _: random_chair(rng), things.floor_plant, things.bag, things.waste_bin],
    ids=["chair", "plant", "bag", "bin"],
)
def test_what_stands_on_the_floor_is_found_whole(make, seed):
    body = make(np.random.default_rng(seed), NO_ASSETS).rotated("z", 0.5).grounded()
    pose = look_at((0.4, -2, 0.6), (0, 0, FLOOR + 0.4))
    truth, labels = look([body.moved((0, 0, FLOOR)), *EMPTY_ROOM], pose)
    assert_whole(truth == 1, labels, 0.6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make", [things.laptop, things.monitor, things.lying_book, things.packet, things.open_book]
)
def test_things_of_unlike_parts_and_flat_ones_are_one_object(make, seed):
    body = make(np.random.default_rng(seed), NO_ASSETS).grounded()
    truth, labels = look([body, *ROOM], look_at((0.3, -1.1, 0.7), (0, 0, 0.1)))
    assert_whole(truth == 1, labels)


@pytest.mark.parametrize("seed", range(4))
def test_no_part_of_a_person_becomes_a_candidate(seed):
    person = random_person(np.random.default_rng(seed), is_seated=False).moved((0.3, 0.7, FLOOR))
    scene, discovery = Scene([can(RED, 0, 0), person, *ROOM]), Discovery()
    poses = [look_at((x, -1.3, 0.7), (0.1, 0.3, 0.3)) for x in np.linspace(-0.2, 0.2, 8)]
    for shot in film(scene, poses):
        labels = discovery.process(shot.frame).labels
    assert [each.id for each in discovery.candidates()] == [covering_id(shot.labels == 1, labels)]


def test_a_box_does_not_fuse_with_its_reflection():
    steel = Material(materials.plain((120, 120, 125)), 0.5, dropout=0.3, mirror=0.9)
    shelf = rooms.table(0.6, 0.42, steel)
    truth, labels = look([carton(RED, 0, 0), *shelf, *EMPTY_ROOM], view_from(10))
    assert_whole(truth == 1, labels, 0.85)
    assert len(np.unique(labels)) == 2


def test_a_hole_in_the_depth_is_no_object():
    (shot,) = film(Scene(ROOM), [view_from(0)])
    depth = shot.frame.depth.copy()
    depth[200:300, 250:380] = np.nan
    assert not Discovery().process(dataclasses.replace(shot.frame, depth=depth)).objects


def test_the_walls_of_a_large_bin_are_no_objects():
    tote = Body(things.open_box(0.9, 0.65, 0.18), Material(materials.plain(BLUE)), is_object=False)
    pose = look_at((0, -0.15, 0.85), (0, 0, 0))
    truth, labels = look([can(RED, 0.1, 0), carton(YELLOW, -0.15, 0), tote, *ROOM], pose)
    assert set(np.unique(labels)) == {0, *(covering_id(truth == n, labels) for n in (1, 2))}


def test_a_still_camera_confirms_what_it_steadily_sees():
    objects = {"can": can(RED, -0.2, 0), "carton": carton(GREEN, 0.15, 0.1)}
    stage = Stage()
    stage.play(objects, [look_at((0.3, -2.2, 0.9), (0, 0, 0))] * 8)
    stage.assert_one_candidate_each(objects)


def test_a_candidate_says_which_other_it_rests_on():
    objects = {
        "base": thing(shapes.box(0.26, 0.2, 0.06), BLUE, 0, 0),
        "top": thing(shapes.cylinder(0.035, 0.1).moved((0, 0, 0.06)), YELLOW, 0.02, 0),
        "beside": can(RED, 0.19, 0),
    }
    stage = Stage()
    stage.play(objects, [view_from(degrees) for degrees in range(-20, 21, 5)])
    base, top, beside = map(stage.candidate, objects)
    assert (base.rests_on, top.rests_on, beside.rests_on) == (None, base.id, None)


def test_a_candidate_with_a_higher_score_is_more_often_one_whole_object():
    scores, is_right = [], []
    for seed in range(600_000, 600_012):
        discovery, fits = (
            Discovery(Config().updated({"tracking.min_score": 0.1})),
            defaultdict(list),
        )
        for number, shot in enumerate(room_walk(seed, 15, zoom=0.5)):
            frame = dataclasses.replace(shot.frame, pose=shot.pose, stamp_ns=number * 200_000_000)
            for found in discovery.process(frame).objects:
                truth = covering_id(found.mask, shot.labels.clip(0))
                fits[found.id].append(truth or 0)
        for candidate in discovery.candidates():
            truths = [truth for id in (candidate.id, *candidate.merged) for truth in fits[id]]
            scores.append(candidate.score)
            is_right.append(np.bincount(truths)[1:].max(initial=0) >= len(truths) / 2)
    scores, is_right = np.array(scores), np.array(is_right)
    bands = np.digitize(scores, (0.3, 0.6))
    low, middle, high = (is_right[bands == band].mean() for band in range(3))
    assert np.bincount(bands).min() > 30
    assert low + 0.1 < middle < high and high > 0.9
