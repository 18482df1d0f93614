"""One node with two cameras, and an arm that knows only its services."""

import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Point
from nodes.rig import LATCHED, Driver, Remote, objects_of, points_of, xyz
from sal_ros.msg import Candidate, ObjectView, ProposalArray
from sal_ros.srv import (
    DetectObjects,
    FindCandidates,
    ForgetCandidate,
    GetCloseUp,
    HoldCandidate,
    ListCandidates,
    SetLabel,
)
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from helpers import unavailable
from helpers.bags import PERIOD, SECOND
from helpers.missions import four_things
from helpers.ros import every
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import header_fields, transform_fields
from sal_ros.nodes.output.messages import build, image_message

EXAMPLE = Path(__file__).parents[2] / "examples/planning_scene.py"
BEARINGS = {"front": 0.0, "side": 1.2}
CONFIG = """
/discovery:
  ros__parameters:
    cameras: [front, side]
    candidate_frames: true
    detections_in_world: true
    side: {color: {topic: /wrist/color/image_raw}, depth: {topic: /wrist/depth/image_raw}}
"""


class Cell:
    def __init__(self, graph, shots):
        (config := graph.folder / "cell.yaml").write_text(CONFIG)
        launch = graph.launch("discovery.launch.xml", config=config, world_frame="map")
        self.graph, self.node = graph, Remote(graph, "/discovery", launch.node("discovery"))
        self.drivers = {
            "front": Driver(graph, shots, "/front"),
            "side": Driver(graph, shots, "/wrist"),
        }
        self.proposals = {n: self.node.collect(ProposalArray, f"{n}/proposals") for n in BEARINGS}
        self.world, mounts = four_things(), []
        for name, self.world.bearing in BEARINGS.items():
            self.drivers[name].frame_id = name
            mounts += build(transform_fields(0, "map", name, self.world.pose)).transforms
        self._static = graph.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(TFMessage(transforms=mounts))

    def begin(self):
        """Returns the things' ids."""
        self.world = four_things()
        self.look(1)
        self.film_until(lambda: self.listing().header.frame_id == "map")
        assert self.node.call(Trigger, "reset").success
        self.look(10)
        return {number: self.at(thing.center)[0].id for number, thing in self.world.things.items()}

    def look(self, frames, cameras=BEARINGS):
        for name, self.world.bearing in BEARINGS.items():
            self.drivers[name].show(self.world.shoot())
        for _ in range(frames):
            for name in cameras:
                self.drivers[name].next_on(self.proposals[name])

    def film_until(self, condition, cameras=BEARINGS):
        film = every(PERIOD / SECOND, lambda: [self.drivers[name].send() for name in cameras])
        self.graph.wait_until(lambda: condition() or film())

    def listing(self):
        return self.node.call(ListCandidates, "list_candidates").candidates

    def at(self, place, radius=0.02, **more):
        point = Point(**dict(zip("xyz", map(float, place), strict=True)))
        answer = self.node.call(
            FindCandidates, "find_candidates", place=point, radius=radius, **more
        )
        assert answer.success
        return answer.candidates.candidates

    def close_up(self, id):
        answers = []
        self.film_until(
            lambda: (
                answers.append(self.node.call(GetCloseUp, "get_close_up", id=id))
                or answers[-1].success
            )
        )
        return answers[-1]


@pytest.fixture(scope="module")
def cell(shared_graph, shots):
    return Cell(shared_graph, shots)


def test_an_object_has_one_id_in_both_cameras_and_one_that_fails_stops_no_other(cell):
    ids = cell.begin()
    assert len(cell.listing().candidates) == len(set(ids.values())) == 4
    front, side = ({each.id for each in objects_of(cell.proposals[name][-1])} for name in BEARINGS)
    assert front == set(ids.values()) and len(side & front) >= 3

    statuses = {
        name: Remote(cell.graph, f"/discovery: {name}", cell.node.process) for name in BEARINGS
    }
    cell.film_until(
        lambda: (
            statuses["side"].says("/wrist/color/image_raw has a publisher")
            and statuses["front"].is_well()
            and "trouble with side" in cell.node.status.message
        ),
        ["front"],
    )
    assert statuses["front"].figure("pose_source") == "tf"
    cell.look(1, ["front"])
    assert {each.id for each in objects_of(cell.proposals["front"][-1])} == front


def test_each_camera_has_its_own_ignore_mask(cell):
    cell.begin()
    masks = cell.graph.node.create_publisher(Image, "/discovery/side/ignore_mask", LATCHED)

    def publish(value):
        masks.publish(
            image_message(build(header_fields(0, "")), np.full((24, 32), value, np.uint8))
        )

    publish(255)
    cell.film_until(lambda: not objects_of(cell.proposals["side"][-1]))
    cell.look(1)
    assert len(objects_of(cell.proposals["front"][-1])) >= 4
    publish(0)
    cell.film_until(lambda: objects_of(cell.proposals["side"][-1]))


def test_a_part_is_picked_from_the_services_alone(cell):
    node, ids = cell.node, cell.begin()
    (part,) = cell.at((-0.25, -0.1, 0.0), 0.1)
    seen = cell.close_up(part.id)
    points = points_of(seen.cloud)[0]
    assert (seen.header.frame_id, seen.mask.header.frame_id in BEARINGS) == ("map", True)
    truth = cell.drivers[seen.mask.header.frame_id].sent[stamp_ns(seen)].labels == 1
    mask = np.reshape(seen.mask.data, truth.shape) > 0
    assert (mask & truth).sum() > 0.85 * (mask | truth).sum() and len(points) > 0.8 * mask.sum()
    assert seen.has_support and xyz(seen.support_normal)[2] > 0.995 and seen.rests_on == 0
    heights = (points - xyz(seen.support_point)) @ xyz(seen.support_normal)
    top = points[heights > heights.max() - 0.012].mean(axis=0)
    assert top == pytest.approx([-0.22, -0.08, 0.12], abs=0.012)

    assert node.call(HoldCandidate, "hold", id=part.id).success
    del cell.world.things[1]
    cell.look(8)
    states = {each.id: each.state for each in cell.listing().candidates}
    assert states[part.id] == Candidate.OUT_OF_VIEW
    assert "No camera sees" in node.call(GetCloseUp, "get_close_up", id=part.id).message
    assert node.call(ForgetCandidate, "forget", id=part.id).success
    assert {each.id for each in cell.listing().candidates} == set(ids.values()) - {part.id}
    assert "no candidate" in node.call(ForgetCandidate, "forget", id=part.id).message
    assert not node.call(FindCandidates, "find_candidates", radius=float("nan")).success


def test_one_shot_comes_from_the_camera_that_is_asked(cell):
    ids = cell.begin()
    for name in BEARINGS:
        answer = cell.node.call(DetectObjects, "detect_objects", camera=name)
        assert answer.camera == name and stamp_ns(answer) in cell.drivers[name].sent
        (can,) = (each for each in answer.objects if each.id == ids[3])
        assert can.mask.header.frame_id == name and answer.header.frame_id == "map"
        assert xyz(can.box.center.position) == pytest.approx(cell.world.things[3].center, abs=0.015)
    assert "front or side" in cell.node.call(DetectObjects, "detect_objects", camera="top").message


def test_a_label_shows_everywhere_and_a_late_recogniser_gets_the_other_views(cell):
    node, ids = cell.node, cell.begin()
    assert not node.call(SetLabel, "set_label", id=ids[3], label="can", score=7.0).success
    assert node.call(SetLabel, "set_label", id=ids[3], label="Blue can", score=0.75).success
    assert [each.id for each in cell.at((0, 0, 0), 0.0, label="blue CAN")] == [ids[3]]
    views, markers = node.collect(ObjectView, "views"), node.collect(MarkerArray, "markers")
    cell.graph.wait_until(lambda: len(views) >= 3 and markers)
    assert {view.candidate_id for view in views} == set(ids.values()) - {ids[3]}
    assert f"{ids[3]} Blue can" in [each.text for each in markers[-1].markers]

    solid, frames = (
        node.collect(Detection3DArray, "front/detections_3d"),
        cell.graph.collect(TFMessage, "/tf"),
    )
    cell.film_until(lambda: solid and frames)
    (found,) = (each for each in solid[-1].detections if each.id == str(ids[3]))
    assert [each.hypothesis.class_id for each in found.results] == ["Blue can", "object"]
    assert found.results[0].hypothesis.score == 0.75 and solid[-1].header.frame_id == "map"
    (link,) = (t for t in frames[-1].transforms if t.child_frame_id == f"discovery/object_{ids[3]}")
    for place in (found.bbox.center.position, link.transform.translation):
        assert xyz(place) == pytest.approx(cell.world.things[3].center, abs=0.015)


def test_the_example_keeps_a_planning_scene(cell):
    try:
        from moveit_msgs.msg import CollisionObject, PlanningScene
    except ImportError:
        unavailable("moveit_msgs is not installed")
    ids, example = cell.begin(), cell.graph.run(sys.executable, EXAMPLE)
    updates = cell.graph.collect(PlanningScene, "/planning_scene")

    def scene(kind="object"):
        last = {each.id: each for diff in updates for each in diff.world.collision_objects}
        added = (each for each in last.values() if each.operation == CollisionObject.ADD)
        return {each.id: each for each in added if each.id.startswith(kind)}

    cell.graph.wait_until(lambda: scene().keys() == {f"object_{id}" for id in ids.values()})
    carton = scene()[f"object_{ids[2]}"]
    assert carton.header.frame_id == "map" and carton.primitive_poses[0].orientation.w == 1
    assert carton.primitives[0].dimensions == pytest.approx([0.14, 0.06, 0.18], abs=0.015)
    cell.graph.wait_until(lambda: scene("surface"))
    assert min(abs(each.pose.position.z) for each in scene("surface").values()) < 0.005

    assert cell.node.call(HoldCandidate, "hold", id=ids[4]).success
    del cell.world.things[3]
    cell.world.things[1] = cell.world.things[1].moved((0.04, 0, 0))
    cell.look(8)
    cell.graph.wait_until(lambda: scene().keys() == {f"object_{ids[1]}", f"object_{ids[2]}"})
    cell.graph.wait_until(lambda: abs(scene()[f"object_{ids[1]}"].pose.position.x + 0.18) < 0.01)
    assert example.interrupt() == 0
