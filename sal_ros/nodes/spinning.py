"""A node's main loop, with a short cut for messages."""

from typing import Any

from rclpy.executors import SingleThreadedExecutor

from sal_ros.nodes.rclpy_private import take_message, wait_for_work


class Spinner:
    """Takes messages itself, as `rclpy.wait_for_message` does, and leaves the rest to rclpy.

    A turn of rclpy's executor is a millisecond of Python, in which the worker cannot have the GIL.
    With three messages a frame, and TF besides, that would cost a quarter of the frame rate.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)

    def spin_once(self, timeout: float) -> None:
        ready = wait_for_work(self._node, timeout)
        for subscription in ready.subscriptions:
            with self._node.problems.caught():
                if (message := take_message(subscription)) is not None:
                    subscription.callback(message)
        if ready.has_other_work:
            self._executor.spin_once(timeout_sec=0)
