#!/usr/bin/env python3
"""Keeps each candidate in MoveIt's planning scene as `object_ID`, and each surface as `surface_ID`.

python3 planning_scene.py --ros-args -p discovery:=/discovery

Held candidates are left out of the scene, so that you can attach them to the gripper yourself.
"""

import math
import signal
import time

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion
from moveit_msgs.msg import CollisionObject, PlanningScene
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sal_ros.msg import AnnotationArray, Candidate, CandidateArray, Surface, SurfaceArray
from scipy.spatial.transform import Rotation
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

PERIOD = 0.2  # seconds
# The smallest change that is sent, in metres or quaternion components. Each update makes MoveIt
# check its plans again.
NOTICEABLE = 0.003
THINNEST = 0.002  # metres
# Metres from a surface down to its slab. Otherwise a grasped part, or a robot that stands on the
# surface, would be in collision from the start.
CLEARANCE = 0.01
SLAB = 0.02  # metres of thickness
STRIP, MOST_STRIPS = 0.05, 100  # A slab is made of boxes of this width in metres, or of so many.
REFRESH = 5.0  # seconds; MoveIt drops a box for as long as it does not know the box's frame
MOVEIT_QUEUE = 10  # messages; a busy MoveIt keeps only the last so many
REMOVAL_REPEATS = 5


def add_box(solid: CollisionObject, center: list[float], sides: list[float]) -> None:
    """Add a box to a collision object, in that object's own coordinates."""
    sides = [max(side, THINNEST) for side in sides]
    solid.primitives.append(SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides))
    solid.primitive_poses.append(Pose(position=Point(x=center[0], y=center[1], z=center[2])))


def box_of(candidate: Candidate, header: Header) -> CollisionObject:
    """Return the message that adds a candidate's box, or replaces the object of the same name."""
    solid = CollisionObject(header=header, id=f"object_{candidate.id}", pose=candidate.box.center)
    add_box(solid, [0.0, 0.0, 0.0], xyz(candidate.box.size))
    return solid


def slab_of(surface: Surface, header: Header) -> CollisionObject:
    """Return a surface as strips side by side, since MoveIt has no solid of a concave outline."""
    corners, up = np.array([xyz(each) for each in surface.outline]), np.array(xyz(surface.up))
    longest = max(np.roll(corners, -1, axis=0) - corners, key=np.linalg.norm)
    across = np.cross(up, longest) / np.linalg.norm(longest)
    axes = np.column_stack([np.cross(across, up), across, up])
    solid = CollisionObject(header=header, id=f"surface_{surface.id}")
    x, y, z, w = Rotation.from_matrix(axes).as_quat().tolist()
    solid.pose = Pose(position=surface.outline[0], orientation=Quaternion(x=x, y=y, z=z, w=w))
    starts = (corners - corners[0]) @ axes
    edges, low, span = (
        np.roll(starts, -1, axis=0) - starts,
        starts[:, 1].min(),
        np.ptp(starts[:, 1]),
    )
    count = min(math.ceil(span / STRIP), MOST_STRIPS)
    for y in (low + (np.arange(count) + 0.5) * span / count).tolist():
        is_crossed = (starts[:, 1] > y) != (np.roll(starts[:, 1], -1) > y)
        start, edge = starts[is_crossed], edges[is_crossed]
        crossings = np.sort(start[:, 0] + (y - start[:, 1]) * edge[:, 0] / edge[:, 1])
        for left, right in crossings.reshape(-1, 2).tolist():
            center = [(left + right) / 2, y, -CLEARANCE - SLAB / 2]
            add_box(solid, center, [right - left, float(span / count), SLAB])
    return solid


def xyz(vector: Point) -> list[float]:
    """Return the coordinates of a point or a vector."""
    return [vector.x, vector.y, vector.z]


def numbers(solid: CollisionObject) -> list[float]:
    """Return a collision object's pose, and the places and sizes of its boxes."""
    found = [*xyz(solid.pose.position), *xyz(solid.pose.orientation), solid.pose.orientation.w]
    for box, pose in zip(solid.primitives, solid.primitive_poses, strict=True):
        found += [*xyz(pose.position), *box.dimensions]
    return found


def differ(first: CollisionObject, second: CollisionObject) -> bool:
    """Return whether two collision objects differ noticeably."""
    if first is second:
        return False
    is_alike = len(first.primitives) == len(second.primitives)
    return not is_alike or math.dist(numbers(first), numbers(second)) > NOTICEABLE


class SceneUpdater(Node):
    """Publishes the candidates' boxes and the surfaces as diffs of MoveIt's planning scene."""

    def __init__(self) -> None:
        super().__init__("sal_ros_planning_scene")
        discovery = self.declare_parameter("discovery", "/discovery").value
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(CandidateArray, f"{discovery}/candidates", self._list, latched)
        self.create_subscription(AnnotationArray, f"{discovery}/annotations", self._note, latched)
        self.create_subscription(SurfaceArray, f"{discovery}/surfaces", self._lay_out, latched)
        self._publisher = self.create_publisher(PlanningScene, "planning_scene", MOVEIT_QUEUE)
        self._held, self._subscriber_count = set[int](), 0
        self._boxes: dict[int, CollisionObject] = {}
        self._slabs: list[CollisionObject] = []
        self._in_scene: dict[str, CollisionObject] = {}
        self._removed: dict[str, int] = {}  # For each name, how many diffs followed its removal.
        self._sent_at = -math.inf
        self.create_timer(PERIOD, self._update)

    def _list(self, message: CandidateArray) -> None:
        self._boxes = {
            each.id: box_of(each, message.header)
            for each in message.candidates
            if each.box.valid and each.state != Candidate.GONE
        }

    def _note(self, message: AnnotationArray) -> None:
        self._held = {each.id for each in message.annotations if each.is_held}

    def _lay_out(self, message: SurfaceArray) -> None:
        self._slabs = [slab_of(e, message.header) for e in message.surfaces if len(e.outline) > 2]

    def _update(self) -> None:
        known = self._subscriber_count
        self._subscriber_count = self._publisher.get_subscription_count()
        boxes = [box for id, box in self._boxes.items() if id not in self._held]
        solids = {each.id: each for each in self._slabs + boxes}
        has_changed = solids.keys() != self._in_scene.keys() or any(
            differ(solid, self._in_scene[name]) for name, solid in solids.items()
        )
        is_due = self._subscriber_count > known or time.monotonic() > self._sent_at + REFRESH
        if has_changed or is_due:
            self._send(solids)

    def _send(self, solids: dict[str, CollisionObject]) -> None:
        """Publish one diff with everything, so that it makes up for any that MoveIt has missed."""
        self._removed = {
            name: age + 1
            for name, age in self._removed.items()
            if name not in solids and age < REMOVAL_REPEATS * MOVEIT_QUEUE
        } | dict.fromkeys(self._in_scene.keys() - solids.keys(), 0)
        # MoveIt warns of each needless removal, so one is repeated only as it leaves the queue.
        removals = [name for name, age in self._removed.items() if age % MOVEIT_QUEUE == 0]
        scene = PlanningScene(is_diff=True)
        scene.robot_state.is_diff = True
        scene.world.collision_objects = [
            *(CollisionObject(id=name, operation=CollisionObject.REMOVE) for name in removals),
            *solids.values(),  # Their operation is ADD by default.
        ]
        if scene.world.collision_objects:
            self._publisher.publish(scene)
        self._in_scene, self._sent_at = solids, time.monotonic()


def main() -> None:
    """Run the node until SIGINT or SIGTERM arrives."""
    # Started in the background, `rclpy.spin` can sleep through the shutdown that a signal begins.
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = SceneUpdater()
    while not signals:
        rclpy.spin_once(node, timeout_sec=PERIOD)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
