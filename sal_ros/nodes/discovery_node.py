"""Colour, depth and camera info in; proposals, candidates and views out."""

import traceback
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from sal_ros.discovery import Discovery
from sal_ros.errors import InputError
from sal_ros.io.assembler import Assembler, Capture
from sal_ros.io.calibration import is_rectified
from sal_ros.io.source import ReadOptions
from sal_ros.nodes.outputs import Outputs
from sal_ros.nodes.parameters import declare, declare_config, declare_intrinsics
from sal_ros.nodes.subscriptions import FollowingSubscription
from sal_ros.nodes.worker import Worker
from sal_ros.simulation.warm_up import warm_up

COMPLAINT_PERIOD = 5.0  # seconds


class DiscoveryNode(Node):
    def __init__(self) -> None:
        super().__init__("discovery")
        config, options = declare_config(self), ReadOptions(declare_intrinsics(self))
        backlog = max(
            declare(self, "queue_size", 1, "Frames that may wait; with 1 the newest wins"), 1
        )
        self._discovery = Discovery(config)
        warm_up(config)

        self._outputs = Outputs(self)
        self._assembler = Assembler(
            config, options, is_rectified(self.resolve_topic_name("color/image_raw"))
        )
        self._worker: Worker[tuple[int, Capture]] = Worker(self._process, backlog)
        self._sequence = self._processed_sequence = self._captures = 0
        depth = max(backlog, 5)
        self._images = [
            FollowingSubscription(self, Image, "color/image_raw", self._on_color, depth)
        ]
        if config.use_depth:
            self._images.append(
                FollowingSubscription(self, Image, "depth/image_raw", self._on_depth, depth)
            )
            FollowingSubscription(
                self, CameraInfo, "color/camera_info", self._assembler.color_infos.add, depth
            )
            FollowingSubscription(
                self, CameraInfo, "depth/camera_info", self._assembler.depth_infos.add, depth
            )
        self.create_timer(COMPLAINT_PERIOD, self._explain_silence)
        self.get_logger().info(
            f"Listening to {' and '.join(image.topic for image in self._images)}."
        )

    def destroy_node(self) -> None:
        self._worker.stop()
        super().destroy_node()

    def _on_color(self, image: Any) -> None:
        self._assembler.add_color(image, self.get_clock().now().nanoseconds)
        self._hand_over()

    def _on_depth(self, image: Any) -> None:
        self._assembler.add_depth(image, self.get_clock().now().nanoseconds)
        self._hand_over()

    def _hand_over(self) -> None:
        for capture in self._assembler.captures():
            # Counted here, because the capture that begins a new sequence may itself be dropped.
            self._sequence += capture.restarts
            self._captures += 1
            self._worker.add((self._sequence, capture))

    def _process(self, item: tuple[int, Capture]) -> None:
        sequence, capture = item
        if sequence != self._processed_sequence:
            self._processed_sequence = sequence
            self.get_logger().info("Time has jumped back, so tracking starts anew.")
            self._discovery.reset()
        try:
            result = self._discovery.process(capture.decode())
            self._outputs.publish(result, self._discovery.candidates())
        except InputError as error:
            self.get_logger().error(str(error), throttle_duration_sec=COMPLAINT_PERIOD)
        except Exception:  # A node outlives any one frame.
            if self.context.ok():
                self.get_logger().error(
                    traceback.format_exc(), throttle_duration_sec=COMPLAINT_PERIOD
                )

    def _explain_silence(self) -> None:
        silent = [image.topic for image in self._images if not image.received]
        if silent:
            self.get_logger().warning(
                f"No images on {' or '.join(silent)}. Start the camera, or remap the topics; "
                "without a depth camera, set use_depth to false."
            )
        elif not self._captures:
            self.get_logger().warning(
                "Images arrive but never pair: the depth stamps are "
                f"{self._assembler.pairer.offset or 0:+.3f} s "
                "off. Stamp both from one clock, and let the stamps advance."
            )
        self._captures = 0
        for image in self._images:
            image.received = 0
