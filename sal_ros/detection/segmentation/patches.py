"""Oversegments the grid into patches: small regions of one colour on one smooth surface."""

import functools

import numpy as np

from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import kernel
from sal_ros.saliency.felzenszwalb import NEVER, felzenszwalb

# An edge's weight is a sum of these terms: lightness and chroma per Lab level, bend per radian, and
# step per multiple of the depth noise.
LIGHT_WEIGHT = np.float32(2)
CHROMA_WEIGHT = np.float32(4)
BEND_WEIGHT = np.float32(120)
STEP_WEIGHT = np.float32(12)
SCALE = 200.0  # Felzenszwalb and Huttenlocher's k, in the weights' units
MIN_CELLS = 16


def find_patches(grid: Grid) -> np.ndarray:
    """Label the grid's cells 0, 1, ... by patch. Ignored cells get patches of their own."""
    height, width = grid.measured.shape
    weights = np.full((2, height * width), NEVER, np.uint16)
    lab, points, normals = (image.ravel() for image in (grid.lab, grid.points, grid.normals))
    for edges, offset in zip(weights, (1, width), strict=True):
        on = np.s_[3 * offset :]
        _weigh(edges, lab, lab[on], points, points[on], normals, normals[on], grid.noise)
    weights[0, width - 1 :: width] = NEVER  # These wrapped around to the next row.
    if grid.ignored.any():
        first, second = grid.ignored.ravel()[_lattice(height, width)].T
        weights.ravel()[first | second] = np.where(first & second, 0, NEVER)[first | second]
    _drop_heaviest(weights[0], weights[1], width)
    sizes = np.ones(height * width, np.int32)
    labels = felzenszwalb(_lattice(height, width), weights.ravel(), sizes, SCALE, MIN_CELLS)
    return labels.reshape(height, width)


@functools.lru_cache(maxsize=4)
def _lattice(height: int, width: int) -> np.ndarray:
    """Return Ex2 edges: all to the right, then all down. At the image border they are loops."""
    cells = np.arange(height * width, dtype=np.int32).reshape(height, width)
    padded = np.pad(cells, ((0, 1), (0, 1)), mode="edge")
    pairs = [np.dstack([cells, neighbours]) for neighbours in (padded[:-1, 1:], padded[1:, :-1])]
    return np.vstack(pairs).reshape(-1, 2)


@kernel
def _weigh(
    weights: np.ndarray,
    lab: np.ndarray,
    next_lab: np.ndarray,
    points: np.ndarray,
    next_points: np.ndarray,
    normals: np.ndarray,
    next_normals: np.ndarray,
    noise: np.float32,
) -> None:
    """Weigh each cell's edge to its neighbour. Where depth is missing, colour alone decides.

    The images are flat, with three numbers a cell. That and float32 let the loop be vectorised.
    """
    zero, one = np.float32(0), np.float32(1)
    for cell in range(len(next_lab) // 3):
        i = 3 * cell
        light = np.float32(lab[i]) - np.float32(next_lab[i])
        green_red = np.float32(lab[i + 1]) - np.float32(next_lab[i + 1])
        blue_yellow = np.float32(lab[i + 2]) - np.float32(next_lab[i + 2])
        chroma = np.sqrt(green_red * green_red + blue_yellow * blue_yellow)

        bend = rise = cosine = zero
        for axis in range(3):
            here, there = normals[i + axis], next_normals[i + axis]
            bend += (here - there) * (here - there)
            cosine += here * there
            rise += (here + there) * (points[i + axis] - next_points[i + axis])
        near = min(points[i + 2], next_points[i + 2])
        bend = np.sqrt(bend) / max(near, one) if cosine != 0 else zero
        rise = rise if cosine != 0 else points[i + 2] - next_points[i + 2]
        step = abs(rise) / (np.float32(2) * depth_noise(near, noise)) if near > 0 else zero

        weight = LIGHT_WEIGHT * abs(light) + CHROMA_WEIGHT * chroma
        weight += BEND_WEIGHT * bend + STEP_WEIGHT * step
        weights[cell] = np.int32(min(weight, np.float32(NEVER - 1)))


@kernel
def _drop_heaviest(across: np.ndarray, down: np.ndarray, width: int) -> None:
    """Drop the heaviest edge of each square of four cells, which is a third of all edges.

    Such an edge is in no minimum spanning tree, because the other three are processed first.
    """
    count = len(across) - width
    top, left, bottom, right = across[:count], down[:count], across[width:], down[1 : count + 1]
    heaviest = np.empty(count, np.uint8)
    for i in range(count):  # Without branches, both loops become vector code.
        is_level = max(top[i], bottom[i]) > max(left[i], right[i])
        of_level, of_upright = np.uint8(bottom[i] >= top[i]), np.uint8(2 + (right[i] >= left[i]))
        heaviest[i] = of_level if is_level else of_upright
    for side, edges in enumerate((top, bottom, left, right)):
        for i in range(count):
            edges[i] = max(edges[i], np.uint16(NEVER * (heaviest[i] == np.uint8(side))))
