"""Publishes any recording that `sal-ros run` reads as a camera's topics."""

import threading
import time
from pathlib import Path

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from sal_ros.errors import InputError
from sal_ros.frame import Frame
from sal_ros.io.encoding import ZERO_STAMP_SHIFT, header_fields, info_fields, time_fields
from sal_ros.io.images import depth_for_storage
from sal_ros.io.source import ReadOptions, Skipped
from sal_ros.io.sources import open_source
from sal_ros.nodes.messages import build, image_message
from sal_ros.nodes.parameters import declare, declare_config, declare_intrinsics

BACKLOG = 30  # messages kept for a slow subscriber
SETTLE_TIME = 1.0  # seconds for a new subscriber's other topics to connect too


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player")
        path = declare(self, "input", "", "A bag, a dataset folder or a video")
        self._rate = declare(self, "rate", 1.0, "The speed, as a multiple of real time")
        if not path or not self._rate > 0:
            raise InputError(
                "The player needs a recording and a positive rate: input:=PATH rate:=1.0."
            )
        topics = {
            name: declare(
                self, name, "", "The topic to read from a bag, if the choice is not clear"
            )
            for name in ("color_topic", "depth_topic", "info_topic")
        }
        options = ReadOptions(declare_intrinsics(self), **topics)
        self._source = open_source(Path(path).expanduser(), declare_config(self), options)
        next(self._source.frames())  # Input that cannot be read ends the node now.

        self._color = self.create_publisher(Image, "color/image_raw", BACKLOG)
        self._depth = self.create_publisher(Image, "depth/image_raw", BACKLOG)
        self._info = self.create_publisher(CameraInfo, "color/camera_info", BACKLOG)
        self._clock_topic = self.create_publisher(Clock, "/clock", 10)
        self._has_depth = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()

    def destroy_node(self) -> None:
        self._stop.set()
        self._thread.join()
        super().destroy_node()

    def _play(self) -> None:
        try:
            self.get_logger().info(f"Waiting for a subscriber to {self._color.topic_name}.")
            while not self._color.get_subscription_count() and not self._stop.wait(0.1):
                pass
            self._stop.wait(SETTLE_TIME)
            count = self._play_frames()
            self.get_logger().info(" ".join([f"Played {count} frames.", *self._source.losses]))
        except RuntimeError:
            if self.context.ok():  # Otherwise a signal has shut ROS down beneath us.
                raise

    def _play_frames(self) -> int:
        count, shift, last_stamp, due = 0, 0, None, time.monotonic()
        for reading in self._source.readings():
            if isinstance(reading, Skipped):
                self.get_logger().warning(f"Skipped frame {reading.name}: {reading.reason}")
                continue
            stamp = reading.frame.stamp_ns or 0
            if last_stamp is None:
                shift = ZERO_STAMP_SHIFT if stamp == 0 else 0
            else:
                due += max(stamp - last_stamp, 0) / 1e9 / self._rate
            if self._stop.wait(max(due - time.monotonic(), 0)):
                break
            self._publish(reading.frame, stamp + shift)
            count, last_stamp = count + 1, stamp
        return count

    def _publish(self, frame: Frame, stamp: int) -> None:
        header = build(header_fields(stamp, frame.frame_id))
        self._clock_topic.publish(Clock(clock=build(time_fields(stamp))))
        if frame.camera:
            self._info.publish(build(info_fields(header, frame.camera, frame.color.shape)))
        self._color.publish(image_message(header, frame.color))
        self._has_depth |= frame.depth is not None
        if self._has_depth:
            depth = (
                np.zeros(frame.color.shape[:2], np.float32) if frame.depth is None else frame.depth
            )
            self._depth.publish(image_message(header, depth_for_storage(depth)))
