"""A frame's objects as `vision_msgs` detections."""

from typing import Any

from sal_ros.nodes.output.messages import box_message
from sal_ros.nodes.runtime.optional_messages import vision_msgs
from sal_ros.proposals.proposal import Proposal
from sal_ros.result import Result

CLASS_ID = "object"  # Discovery knows no classes.


def detections_2d_message(header: Any, result: Result) -> Any:
    detections = []
    for found in result.objects:
        detection = _detection(vision_msgs.Detection2D, header, found)
        (x, y, width, height), bbox = found.roi, detection.bbox
        bbox.center.position.x, bbox.center.position.y = x + width / 2, y + height / 2
        bbox.size_x, bbox.size_y = float(width), float(height)
        detections.append(detection)
    return vision_msgs.Detection2DArray(header=header, detections=detections)


def detections_3d_message(header: Any, result: Result) -> Any:
    detections = []
    for found in (found for found in result.objects if found.box):
        detection, box = _detection(vision_msgs.Detection3D, header, found), box_message(found.box)
        detection.bbox.center, detection.bbox.size = box.center, box.size
        detections.append(detection)
    return vision_msgs.Detection3DArray(header=header, detections=detections)


def _detection(message_class: Any, header: Any, found: Proposal) -> Any:
    guess = vision_msgs.ObjectHypothesisWithPose()
    guess.hypothesis.class_id, guess.hypothesis.score = CLASS_ID, found.score
    guess.pose.pose = box_message(found.box).center
    return message_class(header=header, id=str(found.id), results=[guess])
