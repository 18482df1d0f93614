"""Finds a frame's depth edges, and measures how well each warp puts them on colour edges."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.preprocessing.grid_images import grid_stride, reduced
from sal_ros.preprocessing.outline_smoothing import color_distance
from sal_ros.runtime.kernel import Number, kernel

REACH = 12  # cells of shift in each direction
# The number of shifts along an axis, and that number rounded up for vectorisation.
SIDE, ROW = 2 * REACH + 1, 32
JUMP = 0.03  # the share of the distance by which two adjacent cells differ at a depth edge
WIDEST_SHADOW = 8  # cells without depth that an edge may span
FAINT_GRADIENT = 3.0  # RGB levels; keeps noise from counting as an edge
FEWEST_EDGES, MOST_EDGES = 150, 600  # cells
SCREENED_LINES = 5  # The quick test reads one row and column in so many.
PIVOT_DEPTH = 1.5  # the depth in metres at which the parallax is taken to be zero


class Edges(NamedTuple):
    """A frame's depth edges and colour gradients on the grid."""

    cells: np.ndarray  # Nx4 float32: x, y, the nearer side's depth, and 1 for a step along y
    gradients: np.ndarray  # colour gradients along x and y, less their mean, padded with zeros
    stride: int

    def fits(self, zooms: np.ndarray, parallaxes: np.ndarray) -> np.ndarray:
        """Return the mean colour gradient at the moved edges, as zooms x parallaxes x down x right.

        The shifts run from -`REACH` to `REACH` cells, and parallax is in cells at one metre.
        """
        return _fits(self.cells, self.gradients, zooms, parallaxes)[..., :SIDE]


def find_edges(frame: Frame) -> Edges | None:
    """Return the frame's edges, or None if its depth has too few of them for registration."""
    if frame.depth is None:
        return None
    stride = grid_stride(frame)
    cells = _depth_steps(frame.depth, stride, 1)
    if len(cells) < FEWEST_EDGES:
        return None
    color = cv2.GaussianBlur(reduced(frame.color, stride), (3, 3), 0)
    gradients = np.array([_gradient(color, axis) for axis in (0, 1)])
    return Edges(cells[:: -(-len(cells) // MOST_EDGES)].copy(), gradients, stride)


def edge_profiles(frame: Frame, zoom: float, parallax: float, shift: tuple[int, int]) -> np.ndarray:
    """Return the colour gradient across a few warped depth edges, as 2 axes x `SIDE` offsets.

    A well registered frame has both peaks in the middle. This takes a tenth of the time of a
    search. `shift` is (down, right) in cells, and the other arguments are as for `Edges.fits`.
    """
    assert frame.depth is not None
    stride = grid_stride(frame)
    cells = _depth_steps(frame.depth, stride, SCREENED_LINES)
    return _profiles(cells, frame.color, stride, zoom, parallax, shift)


def _gradient(color: np.ndarray, axis: int) -> np.ndarray:
    """Return the padded gradient relative to its surroundings, so that print counts for less."""
    gradient = _steepest(color, axis)
    gradient /= cv2.blur(gradient, (9, 9)) + FAINT_GRADIENT
    gradient -= gradient.mean()
    return cv2.copyMakeBorder(
        gradient, REACH, REACH, REACH, REACH + ROW - SIDE, cv2.BORDER_CONSTANT
    )


@kernel
def _steepest(color: np.ndarray, axis: int) -> np.ndarray:
    """Return the largest channel difference between each cell's two neighbours along the axis."""
    height, width, _ = color.shape
    flat, gradient = color.ravel(), np.zeros(height * width, np.float32)
    offset = width if axis else 1
    after, inner = flat[6 * offset :], gradient[offset:-offset]
    for cell in range(len(inner)):
        steepest = np.float32(0)
        for index in range(3 * cell, 3 * cell + 3):
            steepest = max(steepest, abs(np.float32(after[index]) - np.float32(flat[index])))
        inner[cell] = steepest
    return gradient.reshape(height, width)


@kernel
def _depth_steps(depth: np.ndarray, stride: int, every: int) -> np.ndarray:
    """Return the Nx4 `Edges.cells` on one line of the grid in `every`.

    A projector's shadow is counted to the farther surface.
    """
    shape = depth.shape[0] // stride, depth.shape[1] // stride
    steps, count = np.empty((2 * shape[0] * shape[1], 4), np.float32), 0
    for axis in range(2):
        for line in range(0, shape[axis], every):
            last, last_z, last_rise = -WIDEST_SHADOW - 2, np.float32(0), np.float32(0)
            for cell in range(shape[1 - axis]):
                y, x = (cell, line) if axis else (line, cell)
                z = depth[np.uint32(stride * y), np.uint32(stride * x)]
                if not z > 0:
                    continue
                rise, nearer, span = abs(z - last_z), min(z, last_z), cell - last
                # A steep slope is no edge: there the cells before rose just as much.
                if span <= WIDEST_SHADOW + 1 and rise > JUMP * nearer + 2 * span * last_rise:
                    along = cell - 0.5 if z < last_z else last + 0.5
                    steps[count, axis], steps[count, 1 - axis] = along, line
                    steps[count, 2], steps[count, 3] = nearer, axis
                    count += 1
                last, last_z = cell, z
                last_rise = (last_rise + min(rise / span, JUMP * z)) / 2
    return steps[:count]


@kernel
def _fits(
    cells: np.ndarray, padded: np.ndarray, zooms: np.ndarray, parallaxes: np.ndarray
) -> np.ndarray:
    """Compute `Edges.fits`, with the last axis padded to `ROW` entries."""
    flat, (_, rows, columns) = padded.ravel(), padded.shape
    height, width = rows - 2 * REACH, columns - ROW + 1
    fits = np.zeros((len(zooms), len(parallaxes), SIDE, ROW), np.float32)
    for i, zoom in enumerate(zooms):
        for j, parallax in enumerate(parallaxes):
            sums = fits[i, j].ravel()
            for x, y, z, axis in cells:
                u, v = _moved(x, y, z, zoom, parallax, width, height)
                if 0 <= u < width and 0 <= v < height:
                    for down in range(SIDE):
                        start = (int(axis) * rows + v + down) * columns + u
                        for right in range(ROW):
                            sums[np.uint64(down * ROW + right)] += flat[np.uint64(start + right)]
    return fits / np.float32(len(cells))


@kernel
def _profiles(
    cells: np.ndarray,
    color: np.ndarray,
    stride: int,
    zoom: float,
    parallax: float,
    shift: tuple[int, int],
) -> np.ndarray:
    """Compute `edge_profiles`. Each edge has one vote, which its offsets share by gradient."""
    height, width = color.shape[0] // stride, color.shape[1] // stride
    profiles, line = np.zeros((2, SIDE)), np.empty(SIDE)
    for x, y, z, axis in cells:
        u, v = _moved(x, y, z, zoom, parallax, width, height)
        u, v, down = u + shift[1], v + shift[0], int(axis)
        right = 1 - down
        if not (REACH < u < width - REACH - 1 and REACH < v < height - REACH - 1):
            continue
        for index in range(SIDE):
            row, column = v + down * (index - REACH), u + right * (index - REACH)
            before = color[stride * (row - down), stride * (column - right)]
            after = stride * (row + down), stride * (column + right)
            line[index] = color_distance((before[0], before[1], before[2]), color, *after)
        weight = 1 / (line.sum() + SIDE * FAINT_GRADIENT)
        for index in range(SIDE):
            profiles[down, index] += weight * line[index]
    return profiles


@kernel
def _moved(
    x: Number, y: Number, z: Number, zoom: float, parallax: float, width: int, height: int
) -> tuple[int, int]:
    """Return the cell (x, y) to which a zoom and a parallax take an edge at the depth `z`."""
    cx, cy = (width - 1) / 2, (height - 1) / 2
    u = cx + zoom * (x - cx) + parallax * (1 / z - 1 / PIVOT_DEPTH)
    return round(u), round(cy + zoom * (y - cy))
