"""All that we use of rclpy's private API. `test_rclpy_private.py` says when it has changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation


class Ready(NamedTuple):
    """The subscriptions and services of a node that have something to take."""

    subscriptions: list[Any]
    services: list[Any]
    has_other_work: bool  # True if a timer, a client or a service is ready.


def given_parameters(node: Any) -> dict[str, Any]:
    """Return the parameters given in files and on the command line, even undeclared ones.

    rclpy's public API shows only declared parameters, which would hide a misspelt name.
    """
    return {name: entry.value for name, entry in node._parameter_overrides.items()}


def wait_for_work(
    node: Any,
    timeout: float,
    subscriptions: Sequence[Any] = (),
    timers: Sequence[Any] = (),
    clients: Sequence[Any] = (),
    services: Sequence[Any] = (),
) -> Ready:
    """Wait up to `timeout` seconds until one of the entities is ready, and return which are."""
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
    """Take a subscription's next message, or return None if there is none."""
    taken = subscription.handle.take_message(subscription.msg_type, False)
    return taken[0] if taken else None


def take_request(service: Any) -> tuple[Any, Any]:
    """Take a service's next request and the header for its response, or return two Nones."""
    return service.handle.service_take_request(service.srv_type.Request)
