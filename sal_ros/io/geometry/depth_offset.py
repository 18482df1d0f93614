"""How far registered depth lies beside its colour, by correlating the edges of the two."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.frame import Frame

WORKING_WIDTH = 320  # cells
REACH = 12  # cells in each direction
JUMP = 0.03  # of the distance, between a cell's two neighbours
FAINT_GRADIENT = 12.0  # Sobel's units; keeps noise from counting as an edge
FEWEST_EDGE_CELLS = 200
CLEAR_PEAK = 3.0  # standard deviations of the correlation above its median


class Offset(NamedTuple):
    """In pixels, from the colour's edges to the depth's."""

    right: int
    down: int


def depth_offset(frames: Iterable[Frame]) -> Offset | None:
    """That of the frames together, as a fixed misalignment would give; None if they don't tell."""
    total, stride = np.zeros((2 * REACH + 1, 2 * REACH + 1)), 0
    for frame in frames:
        own = max(round(frame.color.shape[1] / WORKING_WIDTH), 1)
        stride = stride or own
        if frame.depth is not None and own == stride:
            total += _correlation(frame.color, frame.depth, stride)
    y, x = map(int, np.unravel_index(total.argmax(), total.shape))
    is_inside = min(x, y) > 0 and max(x, y) < 2 * REACH
    if not is_inside or total.max() - np.median(total) <= CLEAR_PEAK * total.std():
        return None
    return Offset((REACH - x) * stride, (REACH - y) * stride)


def _correlation(color: np.ndarray, depth: np.ndarray, stride: int) -> np.ndarray | float:
    """For each shift, the mean colour gradient across the depth's edges."""
    depth = np.nan_to_num(depth[::stride, ::stride])
    if min(depth.shape) <= 4 * REACH:
        return 0.0
    color = cv2.GaussianBlur(color, (0, 0), 0.6 * stride)[::stride, ::stride]
    for _ in range(3):  # A projector's shadow lies on the farther surface.
        depth = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((5, 5), np.uint8)))
    edges = [_jumps(depth, axis)[REACH:-REACH, REACH:-REACH] for axis in (0, 1)]
    if (count := sum(each.sum() for each in edges)) < FEWEST_EDGE_CELLS:
        return 0.0
    across = [
        cv2.matchTemplate(_gradient(color, axis), edges[axis], cv2.TM_CCORR) for axis in (0, 1)
    ]
    return (across[0] + across[1]) / count


def _jumps(depth: np.ndarray, axis: int) -> np.ndarray:
    """1 where the depth steps along the axis, rather than slopes."""
    before, after, far_before, far_after = (np.roll(depth, n, axis) for n in (1, -1, 3, -3))
    nearer, step = np.minimum(before, after), np.abs(after - before)
    is_abrupt = step > np.abs(far_after - far_before) / 2
    return ((nearer > 0) & (step > JUMP * nearer) & is_abrupt).astype(np.float32)


def _gradient(color: np.ndarray, axis: int) -> np.ndarray:
    """Against its surroundings', so that print does not outweigh outlines."""
    gradient = np.abs(cv2.Sobel(color, cv2.CV_32F, axis, 1 - axis)).max(axis=2)
    return gradient / (cv2.blur(gradient, (9, 9)) + FAINT_GRADIENT)
