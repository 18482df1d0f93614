"""The working grid: a frame reduced to about 320x240 cells, whatever its resolution."""

import functools
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.camera import Camera
from sal_ros.geometry.depth_noise import USUAL_NOISE


class Grid(NamedTuple):
    """Images of h x w cells. Where there is no depth, points and normals are zero."""

    stride: int  # pixels along a cell's side
    color: np.ndarray  # RGB uint8
    lab: np.ndarray  # OpenCV's 8-bit Lab
    points: np.ndarray  # hxwx3 float32, metres; small holes are filled in
    normals: np.ndarray  # hxwx3 float32, facing the camera
    measured: np.ndarray  # true where the depth is the sensor's own
    ignored: np.ndarray  # true where the frame's ignore mask is set
    noise: np.float32 = USUAL_NOISE  # the sensor's error in metres at a depth of one metre


@functools.lru_cache(maxsize=4)
def grid_camera(camera: Camera, stride: int) -> Camera:
    """Return the intrinsics in cells, for a grid with `stride` pixels along a cell's side."""
    return camera.scaled(1 / stride)
