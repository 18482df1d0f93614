"""Converts between structured arrays, which kernels read by field name, and plain matrices."""

import numpy as np


def record(*names: str, kind: type = np.float64) -> np.dtype:
    """Return a structured dtype of one number type. An argument may hold several field names."""
    return np.dtype([(name, kind) for group in names for name in group.split()], align=True)


def as_matrix(records: np.ndarray) -> np.ndarray:
    """Return a view of N records as a matrix with N rows."""
    return records.view(records.dtype[0]).reshape(len(records), len(records.dtype.names or ()))


def as_records(matrix: np.ndarray, kind: np.dtype) -> np.ndarray:
    """Return a view of a matrix with N rows as N records of the dtype `kind`."""
    return matrix.view(kind).reshape(len(matrix))
