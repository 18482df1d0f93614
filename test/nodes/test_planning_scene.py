"""Everything reaches a subscriber that has MoveIt's QoS, however late or busy that is."""

import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Point, Vector3
from nodes.rig import LATCHED, xyz
from rclpy.qos import qos_profile_services_default
from sal_ros.msg import Candidate, CandidateArray, Surface, SurfaceArray
from scipy.spatial.transform import Rotation

from helpers import unavailable

try:
    from moveit_msgs.msg import CollisionObject, PlanningScene
except ImportError:
    unavailable("moveit_msgs is not installed")

EXAMPLE = Path(__file__).parents[2] / "examples/planning_scene.py"
IDS = range(1, 251)


class MoveIt:
    """A node that applies scene diffs as MoveIt's scene monitor does, but only when it is spun."""

    def __init__(self, graph):
        import rclpy

        self.places = {}
        self.node = rclpy.create_node("move_group", context=graph.node.context)
        self.node.create_subscription(
            PlanningScene, "planning_scene", self._apply, qos_profile_services_default
        )

    def _apply(self, scene):
        assert scene.is_diff and scene.robot_state.is_diff
        for each in scene.world.collision_objects:
            self.places.pop(each.id, None)
            if each.operation == CollisionObject.ADD:
                assert each.header.frame_id == "base_link"
                self.places[each.id] = each.pose.position.x


def listing(ids, x):
    message = CandidateArray(candidates=[Candidate(id=id) for id in ids])
    message.header.frame_id = "base_link"
    for each in message.candidates:
        each.box.valid, each.box.center.position.x = True, x
    return message


@pytest.fixture
def show(graph):
    """Start the example. The function lists boxes at `x`, and waits until they are sent."""
    graph.run(sys.executable, EXAMPLE)
    candidates = graph.node.create_publisher(CandidateArray, "/discovery/candidates", LATCHED)
    diffs = graph.collect(PlanningScene, "/planning_scene")

    def show(ids, x):
        candidates.publish(listing(ids, x))
        graph.wait_until(
            lambda: diffs and diffs[-1].world.collision_objects[-1].pose.position.x == x
        )

    return show


def test_a_late_a_busy_and_a_restarted_moveit_have_every_box(graph, show):
    def catch_up(moveit, ids, x):
        graph.executor.add_node(moveit.node)
        graph.wait_until(lambda: moveit.places == {f"object_{id}": x for id in ids}, timeout=60)
        graph.executor.remove_node(moveit.node)

    show(IDS, 0.0)
    late = MoveIt(graph)
    catch_up(late, IDS, 0.0)

    for step in range(1, 14):  # The diff with the removals is pushed out of MoveIt's queue.
        show(IDS[:35], float(step))
    catch_up(late, IDS[:35], 13.0)

    late.node.destroy_node()
    restarted = MoveIt(graph)
    catch_up(restarted, IDS[:35], 13.0)
    restarted.node.destroy_node()


def test_a_concave_surface_is_a_slab_just_below_it_until_it_goes(graph):
    graph.run(sys.executable, EXAMPLE)
    surfaces = graph.node.create_publisher(SurfaceArray, "/discovery/surfaces", LATCHED)
    diffs = graph.collect(PlanningScene, "/planning_scene")
    tilt = Rotation.from_euler("xz", [2.3, 0.4])  # as in a camera's frame
    corners = [(0, 0), (2, 0), (2, 1), (1.5, 1), (1.5, 0.4), (0.5, 0.4), (0.5, 1), (0, 1)]
    counter = Surface(id=3, up=Vector3(**dict(zip("xyz", tilt.apply([0, 0, 1]), strict=True))))
    for corner in corners:
        counter.outline.append(Point(**dict(zip("xyz", tilt.apply([*corner, 0.9]), strict=True))))
    message = SurfaceArray(surfaces=[counter])
    message.header.frame_id = "camera"
    surfaces.publish(message)
    graph.wait_until(lambda: diffs)
    (slab,) = diffs[-1].world.collision_objects
    assert (slab.id, slab.header.frame_id) == ("surface_3", "camera")
    assert slab.operation == CollisionObject.ADD

    def collides(*point):
        turn = Rotation.from_quat([*xyz(slab.pose.orientation), slab.pose.orientation.w])
        own = turn.inv().apply(tilt.apply(point) - xyz(slab.pose.position))
        boxes = zip(slab.primitives, slab.primitive_poses, strict=True)
        return any(
            (2 * abs(own - xyz(p.position)) <= np.array(b.dimensions)).all() for b, p in boxes
        )

    assert all(
        collides(x, y, 0.88) for x, y in [(0.02, 0.02), (1, 0.37), (0.48, 0.91), (1.98, 0.98)]
    )
    assert not any(
        collides(x, y, 0.88) for x, y in [(1, 0.43), (0.52, 0.91), (2.02, 0.5), (1, -0.02)]
    )
    assert not collides(1, 0.22, 0.895)

    surfaces.publish(SurfaceArray())
    graph.wait_until(
        lambda: diffs[-1].world.collision_objects[0].operation == CollisionObject.REMOVE
    )
