"""Reduces a frame to the working grid, and computes its points and normals."""

import functools

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.depth_noise import estimate_noise
from sal_ros.geometry.grid import Grid, grid_camera
from sal_ros.preprocessing.grid_depth import fill_holes, interpolate_gaps, reduce_depth
from sal_ros.preprocessing.normals import estimate_normals, sum_slopes
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.threads import SEQUENTIAL, Tasks

CELLS = 320 * 240

_ray_image = functools.lru_cache(maxsize=4)(Camera.ray_image)


def make_grid(
    frame: Frame, tasks: Tasks = SEQUENTIAL, noise: float = 0.0, color: np.ndarray | None = None
) -> Grid:
    """Reduce a frame to the grid, with points and normals if it has depth.

    `noise` is the sensor's error in metres at one metre. If it is 0, it is estimated from the
    frame. `color` is the grid's RGB image, if the caller already has it.
    """
    stride = grid_stride(frame)
    color = reduced(frame.color, stride) if color is None else color
    to_lab = tasks.start(cv2.cvtColor, color, cv2.COLOR_RGB2Lab)
    height, width = (side // stride for side in frame.color.shape[:2])
    ignored = _ignored_cells(frame, height, width)
    if frame.depth is None or frame.camera is None:
        nothing = np.zeros((height, width, 3), np.float32)
        measured = np.zeros_like(ignored)
        return Grid(stride, color, to_lab.result(), nothing, nothing, measured, ignored)

    camera = grid_camera(frame.camera, stride)
    rays = _ray_image(camera, height, width)
    level = np.float32(noise or estimate_noise(frame.depth, stride))
    measured_depth = interpolate_gaps(reduce_depth(frame.depth, stride, level), level)
    slopes = sum_slopes(measured_depth, level)
    lab = to_lab.result()
    depth = fill_holes(measured_depth, lab)
    normals = estimate_normals(slopes, depth, rays, camera.fx, camera.fy)
    points = _points(rays.ravel(), depth.ravel()).reshape(rays.shape)
    return Grid(stride, color, lab, points, normals, measured_depth > 0, ignored, level)


def color_grid(frame: Frame) -> Grid:
    """Return a grid without depth and Lab colours, which is all that a propagated frame needs."""
    color = reduced(frame.color, stride := grid_stride(frame))
    height, width, _ = color.shape
    vectors, mask = _nothing(height, width)
    ignored = _ignored_cells(frame, height, width)
    return Grid(stride, color, color[:0], vectors, vectors, mask, ignored)


@functools.lru_cache(maxsize=4)
def _nothing(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((height, width, 3), np.float32), np.zeros((height, width), bool)


def _ignored_cells(frame: Frame, height: int, width: int) -> np.ndarray:
    if frame.ignore is None:
        return np.zeros((height, width), bool)
    # One ignored pixel hides its cell, or its colour would leak into the cell and into a cloud.
    return reduced(frame.ignore * np.uint8(255), grid_stride(frame)) > 0


def grid_stride(frame: Frame) -> int:
    """Return the pixels along a cell's side that give a grid of about `CELLS` cells."""
    height, width = frame.color.shape[:2]
    return min(max(round((height * width / CELLS) ** 0.5), 1), min(height, width) // 8)


def reduced(image: np.ndarray, stride: int) -> np.ndarray:
    """Shrink an image by averaging blocks of `stride` x `stride` pixels."""
    height, width = image.shape[0] // stride, image.shape[1] // stride
    if stride > 2 and image.ndim == 3:  # There OpenCV is several times slower.
        return _mean_colors(image.reshape(len(image), -1), stride, height, width)
    whole_cells = image[: height * stride, : width * stride]
    return cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)


@kernel
def _mean_colors(rows: np.ndarray, stride: int, height: int, width: int) -> np.ndarray:
    """Return each cell's mean colour as hxwx3 uint8, from an RGB image with flattened rows."""
    cells, share = np.empty((height, width, 3), np.uint8), np.float32(1 / stride**2)
    columns = np.empty(rows.shape[1], np.float32)
    # A mean is taken from every pixel on, which lets the loop be vectorised.
    means = np.empty(3 * stride * (width - 1) + 3, np.float32)
    for row in range(height):
        columns[:], means[:] = 0, 0.5
        for line in rows[row * stride : (row + 1) * stride]:
            for x in range(len(columns)):
                columns[x] += np.float32(line[x])
        for offset in range(stride):
            shifted = columns[3 * offset :]
            for x in range(len(means)):
                means[x] += share * shifted[x]
        for column in range(width):
            for channel in range(3):
                cells[row, column, channel] = np.int32(
                    means[np.uint32(3 * stride * column + channel)]
                )
    return cells


@kernel
def _points(rays: np.ndarray, depth: np.ndarray) -> np.ndarray:
    points = np.empty_like(rays)
    for cell in range(len(depth)):
        for axis in range(3):
            points[3 * cell + axis] = rays[3 * cell + axis] * depth[cell]
    return points
