"""Subscribes to a camera's topics and TF, and assembles their messages into captures."""

import functools
import posixpath
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo

from sal_ros.config import Config
from sal_ros.data.stamps import has_stopped
from sal_ros.io.geometry.calibration import is_rectified
from sal_ros.io.messages.assembler import Assembler
from sal_ros.io.messages.capture import Capture
from sal_ros.io.node_parameters import CameraParameters
from sal_ros.io.source import ReadOptions
from sal_ros.nodes.input.subscriptions import FollowingSubscription
from sal_ros.nodes.input.topics import find_stream
from sal_ros.nodes.runtime.health import Meter, Problems
from sal_ros.nodes.runtime.optional_messages import TFMessage

TICK_PERIOD = 0.2  # seconds
# After this many seconds without an image, beyond tf_wait, incomplete frames are delivered.
FLUSH_DELAY = 0.5
# The further seconds to wait for the first CameraInfo. DDS may take seconds to resend a lost one,
# and a triggered camera has no next frame to make up for this one.
INFO_DELAY = 5.0
SHORTEST_HISTORY = 3  # messages that DDS keeps while the main thread is busy
TF_HISTORY = 100
_CANDIDATE_FRAME = re.compile(r"/object_\d+$")


class Feed:
    """One camera's subscriptions, which pass each assembled capture to `deliver`.

    A feed subscribes when it is constructed. Use it from the main thread only.
    """

    def __init__(
        self,
        node: Any,
        name: str,
        config: Config,
        parameters: CameraParameters,
        options: ReadOptions,
        frame_numbers: Iterator[int],
        deliver: Callable[[Capture], None],
        problems: Problems,
    ) -> None:
        color = find_stream(node, posixpath.join(name, "color"), parameters.color)
        depth = find_stream(node, posixpath.join(name, "depth"), parameters.depth)
        self._problems = problems
        self.assembler = assembler = Assembler(config, options, is_rectified(color.image))
        assembler.longest_wait = round(parameters.tf_wait * 1e9)
        self.options, self.is_triggered = options, parameters.triggered
        self.opened_at = self._last_image_at = self._last_frame_at = time.monotonic()
        self.paired, self.unposed = Meter(), Meter()
        self.latest: Capture | None = None
        self._node, self._parameters = node, parameters
        self._frame_numbers, self._deliver = frame_numbers, deliver
        self._subscriptions: list[FollowingSubscription] = []
        self._tf_subscriptions: list[Any] = []

        self.color = self.subscribe(color.image_class, color.image, self._add_color)
        self.depth = self.info = None
        if config.use_depth:
            self.depth = self.subscribe(depth.image_class, depth.image, self._add_depth)
            if not options.calibration:
                self.info = self.subscribe(CameraInfo, color.info, assembler.color_infos.add)
            # A CameraInfo topic that both images share is no evidence of registration.
            if depth.info != color.info:
                self.subscribe(CameraInfo, depth.info, assembler.depth_infos.add)
        if TFMessage and (config.use_depth or options.world_frame):
            self._listen_to_tf("/tf_static", DurabilityPolicy.TRANSIENT_LOCAL)
        # A robot's /tf is busy, so it is read only when poses are needed.
        if TFMessage and options.world_frame:
            self._listen_to_tf("/tf", DurabilityPolicy.VOLATILE)
        self._timer = node.every(TICK_PERIOD, self._tick)

    @property
    def origins(self) -> dict[str, str]:
        """Where the depth, the intrinsics and the poses come from, in words for the log."""
        world, estimate = self.options.world_frame, "estimated from the images"
        return {
            "depth": self.depth.topic if self.depth else "",
            "intrinsics": self.info.topic if self.info else "given",
            "poses": f"TF, in {world}" if world else estimate if self.depth else "none",
        }

    @property
    def has_stopped(self) -> bool:
        """True if no frame has been assembled for a long time, given the camera's frame rate."""
        period = (self.assembler.pairer.color.period or 0) / 1e9
        return has_stopped(time.monotonic() - self._last_frame_at, period)

    def subscribe(
        self, message_class: Any, topic: str, take: Callable[[Any], None]
    ) -> FollowingSubscription:
        """Pass a topic's messages to `take`, and deliver any captures that they complete."""

        def receive(message: Any) -> None:
            with self._problems.caught():
                take(message)
                self._hand_over()

        depth = max(self._parameters.queue_size, SHORTEST_HISTORY)
        subscription = FollowingSubscription(
            self._node, message_class, topic, receive, depth, self._parameters.reliability
        )
        self._subscriptions.append(subscription)
        return subscription

    def close(self) -> None:
        """Destroy the feed's timer and all of its subscriptions."""
        self._node.destroy_timer(self._timer)
        for subscription in self._subscriptions:
            subscription.close()
        for subscription in self._tf_subscriptions:
            self._node.destroy_subscription(subscription)

    def _listen_to_tf(self, topic: str, durability: Any) -> None:
        receive = functools.partial(self._add_tf, durability == DurabilityPolicy.TRANSIENT_LOCAL)
        qos = QoSProfile(depth=TF_HISTORY, durability=durability)
        self._tf_subscriptions.append(
            self._node.create_subscription(TFMessage, topic, receive, qos)
        )

    def _add_tf(self, is_static: bool, message: Any) -> None:
        if message.transforms and _CANDIDATE_FRAME.search(message.transforms[0].child_frame_id):
            return  # These are the candidates' own frames, whose number grows without limit.
        self.assembler.poses.add_message(message, is_static)
        if self.assembler.is_waiting:
            self._hand_over()

    def _add_color(self, image: Any) -> None:
        self.assembler.add_color(image, self._arrival(), f"{next(self._frame_numbers):06d}")

    def _add_depth(self, image: Any) -> None:
        self.assembler.add_depth(image, self._arrival())

    def _arrival(self) -> int:
        self._last_image_at = time.monotonic()
        return self._node.get_clock().now().nanoseconds or time.time_ns()

    def _tick(self) -> None:
        for subscription in self._subscriptions:
            subscription.follow()
        delay = FLUSH_DELAY + self._parameters.tf_wait
        delay += INFO_DELAY if self.info and not self.info.received.total else 0
        if time.monotonic() - self._last_image_at > delay:
            self._hand_over(final=True)

    def _hand_over(self, final: bool = False) -> None:
        for capture in self.assembler.captures(final):
            self.latest, self._last_frame_at = capture, time.monotonic()
            self.paired.add()
            if self.options.world_frame and capture.pose is None:
                self.unposed.add()
            self._deliver(capture)
