"""A frame's objects as `vision_msgs` detections."""

from collections.abc import Callable
from typing import Any

from std_msgs.msg import Header

from sal_ros.data.proposal import Proposal
from sal_ros.data.result import Result
from sal_ros.geometry.box import Box
from sal_ros.mapping.labels import Label
from sal_ros.nodes.output.messages import box_message
from sal_ros.nodes.runtime.optional_messages import vision_msgs

CLASS_ID = "object"  # Discovery knows no classes.


class Detections:
    """Builds `vision_msgs` detections, with the 3D ones in `world_frame` if that is not empty."""

    def __init__(self, label_of: Callable[[int], Label | None], world_frame: str) -> None:
        self._label_of, self._world_frame = label_of, world_frame

    def message_2d(self, header: Any, result: Result) -> Any:
        """Return a frame's objects as a `Detection2DArray`."""
        detections = []
        for found in result.objects:
            detection = self._detection(vision_msgs.Detection2D, header, found, found.box)
            (x, y, width, height), bbox = found.roi, detection.bbox
            bbox.center.position.x, bbox.center.position.y = x + width / 2, y + height / 2
            bbox.size_x, bbox.size_y = float(width), float(height)
            detections.append(detection)
        return vision_msgs.Detection2DArray(header=header, detections=detections)

    def message_3d(self, header: Any, result: Result) -> Any:
        """Return a `Detection3DArray`, or None if the frame lacks a pose in the world frame."""
        boxes = {found: found.box for found in result.objects if found.box}
        if world := self._world_frame:
            if result.pose is None or result.world_frame != world:
                return None
            header = Header(stamp=header.stamp, frame_id=world)
            boxes = {found: box.transformed(result.pose, world) for found, box in boxes.items()}
        detections = []
        for found, box in boxes.items():
            detection = self._detection(vision_msgs.Detection3D, header, found, box)
            message = box_message(box)
            detection.bbox.center, detection.bbox.size = message.center, message.size
            detections.append(detection)
        return vision_msgs.Detection3DArray(header=header, detections=detections)

    def _detection(self, message_class: Any, header: Any, found: Proposal, box: Box | None) -> Any:
        hypotheses = []
        for text, score, _ in filter(
            None, [self._label_of(found.id), Label(CLASS_ID, found.score)]
        ):
            hypotheses.append(entry := vision_msgs.ObjectHypothesisWithPose())
            entry.hypothesis.class_id, entry.hypothesis.score = text, score
            entry.pose.pose = box_message(box).center
        return message_class(header=header, id=str(found.id), results=hypotheses)
