"""Estimates surface normals from depth."""

import cv2
import numpy as np

from sal_ros.geometry.depth_noise import is_depth_step
from sal_ros.runtime.kernel import kernel

WINDOW = (5, 5)  # cells; a wider window reduces noise but rounds off small objects


def sum_slopes(measured: np.ndarray, noise: np.float32) -> np.ndarray:
    """Return 4xhxw window sums: inverse depth's x slopes, their count, its y slopes, their count.

    Slopes across a depth step are left out.
    """
    inner, width = measured.size - 2 * measured.shape[1], measured.shape[1]
    sums = np.zeros((4, measured.size), np.float32)
    for (slopes, counts), offset in [(sums[:2], 1), (sums[2:], width)]:
        before, z, after = (measured.ravel()[width + k * offset :][:inner] for k in (-1, 0, 1))
        _slopes(before, z, after, slopes[width:], counts[width:], noise)
    sums = sums.reshape(4, *measured.shape)
    sums[:2, :, [0, -1]] = 0  # These wrapped around to another row.
    for plane in sums:
        cv2.boxFilter(plane, -1, WINDOW, dst=plane, normalize=False)
    return sums


def estimate_normals(
    slopes: np.ndarray, depth: np.ndarray, rays: np.ndarray, fx: float, fy: float
) -> np.ndarray:
    """Return hxwx3 unit normals that face the camera, or zero where depth is too scarce.

    Inverse depth is linear across a plane, so its mean slope gives the normal.
    """
    flat = slopes.reshape(4, -1), depth.ravel(), rays.ravel()
    normals = _normals(*flat, np.float32(fx), np.float32(fy))
    return normals.reshape(rays.shape)


# Both kernels take flat arrays and avoid branches, which lets them compile to vector code.


@kernel
def _slopes(
    before: np.ndarray,
    z: np.ndarray,
    after: np.ndarray,
    slopes: np.ndarray,
    counts: np.ndarray,
    noise: np.float32,
) -> None:
    """Fill in the slope of inverse depth through each cell, and a count of 1 if there is one."""
    for i in range(len(z)):
        broken = is_depth_step(before[i], z[i], noise) | is_depth_step(z[i], after[i], noise)
        broken |= z[i] == 0
        slope = (before[i] - after[i]) / (np.float32(2) * before[i] * after[i])
        slopes[i] = np.float32(0) if broken else slope
        counts[i] = np.float32(0) if broken else np.float32(1)


@kernel
def _normals(
    sums: np.ndarray,
    depth: np.ndarray,
    rays: np.ndarray,
    fx: np.float32,
    fy: np.float32,
) -> np.ndarray:
    x_slopes, x_counts, y_slopes, y_counts = sums[0], sums[1], sums[2], sums[3]
    normals = np.empty(len(rays), np.float32)
    zero = np.float32(0)
    for i in range(len(depth)):
        known = (depth[i] > 0) & (min(x_counts[i], y_counts[i]) > np.float32(1.5))
        nx, ny = fx * x_slopes[i] / x_counts[i], fy * y_slopes[i] / y_counts[i]
        nz = np.float32(1) / depth[i] - nx * rays[3 * i] - ny * rays[3 * i + 1]
        scale = np.float32(-1) / np.sqrt(nx * nx + ny * ny + nz * nz)
        normals[3 * i] = nx * scale if known else zero
        normals[3 * i + 1] = ny * scale if known else zero
        normals[3 * i + 2] = nz * scale if known else zero
    return normals
