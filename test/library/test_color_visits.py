"""Second visits with a plain camera, without depth and without poses."""

import dataclasses

import numpy as np
import pytest

from helpers.cli import read_json, sal_ros
from helpers.masks import covering_id
from helpers.stage import GREEN, RED, ROOM, can, carton
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.data.candidate import Change
from sal_ros.discovery import LOST
from sal_ros.matching.identity import SAME, Cues, identify
from sal_ros.simulation.scene import Scene, look_at
from sal_ros.simulation.shots import film, orbit, random_still, table_top

THINGS = table_top().objects


def visit(things, poses, earlier=None):
    """Returns the discovery, and the candidate that most often covers each thing."""
    discovery, ids = Discovery(Config(use_depth=False, fps=6), map=earlier), []
    for shot in film(Scene([*things, *ROOM]), poses, zoom=0.5):
        labels = discovery.process(shot.frame).labels
        ids.append([covering_id(shot.labels == n + 1, labels) for n in range(len(things))])
    owners = np.zeros(discovery.next_id, int)
    for each in discovery.candidates():
        owners[[each.id, *each.merged]] = each.id
    counts = [np.bincount(column[column > 0], minlength=1) for column in owners[ids].T]
    return discovery, [int(each.argmax()) for each in counts]


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    discovery, ids = visit(THINGS, orbit(24))
    save_map(discovery, folder := tmp_path_factory.mktemp("visits") / "monday")
    assert len(set(ids) - {0}) == len(THINGS)
    return folder, ids


def changes(discovery):
    told = (Change.ADDED, Change.MOVED, Change.GONE)
    return {each.id: each.change for each in discovery.candidates() if each.change in told}


def test_things_are_known_again_and_nothing_has_changed(monday):
    folder, ids = monday
    discovery, now = visit(THINGS, orbit(20, sweep=1.1)[::-1], load_map(folder))
    assert now == ids and not discovery.is_lost and not changes(discovery)
    assert {each.unscaled_box.frame_id for each in discovery.candidates()} == {"sal_ros_unscaled_1"}


@pytest.mark.parametrize("taken", [1, 3])
def test_a_thing_that_was_taken_is_gone(monday, tmp_path, taken):
    folder, ids = monday
    rest = THINGS[:taken] + THINGS[taken + 1 :]
    discovery, now = visit(rest, orbit(20, sweep=1.1)[::-1], load_map(folder))
    assert now == ids[:taken] + ids[taken + 1 :]
    assert changes(discovery) == {ids[taken]: Change.GONE}

    save_map(discovery, tmp_path / "tuesday")
    entries = read_json(tmp_path / "tuesday/candidates.json")["candidates"]
    assert all(each["box"] is None and each["unscaled_box"] for each in entries)
    assert "1 gone" in sal_ros("diff", folder, tmp_path / "tuesday").stdout


def test_another_room_claims_no_change_and_says_that_it_is_lost(monday):
    discovery = Discovery(Config(fps=6), map=load_map(monday[0]))
    frame = dataclasses.replace(random_still(5, zoom=0.5).frame, depth=None)
    results = [discovery.process(frame) for _ in range(10)]
    assert LOST in results[-1].warnings and not changes(discovery)


def test_equal_things_in_different_places_stay_apart():
    things = [can(RED, -0.42, 0), can(RED, 0.42, 0), carton(GREEN, 0, 0.1), *THINGS[:2]]
    xs = np.linspace(-0.5, 0.5, 20)
    poses = [look_at((x, -0.5, 0.4), (x, 0, 0.05)) for x in (*xs, *xs[::-1])]
    discovery, ids = visit(things, poses)
    assert len(set(ids) - {0}) == len(things) and len(discovery.candidates()) <= len(things) + 1


def test_equal_embeddings_do_not_join_things_whose_places_lie_far_apart():
    cues = Cues(0.0, 0.99, embedding=0.97, offset=np.array([0.3, 2.0]), may_have_moved=True)
    assert (identify(cues).by_appearance > SAME).tolist() == [True, False]
