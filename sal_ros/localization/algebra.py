"""Provides small matrix operations for kernels, where LAPACK would take too long to compile."""

import numpy as np

from sal_ros.runtime.kernel import kernel, leaf_kernel

Vector = tuple[float, float, float]


@leaf_kernel
def rotated(motion: np.ndarray, vector: Vector) -> Vector:
    """Apply only the rotation of a 4x4 motion to a vector."""
    x, y, z = vector
    return (
        motion[0, 0] * x + motion[0, 1] * y + motion[0, 2] * z,
        motion[1, 0] * x + motion[1, 1] * y + motion[1, 2] * z,
        motion[2, 0] * x + motion[2, 1] * y + motion[2, 2] * z,
    )


@kernel
def apply_twist(motion: np.ndarray, twist: np.ndarray) -> np.ndarray:
    """Return a 4x4 motion followed by a twist, which is a rotation vector and a translation."""
    angle = max(np.sqrt(twist[0] ** 2 + twist[1] ** 2 + twist[2] ** 2), 1e-12)
    axis = twist[0] / angle, twist[1] / angle, twist[2] / angle
    cosine, sine, result = np.cos(angle), np.sin(angle), motion.copy()
    for column in range(4):  # Rodrigues' formula
        old = motion[0, column], motion[1, column], motion[2, column]
        along = (1 - cosine) * (axis[0] * old[0] + axis[1] * old[1] + axis[2] * old[2])
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            across = axis[j] * old[k] - axis[k] * old[j]
            result[i, column] = cosine * old[i] + sine * across + along * axis[i]
            result[i, column] += twist[3 + i] * motion[3, column]
    return result


@kernel
def solve(system: np.ndarray) -> np.ndarray:
    """Solve N positive definite equations, whose right side is column N, overwriting `system`.

    Equations without a finite solution give zeros.
    """
    count = len(system)
    for pivot in range(count):
        for row in range(count):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(count + 1):
                system[row, column] -= factor * system[pivot, column]
    solution, size = np.empty(count), 0.0
    for row in range(count):
        solution[row] = system[row, count] / system[row, row]
        size += solution[row] ** 2
    return solution if size < np.inf else np.zeros(count)


@kernel
def gram(rows: np.ndarray, count: int) -> np.ndarray:
    """Return the dot products of all pairs of rows, over their first `count` entries."""
    products = np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        for j in range(i + 1):
            total = 0.0
            for entry in range(count):
                total += rows[i, entry] * rows[j, entry]
            products[i, j] = products[j, i] = total
    return products
