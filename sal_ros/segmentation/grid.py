"""The working grid: a frame reduced to about 320x240 cells, whatever its resolution."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.camera import Camera
from sal_ros.frame import Frame
from sal_ros.kernel import Number, kernel
from sal_ros.segmentation.normals import estimate_normals, is_depth_step

CELLS = 320 * 240
FILL_REACH = 4  # cells; wide enough for a projector's shadow, too narrow to invent a surface
FILL_COST_PER_CELL = 6  # Lab levels; how much more alike a farther source of depth must look

_ray_image = functools.lru_cache(maxsize=4)(Camera.ray_image)


class Grid(NamedTuple):
    """Images of h x w cells. Where there is no depth, points and normals are zero."""

    stride: int  # pixels along a cell's side
    color: np.ndarray  # RGB uint8
    lab: np.ndarray  # OpenCV's 8-bit Lab
    points: np.ndarray  # hxwx3 float32, metres; small holes are filled in
    normals: np.ndarray  # hxwx3 float32, facing the camera
    measured: np.ndarray  # true where the depth is the sensor's own
    ignored: np.ndarray


def make_grid(frame: Frame) -> Grid:
    full_height, full_width = frame.color.shape[:2]
    stride = max(round(np.sqrt(full_height * full_width / CELLS)), 1)
    stride = min(stride, min(full_height, full_width) // 8)
    height, width = full_height // stride, full_width // stride

    def reduced(image: np.ndarray) -> np.ndarray:
        whole_cells = image[: height * stride, : width * stride]
        return cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)

    color = reduced(frame.color)
    lab = cv2.cvtColor(color, cv2.COLOR_RGB2Lab)
    ignored = np.zeros((height, width), bool)
    if frame.ignore is not None:
        ignored = reduced(frame.ignore.view(np.uint8)) > 0
    if frame.depth is None or frame.camera is None:
        nothing = np.zeros((height, width, 3), np.float32)
        return Grid(stride, color, lab, nothing, nothing, np.zeros_like(ignored), ignored)

    camera = frame.camera.scaled(1 / stride)
    rays = _ray_image(camera, height, width)
    measured_depth = _reduce_depth(frame.depth, stride)
    depth = _fill_holes(measured_depth, lab)
    normals = estimate_normals(measured_depth, depth, rays, camera.fx, camera.fy)
    points = cv2.multiply(rays, cv2.merge([depth] * 3))
    return Grid(stride, color, lab, points, normals, measured_depth > 0, ignored)


@kernel
def _reduce_depth(depth: np.ndarray, stride: int) -> np.ndarray:
    """Average each cell's depths, but never across a step. Zero stands for none."""
    height, width = depth.shape[0] // stride, depth.shape[1] // stride
    cells = np.empty((height, width), np.float32)
    line, first, total, count = np.empty((4, width), np.float32)
    for row in range(height):
        first[:] = total[:] = count[:] = 0
        for y in range(row * stride, (row + 1) * stride):
            for offset in range(stride):
                for column in range(width):  # Copied out so that the next loop becomes vector code.
                    line[column] = depth[y, np.uint32(column * stride + offset)]
                for column in range(width):
                    z = line[column] if line[column] > 0 else np.float32(0)
                    first[column] = first[column] if first[column] > 0 else z
                    counts = np.float32((z > 0) & (not is_depth_step(first[column], z)))
                    total[column] += counts * z
                    count[column] += counts
        for column in range(width):
            cells[row, column] = total[column] / max(count[column], np.float32(1))
    return cells


@kernel
def _fill_holes(depth: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """Give a cell without depth that of the nearby cell which looks most like it."""
    height, width = depth.shape
    filled = depth.copy()
    for y in range(height):
        for x in range(width):
            if depth[y, x] > 0:
                continue
            lowest_cost = 1 << 30
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                for reach in range(1, FILL_REACH + 1):
                    v, u = y + reach * dy, x + reach * dx
                    if 0 <= v < height and 0 <= u < width and depth[v, u] > 0:
                        cost: Number = FILL_COST_PER_CELL * reach
                        for channel in range(3):
                            cost += abs(np.int32(lab[y, x, channel]) - np.int32(lab[v, u, channel]))
                        if cost < lowest_cost:
                            lowest_cost, filled[y, x] = cost, depth[v, u]
                        break
    return filled
