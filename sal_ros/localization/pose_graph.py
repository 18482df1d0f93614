"""Pose graph optimisation: spreads a correction over the edges, by sparse least squares.

The graph is at its optimum before each correction. So the unknowns are the keyframes' twists, and
each edge resists a change of its relative pose, the more the shorter it is.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sal_ros.geometry.twists import cross_matrices

# Metres. An edge's error in position is taken to be this many times its error in radians.
LEVER = 4.0


def spread(
    positions: np.ndarray, lengths: sparse.coo_matrix, twists: np.ndarray, is_free: np.ndarray
) -> np.ndarray:
    """Return the Nx6 `twists` with those of the free nodes chosen to strain the edges least.

    `positions` are Nx3 metres from the twists' pivot, and `lengths` has each edge once. Each free
    node must have a path to one that is not.
    """
    if not is_free.any():
        return twists
    count, first, second = len(lengths.data), lengths.row, lengths.col
    # An edge's residual is the difference of its two twists, taken at its middle.
    blocks = np.tile(np.diag([LEVER] * 3 + [1.0] * 3), (count, 1, 1))
    blocks[:, 3:, :3] = -cross_matrices((positions[first] + positions[second]) / 2)
    # Errors add up at random along short edges. Within one long step, they grow with its length.
    blocks /= np.maximum(np.sqrt(lengths.data), lengths.data)[:, None, None]
    both_ends = np.stack([blocks, -blocks], axis=1).reshape(-1, 6, 6)
    layout = np.column_stack([first, second]).ravel(), 2 * np.arange(count + 1)
    jacobian = sparse.bsr_matrix((both_ends, *layout), (6 * count, twists.size)).tocsc()
    jacobian.eliminate_zeros()
    residuals = jacobian @ (twists * ~is_free[:, None]).ravel()
    free = jacobian[:, np.flatnonzero(is_free.repeat(6))]
    solved = twists.copy()
    solved[is_free] = spsolve((free.T @ free).tocsc(), -free.T @ residuals).reshape(-1, 6)
    return solved
