#!/usr/bin/env python3
"""Labels each candidate with its colour. Put your own recogniser in place of `recognise`.

python3 recogniser.py --ros-args -r views:=/discovery/views
"""

import signal

import cv2
import numpy as np
import rclpy
from cv_bridge import CvBridge
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sal_ros.msg import ObjectView
from sal_ros.srv import SetLabel

HUES = {"red": 0, "yellow": 27, "green": 65, "cyan": 93, "blue": 112, "purple": 145}  # of 180
PALEST_COLOR = 60  # saturation, of 255
SERVICE_TIMEOUT = 10.0  # seconds
BACKLOG = 100  # A new scene brings many views at once.


def recognise(rgb: np.ndarray, mask: np.ndarray) -> str:
    """Return the name of the commonest colour in an HxWx3 RGB image, within an HxW mask."""
    hue, saturation, _ = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[mask > 0].astype(int).T
    if np.median(saturation) < PALEST_COLOR:
        return "grey"
    distances = np.abs((hue[:, None] - list(HUES.values()) + 90) % 180 - 90)
    return list(HUES)[np.bincount(distances.argmin(axis=1)).argmax()]


class Recogniser(Node):
    """A node that names each view that it receives and sends the name back with `set_label`."""

    def __init__(self) -> None:
        super().__init__("color_recogniser")
        self._bridge = CvBridge()
        discovery = self.resolve_topic_name("views").removesuffix("/views")
        self._labels = self.create_client(SetLabel, f"{discovery}/set_label")
        self.create_subscription(ObjectView, "views", self._on_view, BACKLOG)

    def _on_view(self, view: ObjectView) -> None:
        rgb = self._bridge.imgmsg_to_cv2(view.image, "rgb8")
        mask = self._bridge.imgmsg_to_cv2(view.mask, "mono8")
        label = recognise(rgb, mask)
        self.get_logger().info(f"Candidate {view.candidate_id} is {label}.")
        if self._labels.wait_for_service(timeout_sec=SERVICE_TIMEOUT):
            request = SetLabel.Request(id=view.candidate_id, label=label, score=view.quality)
            self._labels.call_async(request)


def main() -> None:
    """Run the node until SIGINT or SIGTERM arrives."""
    # Started in the background, `rclpy.spin` can sleep through the shutdown that a signal begins.
    signals = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Recogniser()
    while not signals:
        rclpy.spin_once(node, timeout_sec=0.2)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
