"""A node's main loop, with a short cut for messages."""

from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation


class Spinner:
    """Takes messages itself, as `rclpy.wait_for_message` does, and leaves the rest to rclpy.

    A turn of rclpy's executor is a millisecond of Python, in which the worker cannot have the GIL.
    With three messages a frame, and TF besides, that would cost a quarter of the frame rate.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._executor = node, SingleThreadedExecutor()
        self._executor.add_node(node)

    def spin_once(self, timeout: float) -> None:
        node = self._node
        subscriptions, timers = [*node.subscriptions], [*node.timers]
        clients, services = [*node.clients], [*node.services]
        counts = len(subscriptions), 0, len(timers), len(clients), len(services), 0
        wait_set = rclpy_implementation.WaitSet(*counts, node.context.handle)
        for add, entities in [
            (wait_set.add_subscription, subscriptions),
            (wait_set.add_timer, timers),
            (wait_set.add_client, clients),
            (wait_set.add_service, services),
        ]:
            for entity in entities:
                add(entity.handle)
        wait_set.wait(round(timeout * 1e9))

        ready = wait_set.get_ready_entities("subscription")
        for subscription in (each for each in subscriptions if each.handle.pointer in ready):
            with node.problems.caught():
                if taken := subscription.handle.take_message(subscription.msg_type, False):
                    subscription.callback(taken[0])
        if any(map(wait_set.get_ready_entities, ("timer", "client", "service"))):
            self._executor.spin_once(timeout_sec=0)
