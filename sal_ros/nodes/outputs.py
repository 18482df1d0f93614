"""What `discovery_node` publishes."""

import uuid
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sal_ros.msg import CandidateArray, ObjectView, ProposalArray
from sensor_msgs.msg import Image

from sal_ros.io.encoding import header_fields
from sal_ros.nodes import messages
from sal_ros.report.overlay import draw_overlay
from sal_ros.result import Result
from sal_ros.tracking.candidate import Candidate

VIEW_BACKLOG = 100  # A first look at a full table confirms dozens of candidates at once.


class Outputs:
    def __init__(self, node: Any) -> None:
        self._run_id = str(uuid.uuid4())
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._candidates = node.create_publisher(CandidateArray, "~/candidates", latched)
        self._views = node.create_publisher(ObjectView, "~/views", VIEW_BACKLOG)
        self._proposals = node.create_publisher(ProposalArray, "~/proposals", 10)
        self._images = [
            (node.create_publisher(Image, "~/labels", 5), lambda result: result.labels),
            (
                node.create_publisher(Image, "~/saliency", 5),
                lambda result: np.rint(255 * result.saliency).astype(np.uint8),
            ),
            (node.create_publisher(Image, "~/debug_image", 5), draw_overlay),
        ]

    def publish(self, result: Result, candidates: list[Candidate]) -> None:
        """A per-frame output that nobody listens to is not even built."""
        header = messages.build(header_fields(result.frame.stamp_ns or 0, result.frame.frame_id))
        if self._proposals.get_subscription_count():
            self._proposals.publish(messages.proposals_message(header, self._run_id, result))
        self._candidates.publish(messages.candidates_message(self._run_id, candidates, result))
        for view in result.views:
            self._views.publish(messages.view_message(self._run_id, view))
        for publisher, draw in self._images:
            if publisher.get_subscription_count():
                publisher.publish(messages.image_message(header, draw(result)))
