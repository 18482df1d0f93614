"""Adds up the rows of a matrix by the groups or sets that they belong to."""

import numpy as np

from sal_ros.runtime.kernel import kernel, leaf_kernel


@kernel
def add_up(rows: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
    """Sum the rows of a matrix by their group."""
    totals = np.zeros((group_count, rows.shape[1]))
    for row, group in enumerate(groups):
        for column in range(rows.shape[1]):
            totals[group, column] += rows[row, column]
    return totals


@kernel
def add_up_members(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Sum the N rows of a matrix over each of P sets, given as a PxN mask."""
    totals, indices = np.empty((len(members), rows.shape[1])), np.empty(len(rows), np.uint32)
    for index in range(len(members)):
        sum_rows(rows, listed(members[index], indices), totals[index])
    return totals


@kernel
def listed(mask: np.ndarray, buffer: np.ndarray) -> np.ndarray:
    """Return the indices at which a mask is true, in a uint32 buffer of its length."""
    count = 0
    for index in range(len(mask)):  # A branch here would often be mispredicted.
        buffer[np.uint32(count)] = index
        count += mask[index]
    return buffer[:count]


@leaf_kernel
def sum_rows(rows: np.ndarray, indices: np.ndarray, totals: np.ndarray) -> None:
    """Write the sum of some rows of a matrix into `totals`, four columns at a time."""
    last = rows.shape[1] - 1
    for i in range(0, last + 1, 4):
        j, k, m = (
            np.uint32(min(i + 1, last)),
            np.uint32(min(i + 2, last)),
            np.uint32(min(i + 3, last)),
        )
        a = b = c = d = 0.0
        for index in indices:
            row = rows[index]
            a, b, c, d = a + row[np.uint32(i)], b + row[j], c + row[k], d + row[m]
        totals[i], totals[j], totals[k], totals[m] = a, b, c, d
