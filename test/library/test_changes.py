"""A candidate says where its object is now, and whether it is still there."""

import dataclasses

import numpy as np
import pytest

from benchmarks.missions import events
from helpers.detections import Rig, Square, around
from helpers.missions import Mission
from helpers.stage import BLUE, GREEN, RED, ROOM, Stage, can, carton, thing, view_from
from sal_ros.data.candidate import State
from sal_ros.simulation import shapes
from sal_ros.simulation.scene import Body
from sal_ros.simulation.sensor import Sensor

PURPLE = (150, 60, 170)
SIZE = (0.14, 0.05, 0.03)
SMALL = thing(shapes.box(0.07, 0.05, 0.04), RED, -0.22, -0.08)


def part(x=0.0, y=0.0, degrees=0.0, color=RED):
    return thing(shapes.box(*SIZE).rotated("z", np.radians(degrees)), color, x, y)


@pytest.mark.parametrize("was_seen_all_round", [False, True])
def test_a_box_follows_each_nudge_and_turn_within_5_mm_and_5_degrees(was_seen_all_round):
    stage, front = Stage(give_poses=True), view_from(0)
    others = {"can": can(BLUE, 0.25, 0.1)}
    for x, y, degrees in [
        (0.006, 0, 0),
        (0.018, 0, 0),
        (0.018, 0.012, 0),
        (0.048, 0.012, 0),
        (0.048, 0.012, 8),
        (0.048, 0.012, 50),
        (0.048, 0.012, 90),
        (0.048, 0.0, 90),
    ]:
        if not stage.results:
            bearings = range(-90, 1, 10) if was_seen_all_round else [0] * 6
            stage.play({"part": part(), **others}, [*map(view_from, bearings), front])
        stage.play({"part": part(x, y, degrees), **others}, [front] * 3)
        box = stage.candidate("part").box
        assert np.linalg.norm(box.center - (x, y, SIZE[2] / 2)) < 0.005
        assert box.size == pytest.approx(SIZE, abs=0.005)
        yaw = np.degrees(np.arctan2(box.rotation[1, 0], box.rotation[0, 0]))
        assert abs((yaw - degrees + 90) % 180 - 90) < 5


def test_a_carried_thing_s_box_keeps_up():
    mission = Mission()
    ids = mission.wait(8)
    for _ in range(12):
        mission.world.things[1] = mission.world.things[1].moved((0.004, 0.012, 0.012))
        assert mission.wait(1) == ids
        assert mission.misplacement(ids) < 0.04  # two frames' way
    mission.wait(2)
    mission.assert_inventory(ids)


def test_boxes_do_not_swell_with_poor_poses_and_depth_beside_the_colour():
    stage, rng = Stage(), np.random.default_rng(0)
    objects = {"can": can(RED, -0.1, 0), "carton": carton(GREEN, 0.12, 0.1)}
    show = stage.show

    def with_poor_pose(frame):
        pose = frame.pose.copy()
        pose[:3, 3] += rng.normal(0, 0.007, 3)
        return show(dataclasses.replace(frame, pose=pose))

    stage.show, stage._give_poses = with_poor_pose, True
    for offset in [(4, 0), (-3, 3), (0, -4)]:
        stage.play(
            objects,
            [view_from(d) for d in [*range(-60, 60, 10), *range(60, -60, -10)]],
            Sensor(offset=offset),
        )
    assert stage.candidate("can").box.size == pytest.approx((0.07, 0.07, 0.12), abs=0.02)
    assert stage.candidate("carton").box.size == pytest.approx((0.14, 0.06, 0.18), abs=0.02)


def screen(x, width):
    return Body(shapes.box(width, 0.01, 0.3).moved((x, -0.25, 0)), ROOM[0].material, False)


def swap_behind_a_screen(mission, new):
    mission.world.visitors = [screen(-0.18, 0.2)]
    mission.wait(5)
    del mission.world.things[1]
    mission.world.things |= {5: new} if new else {}
    mission.wait(2)
    mission.world.visitors = []
    return mission.wait(10)


@pytest.mark.parametrize(
    "new",
    [None, can(PURPLE, -0.22, -0.08), carton(RED, -0.22, -0.08), SMALL],
    ids=["nothing", "another colour", "larger", "smaller"],
)
def test_what_is_taken_or_swapped_out_of_sight_is_gone(new):
    mission = Mission()
    old = mission.wait(8)[1]
    ids = swap_behind_a_screen(mission, new)
    assert mission.candidates[old].state is State.GONE
    mission.assert_inventory(ids)


def test_what_is_half_hidden_and_then_taken_is_gone():
    mission = Mission()
    old = mission.wait(8)[1]
    mission.world.visitors = [screen(-0.25, 0.11)]
    mission.wait(10)
    del mission.world.things[1]
    mission.wait(6)
    assert mission.candidates[old].state is State.GONE


def test_a_flat_thing_that_is_taken_is_gone():
    mission = Mission()
    mission.world.things[1] = thing(shapes.box(0.18, 0.13, 0.006), RED, -0.22, -0.08)
    old = mission.wait(10)[1]
    del mission.world.things[1]
    mission.wait(6)
    assert mission.candidates[old].state is State.GONE


@pytest.mark.parametrize("x", [35, 125])
@pytest.mark.parametrize(("return_time", "id"), [(2.0, 2), (60.0, 1)])
def test_a_twin_that_is_fed_after_a_pick_is_a_new_part(x, return_time, id):
    rig = Rig(return_time=return_time)
    rig.show(Square(x=35), frames=5)
    rig.show(frames=30)
    assert rig.show(Square(x=x), frames=6) == [id]


def test_what_has_moved_between_two_visits_keeps_its_id():
    rig = Rig()
    rig.show(Square(), frames=5)
    for x, squares, frames in [(5, [], 400), (0, [], 50), (9, [Square()], 6)]:
        rig.pose = around(x=x)
        ids = rig.show(*squares, frames=frames)
    assert ids == [1]


def test_nothing_is_visible_during_a_pause():
    mission = Mission()
    ids = mission.wait(8)
    mission.discovery.pause()
    assert {each.state for each in mission.candidates.values()} == {State.OUT_OF_VIEW}
    assert mission.wait(1) == ids
    assert {each.state for each in mission.candidates.values()} == {State.VISIBLE}


@pytest.mark.parametrize("light", [0.3, 2.2, (1.3, 1, 0.6)])
@pytest.mark.parametrize("when", ["in sight", "while away", "in the dark"])
def test_ids_survive_other_light(light, when):
    mission = Mission(has_poses=when == "while away")
    ids, world = mission.wait(8), mission.world
    if when == "while away":
        world.pan = 2.5
        mission.wait(35)
    elif when == "in the dark":
        mission.play(events.the_lights_go_off_and_on)
    world.pan, world.light = 0.0, np.broadcast_to(light, 3)
    assert mission.wait(8) == ids
    world.light = np.ones(3)
    assert mission.wait(8) == ids
    mission.assert_inventory(ids)


def test_without_depth_too():
    mission = Mission(use_depth=False)
    ids, mission.world.light = mission.wait(10), np.full(3, 0.4)
    after = mission.wait(8)
    kept = [after[number] == id for number, id in ids.items() if id and after[number]]
    assert len(kept) >= 3 and all(kept)


@pytest.mark.parametrize("degrees", [90, 180, 235])
@pytest.mark.parametrize("world", ["map", "y up", "none"])
def test_boxes_stand_upright_however_the_camera_is_mounted(degrees, world):
    mission = Mission(has_poses=world != "none")
    mission.world.roll = np.radians(degrees)
    if world == "y up":
        y_up = np.eye(4)[[0, 2, 1, 3]] * [[1], [1], [-1], [1]]
        mission.alter = lambda f: dataclasses.replace(f, pose=y_up @ f.pose, world_frame="world")
    ids = mission.wait(8)
    mission.assert_inventory(ids)
    to_truth = mission.moment.pose @ np.linalg.inv(mission.results[-1].pose)
    for id, height in zip(ids.values(), (0.12, 0.18, 0.12, 0.18), strict=True):
        box = mission.candidates[id].box
        assert (to_truth[:3, :3] @ box.rotation)[2, 2] > (0.999999 if world == "map" else 0.995)
        assert box.size[2] == pytest.approx(height, abs=0.015)


def test_a_map_frame_that_is_the_first_camera_s_is_not_taken_for_level():
    mission = Mission(has_poses=True)
    mission.world.localisation = np.linalg.inv(mission.world.pose)
    for id in mission.wait(8).values():
        assert (mission.moment.pose[:3, :3] @ mission.candidates[id].box.rotation)[2, 2] > 0.995
