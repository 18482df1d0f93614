"""A subscription that takes its QoS from the publisher."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

CHECK_PERIOD = 0.2  # seconds


class FollowingSubscription:
    """A reliable subscriber gets nothing from a best-effort camera, and a best-effort one loses
    most large images from a reliable camera. So this one subscribes anew whenever they change.
    """

    def __init__(
        self, node: Any, message_class: Any, topic: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.received = 0
        self._node, self._message_class, self._callback, self._depth = (
            node,
            message_class,
            callback,
            depth,
        )
        self._policies = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscription = self._subscribe()
        node.create_timer(CHECK_PERIOD, self._follow)

    def _subscribe(self) -> Any:
        reliability, durability = self._policies
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        return self._node.create_subscription(self._message_class, self.topic, self._receive, qos)

    def _receive(self, message: Any) -> None:
        self.received += 1
        self._callback(message)

    def _follow(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        policies = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if offers and policies != self._policies:
            self._node.destroy_subscription(self._subscription)
            self._policies = policies
            self._subscription = self._subscribe()
