"""Holds one frame's messages, and decodes them to a `Frame` with registered depth."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.io.geometry.calibration import Calibration, calibration_of_message
from sal_ros.io.geometry.depth_unit import DepthUnit, refuse_absurd_depth
from sal_ros.io.geometry.registration import register, resize_registered, same_intrinsics
from sal_ros.io.messages.decoding import decode_color, decode_depth, encoding_of
from sal_ros.io.messages.tf import frame_name

ALIGN_HINT = (
    "Turn on the driver's alignment (RealSense: align_depth.enable:=true; Orbbec: "
    "depth_registration:=true; OAK: i_align_depth) and use the aligned topic"
)


class Arrival(NamedTuple):
    """An image message with the stamp that is used for it."""

    message: Any
    stamp_ns: int
    label: str  # the frame's name, or empty


@dataclass(frozen=True)
class Capture:
    """The messages and poses that make up one frame, not yet decoded."""

    color: Arrival
    depth: Arrival | None
    color_info: Any  # a CameraInfo message, a `Calibration` or None
    depth_info: Any
    depth_to_color: np.ndarray | None
    pose: np.ndarray | None
    frame_id: str
    world_frame: str
    restarts: bool  # True if time has jumped back, so that a new sequence begins.
    rectified: bool
    config: Config
    is_unregistered: bool = False  # True if depth needs registering even with equal intrinsics.
    # the last stamp and pose that TF has, if it lags behind the image
    late_pose: tuple[int, np.ndarray] | None = None
    mount: np.ndarray | None = None  # as in `Frame`

    @property
    def image_bytes(self) -> int:
        """The size of the colour and depth messages' data in bytes."""
        return sum(len(each.message.data) for each in (self.color, self.depth) if each)

    def decode(self) -> Frame:
        """Decode the images to a frame whose depth is in metres and registered to the colour."""
        color = decode_color(self.color.message)
        camera = depth = None
        if self.depth:
            calibration = self._calibration()
            camera = calibration.camera_for(color)
            depth = decode_depth(self.depth.message, self.config.depth_scale)
            refuse_absurd_depth(depth, unit_of(self.depth.message, self.config.depth_scale))
            depth = self._registered(
                depth, calibration._replace(size=color.shape[1::-1]), color.shape
            )
        elif known := usable_calibration(self.color_info, self.rectified):
            camera = known.fitting(color)
        name = self.color.label or None
        return Frame(
            color,
            depth,
            camera,
            self.color.stamp_ns,
            self.frame_id,
            self.pose,
            self.world_frame,
            name=name,
            late_pose=self.late_pose,
            mount=self.mount,
        )

    def _calibration(self) -> Calibration:
        if self.color_info is None:
            raise InputError(
                "There is depth but no CameraInfo for the colour image. Give the intrinsics "
                "(--intrinsics fx,fy,cx,cy, or the node's parameter), or use colour alone."
            )
        if isinstance(self.color_info, Calibration):
            return self.color_info
        return calibration_of_message(self.color_info, self.rectified)

    def _registered(
        self, depth: np.ndarray, color: Calibration, shape: tuple[int, ...]
    ) -> np.ndarray:
        assert self.depth
        ids = [frame_name(image.message.header.frame_id) for image in (self.color, self.depth)]
        own = usable_calibration(self.depth_info)
        # Aligned depth often carries a copy of the colour's CameraInfo, with both K and P.
        colors = [color, usable_calibration(self.color_info) or color]
        same_frame = ids[0] == ids[1] or not all(ids)
        is_alike = any(same_intrinsics(c, own) for c in colors) if own else same_frame
        if self.config.depth_registered or (is_alike and not self.is_unregistered):
            return resize_registered(depth, shape)
        if own and self.depth_to_color is not None:
            return register(depth, own.camera_for(depth), self.depth_to_color, color.camera, shape)
        evidence = (
            f"its focal length is {own.camera.fx:.1f} against the colour's {color.camera.fx:.1f}, "
            "and the transform between the two is not known"
            if own
            else f"its frame is {ids[1]!r}, the colour's is {ids[0]!r}, and it has no CameraInfo"
        )
        raise InputError(
            f"The depth is not registered to the colour image: {evidence}. {ALIGN_HINT}; "
            "or, if it is aligned after all, set depth_registered to true."
        )


def unit_of(depth: Any, depth_scale: float) -> DepthUnit:
    """Return a depth message's unit: `depth_scale` metres if that is set, or else REP 118's.

    REP 118's unit is marked as assumed, because drivers and recorders do use others.
    """
    is_float = encoding_of(depth) in ("32fc1", "64fc1")
    return DepthUnit(depth_scale, "given") if depth_scale else DepthUnit.usual(is_float)


def usable_calibration(info: Any, rectified: bool = False) -> Calibration | None:
    """Return the calibration in a CameraInfo or `Calibration`, or None if it is unusable."""
    if info is None or isinstance(info, Calibration):
        return info
    try:
        return calibration_of_message(info, rectified)
    except InputError:
        return None
