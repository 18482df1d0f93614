"""Between visits the frame is checked, and a change is claimed only where a look shows it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers.cli import read_json, sql
from helpers.detections import Rig, Square
from helpers.missions import Mission
from helpers.stage import RED, Stage, can, carton, thing, view_from
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.data.candidate import Change, State
from sal_ros.discovery import LOST
from sal_ros.geometry.box import transform
from sal_ros.io.results.ply import decode_ply
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.simulation import shapes

PURPLE = (150, 60, 170)


def motion(x=0.0, y=0.0, degrees=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = Rotation.from_euler("z", degrees, True).as_matrix(), (x, y)
    return matrix


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    mission, folder = Mission(has_poses=True), tmp_path_factory.mktemp("first")
    ids = mission.wait(8)
    mission.discovery.label(ids[1], "soup")
    save_map(mission.discovery, folder)
    return folder, ids


def next_visit(saved, seed=2, **settings):
    mission = Mission(has_poses=True, seed=seed)
    mission.discovery = Discovery(Config().updated(settings), map=saved)
    return mission


def changes(mission):
    return {id: each.change for id, each in mission.candidates.items()}


@pytest.mark.parametrize("error", [motion(0.04, -0.03, 1.5), motion(0.3), motion(3, -2, 120)])
def test_the_earlier_map_moves_into_today_s_frame(first, error):
    mission = next_visit(load_map(first[0]))
    mission.world.localisation, mission.world.bearing = error, 0.15
    assert mission.wait(10) == first[1]
    assert set(changes(mission).values()) == {Change.UNCHANGED}
    assert mission.results[-1].pose == pytest.approx(error @ mission.moment.pose)
    assert not mission.results[-1].warnings
    for number, id in first[1].items():
        place = transform(error, mission.world.things[number].center)
        assert mission.candidates[id].box_before.center == pytest.approx(place, abs=0.02)


def test_the_cloud_of_a_stored_candidate_moves_with_its_box(first, tmp_path):
    mission = next_visit(load_map(first[0]), **{"tracking.max_candidates": 1})
    mission.world.pan = 2.5
    mission.wait(1)
    save_map(mission.discovery, tmp_path / "stored")
    mission = next_visit(load_map(tmp_path / "stored"), min_score=1.0)
    mission.world.localisation = motion(1, 2, 90)
    mission.wait(3)
    save_map(mission.discovery, tmp_path / "moved")
    entries = read_json(tmp_path / "moved/candidates.json")["candidates"]
    for number, id in first[1].items():
        (entry,) = (each for each in entries if each["id"] == id)
        points, _ = decode_ply((tmp_path / "moved" / entry["points"]).read_bytes())
        place = transform(motion(1, 2, 90), mission.world.things[number].center)
        assert points.mean(axis=0) == pytest.approx(place, abs=0.06)


def test_another_place_under_the_same_frame_s_name_is_kept_apart(first):
    mission = next_visit(load_map(first[0]), seed=5)
    mission.world.things = {1: can(RED, -0.22, -0.08)}
    mission.world.localisation[2, 3] = -0.3
    new = mission.wait(10)[1]
    assert LOST in mission.results[-1].warnings
    assert changes(mission) == {
        new: Change.FIRST_SEEN,
        **dict.fromkeys(first[1].values(), Change.NOT_SEEN),
    }
    assert mission.candidates[first[1][1]].box.frame_id != mission.candidates[new].box.frame_id
    assert mission.candidates[new].label is None


def test_what_was_missed_is_first_seen_and_what_was_not_there_is_added(first, tmp_path):
    earlier = Discovery(map=load_map(first[0]))
    earlier.forget(first[1][2])
    mission = next_visit(earlier.snapshot())
    mission.world.things[5], mission.world.bearing = can(PURPLE, 0.3, -0.2), 0.2
    ids = mission.wait(10)
    assert (changes(mission)[ids[2]], changes(mission)[ids[5]]) == (Change.FIRST_SEEN, Change.ADDED)
    added = mission.candidates[ids[5]]
    assert [each.kind for each in added.history] == ["added"]
    pictures = added.earlier_view, added.views[0]
    empty, now = (each.image[each.mask].mean(axis=0) for each in pictures)
    assert np.linalg.norm(empty - now) > 30


def test_without_earlier_pictures_nothing_is_called_added(first):
    earlier = Discovery(Config().updated({"output.whole_frames": False}), map=load_map(first[0]))
    mission = next_visit(earlier.snapshot())
    mission.world.things[5] = can(PURPLE, 0.3, -0.2)
    del mission.world.things[3]
    ids = mission.wait(12)
    assert changes(mission)[ids[5]] is Change.FIRST_SEEN
    assert changes(mission)[first[1][3]] is Change.GONE


def test_in_a_first_visit_what_is_put_down_is_added():
    mission = Mission(has_poses=True)
    old = mission.wait(8)
    mission.world.things[5] = can(PURPLE, 0.3, -0.2)
    new = mission.wait(8)[5]
    assert changes(mission) == {new: Change.ADDED, **dict.fromkeys(old.values(), Change.FIRST_SEEN)}


@pytest.mark.parametrize(
    "newcomers",
    [
        [thing(shapes.bowl(0.08, 0.07), RED, -0.22, -0.05)],
        [can(RED, -0.3, 0.15), can(RED, 0.3, -0.2)],
    ],
    ids=["another shape in its place", "two that it may be"],
)
def test_a_label_stays_with_what_has_gone(first, newcomers):
    mission = next_visit(load_map(first[0]))
    del mission.world.things[1]
    mission.world.things |= dict(enumerate(newcomers, 5))
    ids = mission.wait(18)
    (soup,) = (each for each in mission.candidates.values() if each.label)
    assert (soup.id, soup.change) == (first[1][1], Change.GONE)
    assert {changes(mission)[id] for number, id in ids.items() if number >= 5} == {Change.ADDED}


def test_the_history_goes_on_through_visits_and_keeps_the_reason_of_a_merge(first, tmp_path):
    mission = next_visit(load_map(first[0]))
    mission.world.things[1] = mission.world.things[1].moved((-0.08, 0.25, 0))
    id = mission.wait(12)[1]
    save_map(mission.discovery, tmp_path)
    events = sql(tmp_path, f"SELECT kind, visit, reason FROM events WHERE object_id = {id}")
    assert [each[:2] for each in events[:2]] == [("first_seen", 1), ("labelled", 1)]
    assert events[-1][:2] == ("moved", 2)
    assert any(kind == "merged" and "appearance" in reason for kind, _, reason in events)


def test_gone_is_taken_back_if_the_place_shows_the_object_again():
    rig = Rig()
    rig.show(Square(), frames=6)
    rig.show(frames=5)
    rig.show(undetected=[Square()], frames=2)
    assert rig.map.candidates()[0].state is State.GONE
    rig.show(undetected=[Square()], frames=5)
    (candidate,) = rig.map.candidates()
    assert candidate.state is State.OUT_OF_VIEW
    assert [each.kind for each in candidate.history] == ["first_seen", "gone", "back"]


@pytest.mark.parametrize(("label", "listed"), [("", {}), ("mine", {1: ()})])
def test_a_later_visit_withdraws_what_it_refutes_unless_it_has_a_label(label, listed):
    earlier, rig = Rig(), Rig()
    earlier.show(Square(quality=0.6), frames=5)
    earlier.map.edits.label(1, label, 1.0)
    rig.map = ObjectMap(earlier.map.snapshot(), visit=2)
    for _ in range(40):
        rig.show(Square(quality=0.1))
        rig.show(undetected=[Square()], frames=2)
    assert rig.ids == listed


def test_surfaces_keep_their_ids_and_each_entry_says_what_it_is_on(first, tmp_path):
    before = read_json(first[0] / "candidates.json")
    (table,) = (each for each in before["surfaces"] if abs(each["height"]) < 0.01)
    assert {each["surface"] for each in before["candidates"]} == {table["id"]}
    mission = next_visit(load_map(first[0]))
    mission.world.bearing = 0.3
    mission.wait(8)
    assert {each.surface for each in mission.candidates.values()} == {table["id"]}
    save_map(mission.discovery, tmp_path)
    assert sql(tmp_path, "SELECT id FROM surfaces WHERE abs(height) < 0.01") == [(table["id"],)]


@pytest.mark.parametrize("has_depth", [True, False])
def test_equal_things_in_a_row_stay_apart(has_depth):
    """With depth, the images stop for three seconds while exact poses go on."""
    stage = Stage(Config(use_depth=has_depth), give_poses=has_depth)
    row = {x: carton(RED, x, 0) for x in np.arange(-0.5, 0.51, 0.2)}
    for step, x in enumerate(np.arange(-0.5, 0.51, 0.025)):
        pose = motion(x) @ view_from(0)
        pose[:3, 3] += 0.4 * pose[:3, 2]
        if has_depth and 12 <= step < 28:
            stage.seconds += 0.2
        else:
            stage.play(row, [pose])
    assert len({stage.candidate(x).id for x in row}) == len(row)
    assert not any(result.correction for result in stage.results)
