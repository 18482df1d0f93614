"""Publishes frames as a camera's driver would."""

from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from sal_ros.data.frame import Frame
from sal_ros.io.images import depth_for_storage
from sal_ros.io.messages.encoding import header_fields, info_fields, time_fields, transform_fields
from sal_ros.nodes.output.messages import build, image_message
from sal_ros.nodes.runtime.optional_messages import TFMessage

BACKLOG = 30  # messages kept for a slow subscriber


class CameraTopics:
    """The player's publishers of colour, depth, camera info, TF and the clock."""

    def __init__(self, node: Any) -> None:
        self.color = node.create_publisher(Image, "color/image_raw", BACKLOG)
        self._depth = node.create_publisher(Image, "depth/image_raw", BACKLOG)
        self._info = node.create_publisher(CameraInfo, "color/camera_info", BACKLOG)
        self._clock = node.create_publisher(Clock, "/clock", BACKLOG)
        self._tf = TFMessage and node.create_publisher(TFMessage, "/tf", BACKLOG)
        self.publishers = [self.color, self._depth, self._info]
        self._has_depth = False

    def publish(self, frame: Frame, stamp: int) -> None:
        """Publish a frame with the stamp `stamp`, in ns. Images are sent only to subscribers."""
        header = build(header_fields(stamp, frame.frame_id))
        self._clock.publish(Clock(clock=build(time_fields(stamp))))
        if self._tf and frame.pose is not None:
            self._tf.publish(
                build(transform_fields(stamp, frame.world_frame, frame.frame_id, frame.pose))
            )
        if frame.camera:
            self._info.publish(build(info_fields(header, frame.camera, frame.color.shape)))
        if self.color.get_subscription_count():
            self.color.publish(image_message(header, frame.color))
        self._has_depth |= frame.depth is not None
        if self._has_depth and self._depth.get_subscription_count():
            # Colour without any depth image would never be paired.
            depth = np.zeros(frame.color.shape[:2]) if frame.depth is None else frame.depth
            self._depth.publish(image_message(header, depth_for_storage(depth)))
