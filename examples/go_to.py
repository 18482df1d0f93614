#!/usr/bin/env python3
"""Sends the robot to a thing by Nav2, and says on arrival whether the thing is still there.

python3 go_to.py white bowl --ros-args -p discovery:=/discovery -p recogniser:=/recogniser

The exit status is 0 if the thing is there, 2 if it is gone, and 1 if that could not be found out.
"""

import math
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from sal_ros.msg import Candidate
from sal_ros.srv import FindObjects, GetViewpoint

PERIOD = 0.2  # seconds between two questions
RESEND = 5.0  # seconds; DDS drops the answer to a client that the server has not discovered yet
LOOKING_TIME = 5.0  # seconds of frames after the arrival, in which the place has to be checked
THERE, UNKNOWN, GONE = range(3)


class ErrandError(Exception):
    """The errand cannot go on, for the reason in the message."""


def seconds(stamp: Any) -> float:
    """Return a `builtin_interfaces/Time` in seconds."""
    return stamp.sec + stamp.nanosec / 1e9


class Errand(Node):
    """Asks the recogniser for a thing, the discovery node for a goal, and Nav2 to drive there."""

    def __init__(self) -> None:
        super().__init__("sal_ros_go_to")
        discovery = self.declare_parameter("discovery", "/discovery").value
        recogniser = self.declare_parameter("recogniser", "/recogniser").value
        # The seconds for which another node, or the camera, may stay silent.
        self._patience = self.declare_parameter("patience", 30).value
        self._find = self.create_client(FindObjects, f"{recogniser}/find")
        self._viewpoint = self.create_client(GetViewpoint, f"{discovery}/get_viewpoint")
        self.navigator = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.is_interrupted = False

    def run(self, words: str) -> int:
        """Go to the best match for some words, and return the exit status."""
        id = self._best_match(words)
        answer = self._call(self._viewpoint, id=id)
        goal = answer.viewpoint.base
        place = f"({goal.pose.position.x:.2f}, {goal.pose.position.y:.2f})"
        print(f"Going to {place} to see candidate {id}. {answer.message}".strip(), flush=True)
        self._drive(goal)

        answer = self._call(self._viewpoint, id=id)
        arrival, deadline = seconds(answer.header.stamp), time.monotonic() + self._patience
        print("Arrived. Looking at its place.", flush=True)
        while seconds(answer.last_checked) <= arrival and answer.candidate.state != Candidate.GONE:
            if seconds(answer.header.stamp) > arrival + LOOKING_TIME or time.monotonic() > deadline:
                raise ErrandError("The camera does not show its place. Is something in the way?")
            self._sleep(PERIOD)
            answer = self._call(self._viewpoint, id=id)
        is_gone = answer.candidate.state == Candidate.GONE
        print("It is gone." if is_gone else "It is still there.")
        return GONE if is_gone else THERE

    def _best_match(self, words: str) -> int:
        deadline = time.monotonic() + self._patience
        while not (answer := self._call(self._find, text=words)).candidates.candidates:
            if not answer.pending or time.monotonic() > deadline:
                raise ErrandError(answer.message or f"Nothing matches {words!r}.")
            self._sleep(1.0)
        return answer.candidates.candidates[0].id

    def _drive(self, goal: PoseStamped) -> None:
        self._await(self.navigator.server_is_ready, "Nav2's navigate_to_pose")
        sent = self.navigator.send_goal_async(NavigateToPose.Goal(pose=goal))
        # Ctrl-C has to wait for the handle, without which the robot cannot be stopped.
        self._await(sent.done, "Nav2", can_interrupt=False)
        if not (handle := sent.result()).accepted:
            raise ErrandError("Nav2 has refused the goal. Is it active?")
        arrived = handle.get_result_async()
        self._spin(lambda: arrived.done() or self.is_interrupted, math.inf)
        if not arrived.done():
            self._await(handle.cancel_goal_async().done, "Nav2", can_interrupt=False)
            raise ErrandError("Interrupted. The goal is cancelled.")
        # The result's own fields differ between ROS releases, while the status does not.
        if arrived.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise ErrandError("Nav2 did not reach the goal. See its log.")

    def _call(self, client: Any, **fields: Any) -> Any:
        self._await(client.service_is_ready, client.srv_name)
        answers, resend_at = [], 0.0

        def is_answered() -> bool:
            nonlocal resend_at
            if time.monotonic() > resend_at:
                answers.append(client.call_async(client.srv_type.Request(**fields)))
                resend_at = time.monotonic() + RESEND
            return any(each.done() for each in answers)

        self._await(is_answered, client.srv_name)
        answer = next(each.result() for each in answers if each.done())
        if not answer.success:
            raise ErrandError(answer.message)
        return answer

    def _await(self, condition: Callable[[], bool], name: str, can_interrupt: bool = True) -> None:
        def must_stop() -> bool:
            return can_interrupt and self.is_interrupted

        if not self._spin(lambda: must_stop() or condition(), self._patience):
            raise ErrandError(f"{name} does not answer. Is it running?")
        if must_stop():
            raise ErrandError("Interrupted.")

    def _sleep(self, duration: float) -> None:
        self._spin(lambda: self.is_interrupted, duration)

    def _spin(self, condition: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not (holds := condition()) and time.monotonic() < deadline:
            rclpy.spin_once(self, timeout_sec=PERIOD)
        return holds


def main() -> int:
    """Run one errand for the words on the command line."""
    if not (words := " ".join(remove_ros_args(sys.argv)[1:])):
        sys.exit(__doc__)
    # rclpy's own handlers would shut down before the goal is cancelled.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Errand()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(node, "is_interrupted", True))
    try:
        return node.run(words)
    except ErrandError as error:
        print(error, file=sys.stderr)
        return UNKNOWN
    finally:
        node.navigator.destroy()
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
