"""Defines the graph of regions and borders, which spares later stages from visiting pixels."""

from typing import NamedTuple

import numpy as np

from sal_ros.detection.segmentation.sums import BORDER, REGION, SIGNED_FIELDS
from sal_ros.runtime.group_sums import add_up
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import as_matrix, as_records

SCARCE_DEPTH = 0.1  # A frame with depth in a smaller share of the image counts as having none.


class Adjacency(NamedTuple):
    """Adjacency lists: region r has the slots from `starts[r]` up to `starts[r + 1]`."""

    starts: np.ndarray
    neighbours: np.ndarray  # the neighbouring region in each slot
    borders: np.ndarray  # the border with that neighbour in each slot


class Graph(NamedTuple):
    """A region adjacency graph with N regions and E borders, each described by sums."""

    regions: np.ndarray  # N records of `sums.REGION`
    colors: np.ndarray  # each region's colour histogram, in cells
    borders: np.ndarray  # E records of `sums.BORDER`
    ends: np.ndarray  # Ex2 int32: each border's first and second region, the lower number first
    adjacency: Adjacency

    @property
    def has_depth(self) -> bool:
        """True if enough of the image has depth for the models that use depth."""
        return bool(self.regions["solid"].sum() > SCARCE_DEPTH * self.regions["area"].sum())

    def with_sums(self, **sums: np.ndarray) -> "Graph":
        """Return a copy in which these fields of the regions have new values."""
        regions = as_records(as_matrix(self.regions).copy(), REGION)
        for name, values in sums.items():
            regions[name] = values
        return self._replace(regions=regions)


def make_graph(
    regions: np.ndarray, colors: np.ndarray, borders: np.ndarray, ends: np.ndarray
) -> Graph:
    """Return the graph of these regions and borders, with its adjacency lists built."""
    return Graph(regions, colors, borders, ends, Adjacency(*_adjacency(ends, len(regions))))


def sum_regions(graph: Graph, groups: np.ndarray) -> np.ndarray:
    """Return a `REGION` record for each group. The perimeters still include the inner borders."""
    return as_records(add_up(as_matrix(graph.regions), groups, int(groups.max()) + 1), REGION)


def contract(graph: Graph, groups: np.ndarray) -> tuple[Graph, np.ndarray]:
    """Return the graph with each group merged, and each old border's new number (-1 if gone)."""
    regions = sum_regions(graph, groups)
    pairs = groups.take(graph.ends)
    ends, renumbered = number_pairs(pairs, len(regions))
    sums = _add_up_borders(as_matrix(graph.borders), renumbered, pairs, len(ends))
    borders = as_records(sums, BORDER)
    _measure_perimeters(regions, borders, ends)
    colors = add_up(graph.colors, groups, len(regions))
    return make_graph(regions, colors, borders, ends), renumbered


@kernel
def number_pairs(pairs: np.ndarray, region_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct unordered pairs among Px2 regions, and each input pair's number.

    A pair of a region with itself gets the number -1.
    """
    ends = np.empty_like(pairs)
    numbers = np.full(len(pairs), -1, np.int32)
    # A linked list for each region holds its pairs with lower-numbered ones.
    heads = np.full(region_count, -1, np.int32)
    following = np.empty(len(pairs), np.int32)
    count = 0
    for index in range(len(pairs)):
        low, high = min(pairs[index, 0], pairs[index, 1]), max(pairs[index, 0], pairs[index, 1])
        if low == high:
            continue
        number = heads[high]
        while number >= 0 and ends[number, 0] != low:
            number = following[number]
        if number < 0:
            number = count
            count += 1
            ends[number, 0], ends[number, 1] = low, high
            following[number], heads[high] = heads[high], number
        numbers[index] = number
    return ends[:count].copy(), numbers


@kernel
def _add_up_borders(
    rows: np.ndarray, numbers: np.ndarray, pairs: np.ndarray, count: int
) -> np.ndarray:
    """Sum border rows by their new numbers, negating signed fields where the regions swap order."""
    totals, unsigned = np.zeros((count, rows.shape[1])), rows.shape[1] - SIGNED_FIELDS
    for row, number in enumerate(numbers):
        if number >= 0:
            for column in range(rows.shape[1]):
                negate = (pairs[row, 0] > pairs[row, 1]) & (column >= unsigned)
                totals[number, column] += -rows[row, column] if negate else rows[row, column]
    return totals


@kernel
def _measure_perimeters(regions: np.ndarray, borders: np.ndarray, ends: np.ndarray) -> None:
    for region in regions:
        region.perimeter = 0
    for index, border in enumerate(borders):
        regions[ends[index, 0]].perimeter += border.length
        regions[ends[index, 1]].perimeter += border.length


@kernel
def _adjacency(ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of `Adjacency` for `count` regions and the Ex2 ends of their borders."""
    starts = np.zeros(count + 1, np.int64)
    for region in ends.ravel():
        starts[region + 1] += 1
    starts = np.cumsum(starts)
    free = starts[:-1].copy()
    neighbours, borders = np.empty(ends.size, np.int32), np.empty(ends.size, np.int32)
    for border in range(len(ends)):
        for side in range(2):
            slot = free[ends[border, side]]
            neighbours[slot], borders[slot] = ends[border, 1 - side], border
            free[ends[border, side]] += 1
    return starts, neighbours, borders
