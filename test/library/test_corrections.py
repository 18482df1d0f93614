"""A user's corrections of a running map, and what later frames and visits make of them."""

import numpy as np
import pytest

from helpers.detections import BLUE, GREEN, Rig, Square, around
from helpers.missions import Mission
from sal_ros import Discovery, InputError, edit, load_map, save_map
from sal_ros.data.candidate import Change, State
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.io.results.files import read_candidates
from sal_ros.mapping.editor import MOST_EDITS
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.tracking.tracker import Tracker

LEFT, RIGHT = Square(x=60), Square(x=84, color=GREEN)
FAR = Square(x=135, color=BLUE)
with_and_without_depth = pytest.mark.parametrize("has_depth", [True, False])


def three(has_depth=True):
    rig = Rig(has_depth)
    assert rig.show(LEFT, RIGHT, FAR, frames=8) == [1, 2, 3]
    return rig


def next_visit(rig):
    later = Rig(rig.has_depth)
    later.map = ObjectMap(rig.map.snapshot(), visit=2)
    later.tracker = Tracker(iter(range(100, 200)))
    return later


def listing(rig):
    return {each.id: (each.merged, each.label) for each in rig.map.candidates()}


@with_and_without_depth
def test_a_rejected_thing_stays_away_in_this_visit_and_the_next(has_depth):
    rig = three(has_depth)
    rig.map.edits.reject(3)
    for each in (rig, later := next_visit(rig)):
        each.announced.clear()
        each.show(LEFT, RIGHT, frames=100)
        each.show(LEFT, RIGHT, FAR, frames=20)
        assert each.ids.keys() == {1, 2}
        assert [found.id for found in each.map.rejected()] == [3]
        assert 3 not in {view.candidate_id for view in each.announced}
    later.map.edits.undo()
    assert later.ids.keys() == {1, 2, 3}


def test_a_rejected_thing_is_remembered_though_later_looks_refute_it():
    rig = three()
    rig.map.edits.reject(3)
    rig.show(LEFT, RIGHT, Square(x=135, color=BLUE, quality=0.05), frames=150)
    later = next_visit(rig)
    later.show(LEFT, RIGHT, FAR, frames=20)
    assert later.ids.keys() == {1, 2}


def test_a_rejected_thing_stays_away_when_it_has_moved_but_another_in_its_place_is_listed():
    rig = three()
    rig.map.edits.reject(3)
    later = next_visit(rig)
    later.show(LEFT, RIGHT, frames=10)
    *_, moved = later.show(LEFT, RIGHT, Square(x=20, color=BLUE), frames=20)
    *_, new = later.show(LEFT, RIGHT, Square(x=20, color=BLUE), Square(x=135), frames=20)
    assert moved == 3 and later.ids.keys() == {1, 2, new}


@pytest.mark.parametrize("rejected", [1, 2])
def test_rejecting_a_copy_does_not_take_the_thing_itself_along(rejected):
    rig = Rig()
    rig.show(Square(), frames=6)
    rig.pose = around(world=CoordinateFrame("lost"))
    rig.show(frames=40)
    assert rig.show(Square(), frames=6) == [2]
    rig.map.edits.label(rejected, "junk")
    rig.map.edits.reject(rejected)
    rig.correct(around())
    rig.show(Square(), frames=20)
    assert listing(rig) == {3 - rejected: ((rejected,), None)}


def test_a_look_alike_that_was_taken_for_a_rejected_thing_is_listed_once_both_are_seen():
    rig = Rig()
    rig.show(Square(x=65), frames=6)
    rig.map.edits.reject(np.int32(1))
    rig.pose = around(x=0.1)
    rig.show(frames=5)
    assert rig.show(Square(x=120), frames=7) == [1] and not rig.ids
    assert rig.show(Square(x=50), Square(x=120), frames=6) == [1, 2]
    assert rig.ids.keys() == {2} and [each.id for each in rig.map.rejected()] == [1]


def test_a_user_s_merge_keeps_its_id_when_the_map_comes_to_agree():
    rig = Rig()
    rig.show(Square(), frames=6)
    rig.pose = around(world=CoordinateFrame("lost"))
    rig.show(frames=40)
    rig.show(Square(), frames=6)
    rig.map.edits.merge(2, 1)
    rig.correct(around())
    assert rig.show(Square(), frames=20) == [2] and len(rig.map.found_objects()) == 1
    assert "stays" in rig.map.edits.undo() and rig.ids == {2: (1,)}


@with_and_without_depth
def test_pieces_that_are_always_found_apart_stay_one(has_depth):
    rig = three(has_depth)
    rig.map.edits.label(1, "chair")
    rig.map.edits.suggest_label(2, "cushion", 0.9)
    rig.map.edits.merge(2, 1)
    for each in (rig, later := next_visit(rig)):
        each.show(LEFT, RIGHT, FAR, frames=20)
        assert {id: label for id, (_, label) in listing(each).items()} == {2: "chair", 3: None}
        assert 1 in each.ids[2]
    later.map.edits.undo()
    labels = {id: label for id, (_, label) in listing(later).items()}
    assert labels == {1: "chair", 2: "cushion", 3: None}


def test_a_merged_candidate_encloses_its_pieces():
    rig = three()
    pieces = rig.map.candidates([1, 2])
    rig.map.edits.merge(1, 2)
    (whole,) = rig.map.candidates([2])
    assert (whole.id, whole.merged, whole.sightings) == (1, (2,), 16)
    assert all(whole.box.contains(each.box.corners, 1e-6).all() for each in pieces)
    assert whole.box.size.max() == pytest.approx(44 / 150, abs=0.02)
    assert len(whole.cloud.points) == sum(len(each.cloud.points) for each in pieces)


def test_merging_what_has_gone_with_what_is_new_makes_a_move():
    rig = Rig()
    rig.show(Square(x=30), frames=8)
    later = next_visit(rig)
    (new,) = later.show(Square(x=130, color=BLUE), frames=20)
    gone, found = sorted(later.map.candidates(), key=lambda each: each.id)
    assert gone.state is State.GONE
    later.map.edits.merge(1, new)
    (whole,) = later.map.candidates()
    assert (whole.id, whole.state, whole.change) == (1, State.VISIBLE, Change.MOVED)
    assert whole.box.corners == pytest.approx(found.box.corners)
    assert whole.box_before.center == pytest.approx(gone.box.center)


def test_a_cleared_name_is_not_suggested_again_until_that_is_undone():
    rig = three()
    assert rig.map.edits.suggest_label(1, "toilet", 0.6)
    rig.map.edits.label(1, "")
    edits = next_visit(rig).map.edits
    assert not edits.suggest_label(1, "toilet", 0.6) and edits.label_of(1) is None
    edits.undo()
    assert edits.label_of(1) == ("toilet", 0.6, True) and edits.suggest_label(1, "bowl", 0.7)


def test_any_series_of_corrections_is_undone_step_by_step():
    rig, random = three(), np.random.default_rng(0)
    edits, states = rig.map.edits, []
    actions = [
        lambda id, other: edits.label(id, f"name {other}"),
        lambda id, other: edits.label(id, ""),
        lambda id, other: edits.reject(id),
        lambda id, other: edits.restore(id),
        lambda id, other: edits.split(id),
        edits.merge,
    ]
    for _ in range(300):
        before, count = listing(rig), len(edits.edits)
        try:
            actions[random.integers(len(actions))](*random.integers(1, 4, 2).tolist())
        except InputError:
            assert (listing(rig), len(edits.edits)) == (before, count)
        states += [before] * (len(edits.edits) - count)
    assert len(states) > 80
    for state in reversed(states):
        edits.undo()
        assert listing(rig) == state
    with pytest.raises(InputError, match="no correction to undo"):
        edits.undo()


def test_the_list_of_corrections_is_bounded_and_forgets_with_the_candidate():
    edits = three().map.edits
    for number in range(MOST_EDITS + 5):
        edits.label(1, str(number))
    edits.merge(1, 2)
    edits.reject(3)
    assert len(edits.edits) == MOST_EDITS
    assert edits.forget(2) == 1
    assert [each.message for each in edits.edits] == ["Rejected 3."]


@pytest.fixture(scope="module")
def first_visit():
    mission = Mission(has_poses=True)
    return mission.wait(8), mission.discovery.snapshot()


def correct(editor, ids):
    editor.label(ids[1], "soup")
    editor.merge(ids[2], ids[4])
    editor.reject(ids[3])


def test_a_running_map_and_a_finished_result_are_corrected_alike(first_visit, tmp_path):
    ids, saved = first_visit
    save_map(discovery := Discovery(map=saved), tmp_path / "finished")
    with edit(tmp_path / "finished") as editor:
        correct(editor, ids)
    correct(discovery, ids)
    save_map(discovery, tmp_path / "running")
    entries = read_candidates(tmp_path / "finished")
    assert entries == read_candidates(tmp_path / "running")
    for entry, known in zip(entries, discovery.candidates(), strict=True):
        assert [known.id, [*known.merged], known.label] == [
            entry[name] for name in ("id", "merged", "label")
        ]
        assert known.box.corners.mean(axis=0) == pytest.approx(entry["box"]["center"], abs=1e-3)
    whole = discovery.candidate(ids[4])
    assert sorted(c.id for c in discovery.near(whole.box.center, 9, "map")) == sorted(
        [ids[1], ids[2]]
    )
    with pytest.raises(InputError, match="was rejected"):
        discovery.candidate(ids[3])


@pytest.mark.parametrize("has_poses", [True, False])
def test_corrections_last_through_visits_and_can_then_be_undone(first_visit, has_poses, tmp_path):
    ids, saved = first_visit
    save_map(Discovery(map=saved), tmp_path / "first")
    with edit(tmp_path / "first") as editor:
        correct(editor, ids)
        assert editor.suggest_surface_label(1, "table", 0.8)
    mission = Mission(has_poses)
    mission.discovery, mission.world.bearing = Discovery(map=load_map(tmp_path / "first")), 0.4
    mission.wait(12)
    save_map(mission.discovery, tmp_path / "second")
    later = Discovery(map=load_map(tmp_path / "second"))
    assert {each.id: each.label for each in later.candidates()} == {ids[1]: "soup", ids[2]: None}
    assert later.surfaces()[0].label == "table"
    with edit(tmp_path / "second") as editor:
        for _ in range(3):
            editor.undo()
    entries = read_candidates(tmp_path / "second")
    assert {each["id"]: each["label"] for each in entries} == dict.fromkeys(ids.values())
    assert all(each["change"] == "unchanged" and each["views"] for each in entries)
