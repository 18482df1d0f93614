"""All that we use of rclpy's private API. `test_rclpy_private.py` says when it has changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation


class Ready(NamedTuple):
    subscriptions: list[Any]
    services: list[Any]
    has_other_work: bool  # a timer, a client or a service


def given_parameters(node: Any) -> dict[str, Any]:
    """From files and the command line. rclpy shows only declared ones, so no misspelt name."""
    return {name: entry.value for name, entry in node._parameter_overrides.items()}


def wait_for_work(
    node: Any,
    timeout: float,
    subscriptions: Sequence[Any] = (),
    timers: Sequence[Any] = (),
    clients: Sequence[Any] = (),
    services: Sequence[Any] = (),
) -> Ready:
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
    ready, asked = map(wait_set.get_ready_entities, ("subscription", "service"))
    return Ready(
        [each for each in subscriptions if each.handle.pointer in ready],
        [each for each in services if each.handle.pointer in asked],
        any(map(wait_set.get_ready_entities, ("timer", "client", "service"))),
    )


def take_message(subscription: Any) -> Any | None:
    taken = subscription.handle.take_message(subscription.msg_type, False)
    return taken[0] if taken else None


def take_request(service: Any) -> tuple[Any, Any]:
    """The request, and the header that its response needs; both None if there is none."""
    return service.handle.service_take_request(service.srv_type.Request)
