"""Converts a frame to a `ProcessFrame` request and back, without changing a pixel."""

from typing import Any

import numpy as np
from sal_ros.srv import ProcessFrame

from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.geometry.calibration import calibration_of_message
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.geometry.registration import resize_registered
from sal_ros.io.messages.capture import unit_of
from sal_ros.io.messages.decoding import decode_color, decode_depth, stamp_ns
from sal_ros.io.messages.encoding import info_fields
from sal_ros.io.messages.tf import frame_name
from sal_ros.io.source import Reading
from sal_ros.nodes.output.messages import build, header_of, image_message

LONGEST_NAME = 240  # bytes, which leaves room for a suffix in a file name


def request_of(reading: Reading, name: str) -> Any:
    """Return a reading as a `ProcessFrame` request for a frame called `name`."""
    frame, header = reading.frame, header_of(reading.frame)
    request = ProcessFrame.Request(
        color=image_message(header, frame.color),
        name=printable(name),
        source_name=printable(reading.source_name or ""),
        restarts=reading.restarts,
    )
    if frame.depth is not None:
        request.depth = image_message(header, frame.depth)
    if frame.camera:
        request.camera_info = build(info_fields(header, frame.camera, frame.color.shape))
    if frame.pose is not None:
        request.pose, request.world_frame = frame.pose.ravel().tolist(), frame.world_frame
    return request


def unit_of_request(request: Any, depth_scale: float) -> DepthUnit | None:
    """Return the unit of a request's depth image, or None if the request has no depth.

    Float depth is always in metres, because the player has already applied `depth_scale`.
    """
    if not len(request.depth.data):
        return None
    usual = unit_of(request.depth, 0)
    return usual if usual.metres == 1 else unit_of(request.depth, depth_scale)


def frame_of(request: Any, number: int, unit: DepthUnit | None) -> Frame:
    """Decode a `ProcessFrame` request. A frame without a name is named after `number`."""
    name = request.name or f"{number:06d}"
    if "/" in name or "\\" in name or len(name.encode()) > LONGEST_NAME:
        raise InputError(f"The frame's name {name!r} is no file name. Give a short, plain one.")
    if len(request.pose) not in (0, 16):
        raise InputError(f"The pose has {len(request.pose)} numbers. Give 16, or none.")
    color, depth, camera = decode_color(request.color), None, None
    if unit:
        depth = resize_registered(decode_depth(request.depth, unit.metres), color.shape)
    if depth is not None or request.camera_info.width:
        camera = calibration_of_message(request.camera_info).camera_for(color)
    return Frame(
        color,
        depth,
        camera,
        stamp_ns(request.color),
        frame_name(request.color.header.frame_id) or "camera",
        np.reshape(request.pose, (4, 4)) if len(request.pose) else None,
        frame_name(request.world_frame) or "world",
        name=name,
    )


def printable(text: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, as ROS strings require."""
    return text.encode(errors="backslashreplace").decode()
