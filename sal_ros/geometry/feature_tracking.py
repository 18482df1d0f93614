"""Tracks corners from one image to the next, and estimates the motion that explains them."""

import contextlib
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import MEASURABLE_DEPTH, Camera
from sal_ros.geometry.optical_flow import Flow, overall_shift

MOST_CORNERS = 80
FEWEST_MATCHES = 8
WINDOW = (11, 11)  # cells
PYRAMID_LEVELS = 3
OUTLIER_DISTANCE = 2.5  # cells
EXPOSURE_STEP = 1.12  # the change in brightness, as a factor, that would mislead the flow


class Matches(NamedTuple):
    """Nx2 float32 cells (x, y) that show the same points in two images."""

    before: np.ndarray
    after: np.ndarray


def follow_corners(before: np.ndarray, after: np.ndarray, usable: np.ndarray) -> Matches:
    """Match two grey images at corners of the first that lie in the mask `usable`."""
    before, after = _equally_bright(before, after)
    small = cv2.pyrDown(before)
    mask = np.ascontiguousarray(usable[::2, ::2]).view(np.uint8)
    corners = cv2.goodFeaturesToTrack(small, MOST_CORNERS, 0.005, 6, mask=mask)
    if corners is None:
        return Matches(np.empty((0, 2), np.float32), np.empty((0, 2), np.float32))
    starts = 2 * corners.reshape(-1, 2)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        starts,
        starts + 2 * overall_shift(small, cv2.pyrDown(after)),
        winSize=WINDOW,
        maxLevel=PYRAMID_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return Matches(starts[found.ravel() > 0], ends.reshape(-1, 2)[found.ravel() > 0])


def corners_by_flow(flow: Flow, usable: np.ndarray) -> Matches:
    """Match corners in the mask `usable` by dense flow; none if much of the flow has failed."""
    small, usable = flow.later.grey, usable & flow.is_explained
    mask = cv2.resize(usable.view(np.uint8), small.shape[::-1])
    corners = cv2.goodFeaturesToTrack(small, MOST_CORNERS, 0.005, 6, mask=mask)
    if corners is None or not flow.is_sound:
        corners = np.empty((0, 2))
    cells = (corners.reshape(-1, 2) * usable.shape[::-1] / small.shape[::-1]).astype(int)
    return Matches(flow.sources_of(cells), cells.astype(np.float32))


def _equally_bright(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Brighten the darker of two images, so that it clips where the other does."""
    gain = float(np.median((after[::16, ::16] + 1.0) / (before[::16, ::16] + 1.0)))
    if gain > EXPOSURE_STEP:
        return cv2.convertScaleAbs(before, alpha=gain), after
    if gain < 1 / EXPOSURE_STEP:
        return before, cv2.convertScaleAbs(after, alpha=1 / gain)
    return before, after


def image_motion(matches: Matches) -> np.ndarray | None:
    """Return the 2x3 similarity from the first image's cells to the second's, or None."""
    if len(matches.before) < FEWEST_MATCHES:
        return None
    motion, inliers = cv2.estimateAffinePartial2D(
        *matches, ransacReprojThreshold=2 * OUTLIER_DISTANCE, maxIters=200
    )
    return motion if motion is not None and inliers.sum() >= FEWEST_MATCHES else None


def image_motion_by_depth(
    points: np.ndarray, step: np.ndarray, camera: Camera
) -> np.ndarray | None:
    """Return the `image_motion` of an image's Nx3 points, which a 4x4 `step` takes to the last."""
    earlier = transform(step, points)
    is_known = (points[:, 2] > 0) & (earlier[:, 2] > 0)
    if np.count_nonzero(is_known) < FEWEST_MATCHES:
        return None
    # For cells as complex numbers, a similarity is a straight line.
    before, after = (camera.project(each[is_known]) @ (1, 1j) for each in (earlier, points))
    offsets = before - before.mean()
    factor = np.vdot(offsets, after) / np.vdot(offsets, offsets)
    shift = after.mean() - factor * before.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def camera_motion(points: np.ndarray, cells: np.ndarray, camera: Camera) -> np.ndarray | None:
    """Return the 4x4 motion that takes Nx3 points to where `camera` sees them, or None.

    `cells` has their Nx2 positions (x, y) in the image.
    """
    known = points[:, 2] > 0
    if known.sum() < FEWEST_MATCHES:
        return None
    rays, tolerance = camera.rays(cells[known]), OUTLIER_DISTANCE / camera.fx
    motion, inliers = solve_pnp(points[known], rays, tolerance, 60, cv2.SOLVEPNP_AP3P)
    return motion if len(inliers) >= max(FEWEST_MATCHES, known.sum() / 4) else None


def solve_pnp(
    points: np.ndarray, rays: np.ndarray, tolerance: float, iterations: int, method: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find the 4x4 motion that takes Nx3 points onto their rays, and its inliers' indices.

    Degenerate points, for which OpenCV raises or returns NaN, give no inliers.
    """
    motion = np.eye(4)
    with contextlib.suppress(cv2.error):
        found, turn, shift, inliers = cv2.solvePnPRansac(
            points.astype(float),
            np.ascontiguousarray(rays[:, :2]),
            np.eye(3),
            np.zeros(4),
            iterationsCount=iterations,
            reprojectionError=tolerance,
            flags=method,
        )
        if found and inliers is not None and np.abs([turn, shift]).max() < MEASURABLE_DEPTH[1]:
            motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
            return motion, inliers.ravel()
    return motion, np.empty(0, int)
