"""Builds a TF frame for each candidate from its box's centre and axes."""

from typing import Any

import numpy as np

from sal_ros.data.candidate import Candidate
from sal_ros.io.messages.encoding import transform_fields
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.messages import build
from sal_ros.nodes.runtime.optional_messages import TFMessage

# Only the most recently seen candidates get a frame, since every node of the robot reads /tf.
MOST_FRAMES = 200


def transforms_message(node_name: str, candidates: list[Candidate], anchor: Anchor) -> Any:
    """Return a `TFMessage` with a frame NODE/object_ID for each recently seen candidate."""
    assert TFMessage
    transforms = []
    for candidate in sorted(candidates, key=lambda each: -each.last_seen_ns)[:MOST_FRAMES]:
        if box := anchor.box_of(candidate):
            pose, child = np.eye(4), f"{node_name.lstrip('/')}/object_{candidate.id}"
            pose[:3, :3], pose[:3, 3] = box.rotation, box.center
            transforms += build(
                transform_fields(anchor.stamp_ns, anchor.frame_id, child, pose)
            ).transforms
    return TFMessage(transforms=transforms)
