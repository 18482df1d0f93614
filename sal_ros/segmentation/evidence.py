"""The one pass over the grid that gathers each patch's moments and each border's evidence."""

from typing import Any

import numpy as np

from sal_ros.kernel import Number, kernel
from sal_ros.segmentation.graph import Graph, make_graph, number_pairs
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import depth_noise, is_depth_step
from sal_ros.segmentation.sums import BORDER, REGION

PROBE = 2  # cells back from a border, where normals are no longer blurred across it
SHARP_COLOR_STEP = 14  # Lab levels
CREASE_BEND = 0.35  # radians
COLOR_BINS = 32
GREY_CHROMA = 0.07  # over lightness
SMOOTH_BEND = 0.25  # radians
# Caps keep one wild pair of cells from speaking for its whole border.
GAP_CAP = 0.1  # metres
LEDGE_CAP = 8.0  # depth noises


def patch_graph(grid: Grid, patches: np.ndarray) -> Graph:
    regions = np.zeros(patches.max() + 1, REGION)
    _gather_regions(grid, patches, regions)
    places, pairs = _facing_cells(patches, grid.ignored, regions)
    ends, numbers = number_pairs(pairs, len(regions))
    borders = np.zeros(len(ends), BORDER)
    _gather_borders(grid, places, pairs, numbers, borders)
    return make_graph(regions, _color_histograms(grid.lab, patches, len(regions)), borders, ends)


@kernel
def _gather_regions(grid: Grid, patches: np.ndarray, regions: np.ndarray) -> None:
    height, width = patches.shape
    lab, points, normals = grid.lab, grid.points, grid.normals
    for v in range(height):
        for u in range(width):
            region = regions[patches[v, u]]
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


@kernel
def _color_histograms(lab: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """Per patch: eight greys, then eight hues in three lightnesses each."""
    histograms = np.zeros((count, COLOR_BINS))
    for v in range(patches.shape[0]):
        for u in range(patches.shape[1]):
            light, a, b = (
                np.int32(lab[v, u, 0]),
                np.int32(lab[v, u, 1]) - 128,
                np.int32(lab[v, u, 2]) - 128,
            )
            hue = 4 * (a > 0) + 2 * (b > 0) + (abs(a) > abs(b))
            is_grey = abs(a) + abs(b) < GREY_CHROMA * (light + 80)
            histograms[patches[v, u], light // 32 if is_grey else 8 + 3 * hue + light // 86] += 1
    return histograms


@kernel
def _facing_cells(
    patches: np.ndarray, ignored: np.ndarray, regions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where patches meet, as rows of (y, x, 1 if downwards), and which two meet there.

    Adds to the patches' perimeters. Ignored cells end a patch as the image's rim does.
    """
    height, width = patches.shape
    places = np.empty((2 * patches.size, 3), np.int16)
    pairs = np.empty((2 * patches.size, 2), np.int32)
    count = 0
    for down in range(2):
        for y in range(height - down):
            for x in range(width - 1 + down):
                here, there = patches[y, x], patches[y + down, x + 1 - down]
                if here == there:
                    continue
                if ignored[y, x] or ignored[y + down, x + 1 - down]:
                    regions[here].cut_off += 1
                    regions[there].cut_off += 1
                    continue
                regions[here].perimeter += 1
                regions[there].perimeter += 1
                places[count, 0], places[count, 1], places[count, 2] = y, x, down
                pairs[count, 0], pairs[count, 1] = here, there
                count += 1
    return places[:count], pairs[:count]


@kernel
def _gather_borders(
    grid: Grid, places: np.ndarray, pairs: np.ndarray, numbers: np.ndarray, borders: np.ndarray
) -> None:
    height, width = grid.measured.shape
    lab, points, normals = grid.lab, grid.points, grid.normals
    for index in range(len(places)):
        border = borders[numbers[index]]
        y, x, dy = places[index, 0], places[index, 1], places[index, 2]
        dx = 1 - dy
        sign = 1 if pairs[index, 0] < pairs[index, 1] else -1
        border.length += 1
        border.hole += not (grid.measured[y, x] and grid.measured[y + dy, x + dx])

        y0, x0 = max(y - dy, 0), max(x - dx, 0)
        y1, x1 = min(y + 2 * dy, height - 1), min(x + 2 * dx, width - 1)
        light = abs(np.float32(lab[y0, x0, 0]) - np.float32(lab[y1, x1, 0]))
        green_red = np.float32(lab[y0, x0, 1]) - np.float32(lab[y1, x1, 1])
        blue_yellow = np.float32(lab[y0, x0, 2]) - np.float32(lab[y1, x1, 2])
        chroma = np.sqrt(green_red**2 + blue_yellow**2)
        border.light_step += light
        border.chroma_step += chroma
        border.sharp += light / 2 + chroma > SHARP_COLOR_STEP
        sides, middle = (
            min(lab[y0, x0, 0], lab[y1, x1, 0]),
            min(lab[y, x, 0], lab[y + dy, x + dx, 0]),
        )
        border.groove += max(np.float32(sides) - np.float32(middle), 0)

        # Depth edges stray a little from colour edges, so look for a step on either side too.
        z0, z1 = points[y0, x0, 2], points[y1, x1, 2]
        if min(z0, z1) == 0:
            continue
        za, zb = points[y, x, 2] or z0, points[y + dy, x + dx, 2] or z1
        border.solid += 1
        border.gap += min(abs(z0 - z1), GAP_CAP)
        if is_depth_step(z0, za) or is_depth_step(za, zb) or is_depth_step(zb, z1):
            border.step += 1
            border.in_front += sign if z0 < z1 else -sign
            continue

        noise = depth_noise(z0)
        for reach in (PROBE, 2 * PROBE):
            y0, x0 = max(y - reach * dy, 0), max(x - reach * dx, 0)
            y1, x1 = min(y + (reach + 1) * dy, height - 1), min(x + (reach + 1) * dx, width - 1)
            if normals[y0, x0, 2] == 0 or normals[y1, x1, 2] == 0:
                break
            distance, over_first, over_second = np.float32(0), np.float32(0), np.float32(0)
            for axis in range(3):
                offset = points[y1, x1, axis] - points[y0, x0, axis]
                distance += offset * offset
                over_first += offset * normals[y0, x0, axis]
                over_second -= offset * normals[y1, x1, axis]
            # In a crease each point stands over the other's tangent plane; at a ledge only one.
            bend = (over_first + over_second) / np.sqrt(distance)
            above = min(max((over_second - over_first) / (2 * noise), -LEDGE_CAP), LEDGE_CAP)
            if reach == PROBE:
                _add_bend(border, bend, above * sign)
            else:
                border.wide_bend += bend
                border.wide_ledge += abs(above)


@kernel
def _add_bend(border: Any, bend: Number, above: Number) -> None:
    border.oriented += 1
    border.concave += max(bend, 0)
    border.convex += max(-bend, 0)
    border.crease += bend > CREASE_BEND
    border.smooth += abs(bend) < SMOOTH_BEND and abs(above) < 1
    border.ledge += abs(above)
    border.above += above
