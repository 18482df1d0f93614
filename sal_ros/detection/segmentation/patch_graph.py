"""Builds the patch graph, and measures colour and depth across each border."""

from typing import Any, NamedTuple

import numpy as np

from sal_ros.detection.segmentation.graph import Graph, make_graph, number_pairs
from sal_ros.detection.segmentation.moments import patch_moments
from sal_ros.detection.segmentation.sums import BORDER
from sal_ros.geometry.depth_noise import depth_noise, is_depth_step
from sal_ros.geometry.grid import Grid
from sal_ros.runtime.kernel import Number, kernel
from sal_ros.runtime.threads import SEQUENTIAL, Tasks

NORMAL_REACH = 2  # cells back from a border, where normals are no longer blurred across it
SHARP_COLOR_STEP = 14  # Lab levels
CREASE_BEND = 0.35  # radians
SMOOTH_BEND = 0.25  # radians
# These caps keep one outlying pair of cells from dominating its whole border.
GAP_CAP = 0.1  # metres
LEDGE_CAP = 8.0  # multiples of the depth noise


class Contacts(NamedTuple):
    """The N pairs of adjacent cells that belong to different patches."""

    places: np.ndarray  # Nx3: the first cell's y and x, and 1 if the second lies below it
    borders: np.ndarray  # the border of the graph that each belongs to


def patch_graph(
    grid: Grid, patches: np.ndarray, tasks: Tasks = SEQUENTIAL
) -> tuple[Graph, Contacts]:
    """Return the graph of the patches that label the grid, with all sums, and where they touch."""
    count = int(patches.max()) + 1
    moments = tasks.start(patch_moments, grid, patches, count)
    places, pairs, perimeters, cut_off = _facing_cells(patches, grid.ignored, count)
    ends, numbers = number_pairs(pairs, count)
    borders = np.zeros(len(ends), BORDER)
    _gather_borders(grid, places, pairs, numbers, borders)
    regions, colors = moments.result()
    regions["perimeter"] = perimeters
    regions["cut_off"] += cut_off
    regions["noise"] = grid.noise * regions["solid"]
    return make_graph(regions, colors, borders, ends), Contacts(places, numbers)


@kernel
def _facing_cells(
    patches: np.ndarray, ignored: np.ndarray, patch_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find the N pairs of adjacent cells that belong to different patches.

    Returns their places as Nx3 (y, x, 1 if the pair is vertical), their patches as Nx2, and two
    counts for each patch: its cell sides towards other patches, and those towards ignored cells.
    Ignored cells truncate a patch as the image border does.
    """
    height, width = patches.shape
    places = np.empty((2 * patches.size, 3), np.int32)
    pairs = np.empty((2 * patches.size, 2), np.int32)
    perimeters, cut_off = np.zeros(patch_count, np.int32), np.zeros(patch_count, np.int32)
    columns, count = np.empty(width, np.uint32), 0
    for down in range(2):
        for y in range(height - down):
            ours, theirs, found = patches[y], patches[y + down, 1 - down :], 0
            for x in range(len(theirs)):  # A branch here would be mispredicted at every border.
                columns[np.uint32(found)] = x
                found += ours[x] != theirs[x]
            for x in columns[:found]:
                here, there = np.uint32(ours[x]), np.uint32(theirs[x])
                if ignored[y, x] | ignored[y + down, x + 1 - down]:
                    cut_off[here] += 1
                    cut_off[there] += 1
                    continue
                perimeters[here] += 1
                perimeters[there] += 1
                places[count, 0], places[count, 1], places[count, 2] = y, x, down
                pairs[count, 0], pairs[count, 1] = here, there
                count += 1
    return places[:count], pairs[:count], perimeters, cut_off


@kernel
def _gather_borders(
    grid: Grid, places: np.ndarray, pairs: np.ndarray, numbers: np.ndarray, borders: np.ndarray
) -> None:
    """Add each pair of cells from `_facing_cells` to the `BORDER` record that `numbers` gives."""
    (height, width), level = grid.measured.shape, grid.noise
    lab, points = grid.lab.reshape(-1, 3), grid.points.reshape(-1, 3)
    normals, measured = grid.normals.reshape(-1, 3), grid.measured.ravel()
    for index in range(len(places)):
        border = borders[np.uint32(numbers[index])]
        y, x, down = np.int64(places[index, 0]), np.int64(places[index, 1]), places[index, 2]
        cell = y * width + x
        line = (cell, width, y, height - 1 - y) if down else (cell, 1, x, width - 1 - x)
        (here, there), (first, last) = _astride(line, 0), _astride(line, 1)
        sign = 1 if pairs[index, 0] < pairs[index, 1] else -1
        border.length += 1
        border.hole += not (measured[here] & measured[there])

        light = abs(np.float32(lab[first, 0]) - np.float32(lab[last, 0]))
        green_red = np.float32(lab[first, 1]) - np.float32(lab[last, 1])
        blue_yellow = np.float32(lab[first, 2]) - np.float32(lab[last, 2])
        chroma = np.sqrt(green_red**2 + blue_yellow**2)
        border.light_step += light
        border.chroma_step += chroma
        border.sharp += light / 2 + chroma > SHARP_COLOR_STEP
        sides, middle = min(lab[first, 0], lab[last, 0]), min(lab[here, 0], lab[there, 0])
        border.groove += max(np.float32(sides) - np.float32(middle), 0)

        # Depth edges stray a little from colour edges, so look for a step on either side too.
        z0, z1 = points[first, 2], points[last, 2]
        if min(z0, z1) == 0:
            continue
        za, zb = points[here, 2] or z0, points[there, 2] or z1
        border.solid += 1
        border.gap += min(abs(z0 - z1), GAP_CAP)
        if (
            is_depth_step(z0, za, level)
            | is_depth_step(za, zb, level)
            | is_depth_step(zb, z1, level)
        ):
            border.step += 1
            border.in_front += sign if z0 < z1 else -sign
            continue

        noise = depth_noise(z0, level)
        for reach in (NORMAL_REACH, 2 * NORMAL_REACH):
            first, last = _astride(line, reach)
            if normals[first, 2] == 0 or normals[last, 2] == 0:
                break
            distance, over_first, over_second = np.float32(0), np.float32(0), np.float32(0)
            for axis in range(3):
                offset = points[last, axis] - points[first, axis]
                distance += offset * offset
                over_first += offset * normals[first, axis]
                over_second -= offset * normals[last, axis]
            # In a crease each point stands over the other's tangent plane; at a ledge only one.
            bend = (over_first + over_second) / np.sqrt(distance)
            above = min(max((over_second - over_first) / (2 * noise), -LEDGE_CAP), LEDGE_CAP)
            if reach == NORMAL_REACH:
                _add_bend(border, bend, above * sign)
            else:
                border.wide_bend += bend
                border.wide_ledge += abs(above)


@kernel
def _astride(line: tuple[Number, ...], reach: int) -> tuple[np.uint32, np.uint32]:
    """Return the flat indices of the two cells that lie `reach` cells back from a border.

    `line` holds the cell before the border, the index step across the border, and the numbers of
    cells from there to the image edge behind and ahead.
    """
    cell, step, behind, ahead = line
    first, last = cell - step * min(reach, behind), cell + step * min(reach + 1, ahead)
    return np.uint32(first), np.uint32(last)


@kernel
def _add_bend(border: Any, bend: Number, above: Number) -> None:
    border.oriented += 1
    border.concave += max(bend, 0)
    border.convex += max(-bend, 0)
    border.crease += bend > CREASE_BEND
    border.smooth += (abs(bend) < SMOOTH_BEND) & (abs(above) < 1)
    border.ledge += abs(above)
    border.above += above
