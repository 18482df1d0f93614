"""A calibrated camera: from pixels to rays and back."""

from dataclasses import dataclass

import numpy as np

from sal_ros.errors import InputError
from sal_ros.geometry.lens import lens_of, standard_form

MEASURABLE_DEPTH = (0.0101, 1000.0)  # metres; a pixel outside this range has no depth


@dataclass(frozen=True)
class Camera:
    """A camera's intrinsics, with lens distortion as in `sensor_msgs/CameraInfo`.

    Attributes:
        fx: The horizontal focal length, in pixels.
        fy: The vertical focal length, in pixels.
        cx: The column of the principal point.
        cy: The row of the principal point.
        distortion: The model's coefficients; empty for a rectified image.
        distortion_model: The model's name, such as "plumb_bob", "rational_polynomial" or
            "equidistant".
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"

    def __post_init__(self) -> None:
        distortion = tuple(map(float, self.distortion))
        finite = np.isfinite([self.fx, self.fy, self.cx, self.cy, *distortion]).all()
        if not finite or min(self.fx, self.fy) <= 0:
            raise InputError(
                f"The intrinsics fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy} are "
                "unusable: all must be finite and the focal lengths positive. Calibrate the camera."
            )
        model, distortion = standard_form(self.distortion_model, distortion)
        object.__setattr__(self, "distortion", distortion)
        object.__setattr__(self, "distortion_model", model)

    @property
    def matrix(self) -> np.ndarray:
        """The 3x3 camera matrix, K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def scaled(self, factor: float) -> "Camera":
        """Return the intrinsics for this camera's image resized by `factor`."""
        cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (self.cx, self.cy))
        return Camera(
            self.fx * factor, self.fy * factor, cx, cy, self.distortion, self.distortion_model
        )

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Return the Nx3 points that Nx2 pixels (x, y) show at a depth of one metre."""
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = (pixels - np.array([self.cx, self.cy])) / np.array([self.fx, self.fy])
        if self.distortion:
            lens = lens_of(self.distortion_model, self.distortion)
            rays[:, 0], rays[:, 1] = lens.undistort(rays[:, 0], rays[:, 1])
        return rays

    def ray_image(self, height: int, width: int) -> np.ndarray:
        """Return the ray of every pixel as HxWx3 float32, with z equal to 1."""
        pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).reshape(-1, 2)
        return self.rays(pixels).reshape(height, width, 3).astype(np.float32)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Project Nx3 points in front of the camera to Nx2 pixels (x, y).

        A point beyond the range of the distortion model gives NaN.
        """
        x, y, z = points.T  # NumPy is slow along an axis as short as two.
        x, y = x / z, y / z
        if self.distortion:
            x, y = lens_of(self.distortion_model, self.distortion).distort(x, y)
        return np.column_stack([x * self.fx + self.cx, y * self.fy + self.cy])
