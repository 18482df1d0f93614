"""Estimates the camera's motion since the last detected frame, from dense flow and depth."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.geometry.box import transform
from sal_ros.geometry.feature_tracking import corners_by_flow
from sal_ros.geometry.grid import Grid
from sal_ros.geometry.optical_flow import Flow
from sal_ros.propagation.scene_flow import point_pairs


class FitRules(NamedTuple):
    """Thresholds for fitting a rigid motion to pairs of points."""

    fewest: int = 12  # pairs
    # Shares of a point's distance, by which it may miss in each round of reweighting.
    tolerances: tuple[float, ...] = (0.03, 0.015, 0.008)
    most_error: float = 0.02  # share of its distance by which the median point may miss


FIT = FitRules()


def camera_motion_by_flow(flow: Flow, earlier: Grid, frame: Frame) -> np.ndarray | None:
    """Return the 4x4 motion from the earlier camera's frame to this one's, or None if unsure."""
    cells = corners_by_flow(flow, ~earlier.ignored).after.astype(int)  # Elsewhere flow is a guess.
    pairs = point_pairs(flow, cells, earlier, frame)
    before, now = pairs[:, ~np.isnan(pairs[0, :, 2])]
    if len(now) < FIT.fewest:
        return None
    motion, distances = np.eye(4), now[:, 2]
    motion[:3, 3] = np.sort(now - before, axis=0)[len(now) // 2]
    for tolerance in FIT.tolerances:
        errors = np.linalg.norm(transform(motion, before) - now, axis=1) / distances
        motion = _rigid_fit(before, now, (distances * (1 + (errors / tolerance) ** 2)) ** -2)
    return motion if np.sort(errors)[len(errors) // 2] < FIT.most_error else None


def _rigid_fit(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the 4x4 motion that best takes Nx3 `before` to `after`, by Kabsch's method."""
    start, end = (weights @ points / weights.sum() for points in (before, after))
    u, _, vt = np.linalg.svd((after - end).T * weights @ (before - start))
    u[:, 2] *= np.sign(np.linalg.det(u @ vt))
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = u @ vt, end - u @ vt @ start
    return motion
