"""Intrinsics, from a ROS calibration file or a CameraInfo message."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.camera import Camera
from sal_ros.errors import InputError
from sal_ros.io.text_files import read_rows, read_yaml


class Calibration(NamedTuple):
    camera: Camera
    size: tuple[int, int] | None = None  # the width and height that it holds for, if known

    def camera_for(self, image: np.ndarray) -> Camera:
        height, width = image.shape[:2]
        if self.size is None and not (
            0.2 < self.camera.cx / width < 0.8 and 0.2 < self.camera.cy / height < 0.8
        ):
            raise InputError(
                f"The principal point ({self.camera.cx:g}, {self.camera.cy:g}) is far from the "
                f"middle of the {width}x{height} image. Give the intrinsics of this resolution, "
                "as fx,fy,cx,cy; for a cropped image, in a calibration file that states its size."
            )
        if self.size and self.size != (width, height):
            raise InputError(
                f"The calibration is for {self.size[0]}x{self.size[1]} but the image is "
                f"{width}x{height}. Use the calibration of this resolution."
            )
        return self.camera


def read_calibration(path: Path) -> Calibration:
    """A ROS calibration file, or a text file that holds the 3x3 camera matrix."""
    if path.suffix.lower() == ".txt":
        numbers = [number for row in read_rows(path) for number in row.numbers()]
        content: Any = {"camera_matrix": {"data": numbers}}
    else:
        content = read_yaml(path)
    try:
        matrix, projection, distortion = (
            [float(number) for number in content.get(key, {"data": []})["data"]]
            for key in ("camera_matrix", "projection_matrix", "distortion_coefficients")
        )
        size = int(content.get("image_width", 0)), int(content.get("image_height", 0))
        model = str(content.get("distortion_model", "plumb_bob"))
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a ROS calibration file. It needs camera_matrix with nine numbers "
            "under data: [fx, 0, cx, 0, fy, cy, 0, 0, 1]."
        ) from error
    try:
        return Calibration(
            _camera(matrix, projection, distortion, model), size if all(size) else None
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def is_rectified(topic: str) -> bool:
    """By ROS's naming: `image_rect_color`, `rect/image`."""
    return re.search(r"(?<![a-z])rect(ified)?(?![a-z])", topic) is not None


def calibration_of_message(info: Any, rectified: bool = False) -> Calibration:
    """Read a `sensor_msgs/CameraInfo`, with its binning and region of interest applied."""
    k, p, d = (info.k, info.p, info.d) if hasattr(info, "k") else (info.K, info.P, info.D)  # ROS 1
    full, roi = _camera(k, p, d, info.distortion_model, rectified), info.roi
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
    return Calibration(camera, size if all(size) else None)


def _camera(
    matrix: Sequence[float],
    projection: Sequence[float],
    distortion: Sequence[float],
    model: str,
    rectified: bool = False,
) -> Camera:
    """K describes the raw image and P the rectified one, but some drivers fill in only one."""
    raw, straight = (matrix, 3, () if rectified else tuple(distortion)), (projection, 4, ())
    for numbers, columns, lens in [straight, raw] if rectified else [raw, straight]:
        if len(numbers) == 3 * columns:
            (fx, _, cx), (_, fy, cy) = np.reshape(numbers, (3, columns))[:2, :3].tolist()
            if np.isfinite([fx, fy, cx, cy]).all() and min(fx, fy) > 0:
                return Camera(fx, fy, cx, cy, lens, model)
    raise InputError(
        "Neither the camera matrix (K, 9 numbers) nor the projection matrix (P, 12 numbers) "
        "holds usable intrinsics. Calibrate the camera."
    )


def parse_intrinsics(text: str) -> Calibration:
    """`fx,fy,cx,cy`, or the path of a calibration file."""
    if Path(text).suffix.lower() in (".yaml", ".yml", ".txt") or Path(text).is_file():
        return read_calibration(Path(text))
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,;\s]+", text.strip("[]() ")))
    except ValueError as error:
        raise InputError(
            f"The intrinsics {text!r} are neither four numbers nor a file. Give fx,fy,cx,cy in "
            "pixels, as in 525,525,319.5,239.5, or a ROS calibration file."
        ) from error
    return Calibration(Camera(fx, fy, cx, cy))
