"""Numbered regions at the input's resolution, kept in a form that is small and quick to paint."""

from typing import NamedTuple

import numpy as np

from sal_ros.runtime.kernel import kernel


class Outlines(NamedTuple):
    """Numbered regions at full resolution: whole cells, and the pixels that differ from theirs."""

    cells: np.ndarray  # each cell's region, counted from 1; 0 for none
    stride: int
    shape: tuple[int, int]  # in pixels
    exceptions: np.ndarray  # Nx3: y, x and region of each pixel that differs from its cell
    ignored: np.ndarray | None  # the frame's ignore mask

    def paint(self, labels: list[int]) -> np.ndarray:
        """Return an int32 image with region n as `labels[n - 1]`; 0 elsewhere or if ignored."""
        table = np.array([0, *labels], np.int32)
        image = _paint(self.cells, self.exceptions, table, self.stride, *self.shape)
        if self.ignored is not None:
            image[self.ignored] = 0
        return image


@kernel
def _paint(
    cells: np.ndarray,
    exceptions: np.ndarray,
    table: np.ndarray,
    stride: int,
    height: int,
    width: int,
) -> np.ndarray:
    """Return a height x width image of `table[region]`, from the cells and the exceptions."""
    image, line = np.empty((height, width), np.int32), np.empty(width, np.int32)
    columns = np.minimum(np.arange(width) // stride, cells.shape[1] - 1).astype(np.uint32)
    for y in range(height):
        row, repeat = divmod(y, stride)
        if not repeat and row < len(cells):
            for x in range(width):
                line[x] = table[np.uint32(cells[row, columns[x]])]
        for x in range(width):
            image[y, x] = line[x]
    for index in range(len(exceptions)):
        image[exceptions[index, 0], exceptions[index, 1]] = table[exceptions[index, 2]]
    return image
