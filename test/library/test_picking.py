"""Labels, holding, forgetting, and what a grasp planner needs."""

import numpy as np
import pytest

from helpers.detections import Rig, Square
from helpers.missions import Mission
from helpers.stage import GREEN, RED, can, thing
from sal_ros import Discovery, InputError, load_map, save_map
from sal_ros.data.candidate import State
from sal_ros.simulation import shapes


@pytest.mark.parametrize("height", [0.0, 0.08])
def test_a_close_up_has_the_surface_s_points_and_the_plane_beneath(height):
    mission = Mission(has_poses=True)
    mission.world.things = {1: can(RED, 0, 0).moved((0, 0, height))}
    if height:
        mission.world.things[2] = thing(shapes.box(0.3, 0.22, height), GREEN, 0, 0)
    id = mission.wait(8)[1]
    seen = mission.results[-1].close_up(id)
    assert seen.frame_id == "map" and len(seen.points) > 0.85 * seen.mask.sum()
    assert np.hypot(*seen.points[:, :2].T).max() < 0.06
    assert np.quantile(seen.points[:, 2], [0.02, 0.98]) == pytest.approx(
        [height, height + 0.12], abs=0.012
    )
    assert seen.support.point == pytest.approx([0, 0, height], abs=0.01)
    assert seen.support.point[2] == pytest.approx(height, abs=0.003)
    assert seen.support.normal @ (0, 0, 1) > np.cos(np.radians(3))


def test_what_hangs_in_the_air_has_no_support():
    mission = Mission(has_poses=True)
    mission.world.things = {1: can(RED, 0, 0).moved((0, 0, 0.15))}
    id = mission.wait(8)[1]
    assert mission.results[-1].close_up(id).support is None


def test_a_given_label_outlives_a_merge_and_answers_to_both_ids():
    rig = Rig(return_time=60.0)
    rig.show(Square(x=35), frames=5)
    rig.show(Square(x=125), undetected=[Square(x=35)], frames=5)
    rig.map.edits.suggest_label(1, "cup", 0.95)
    rig.map.edits.label(2, "mug", 0.9)
    rig.show(Square(x=125), frames=6)
    (candidate,) = rig.map.candidates()
    assert (candidate.id, candidate.merged, candidate.label) == (1, (2,), "mug")
    rig.map.edits.label(2, "", 0)
    assert rig.map.candidates()[0].label is None


@pytest.mark.parametrize(
    ("id", "text", "score"), [(9, "mug", 1), (1, "a\nb", 1), (1, "x" * 201, 1), (1, "mug", np.nan)]
)
def test_a_bad_label_is_refused(id, text, score):
    rig = Rig()
    rig.show(Square(), frames=5)
    with pytest.raises(InputError):
        rig.map.edits.label(id, text, score)


def test_a_held_part_is_not_gone_and_keeps_its_id_but_the_next_in_its_place_is_new():
    rig = Rig()
    rig.show(Square(x=35), frames=5)
    rig.map.edits.hold(1, True, 0.5)
    rig.show(frames=50)
    assert [(each.state, each.is_held) for each in rig.map.candidates()] == [
        (State.OUT_OF_VIEW, True)
    ]
    assert rig.show(Square(x=35), frames=6) == [2]
    assert rig.show(Square(x=35), Square(x=125), frames=6) == [2, 1]


def test_one_that_is_let_go_out_of_sight_is_gone():
    rig = Rig()
    rig.show(Square(), frames=5)
    rig.map.edits.hold(1, True, 0.5)
    rig.show(frames=10)
    rig.map.edits.hold(1, False, 1.5)
    assert rig.map.candidates()[0].state is State.GONE


def test_a_hold_ends_with_a_restart(tmp_path):
    mission = Mission(has_poses=True)
    ids, things = mission.wait(8), mission.world.things
    for number in (1, 2, 3):
        mission.discovery.hold(ids[number])
    put_back, _ = things.pop(2), things.pop(3)
    mission.wait(8)
    save_map(mission.discovery, tmp_path / "before")

    things[2], mission.discovery = put_back, Discovery(map=load_map(tmp_path / "before"))
    assert not any(each.is_held for each in mission.candidates.values())
    save_map(mission.discovery, tmp_path / "after")
    assert '"held": true' not in (tmp_path / "after/candidates.json").read_text()
    assert mission.wait(8) == {number: ids[number] for number in (1, 2, 4)}
    assert mission.present == {ids[1], ids[2], ids[4]}


def test_those_near_a_place_come_nearest_first_and_a_forgotten_one_returns_as_new():
    mission = Mission(has_poses=True)
    ids, discovery = mission.wait(8), mission.discovery
    assert [each.id for each in discovery.near((0.24, -0.14, 0.05), 0.17, "map")] == [
        ids[4],
        ids[3],
    ]
    assert discovery.near((0.24, -0.1, 0.05), 9, "odom") == []
    discovery.forget(ids[3])
    assert ids[3] not in mission.candidates
    assert mission.wait(8)[3] > max(ids.values())
