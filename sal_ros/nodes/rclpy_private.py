"""All that we use of rclpy's private API. `test_rclpy_private.py` says when it has changed."""

from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation


class Ready(NamedTuple):
    subscriptions: list[Any]
    has_other_work: bool  # a timer, a client or a service


def given_parameters(node: Any) -> dict[str, Any]:
    """From files and the command line. rclpy shows only declared ones, so no misspelt name."""
    return {name: entry.value for name, entry in node._parameter_overrides.items()}


def wait_for_work(node: Any, timeout: float) -> Ready:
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
    return Ready(
        [each for each in subscriptions if each.handle.pointer in ready],
        any(map(wait_set.get_ready_entities, ("timer", "client", "service"))),
    )


def take_message(subscription: Any) -> Any | None:
    taken = subscription.handle.take_message(subscription.msg_type, False)
    return taken[0] if taken else None
