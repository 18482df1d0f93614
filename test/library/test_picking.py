"""Labels, holding, forgetting, and what a grasp planner needs."""

import dataclasses

import numpy as np
import pytest

from benchmarks import one_shot
from helpers.detections import Rig, Square
from helpers.missions import Mission, four_things
from helpers.stage import GREEN, RED, can, carton, thing
from sal_ros import Config, Discovery, InputError, load_map, save_map
from sal_ros.config import Workspace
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


def first_shot(things, elevation=0.6, **frame_fields):
    """The close-ups of a camera's only frame, by the things' numbers."""
    mission = Mission(has_poses=True)
    mission.world.things, mission.world.elevation = things, elevation
    mission.alter = lambda frame: dataclasses.replace(frame, **frame_fields)
    ids = mission.wait(1)
    assert not mission.candidates
    seen = {each.id: each for each in mission.results[-1].close_ups()}
    return {number: seen.get(id) for number, id in ids.items()}


def block(color, x, y, z, *size):
    return thing(shapes.box(*size), color, x, y).moved((0, 0, z))


TOWER = {1: block(RED, 0, 0, 0.06, 0.08, 0.08, 0.1), 2: block(GREEN, 0, 0, 0, 0.26, 0.2, 0.06)}
MUSHROOM = {1: block(RED, 0, 0, 0.15, 0.16, 0.14, 0.05), 2: block(GREEN, 0, 0, 0, 0.06, 0.06, 0.15)}
QUEUE = {1: block(RED, 0, 0.1, 0, 0.08, 0.06, 0.2), 2: block(GREEN, 0, -0.03, 0, 0.24, 0.05, 0.16)}


@pytest.mark.parametrize(
    ("things", "elevation", "foot", "top"),
    [
        (TOWER, 0.6, 0.06, 0.16),
        (TOWER, 1.55, 0.06, 0.16),
        ({1: carton(RED, 0, 0)}, 1.55, 0, 0.18),
        (MUSHROOM, 0.6, 0.15, 0.2),
        (QUEUE, 0.6, 0, 0.2),
    ],
    ids=["on another", "on another from above", "from above", "on a narrow one", "behind another"],
)
def test_one_shot_gives_a_part_s_box_and_what_it_rests_on(things, elevation, foot, top):
    part, *others = first_shot(things, elevation).values()
    assert part.rests_on == (others[0].id if foot else None)
    assert [each.rests_on for each in others] == [None] * len(others)
    assert part.support.point[2] == pytest.approx(foot, abs=0.01)
    assert part.support.normal[2] > 0.995
    heights = part.box.corners[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((foot, top), abs=0.012)
    assert part.box.center[:2] == pytest.approx(things[1].center[:2], abs=0.012)
    assert part.box.contains(part.points, 1e-9).all() and len(part.points) > 0.8 * part.mask.sum()


def test_one_shot_without_depth_has_only_masks():
    part = first_shot({1: carton(RED, 0, 0)}, depth=None)[1]
    assert part.mask.any() and part.points.shape == (0, 3)
    assert (part.box, part.support, part.rests_on) == (None, None, None)


def test_one_shot_leaves_out_what_is_ignored_or_outside_the_workspace():
    mission, ignore = Mission(has_poses=True), np.indices((240, 320))[1] < 130
    mission.discovery = Discovery(workspace=Workspace(max_x=0.18), workspace_frame="map")
    mission.alter = lambda frame: dataclasses.replace(frame, ignore=ignore)
    ids, seen = mission.wait(1), mission.results[-1].close_ups()
    assert {ids[2], ids[4]} <= {each.id for each in seen}
    assert not any(each.mask[ignore].any() or each.box.center[0] > 0.18 for each in seen)


def test_a_part_of_one_shot_can_be_held_saved_and_forgotten(tmp_path):
    mission = Mission(has_poses=True)
    ids, discovery = mission.wait(1), mission.discovery
    discovery.hold(ids[1])
    assert [(each.id, each.is_held) for each in discovery.candidates()] == [(ids[1], True)]
    save_map(discovery, tmp_path / "map")
    assert [each.id for each in Discovery(map=load_map(tmp_path / "map")).candidates()] == [ids[1]]
    assert discovery.forget(ids[1]) == ids[1]
    with pytest.raises(InputError, match="no candidate"):
        discovery.hold(ids[1])


def test_the_ids_of_one_shot_are_the_candidates_with_a_user_s_corrections():
    mission = Mission(has_poses=True)
    ids = mission.wait(1)
    assert mission.wait(7) == ids and mission.present == set(ids.values())
    mission.discovery.merge(ids[2], ids[4])
    mission.discovery.reject(ids[3])
    mission.wait(1)
    seen = {each.id: each for each in mission.results[-1].close_ups()}
    assert seen.keys() & set(ids.values()) == mission.present == {ids[1], ids[2]}
    assert all(seen[ids[2]].mask[mission.moment.labels == n].mean() > 0.8 for n in (2, 4))


def test_a_frame_is_detected_on_request():
    frame, discovery = four_things().shoot().frame, Discovery()
    results = [
        discovery.process(dataclasses.replace(frame, stamp_ns=number * 10**7), detect=number == 3)
        for number in (1, 2, 3)
    ]
    assert [each.is_propagated for each in results] == [False, True, False]
    assert all(sum(bool(each.support) for each in r.close_ups()) >= 4 for r in results)


def test_osd_as_a_triggered_camera(data):
    scores = one_shot.measure(data / "osd-test", Config())
    assert scores["parts"] == 140 and scores["parts_ready"] >= 95
    assert scores["parts_that_fit"] >= 90
