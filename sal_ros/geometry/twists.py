"""Converts between rigid motions and twists, in which motions can be scaled and blended.

A twist is a rotation vector and a velocity, both about a pivot. A pivot near the camera keeps the
numbers small, however far away the origin is.
"""

import numpy as np
from scipy.spatial.transform import Rotation


def twist_of(motion: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Return the six numbers of a 4x4 motion's twist."""
    turn = Rotation.from_matrix(motion[:3, :3]).as_rotvec()
    shift = motion[:3, :3] @ pivot + motion[:3, 3] - pivot
    return np.concatenate([turn, np.linalg.solve(_left_jacobians(turn[None])[0], shift)])


def motions_of(twists: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """Return the Nx4x4 motions of Nx6 twists."""
    motions = np.tile(np.eye(4), (len(twists), 1, 1))
    motions[:, :3, :3] = rotations = Rotation.from_rotvec(twists[:, :3]).as_matrix()
    shifts = np.einsum("nij,nj->ni", _left_jacobians(twists[:, :3]), twists[:, 3:])
    motions[:, :3, 3] = shifts + pivot - rotations @ pivot
    return motions


def share_of(motion: np.ndarray, share: float, pivot: np.ndarray) -> np.ndarray:
    """Return the 4x4 motion that goes that share of the way."""
    return motions_of(share * twist_of(motion, pivot)[None], pivot)[0]


def cross_matrices(vectors: np.ndarray) -> np.ndarray:
    """Return the Nx3x3 matrices that take the cross product with each of Nx3 vectors."""
    return np.cross(np.eye(3), vectors[:, None])


def _left_jacobians(turns: np.ndarray) -> np.ndarray:
    angles = np.maximum(np.linalg.norm(turns, axis=1), 1e-4)[:, None, None]
    cross = cross_matrices(turns)
    first, second = (1 - np.cos(angles)) / angles**2, (angles - np.sin(angles)) / angles**3
    return np.eye(3) + first * cross + second * cross @ cross
