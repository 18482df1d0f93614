"""One moment of input, checked and normalised once for every later stage."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from sal_ros.data.camera_names import check_camera_name, frame_name_of
from sal_ros.data.depth_image import checked_depth
from sal_ros.data.stamps import checked_stamp
from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.poses import orthonormal

SHORTEST_SIDE = 16  # pixels
MOST_PIXELS = 8192 * 8192


@dataclass(frozen=True, eq=False)
class Frame:
    """One input to `Discovery.process`: a colour image, with optional depth, intrinsics and pose.

    The arrays are checked and copied, and unusable input raises InputError.

    Attributes:
        color: The HxWx3 uint8 RGB image.
        depth: HxW floats, metres along the optical axis, registered to `color`. NaN, infinity,
            values up to 1 cm or beyond 1 km, and pixels that a filter has mixed with a hole all
            become NaN, which means "no depth".
        camera: The intrinsics of `color`, which `depth` requires. Four numbers (fx, fy, cx, cy) or
            a 3x3 camera matrix become a `Camera`.
        stamp_ns: When the image was taken, in nanoseconds. Without it, frames are `1 / fps` apart.
        frame_id: The name of the camera's optical frame (x right, y down, z forward).
        pose: The 4x4 camera-to-world pose. Without it, motion is estimated from the images.
        world_frame: The name of the coordinate frame that `pose` leads to.
        ignore: An HxW mask, true where nothing is to be found, such as on the robot's own gripper.
        name: What views and result files call this frame; by default its six-digit number.
        late_pose: The newest known pose as (stamp_ns, 4x4), if poses lag or come slowly and this
            frame has none. The motion since then is estimated.
        camera_name: The camera's name, if several share a map. Their poses must lead to one
            coordinate frame.
        mount: The 4x4 pose of the camera in the frame of the robot's base (x ahead, z up), at this
            moment. With it, goals are poses that the base has had.
    """

    color: np.ndarray
    depth: np.ndarray | None = None
    camera: Camera | None = None
    stamp_ns: int | None = None
    frame_id: str = "camera"
    pose: np.ndarray | None = None
    world_frame: str = "world"
    ignore: np.ndarray | None = None
    name: str | None = None
    late_pose: tuple[int, np.ndarray] | None = None
    camera_name: str = ""
    mount: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.camera_name != "":
            check_camera_name(self.camera_name)
        object.__setattr__(self, "color", checked_color(self.color))
        if self.camera is not None:
            object.__setattr__(self, "camera", _checked_camera(self.camera))
        if self.stamp_ns is not None:
            object.__setattr__(self, "stamp_ns", checked_stamp(self.stamp_ns))
        if self.depth is not None:
            self._check_size("depth image", self.depth)
            if self.camera is None:
                raise InputError("Depth needs intrinsics: pass camera=Camera(fx, fy, cx, cy).")
            object.__setattr__(self, "depth", checked_depth(self.depth))
        if self.ignore is not None:
            self._check_size("ignore mask", self.ignore)
            object.__setattr__(self, "ignore", np.array(self.ignore, bool, order="C"))
        for name in ("pose", "mount"):
            if (matrix := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_pose(matrix))
        if self.late_pose is not None:
            stamp, pose = self.late_pose
            object.__setattr__(self, "late_pose", (checked_stamp(stamp), checked_pose(pose)))

    def completed(self, number: int, fps: float, use_depth: bool) -> "Frame":
        """Return a copy whose missing name and stamp are those of frame `number` of a sequence.

        The copy has depth only if `use_depth` is true.
        """
        frame = copy.copy(self)  # `dataclasses.replace` would check the images all over again.
        if self.name is None:
            object.__setattr__(frame, "name", frame_name_of(self.camera_name, f"{number:06d}"))
        if self.stamp_ns is None:
            object.__setattr__(frame, "stamp_ns", round(number * 1e9 / fps))
        if not use_depth:
            object.__setattr__(frame, "depth", None)
        return frame

    def of_camera(self, camera_name: str) -> "Frame":
        """Return a copy that belongs to the named camera, with that name before its own."""
        frame = copy.copy(self)
        object.__setattr__(frame, "camera_name", camera_name)
        object.__setattr__(frame, "name", self.name and frame_name_of(camera_name, self.name))
        return frame

    def with_depth(self, depth: np.ndarray, camera: Camera) -> "Frame":
        """Return a copy with depth and intrinsics that derive from this frame's, unchecked."""
        frame = copy.copy(self)
        object.__setattr__(frame, "depth", depth)
        object.__setattr__(frame, "camera", camera)
        return frame

    def with_pose(self, pose: np.ndarray | None, has_depth: bool) -> "Frame":
        """Return a copy with another checked pose and no late one, and with or without depth."""
        frame = copy.copy(self)
        object.__setattr__(frame, "pose", pose)
        object.__setattr__(frame, "late_pose", None)
        object.__setattr__(frame, "depth", self.depth if has_depth else None)
        return frame

    def _check_size(self, name: str, image: np.ndarray) -> None:
        if np.shape(image) != self.color.shape[:2]:
            raise InputError(
                f"The {name} has shape {np.shape(image)} but the colour image "
                f"{self.color.shape[:2]}. Register it to the colour image, as one channel."
            )


def checked_color(color: np.ndarray) -> np.ndarray:
    """Copy an RGB image into the one memory layout that the kernels are compiled for."""
    color = np.asarray(color)
    if color.dtype != np.uint8 or color.ndim != 3 or color.shape[2] != 3:
        raise InputError(
            f"The colour image is {color.dtype} of shape {color.shape}. Pass HxWx3 uint8 RGB."
        )
    check_image_size(color.shape[1], color.shape[0], SHORTEST_SIDE)
    return color.copy(order="C")


def check_image_size(width: int, height: int, shortest_side: int = 1) -> None:
    """Raise InputError if an image of this size in pixels is too small or too large."""
    if min(height, width) < shortest_side:
        raise InputError(
            f"The image is only {width}x{height}. Use at least {shortest_side} pixels a side."
        )
    if height * width > MOST_PIXELS:
        raise InputError(
            f"The image is {width}x{height}, above the limit of {MOST_PIXELS:,} pixels. Shrink it."
        )


def _checked_camera(camera: Any) -> Camera:
    """Return a `Camera` of Python floats, since NumPy's float32 would recompile the kernels."""
    if isinstance(camera, Camera):
        plain = {name: float(getattr(camera, name)) for name in ("fx", "fy", "cx", "cy")}
        return dataclasses.replace(camera, **plain)  # type: ignore[arg-type]
    try:
        numbers = np.array(camera, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape == (4,):
        return Camera(*numbers.tolist())
    if numbers.shape in [(3, 3), (9,)]:
        fx, skew, cx, zero, fy, cy, *last_row = numbers.ravel().tolist()
        if [skew, zero, *last_row] == [0, 0, 0, 0, 1]:
            return Camera(fx, fy, cx, cy)
    raise InputError(
        "The camera is neither (fx, fy, cx, cy) nor a matrix [[fx, 0, cx], [0, fy, cy], "
        "[0, 0, 1]]. Pass camera=Camera(fx, fy, cx, cy)."
    )


def checked_pose(pose: np.ndarray) -> np.ndarray:
    """Check a 4x4 pose and return an exactly rigid copy.

    Far from the origin, a rounding error in the rotation would amount to metres.
    """
    pose = np.array(pose, float)
    rigid = (
        pose.shape == (4, 4)
        and np.isfinite(pose).all()
        and np.abs(pose[3] - (0, 0, 0, 1)).max() < 1e-5
        and (error := np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max()) < 1e-2
        and np.linalg.det(pose[:3, :3]) > 0
    )
    if not rigid:
        raise InputError("The pose is no rigid motion. Pass a finite 4x4 camera-to-world matrix.")
    pose[3] = 0, 0, 0, 1
    return pose if error < 1e-14 else orthonormal(pose)  # Checking twice changes nothing.
