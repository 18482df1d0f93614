"""The service `~/detect_objects`, which gives the objects of one frame to a grasp planner."""

from typing import Any

import numpy as np
from sal_ros.msg import DetectedObject

from sal_ros.data.close_up import CloseUp
from sal_ros.data.detection import Mask
from sal_ros.data.frame import Frame
from sal_ros.data.result import Result
from sal_ros.errors import InputError
from sal_ros.io.messages.encoding import cloud_fields, roi_fields, vector_fields
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.nodes.output import messages
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.run import Run


def detect_objects(node: Any, run: Run, request: Any, response: Any) -> None:
    """Wait for the requested frame, and fill the response with its objects."""
    if request.camera and request.camera not in node.cameras:
        names = " or ".join(node.cameras)
        remedy = f"Choose {names}." if names else "Leave it empty, since the node has only one."
        raise InputError(f"There is no camera {request.camera!r}. {remedy}")
    stamp = request.newer_than.sec * 10**9 + request.newer_than.nanosec
    result = run.detected.first_after(stamp, request.camera or None, request.timeout)
    response.message = _caveat(result, node.parameters.own)
    anchor = Anchor().after(result)
    response.header, response.run_id = messages.header_of(anchor), run.id
    response.camera = result.frame.camera_name
    for each in result.close_ups():
        seen, mask = each.transformed(anchor.motion, anchor.frame_id), Mask.cropped(each.mask)
        found = DetectedObject(id=seen.id, score=seen.score, box=messages.box_message(seen.box))
        found.roi, found.rests_on = messages.build(roi_fields(*mask.roi)), seen.rests_on or 0
        fill_close_up(found, response.header, result.frame, seen._replace(mask=mask.inside))
        response.objects.append(found)


def fill_close_up(message: Any, header: Any, frame: Frame, seen: CloseUp) -> None:
    """Set a message's cloud, mask and support from a close-up in the header's coordinate frame."""
    labels = np.full(len(seen.points), seen.id)
    message.cloud = messages.build(cloud_fields(header, seen.points, seen.colors, labels))
    message.mask = messages.image_message(messages.header_of(frame), seen.mask * np.uint8(255))
    if seen.support:
        message.has_support = True
        message.support_point = messages.build(vector_fields("Point", seen.support.point))
        message.support_normal = messages.build(vector_fields("Vector3", seen.support.normal))


def _caveat(result: Result, parameters: DiscoveryParameters) -> str:
    """Return what the frame lacks, in words. Raise InputError if the answer would mislead."""
    world = parameters.world_frame
    if world and result.world_frame != result.frame.world_frame:
        raise InputError(f"That frame has no pose in {world!r}. Check TF, and take another.")
    if result.frame.depth is None:
        if parameters.workspace.is_bounded:
            raise InputError("That frame has no depth, so the workspace hides it. Take another.")
        return "The frame has no depth, so its objects have only masks."
    if world and not result.is_pose_given:
        return "TF had no usable pose for the frame, so its pose is estimated from the images."
    return ""
