"""Arrays of named numbers, which kernels read by name and NumPy as a matrix."""

import numpy as np


def record(*names: str, kind: type = np.float64) -> np.dtype:
    """A record of numbers that kernels read by name. Each argument may hold several names."""
    return np.dtype([(name, kind) for group in names for name in group.split()], align=True)


def as_matrix(records: np.ndarray) -> np.ndarray:
    """A view of N records as N rows of numbers."""
    return records.view(records.dtype[0]).reshape(len(records), len(records.dtype.names or ()))


def as_records(matrix: np.ndarray, kind: np.dtype) -> np.ndarray:
    return matrix.view(kind).reshape(len(matrix))
