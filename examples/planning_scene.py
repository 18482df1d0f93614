#!/usr/bin/env python3
"""Keeps a box in MoveIt's planning scene for each candidate, as `object_ID`.

python3 planning_scene.py --ros-args -p discovery:=/discovery

Held candidates are left out of the scene, so that you can attach them to the gripper yourself.
"""

import math
import signal
import time

import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject, PlanningScene
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sal_ros.msg import AnnotationArray, Box3D, Candidate, CandidateArray
from shape_msgs.msg import SolidPrimitive

PERIOD = 0.2  # seconds
# The smallest change that is sent, in metres or quaternion components. Each update makes MoveIt
# check its plans again.
NOTICEABLE = 0.003
THINNEST = 0.002  # metres
REFRESH = 5.0  # seconds; MoveIt drops a box for as long as it does not know the box's frame
MOVEIT_QUEUE = 10  # messages; a busy MoveIt keeps only the last so many
REMOVAL_REPEATS = 5


def numbers(box: Box3D) -> list[float]:
    """Return a box's position, orientation quaternion and size as ten numbers."""
    place, turn, size = box.center.position, box.center.orientation, box.size
    return [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w, size.x, size.y, size.z]


class SceneUpdater(Node):
    """Publishes the candidates' boxes as diffs of MoveIt's planning scene."""

    def __init__(self) -> None:
        super().__init__("sal_ros_planning_scene")
        discovery = self.declare_parameter("discovery", "/discovery").value
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(CandidateArray, f"{discovery}/candidates", self._list, latched)
        self.create_subscription(AnnotationArray, f"{discovery}/annotations", self._note, latched)
        self._publisher = self.create_publisher(PlanningScene, "planning_scene", MOVEIT_QUEUE)
        self._listing, self._held, self._subscriber_count = CandidateArray(), set[int](), 0
        self._in_scene: dict[int, Box3D] = {}
        self._removed: dict[int, int] = {}  # For each id, how many diffs have followed its removal.
        self._sent_at = -math.inf
        self.create_timer(PERIOD, self._update)

    def _list(self, listing: CandidateArray) -> None:
        self._listing = listing

    def _note(self, message: AnnotationArray) -> None:
        self._held = {each.id for each in message.annotations if each.is_held}

    def _update(self) -> None:
        known = self._subscriber_count
        self._subscriber_count = self._publisher.get_subscription_count()
        boxes = {
            each.id: each.box
            for each in self._listing.candidates
            if each.box.valid and each.state != Candidate.GONE and each.id not in self._held
        }
        has_changed = boxes.keys() != self._in_scene.keys() or any(
            math.dist(numbers(box), numbers(self._in_scene[id])) > NOTICEABLE
            for id, box in boxes.items()
        )
        is_due = self._subscriber_count > known or time.monotonic() > self._sent_at + REFRESH
        if has_changed or is_due:
            self._send(boxes)

    def _send(self, boxes: dict[int, Box3D]) -> None:
        """Publish one diff with all boxes, so that it makes up for any that MoveIt has missed."""
        self._removed = {
            id: age + 1
            for id, age in self._removed.items()
            if id not in boxes and age < REMOVAL_REPEATS * MOVEIT_QUEUE
        } | dict.fromkeys(self._in_scene.keys() - boxes.keys(), 0)
        # MoveIt warns of each needless removal, so one is repeated only as it leaves the queue.
        removals = [id for id, age in self._removed.items() if age % MOVEIT_QUEUE == 0]
        scene = PlanningScene(is_diff=True)
        scene.robot_state.is_diff = True
        scene.world.collision_objects = [
            *(self._message(id, CollisionObject.REMOVE) for id in removals),
            *(self._addition(id, box) for id, box in boxes.items()),
        ]
        if scene.world.collision_objects:
            self._publisher.publish(scene)
        self._in_scene, self._sent_at = boxes, time.monotonic()

    def _addition(self, id: int, box: Box3D) -> CollisionObject:
        """Build the message that adds a box, or replaces the object of the same name."""
        sides = [max(side, THINNEST) for side in (box.size.x, box.size.y, box.size.z)]
        message = self._message(id, CollisionObject.ADD)
        message.pose = box.center
        message.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides)]
        message.primitive_poses = [Pose()]
        return message

    def _message(self, id: int, operation: bytes) -> CollisionObject:
        return CollisionObject(header=self._listing.header, id=f"object_{id}", operation=operation)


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
