"""Publishes the map's surfaces, as messages for programs and as markers for RViz."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import SurfaceArray
from visualization_msgs.msg import MarkerArray

from sal_ros.data.surface import Surface
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.markers import surface_markers
from sal_ros.nodes.output.messages import surfaces_message

PERIOD, UNSUBSCRIBED_PERIOD = 1.0, 10.0  # seconds between two messages
BUSY_SHARE = 0.02  # The share of the worker's time that outlining the surfaces may take.


class SurfaceOutput:
    """Two latched topics, for which nothing is computed until one of them gets a subscriber."""

    def __init__(self, node: Any, run_id: str, surfaces: Callable[[], list[Surface]]) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._listing = node.create_publisher(SurfaceArray, "~/surfaces", latched)
        self._markers = node.create_publisher(MarkerArray, "~/surface_markers", latched)
        self.publishers = [self._listing, self._markers]
        self.is_stale = False
        self._run_id, self._surfaces = run_id, surfaces
        self._published_at, self._cost = 0.0, 0.0

    def refresh(self, anchor: Anchor, is_last: bool) -> None:
        """Publish the surfaces if they may have changed, and it is time."""
        is_wanted = any(each.get_subscription_count() for each in self.publishers)
        period = max(PERIOD if is_wanted else UNSUBSCRIBED_PERIOD, self._cost / BUSY_SHARE)
        is_time = is_last or time.monotonic() - self._published_at > period
        # What has once been latched is kept up to date for the next subscriber.
        if self.is_stale and is_time and (is_wanted or self._published_at):
            start = time.thread_time()
            message = surfaces_message(self._run_id, self._surfaces(), anchor)
            self._listing.publish(message)
            self._markers.publish(surface_markers(message))
            self._published_at, self._cost = time.monotonic(), time.thread_time() - start
            self.is_stale = False
