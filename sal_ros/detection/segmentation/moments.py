"""Sums the position, colour and 3D moments of each patch's cells."""

import numpy as np

from sal_ros.detection.segmentation.sums import REGION
from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import kernel

COLOR_BINS = 32
GREY_CHROMA = 0.07  # the ratio of chroma to lightness below which a cell counts as grey


def patch_moments(grid: Grid, patches: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a record of `sums.REGION` and a colour histogram for each of `count` patches."""
    regions = np.zeros(count, REGION)
    _gather(grid, patches, regions)
    return regions, _color_histograms(grid.lab, patches, count)


@kernel
def _color_histograms(lab: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """Return patches x 32 cell counts: eight greys, then eight hues at three lightnesses each."""
    values, slots = lab.ravel(), patches.ravel().astype(np.uint32)
    for cell in range(len(slots)):  # On its own, this loop becomes vector code.
        light = np.int32(values[3 * cell])
        a, b = np.int32(values[3 * cell + 1]) - 128, np.int32(values[3 * cell + 2]) - 128
        hue = 4 * (a > 0) + 2 * (b > 0) + (abs(a) > abs(b))
        is_grey = abs(a) + abs(b) < GREY_CHROMA * (light + 80)
        colored = 8 + 3 * hue + (light >= 86) + (light >= 172)
        slots[cell] = slots[cell] * COLOR_BINS + (light >> 5 if is_grey else colored)
    counts = np.zeros(count * COLOR_BINS, np.int32)
    for slot in slots:
        counts[slot] += 1
    return counts.astype(np.float64).reshape(count, COLOR_BINS)


@kernel
def _gather(grid: Grid, patches: np.ndarray, regions: np.ndarray) -> None:
    """Add every cell of the grid to its patch's record in `regions`."""
    height, width = patches.shape
    lab, points, normals = grid.lab, grid.points, grid.normals
    for v in range(height):
        for u in range(width):
            region = regions[np.uint32(patches[v, u])]
            region.area += 1
            region.u += u
            region.v += v
            region.uu += u * u
            region.uv += u * v
            region.vv += v * v
            light = np.float64(lab[v, u, 0])
            green_red, blue_yellow = lab[v, u, 1] - 128.0, lab[v, u, 2] - 128.0
            region.light += light
            region.green_red += green_red
            region.blue_yellow += blue_yellow
            region.light_squared += light * light
            region.chroma_squared += green_red * green_red + blue_yellow * blue_yellow
            x, y = np.float64(points[v, u, 0]), np.float64(points[v, u, 1])
            z = np.float64(points[v, u, 2])
            region.measured += grid.measured[v, u]
            region.solid += z > 0
            region.x += x
            region.y += y
            region.z += z
            region.xx += x * x
            region.xy += x * y
            region.xz += x * z
            region.yy += y * y
            region.yz += y * z
            region.zz += z * z
            region.oriented += normals[v, u, 2] != 0
            region.nx += normals[v, u, 0]
            region.ny += normals[v, u, 1]
            region.nz += normals[v, u, 2]
            region.cut_off += (u == 0) + (v == 0) + (u == width - 1) + (v == height - 1)
            region.ignored += grid.ignored[v, u]
