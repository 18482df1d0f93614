"""Bundle adjustment: fits a few poses, their landmarks' depths and the focal length to the images.

A landmark is an inverse depth along the ray of its host, the first view that has it. Each has a
prior, so the problem is well posed even if the camera only turns, and needs no initialisation.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.runtime.kernel import kernel

NOISE = 1.0  # cells by which a feature's position errs
DAMPING = 1e-4  # as in Levenberg and Marquardt's method
FIXED = 1e12  # the weight of what must not change
FARTHEST = 0.02  # the least inverse depth, as a share of its prior


class Observations(NamedTuple):
    """Each time that a view other than its host has seen a landmark."""

    views: np.ndarray
    landmarks: np.ndarray
    rays: np.ndarray  # Nx2, at a depth of one and for the nominal focal length


class Landmarks(NamedTuple):
    """What stays fixed of each landmark."""

    hosts: np.ndarray
    rays: np.ndarray  # Nx2 in the host, as in `Observations`
    priors: np.ndarray  # inverse depths
    prior_weights: np.ndarray  # one over the variance of a prior's relative error


class Priors(NamedTuple):
    """What is believed of the cameras beforehand. A weight is one over a variance."""

    poses: np.ndarray  # Vx4x4
    pose_weights: np.ndarray  # for radians and for lengths; 0 leaves a pose free
    zoom: float
    zoom_weight: float  # for its logarithm


class Solution(NamedTuple):
    """The unknowns, and how well they fit."""

    poses: np.ndarray  # Vx4x4 camera-to-world
    inverse_depths: np.ndarray
    zoom: float  # the true focal length over the nominal one
    errors: np.ndarray = np.empty(0)  # cells, for each observation
    weights: np.ndarray = np.empty(0)  # as `prior_weights`, but from the parallax alone
    zoom_weight: float = 0.0  # with its prior


def adjust(
    start: Solution,
    landmarks: Landmarks,
    seen: Observations,
    priors: Priors,
    focal_length: float,
    rounds: int,
) -> Solution:
    """Improve a solution by Gauss-Newton steps on a robust cost. `focal_length` is in cells."""
    poses, inverse_depths, zoom = start.poses.copy(), start.inverse_depths, start.zoom
    pulls = landmarks.prior_weights / landmarks.priors**2
    camera_pulls = np.append(priors.pose_weights.repeat(6), priors.zoom_weight)
    for remaining in reversed(range(rounds + 1)):
        relative = np.linalg.inv(poses)[:, None] @ poses
        cameras, mixed, depths, camera_slopes, depth_slopes, errors = _normal_equations(
            relative, inverse_depths, zoom, landmarks, seen, focal_length / NOISE
        )
        # The depths are eliminated by the Schur complement.
        curvatures = depths + pulls
        cameras += np.diag(camera_pulls + DAMPING * cameras.diagonal() + 1)
        covariance = np.linalg.inv(cameras - mixed.T @ (mixed / curvatures[:, None]))
        if not remaining:
            break
        offsets = np.append(_offsets(poses, priors.poses), np.log(zoom / priors.zoom))
        camera_slopes += camera_pulls * offsets
        depth_slopes += pulls * (inverse_depths - landmarks.priors)
        step = covariance @ (mixed.T @ (depth_slopes / curvatures) - camera_slopes)
        inverse_depths = inverse_depths - (depth_slopes + mixed @ step) / curvatures
        inverse_depths = np.maximum(inverse_depths, FARTHEST * landmarks.priors)
        turns, shifts = step[:-1].reshape(-1, 2, 3).transpose(1, 0, 2)
        poses[:, :3, 3] += np.einsum("nij,nj->ni", poses[:, :3, :3], shifts)
        poses[:, :3, :3] = poses[:, :3, :3] @ Rotation.from_rotvec(turns).as_matrix()
        zoom *= float(np.exp(np.clip(step[-1], -0.2, 0.2)))
    # Parallax that an error of the poses could explain tells nothing.
    by_poses = ((mixed @ covariance) * mixed).sum(axis=1)
    weights = (depths * inverse_depths) ** 2 / (depths + by_poses + 1e-12)
    return Solution(poses, inverse_depths, zoom, NOISE * errors, weights, 1 / covariance[-1, -1])


def _offsets(poses: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Return each pose's small turn and shift from its prior, in its own frame."""
    back = np.linalg.inv(poses) @ priors
    sines = (back[:, [2, 0, 1], [1, 2, 0]] - back[:, [1, 2, 0], [2, 0, 1]]) / 2
    return -np.hstack([sines, back[:, :3, 3]])


@kernel
def _normal_equations(
    relative: np.ndarray,
    inverse_depths: np.ndarray,
    zoom: float,
    landmarks: Landmarks,
    seen: Observations,
    scale: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the Hessian's three blocks, the gradient's two, and each observation's error.

    `relative[j, i]` leads from camera i to camera j. The cameras' unknowns are a turn and a shift
    for each view, and then the logarithm of the zoom. `scale` turns rays into multiples of noise.
    """
    size, count = 6 * len(relative) + 1, len(inverse_depths)
    cameras, mixed, depths = np.zeros((size, size)), np.zeros((count, size)), np.zeros(count)
    camera_slopes, depth_slopes = np.zeros(size), np.zeros(count)
    errors = np.full(len(seen.views), np.inf)
    point, along, row, columns = np.empty(3), np.empty(3), np.empty(13), np.empty(13, np.int64)
    for index, landmark in enumerate(seen.landmarks):
        view, host, rho = seen.views[index], landmarks.hosts[landmark], inverse_depths[landmark]
        motion = relative[view, host]
        x, y = landmarks.rays[landmark, 0] / zoom, landmarks.rays[landmark, 1] / zoom
        for axis in range(3):
            turned = motion[axis, 0] * x + motion[axis, 1] * y + motion[axis, 2]
            point[axis] = turned + rho * motion[axis, 3]
        if point[2] < 0.05:
            continue
        u, v = point[0] / point[2], point[1] / point[2]
        misses = scale * (zoom * u - seen.rays[index, 0]), scale * (zoom * v - seen.rays[index, 1])
        errors[index] = np.sqrt(misses[0] ** 2 + misses[1] ** 2)
        weight = 1 / (1 + errors[index] ** 2)  # Cauchy's loss
        for entry in range(6):
            columns[entry], columns[6 + entry] = 6 * view + entry, 6 * host + entry
        columns[12] = size - 1
        gain = scale * zoom / point[2]
        for side in range(2):
            # The miss changes by (a, b, c) with the point, and by `along` in the host's frame.
            a, b, c = gain * (side == 0), gain * (side == 1), -gain * (v if side else u)
            for axis in range(3):
                along[axis] = a * motion[0, axis] + b * motion[1, axis] + c * motion[2, axis]
                row[9 + axis] = rho * along[axis]
            row[0], row[1] = b * point[2] - c * point[1], c * point[0] - a * point[2]
            row[2] = a * point[1] - b * point[0]
            row[3], row[4], row[5] = -rho * a, -rho * b, -rho * c
            row[6], row[7] = y * along[2] - along[1], along[0] - x * along[2]
            row[8] = x * along[1] - y * along[0]
            row[12] = scale * zoom * (v if side else u) - along[0] * x - along[1] * y
            by_depth = a * motion[0, 3] + b * motion[1, 3] + c * motion[2, 3]
            depths[landmark] += weight * by_depth**2
            depth_slopes[landmark] += weight * by_depth * misses[side]
            for first in range(13):
                weighted = weight * row[first]
                camera_slopes[columns[first]] += weighted * misses[side]
                mixed[landmark, columns[first]] += weighted * by_depth
                for second in range(13):
                    cameras[columns[first], columns[second]] += weighted * row[second]
    return cameras, mixed, depths, camera_slopes, depth_slopes, errors
