"""Computes sparse codes by feature-sign search (Lee et al. 2007), smoothed over a graph."""

import numpy as np

from sal_ros.runtime.kernel import kernel

MOST_STEPS = 1000  # The search ends by itself, unless rounding makes it cycle.
SLACK = 1e-9  # keeps rounding from activating a coefficient, and equal atoms solvable


@kernel
def graph_sparse_codes(
    samples: np.ndarray, atoms: np.ndarray, weights: np.ndarray, sparsity: float, sweeps: int
) -> np.ndarray:
    """Return the NxK codes S of NxF samples X over KxF atoms B, given a graph's NxN weights.

    The codes minimise |X - S B|^2 / 2 + tr(S' L S) / 2 + sparsity |S|_1, where L is the Laplacian.
    The first sweep ignores the graph. Each later one solves every code anew, given the others.
    """
    gram, matches = atoms @ atoms.T, samples @ atoms.T
    codes = np.zeros(matches.shape)
    for sweep in range(sweeps):
        for node in range(len(samples)):
            target, degree = matches[node].copy(), 0.0
            for other in range(len(samples) if sweep else 0):
                if weights[node, other] > 0:
                    degree += weights[node, other]
                    for atom in range(len(atoms)):
                        target[atom] += weights[node, other] * codes[other, atom]
            feature_sign(gram, degree + SLACK, target, sparsity, codes[node])
    return codes


@kernel
def feature_sign(
    gram: np.ndarray, ridge: float, target: np.ndarray, sparsity: float, code: np.ndarray
) -> None:
    """Move `code` to the minimum of s'(gram + ridge I)s / 2 - target's + sparsity |s|_1."""
    signs = np.sign(code)
    for _ in range(MOST_STEPS):
        active = np.flatnonzero(signs)
        goal = _solve_active(gram, ridge, target - sparsity * signs, active)
        if not _advance(code, signs, active, goal):
            continue
        steepest, slope = -1, sparsity + SLACK
        for atom in range(len(code)):
            if signs[atom] == 0:
                gradient = -target[atom]
                for other in active:
                    gradient += gram[atom, other] * code[other]
                if abs(gradient) > abs(slope):
                    steepest, slope = atom, gradient
        if steepest < 0:
            return
        signs[steepest] = -np.sign(slope)


@kernel
def _advance(code: np.ndarray, signs: np.ndarray, active: np.ndarray, goal: np.ndarray) -> bool:
    """Move towards `goal` until a coefficient reaches zero and drops out. True if none did."""
    reach, dropped = 1.0, -1
    for index, atom in enumerate(active):
        if goal[index] * signs[atom] < 0:
            crossing = code[atom] / (code[atom] - goal[index])
            if crossing <= reach:
                reach, dropped = crossing, atom
    for index, atom in enumerate(active):
        code[atom] += reach * (goal[index] - code[atom])
    if dropped >= 0:
        code[dropped] = signs[dropped] = 0
    return dropped < 0


@kernel
def _solve_active(
    gram: np.ndarray, ridge: float, target: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """Solve the active rows and columns by Cholesky; at this size, LAPACK is mostly overhead."""
    size = len(active)
    lower, solution = np.empty((size, size)), target[active]
    for row in range(size):
        for column in range(row + 1):
            rest = gram[active[row], active[column]]
            for inner in range(column):
                rest -= lower[row, inner] * lower[column, inner]
            if column < row:
                lower[row, column] = rest / lower[column, column]
                solution[row] -= lower[row, column] * solution[column]
            else:
                lower[row, row] = np.sqrt(max(rest + ridge, SLACK))
        solution[row] /= lower[row, row]
    for row in range(size - 1, -1, -1):
        solution[row] /= lower[row, row]
        for column in range(row):
            solution[column] -= lower[row, column] * solution[row]
    return solution
