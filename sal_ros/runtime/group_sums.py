"""Adds up the rows of a matrix by the groups or sets that they belong to."""

import numpy as np

from sal_ros.runtime.kernel import kernel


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
    totals = np.zeros((len(members), rows.shape[1]))
    for index in range(len(members)):
        for row in range(len(rows)):
            if members[index, row]:
                for column in range(rows.shape[1]):
                    totals[index, column] += rows[row, column]
    return totals
