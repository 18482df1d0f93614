"""A calibrated camera: from pixels to rays and back."""

from dataclasses import dataclass

import cv2
import numpy as np

from sal_ros.errors import InputError, unknown_name

_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with lens distortion as in `sensor_msgs/CameraInfo`."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        distortion = tuple(map(float, self.distortion))
        object.__setattr__(self, "distortion", distortion if any(distortion) else ())
        model = _model_name(self.distortion_model, len(distortion))
        object.__setattr__(self, "distortion_model", model)
        finite = np.isfinite([self.fx, self.fy, self.cx, self.cy, *distortion]).all()
        if not finite or min(self.fx, self.fy) <= 0:
            raise InputError(
                f"The intrinsics fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy} are "
                "unusable: all must be finite and the focal lengths positive. Calibrate the camera."
            )
        if self.distortion:
            if self.distortion_model not in _COEFFICIENT_COUNTS:
                raise unknown_name("distortion model", self.distortion_model, _COEFFICIENT_COUNTS)
            counts = _COEFFICIENT_COUNTS[self.distortion_model]
            if len(distortion) not in counts:
                raise InputError(
                    f"The distortion model {self.distortion_model} takes "
                    f"{' or '.join(map(str, counts))} "
                    f"coefficients, not {len(distortion)}. Correct the calibration."
                )

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def scaled(self, factor: float) -> "Camera":
        """The same camera for its image resized by `factor`."""
        cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (self.cx, self.cy))
        return Camera(
            self.fx * factor, self.fy * factor, cx, cy, self.distortion, self.distortion_model
        )

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Nx2 pixels (x, y) to the Nx3 points that they show at a depth of one metre."""
        rays = np.ones((len(pixels), 3))
        if self.distortion and len(pixels):
            lens = cv2.fisheye if self.distortion_model == "equidistant" else cv2
            column = pixels.reshape(-1, 1, 2).astype(float)
            rays[:, :2] = lens.undistortPoints(column, self.matrix, np.array(self.distortion))[:, 0]
        else:
            rays[:, :2] = (pixels - np.array([self.cx, self.cy])) / np.array([self.fx, self.fy])
        return rays

    def ray_image(self, height: int, width: int) -> np.ndarray:
        """Every pixel's ray, HxWx3 float32."""
        pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).reshape(-1, 2)
        return self.rays(pixels).reshape(height, width, 3).astype(np.float32)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Nx3 points in front of the camera to Nx2 pixels (x, y)."""
        if not self.distortion or not len(points):
            x, y, z = points.T  # NumPy is slow along an axis as short as two.
            return np.column_stack([x / z * self.fx + self.cx, y / z * self.fy + self.cy])
        lens = cv2.fisheye if self.distortion_model == "equidistant" else cv2
        column, still = points.reshape(-1, 1, 3).astype(float), np.zeros(3)
        pixels, _ = lens.projectPoints(column, still, still, self.matrix, np.array(self.distortion))
        return pixels.reshape(-1, 2)


def _model_name(model: str, coefficient_count: int) -> str:
    """Drivers label eight coefficients plumb_bob too, and have other names for the same models."""
    model = model.strip().lower()
    if model in ("", "plumb_bob", "rational_polynomial", "brown conrady", "radtan"):
        return "rational_polynomial" if coefficient_count > 5 else "plumb_bob"
    return "equidistant" if model in ("fisheye", "kannala brandt4") else model
