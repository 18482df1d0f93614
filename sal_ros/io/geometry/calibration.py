"""Holds intrinsics with the image size that they are for, and checks that they fit an image."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sal_ros.errors import InputError
from sal_ros.geometry.camera import Camera

# An uncropped image's principal point is within this share of a side of its middle.
OFF_CENTRE = 0.1
# A principal point this near the middle of a common size suggests that size.
OFF_COMMON_SIZE = 0.04
FOCAL_LENGTHS = (0.1, 50.0)  # in image widths: fields of view from 157 degrees to one degree
MOST_PIXEL_ASPECT = 2.0
COMMON_SIZES = (
    *((320, 240), (424, 240), (640, 360), (640, 400), (640, 480), (848, 480), (960, 540)),
    *((1280, 720), (1280, 800), (1280, 960), (1920, 1080), (1920, 1440), (2560, 1440)),
    *((2048, 1536), (3840, 2160)),
)


class Calibration(NamedTuple):
    """A camera's intrinsics, with the image size that they were calibrated for."""

    camera: Camera
    size: tuple[int, int] | None = None  # width and height, if known
    is_cropped: bool = False  # If True, the principal point may be anywhere.

    def camera_for(self, image: np.ndarray) -> Camera:
        """Return the camera, or raise `InputError` if the intrinsics do not fit this image."""
        size = image.shape[1], image.shape[0]
        if self.size and self.size != size:
            raise InputError(
                f"The calibration is for {_text(self.size)} but the image is {_text(size)}. "
                f"Use the calibration of this resolution{self._if_resized(self.size, size)}."
            )
        if not self.is_cropped:
            self._check_principal_point(size)
        self._check_focal_lengths(size)
        return self.camera

    def fitting(self, image: np.ndarray) -> Camera | None:
        """Return the camera, or None if it does not fit the image, as colour alone needs none."""
        try:
            return self.camera_for(image)
        except InputError:
            return None

    def resized(self, own: tuple[int, int], size: tuple[int, int]) -> "Calibration":
        """Return the calibration for images that were resized from `own` to `size`."""
        if own == size:
            return self
        x, y = (self.camera.scaled(new / old) for new, old in zip(size, own, strict=True))
        return Calibration(dataclasses.replace(x, fy=y.fy, cy=y.cy))

    def _check_principal_point(self, size: tuple[int, int]) -> None:
        camera = self.camera

        def offset(size: tuple[int, int]) -> float:
            return max(abs(camera.cx / size[0] - 0.5), abs(camera.cy / size[1] - 0.5))

        if offset(size) < OFF_CENTRE:
            return
        nearest = min(COMMON_SIZES, key=offset)
        likely = nearest if offset(nearest) < OFF_COMMON_SIZE else None
        # A calibration that states its size may be of a cropped image, but hardly at a common size.
        if self.size and not (likely and size in COMMON_SIZES):
            return
        guess = f", as if for {_text(likely)}" if likely else ""
        remedy = self._if_resized(likely, size) if likely else ""
        raise InputError(
            f"The principal point ({camera.cx:g}, {camera.cy:g}) is far from the middle of the "
            f"{_text(size)} image{guess}. Give the intrinsics of this resolution, as fx,fy,cx,cy"
            f"{remedy}. For a cropped image, give a calibration file that states its size."
        )

    def _check_focal_lengths(self, size: tuple[int, int]) -> None:
        shorter, longer = sorted([self.camera.fx, self.camera.fy])
        is_lens = FOCAL_LENGTHS[0] * max(size) < shorter and longer < FOCAL_LENGTHS[1] * max(size)
        if not is_lens or longer > MOST_PIXEL_ASPECT * shorter:
            raise InputError(
                f"No lens has the focal lengths {self.camera.fx:g} and {self.camera.fy:g} in a "
                f"{_text(size)} image. Give the intrinsics in pixels, as fx,fy,cx,cy: a focal "
                f"length in millimetres times {size[0]}, over the sensor's width in millimetres."
            )

    def _if_resized(self, own: tuple[int, int], size: tuple[int, int]) -> str:
        zoom = size[0] / own[0]
        if abs(size[1] / own[1] / zoom - 1) > 0.02:
            return ""
        camera = self.camera.scaled(zoom)
        values = ",".join(f"{each:.1f}" for each in (camera.fx, camera.fy, camera.cx, camera.cy))
        return f"; if the image was only resized, the intrinsics are {values}"


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"


def is_rectified(topic: str) -> bool:
    """Return whether a topic is named as rectified, as in `image_rect_color` or `rect/image`."""
    return re.search(r"(?<![a-z])rect(ified)?(?![a-z])", topic) is not None


def calibration_of_message(info: Any, rectified: bool = False) -> Calibration:
    """Read a `sensor_msgs/CameraInfo`, with its binning and region of interest applied."""
    # ROS 1 has capitals.
    k, p, d = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)
    full, roi = camera_of_matrices(k, p, d, info.distortion_model, rectified), info.roi
    bin_x, bin_y = info.binning_x or 1, info.binning_y or 1
    camera = Camera(
        full.fx / bin_x,
        full.fy / bin_y,
        (full.cx - roi.x_offset) / bin_x,
        (full.cy - roi.y_offset) / bin_y,
        full.distortion,
        full.distortion_model,
    )
    size = (roi.width or info.width) // bin_x, (roi.height or info.height) // bin_y
    is_cropped = 0 < roi.width * roi.height < info.width * info.height
    return Calibration(camera, size if all(size) else None, is_cropped)


def is_transposed(matrix: np.ndarray) -> bool:
    """Return whether a 3x3 camera matrix has its principal point in the last row."""
    return not matrix[:2, 2].any() and bool((matrix[2, :2] > 0).all())


def camera_of_matrices(
    matrix: Sequence[float],
    projection: Sequence[float],
    distortion: Sequence[float],
    model: str,
    rectified: bool = False,
) -> Camera:
    """Make a camera from a flat K (3x3) or P (3x4), preferring P if the image is `rectified`.

    K describes the raw image and P the rectified one, but some drivers fill in only one.
    """
    raw, undistorted = (matrix, 3, () if rectified else tuple(distortion)), (projection, 4, ())
    for numbers, columns, lens in [undistorted, raw] if rectified else [raw, undistorted]:
        if len(numbers) == 3 * columns:
            rows = np.reshape(numbers, (3, columns))[:, :3]
            if is_transposed(rows):
                raise InputError(
                    "The camera matrix is transposed. Give the intrinsics row by row: "
                    "fx, 0, cx, 0, fy, cy, 0, 0, 1."
                )
            (fx, _, cx), (_, fy, cy) = rows[:2].tolist()
            if np.isfinite([fx, fy, cx, cy]).all() and min(fx, fy) > 0:
                return Camera(fx, fy, cx, cy, lens, model)
    raise InputError(
        "Neither the camera matrix (K, 9 numbers) nor the projection matrix (P, 12 numbers) "
        "holds usable intrinsics. Calibrate the camera."
    )
