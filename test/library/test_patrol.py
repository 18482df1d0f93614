"""Goals, coverage, checks and looks, for a robot in a simulated flat."""

import dataclasses
import itertools
import json
import types

import numpy as np
import pytest

from helpers.rover import PERIOD, ROOMS, TABLE_Y, Rover, base_pose, mount, place_of
from helpers.stage import thing
from sal_ros import Config, Discovery, InputError, load_map, save_map
from sal_ros.config import Workspace
from sal_ros.data.candidate import Change
from sal_ros.geometry.box import transform
from sal_ros.io.messages.tf import PoseBuffer
from sal_ros.mapping.patrol.looks import Reason, list_looks
from sal_ros.simulation import shapes

CONFIG = Config(learned=False)


def robot_with(discovery, alter=lambda frame: frame):
    return Rover(lambda frame: discovery.process(alter(frame)))


def ids_of(discovery, robot):
    return {robot.flat.name_at(each.box.center): each.id for each in discovery.candidates()}


def age_at(coverage, *point):
    cell = transform(np.linalg.inv(coverage.origin), np.array(point))[1::-1] // coverage.resolution
    is_inside = ((cell >= 0) & (cell < coverage.ages.shape)).all()
    return coverage.ages[tuple(cell.astype(int))] if is_inside else np.nan


def follow(discovery, robot):
    followed = []
    while looks := discovery.look_next():
        followed.append(looks[0])
        assert len(followed) < 20
        robot.drive(*place_of(looks[0].goal.pose))
        robot.wait(2)
    return followed


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A round through two rooms, and its result folder. Tests must not give it further frames."""
    robot = robot_with(discovery := Discovery(CONFIG))
    robot.drive(ROOMS[1] + 0.6)
    save_map(discovery, folder := tmp_path_factory.mktemp("rounds") / "first")
    ids = ids_of(discovery, robot)
    return types.SimpleNamespace(discovery=discovery, robot=robot, folder=folder, ids=ids)


def restarted(first, alter=lambda frame: frame, **options):
    discovery = Discovery(CONFIG, map=load_map(first.folder), **options)
    robot = robot_with(discovery, alter)
    robot.stamp = first.robot.stamp + 100 * 10**9
    return discovery, robot


def test_a_goal_is_where_the_base_stood_and_points_a_sideways_camera_at_the_thing(first):
    discovery, robot = restarted(first)
    assert first.ids.keys() == robot.flat.things.keys()
    for name, id in first.ids.items():
        goal = first.discovery.goal(id)
        robot.place = place_of(goal.pose)
        assert first.robot.has_stood_at(*goal.position[:2]) and abs(goal.position[2]) < 1e-6
        assert abs(robot.bearing_of(name)) < 0.03
        assert discovery.goal(id).pose == pytest.approx(goal.pose, abs=1e-4)  # before any frame


@pytest.mark.parametrize("pan", [0.0, 2.5])
def test_once_the_head_has_turned_the_base_turns_to_make_up_for_it(first, pan):
    discovery, robot = restarted(first)
    robot.mount = mount(pan)
    robot.place[2] = -np.pi / 2 - pan
    robot.wait(1)
    robot.place = place_of(discovery.goal(first.ids["blue can"]).pose)
    assert first.robot.has_stood_at(*robot.place[:2]) and abs(robot.bearing_of("blue can")) < 0.03


def test_goals_and_coverage_follow_the_map_into_a_new_origin(first):
    shift = base_pose(7.0, -3.0, 1.0)
    discovery, robot = restarted(first, lambda f: dataclasses.replace(f, pose=shift @ f.pose))
    robot.drive(0.3)
    assert not discovery.is_lost
    id = first.ids["blue can"]  # It is in the other room.
    assert discovery.goal(id).pose == pytest.approx(shift @ first.discovery.goal(id).pose, abs=0.1)
    assert 100 < age_at(discovery.coverage(), *transform(shift, (ROOMS[1], TABLE_Y, 0))) < 104


def test_a_place_is_checked_when_the_thing_is_seen_there_or_found_gone(first):
    entries = json.loads((first.folder / "candidates.json").read_text())["candidates"]
    saved = {each["id"]: each["last_checked_ns"] for each in entries}
    assert all(each["last_checked_ns"] >= each["last_seen_ns"] for each in entries)
    discovery, robot = restarted(first)
    assert {each.id: each.last_checked_ns for each in discovery.candidates()} == saved
    robot.flat.take("bowl")
    robot.drive(0.3)
    for name, id in first.ids.items():
        candidate, is_here = discovery.candidate(id), name in ("bowl", "red can")
        assert candidate.is_checked == is_here
        expected = robot.stamp if is_here else saved[id]
        assert candidate.last_checked_ns == pytest.approx(expected, abs=2 * PERIOD, rel=0)
    discovery.hold(first.ids["red can"])
    ended = discovery.end_round()
    assert [(each.id, each.change) for each in ended.changes] == [(first.ids["bowl"], Change.GONE)]
    assert len(ended.unchecked) == 3 and discovery.candidate(first.ids["red can"]).is_held
    stale = {each.id for each in discovery.look_next() if each.reason is Reason.STALE}
    assert stale == {each.id for each in ended.unchecked}


def test_the_list_runs_out_although_a_place_is_hidden(first):
    discovery, robot = restarted(first)
    screen = thing(shapes.box(1.0, 0.02, 0.5), (90, 90, 90), 0, 0)
    robot.flat.put("screen", 0, 0.35, screen)
    robot.flat.things["screen"] = robot.flat.things["screen"].moved((0, 0.3, 0))
    follow(discovery, robot)
    ended = discovery.end_round()
    assert [each.id for each in ended.unchecked] == [first.ids["bowl"]]
    assert all(each.change is Change.ADDED for each in ended.changes)


def test_looks_by_age_doubt_and_floor(first):
    discovery, ids = first.discovery, first.ids
    assert not discovery.look_next()
    old = discovery.look_next(max_age=2.5)
    assert {each.id for each in old if each.reason is Reason.STALE} == {ids["bowl"], ids["red can"]}
    assert all(each.goal.target[0] < 1 for each in old)
    assert old[0].goal.position[0] > old[-1].goal.position[0]  # The robot is in the east.
    assert not discovery.look_next(2.5, unreachable=[each.goal.pose for each in old])
    floor = discovery.look_next(with_floors=True)
    assert floor and all(abs(each.goal.target[2]) < 0.05 for each in floor)
    doubtful = dataclasses.replace(discovery.candidate(ids["bowl"]), score=0.5)
    named = dataclasses.replace(discovery.candidate(ids["red can"]), score=0.5, label="soup")
    (look,) = list_looks(discovery.survey(), [doubtful, named])
    assert (look.reason, look.id) == (Reason.DOUBTFUL, ids["bowl"])
    with pytest.raises(InputError, match="max_age"):
        discovery.look_next(max_age=0)


def test_coverage_leaves_out_what_is_ignored_or_outside_the_workspace(first):
    options = {"workspace": Workspace(max_x=0.0), "workspace_frame": "map"}
    discovery, robot = restarted(first, **options)
    robot.drive(0.6)
    coverage = discovery.coverage()
    assert age_at(coverage, -0.2, TABLE_Y, 0) < 2
    assert coverage.origin[0, 3] + coverage.resolution * coverage.ages.shape[1] < 0.11

    left = np.tile(np.arange(320) < 160, (240, 1))  # The image's left is the east.
    robot = robot_with(
        discovery := Discovery(CONFIG), lambda f: dataclasses.replace(f, ignore=left)
    )
    robot.place[0] = -0.15
    robot.wait(2)
    assert not discovery.coverage().ages.size  # A glance does not count.
    robot.wait(3)
    coverage = discovery.coverage()
    assert age_at(coverage, -0.2, TABLE_Y, 0) == 0 and np.isnan(age_at(coverage, 0.2, TABLE_Y, 0))


def test_stamps_of_an_unrelated_clock_count_as_old(first):
    discovery, robot = restarted(first)
    robot.stamp = 10**12  # A simulator has started again.
    robot.drive(0.3)
    assert age_at(discovery.coverage(), ROOMS[1], TABLE_Y, 0) == np.inf
    assert first.ids["blue can"] in [each.id for each in discovery.look_next(max_age=1e6)]


def test_an_empty_map_has_nothing_to_look_at():
    discovery = Discovery(CONFIG)
    assert discovery.look_next() == [] and discovery.coverage().ages.shape == (0, 0)
    assert discovery.end_round().changes == []


def test_the_base_is_the_outermost_frame_that_is_named_like_one():
    poses, chain = (
        PoseBuffer(),
        ["map", "r/odom", "r/base_link", "arm_base_link", "hand", "optical"],
    )
    for parent, child in itertools.pairwise(chain):
        shift, turn = {"x": 1, "y": 0, "z": 0}, {"x": 0, "y": 0, "z": 0, "w": 1}
        parts = types.SimpleNamespace(**shift), types.SimpleNamespace(**turn)
        poses.add(
            parent, child, types.SimpleNamespace(translation=parts[0], rotation=parts[1]), None
        )
    assert [poses.mount(base, "optical", 0)[0, 3] for base in ("", "/hand")] == [3, 1]
    assert poses.mount("chassis", "optical", 0) is None and poses.mount("", "r/odom", 0) is None
