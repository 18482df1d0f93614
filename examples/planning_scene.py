#!/usr/bin/env python3
"""Keeps a box in MoveIt's planning scene for each candidate, as `object_ID`.

python3 planning_scene.py --ros-args -p discovery:=/discovery

What is held is left to you, to attach to the gripper.
"""

import math
import signal

import rclpy
from geometry_msgs.msg import Pose
from moveit_msgs.msg import CollisionObject
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sal_ros.msg import AnnotationArray, Box3D, Candidate, CandidateArray
from shape_msgs.msg import SolidPrimitive

PERIOD = 0.2  # seconds
NOTICEABLE = 0.003  # metres, or of a quaternion; each update makes MoveIt check its plans again
THINNEST = 0.002  # metres
BACKLOG = 1000


def numbers(box: Box3D) -> list[float]:
    place, turn, size = box.center.position, box.center.orientation, box.size
    return [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w, size.x, size.y, size.z]


class PlanningScene(Node):
    def __init__(self) -> None:
        super().__init__("sal_ros_planning_scene")
        discovery = self.declare_parameter("discovery", "/discovery").value
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(CandidateArray, f"{discovery}/candidates", self._list, latched)
        self.create_subscription(AnnotationArray, f"{discovery}/annotations", self._note, latched)
        self._publisher = self.create_publisher(CollisionObject, "collision_object", BACKLOG)
        self._listing, self._held, self._listeners = CandidateArray(), set[int](), 0
        self._in_scene: dict[int, list[float]] = {}
        self.create_timer(PERIOD, self._update)

    def _list(self, listing: CandidateArray) -> None:
        self._listing = listing

    def _note(self, message: AnnotationArray) -> None:
        self._held = {each.id for each in message.annotations if each.is_held}

    def _update(self) -> None:
        known, self._listeners = self._listeners, self._publisher.get_subscription_count()
        boxes = {
            each.id: each.box
            for each in self._listing.candidates
            if each.box.valid and each.state != Candidate.GONE and each.id not in self._held
        }
        for id in self._in_scene.keys() - boxes.keys():
            del self._in_scene[id]
            self._publisher.publish(self._message(id, CollisionObject.REMOVE))
        for id, box in boxes.items():
            is_new = id not in self._in_scene or self._listeners > known  # MoveIt has just started.
            if is_new or math.dist(numbers(box), self._in_scene[id]) > NOTICEABLE:
                self._in_scene[id] = numbers(box)
                self._publisher.publish(self._addition(id, box))

    def _addition(self, id: int, box: Box3D) -> CollisionObject:
        """It replaces an object of the same name."""
        sides = [max(side, THINNEST) for side in (box.size.x, box.size.y, box.size.z)]
        message = self._message(id, CollisionObject.ADD)
        message.pose = box.center
        message.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides)]
        message.primitive_poses = [Pose()]
        return message

    def _message(self, id: int, operation: bytes) -> CollisionObject:
        return CollisionObject(header=self._listing.header, id=f"object_{id}", operation=operation)


def main() -> None:
    # Started in the background, `rclpy.spin` can sleep through the shutdown that a signal begins.
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = PlanningScene()
    while not signals:
        rclpy.spin_once(node, timeout_sec=PERIOD)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
