"""A node keeps its map through what TF, clocks and cameras do on a robot."""

import itertools

import numpy as np
import pytest
from nodes.patrol import Patrol
from nodes.rig import LATCHED, Robot, launched, xyz
from sal_ros.msg import Candidate, CandidateArray
from scipy.spatial.transform import Rotation

from helpers.bags import PERIOD, SECOND
from helpers.stage import can


@pytest.fixture(scope="module")
def node(shared_graph):
    return launched(shared_graph, world_frame="map", optical_frame="optical")


@pytest.fixture(scope="module")
def robot(shared_graph, shots):
    return Robot(shared_graph, shots)


@pytest.fixture
def patrol(node, robot):
    return Patrol(node, robot)


def test_the_map_follows_a_jump_of_tf_and_says_so(node, robot, patrol):
    ids = patrol.begin()
    # It comes in a pause of the camera, by which the node has let go of the last frame.
    node.graph.wait_until(
        lambda: all(each.state != Candidate.VISIBLE for each in node.listing().candidates)
    )
    node.await_fresh_status()
    corrections = node.count("map_corrections")
    robot.localisation[0, 3] = 0.3
    patrol.look(8)
    assert patrol.ids() == ids
    robot.film_until(lambda: node.count("map_corrections") > corrections)
    assert "off by 0.30 m. The map follows." in node.process.output


def test_while_tf_stalls_and_the_camera_turns_away_all_things_have_their_places(
    node, robot, patrol
):
    ids, world = patrol.begin(), patrol.world
    robot.delay, world.things[5] = None, can((150, 60, 170), 0.55, 0.1)
    for _ in range(10):
        world.pan -= 0.08
        patrol.look(1)
    patrol.look(5)
    robot.film_until(lambda: node.says("so motion is estimated"))
    during = patrol.ids()
    assert during.items() > ids.items() and node.figure("pose_source") == "estimated"

    robot.delay = 0
    for _ in range(10):
        world.pan += 0.08
        patrol.look(1)
    robot.film_until(node.is_well)
    assert patrol.ids() == during


def test_a_clock_that_steps_back_half_a_second_loses_nothing(node, robot, patrol):
    ids = patrol.begin()
    robot.drain(node.proposals)
    robot.stamps = itertools.count(next(robot.stamps) - SECOND // 2 - PERIOD // 3, PERIOD)
    patrol.look(8)
    assert patrol.ids() == ids
    assert "Time has jumped back" not in node.process.output


def test_boxes_stand_upright_before_a_camera_that_is_upside_down(node, patrol):
    patrol.world.roll = np.pi
    ids = patrol.begin()
    boxes = {each.id: each.box for each in node.listing().candidates}
    for number, height in {1: 0.12, 2: 0.18}.items():
        turn = (box := boxes[ids[number]]).center.orientation
        assert Rotation.from_quat([*xyz(turn), turn.w]).as_matrix()[2, 2] > 0.9999
        assert box.size.z == pytest.approx(height, abs=0.015)


def test_nothing_is_visible_once_the_camera_has_stopped(node, robot, patrol):
    ids = patrol.begin()
    latched = node.collect(CandidateArray, "candidates", LATCHED)

    def all_are(state):
        return latched and {each.state for each in latched[-1].candidates} == {state}

    robot.film_until(lambda: all_are(Candidate.VISIBLE))
    node.graph.wait_until(lambda: all_are(Candidate.OUT_OF_VIEW))
    robot.film_until(lambda: all_are(Candidate.VISIBLE))
    assert patrol.ids() == ids
