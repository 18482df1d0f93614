"""A second visit goes on from the first one's map."""

import dataclasses
import shutil

import numpy as np
import pytest

from benchmarks.halves import GAP, in_two_runs
from helpers.cli import contents, copies_before_each_change, read_json
from helpers.missions import Mission
from helpers.stage import BLUE, can
from sal_ros import Config, Discovery, InputError, load_map, save_map
from sal_ros.data.candidate import Change, State
from sal_ros.discovery import LOST
from sal_ros.io.results import candidate_store
from sal_ros.io.results.folder import Checkpoint, CheckpointTimer, ResultFolder
from sal_ros.io.sources import open_source

PURPLE = (150, 60, 170)


@pytest.fixture(scope="module")
def first_visits(tmp_path_factory):
    """With and without poses: the folder, the things' ids and the mission."""
    visits = {}
    for has_poses in (True, False):
        mission, folder = Mission(has_poses), tmp_path_factory.mktemp("first")
        ids = mission.wait(8)
        mission.discovery.label(ids[1], "tomato soup", 0.75)
        save_map(mission.discovery, folder)
        visits[has_poses] = folder, ids, mission
    return visits


def second_visit(folder, has_poses, bearing=0.4, **settings):
    mission = Mission(has_poses)
    mission.discovery = Discovery(Config().updated(settings), map=load_map(folder))
    mission.world.bearing, mission.world.light = bearing, np.array([0.7, 0.6, 0.5])
    return mission


def test_a_loaded_map_lists_what_was_saved(first_visits):
    folder, ids, mission = first_visits[True]
    before, loaded = contents(folder), Discovery(map=load_map(folder))
    assert contents(folder) == before
    for old, new in zip(mission.discovery.candidates(), loaded.candidates(), strict=True):
        facts = ("id", "merged", "score", "sightings", "last_seen_ns", "label", "label_score")
        assert [getattr(new, each) for each in facts] == [getattr(old, each) for each in facts]
        assert (new.state, new.change) == (State.OUT_OF_VIEW, Change.NOT_SEEN)
        assert new.box.corners == pytest.approx(old.box.corners)
        assert new.cloud.points == pytest.approx(old.cloud.points, abs=1e-6)
        for ours, theirs in zip(new.views, old.views, strict=True):
            assert np.array_equal(ours.image, theirs.image) and np.array_equal(
                ours.mask, theirs.mask
            )
            assert (ours.camera, ours.world_frame) == (theirs.camera, "map")
            assert ours.pose == pytest.approx(theirs.pose)
            assert ours.box.size == pytest.approx(theirs.box.size, abs=1e-4)
    assert loaded.candidate(ids[1]).label == "tomato soup"


@pytest.mark.parametrize("had_poses", [True, False])
@pytest.mark.parametrize("has_poses", [True, False])
def test_from_another_start_and_in_other_light_the_ids_go_on(first_visits, had_poses, has_poses):
    folder, ids, _ = first_visits[had_poses]
    mission = second_visit(folder, has_poses)
    assert mission.wait(12) == ids
    mission.assert_inventory(ids, 0.03)
    assert {each.change for each in mission.candidates.values()} == {Change.UNCHANGED}
    assert not mission.results[-1].warnings


def test_changes_are_told_and_a_label_follows_its_object(first_visits):
    folder, ids, first = first_visits[True]
    mission = second_visit(folder, True, bearing=0.2)
    things = mission.world.things
    things[1], things[5] = things[1].moved((-0.08, 0.25, 0)), can(PURPLE, 0.3, -0.2)
    del things[3]
    now = mission.wait(12)
    assert now[5] >= first.discovery.next_id
    assert {id: each.change for id, each in mission.candidates.items()} == {
        ids[1]: Change.MOVED,
        ids[2]: Change.UNCHANGED,
        ids[3]: Change.GONE,
        ids[4]: Change.UNCHANGED,
        now[5]: Change.ADDED,
    }
    moved, gone = mission.candidates[ids[1]], mission.candidates[ids[3]]
    assert moved.label == "tomato soup"
    assert moved.box.center - moved.box_before.center == pytest.approx([-0.08, 0.25, 0], abs=0.02)
    middle = gone.latest_view.image[gone.latest_view.mask].mean(axis=0)
    assert middle.argmax() != np.argmax(BLUE)


def test_another_room_is_not_taken_for_the_known_one_and_that_is_said(first_visits):
    folder, ids, _ = first_visits[False]
    mission = Mission(seed=5)
    mission.world.things = {1: can(PURPLE, 0, 0)}
    mission.discovery = Discovery(map=load_map(folder))
    new = mission.wait(10)[1]
    assert LOST in mission.results[-1].warnings
    changes = {id: each.change for id, each in mission.candidates.items()}
    assert changes == {new: Change.FIRST_SEEN, **dict.fromkeys(ids.values(), Change.NOT_SEEN)}


def test_a_jump_of_today_s_poses_does_not_move_what_yesterday_saw(first_visits):
    folder, ids, first = first_visits[True]
    mission = second_visit(folder, True)
    mission.world.pan, mission.world.localisation[0, 3] = 2.5, 0.3
    mission.wait(4)
    mission.world.localisation[0, 3] = 0
    mission.wait(2)
    assert max(result.correction for result in mission.results) > 0.2
    for id in ids.values():
        assert mission.candidates[id].box.center == pytest.approx(first.candidates[id].box.center)


def test_stored_candidates_keep_their_pictures_and_labels_from_visit_to_visit(
    first_visits, tmp_path, monkeypatch
):
    monkeypatch.setattr(candidate_store, "MOST_COPIED", 1)
    folder, ids, _ = first_visits[True]
    shutil.copytree(folder, tmp_path / "0")
    for number in (1, 2):
        mission = second_visit(tmp_path / str(number - 1), True, **{"tracking.max_candidates": 1})
        mission.world.pan = 2.5
        mission.wait(1)
        save_map(mission.discovery, tmp_path / str(number))
        shutil.rmtree(tmp_path / str(number - 1))
    assert sum(bool(each.views) for each in mission.candidates.values()) == 1
    entries = {each["id"]: each for each in read_json(tmp_path / "2/candidates.json")["candidates"]}
    assert entries.keys() == set(ids.values()) and entries[ids[1]]["label"] == "tomato soup"
    for entry in entries.values():
        for name in (entry["points"], entry["views"][0]["image"]):
            assert (tmp_path / "2" / name).read_bytes()
    assert second_visit(tmp_path / "2", True).wait(10) == ids


def test_a_kill_at_any_moment_leaves_a_whole_map_whose_ids_are_fresh(tmp_path):
    mission, out = Mission(has_poses=True), tmp_path / "out"
    ids, timer = mission.wait(8), CheckpointTimer(mission.discovery)
    folder = ResultFolder(out, Config(), {})
    folder.save(timer.take())
    mission.world.things[5], mission.world.bearing = can(PURPLE, 0.3, -0.2), 0.15
    mission.discovery.forget(ids[2])
    later = mission.wait(8)

    with copies_before_each_change(out, tmp_path) as copies:
        folder.retire([], [ids[2]])
        folder.save(Checkpoint.of(mission.discovery))
    survivors = []
    for copy in copies:
        resumed = Discovery(map=load_map(copy))
        assert all(each.views for each in resumed.candidates())
        assert resumed.next_id >= mission.discovery.next_id
        found = {each.id for each in resumed.candidates()}
        survivors.append([{*ids.values()}, {*later.values()}].index(found))
    assert survivors == sorted(survivors) and {*survivors} == {0, 1}


def test_the_earlier_folder_is_replaced_only_on_request(first_visits, tmp_path):
    folder = shutil.copytree(first_visits[True][0], tmp_path / "map")
    with pytest.raises(InputError, match="load_map"):
        Discovery(map=folder)
    discovery = Discovery(map=load_map(folder))
    with pytest.raises(InputError, match="left as it is"):
        save_map(discovery, folder)
    discovery.forget(discovery.candidates()[0].id)
    save_map(discovery, folder, overwrite=True)
    assert [len(each.views) for each in Discovery(map=load_map(folder)).candidates()] == [1] * 3


def test_the_kitchen_in_two_runs_scores_as_in_one(data, kitchen):
    frames = list(open_source(kitchen).frames())
    scores = in_two_runs(frames, data / "washington-masks/kitchen_small_1", GAP)
    assert scores["id_recall"] >= 85 and scores["duplicate_candidates"] <= 2
    assert scores["moved"] + scores["gone"] <= 1


def test_the_room_s_second_half_finds_its_place_without_poses(data):
    frames = [dataclasses.replace(f, pose=None) for f in open_source(data / "redkitchen").frames()]
    scores = in_two_runs(frames, data / "model-labelled/redkitchen")
    assert scores["with_one_id"] >= 0.9 * scores["found_in_both"] > 10
