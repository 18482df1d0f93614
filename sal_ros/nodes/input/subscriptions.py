"""A subscription that takes its QoS from the publisher, and can say why it is silent."""

import difflib
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sal_ros.nodes.runtime.health import Meter

MOST_SUGGESTIONS = 4
_RELIABILITIES = {
    "reliable": ReliabilityPolicy.RELIABLE,
    "best_effort": ReliabilityPolicy.BEST_EFFORT,
}
_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


class FollowingSubscription:
    """A subscription whose reliability and durability follow those of the topic's publishers.

    A reliable subscriber gets nothing from a best-effort camera, and a best-effort subscriber loses
    most large images from a reliable camera.
    """

    def __init__(
        self,
        node: Any,
        message_class: Any,
        topic: str,
        callback: Callable[[Any], None],
        depth: int,
        reliability: str = "auto",
    ) -> None:
        self.topic = topic
        self.received = Meter()
        self._node, self._message_class, self._callback = node, message_class, callback
        self._type = f"sensor_msgs/msg/{message_class.__name__}"
        self._depth, self._forced = depth, _RELIABILITIES.get(reliability)
        self._policies = self._policies_for(self._offers())
        self._subscription = self._subscribe()

    @property
    def is_reliable(self) -> bool:
        """True if the subscription currently asks for reliable delivery."""
        return bool(self._policies[0] == ReliabilityPolicy.RELIABLE)

    def is_silent(self, is_triggered: bool) -> bool:
        """Return whether messages are missing. A triggered camera only has to offer the topic."""
        return not self.received.recent and not (is_triggered and self._offers())

    def follow(self) -> None:
        """Subscribe again if the publishers' QoS now calls for other policies."""
        offers = self._offers()
        if offers and (policies := self._policies_for(offers)) != self._policies:
            self.close()
            self._policies = policies
            self._subscription = self._subscribe()

    def close(self) -> None:
        """Destroy the underlying ROS subscription."""
        self._node.destroy_subscription(self._subscription)

    def explain_silence(self) -> str:
        """Return a message that says why nothing arrives, and what to do."""
        publishers, offers = self._node.get_publishers_info_by_topic(self.topic), self._offers()
        if not publishers:
            similar = self._similar_topics()
            choices = f", or choose one of: {', '.join(similar)}" if similar else ""
            return f"Nothing publishes {self.topic}. Start the camera{choices}."
        if not offers:
            return (
                f"{self.topic} carries {publishers[0].topic_type}, not {self._type}. "
                "Choose another topic or transport."
            )
        if self.is_reliable and not _all_reliable(offers):
            return f"{self.topic} is best effort, but we ask for reliable. Set reliability to auto."
        return (
            f"{self.topic} has a publisher ({publishers[0].node_name}) but nothing arrives. "
            "Check that driver, and the network."
        )

    def _offers(self) -> list[Any]:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        return [info.qos_profile for info in publishers if info.topic_type == self._type]

    def _policies_for(self, offers: list[Any]) -> tuple[Any, Any]:
        followed = _RELIABILITIES["reliable" if _all_reliable(offers) else "best_effort"]
        latched = {qos.durability for qos in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return (
            followed if self._forced is None else self._forced,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self) -> Any:
        reliability, durability = self._policies
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        return self._node.create_subscription(self._message_class, self.topic, self._receive, qos)

    def _receive(self, message: Any) -> None:
        self.received.add()
        self._callback(message)

    def _similar_topics(self) -> list[str]:
        wanted = _IMAGE_TYPES if self._type in _IMAGE_TYPES else {self._type}
        own = f"{self._node.get_fully_qualified_name()}/"
        topics = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if wanted & {*types}
            and not topic.startswith(own)
            and self._node.count_publishers(topic)
        ]
        return difflib.get_close_matches(self.topic, topics, MOST_SUGGESTIONS, cutoff=0)


def _all_reliable(offers: list[Any]) -> bool:
    return all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
