"""Point-to-plane ICP between two depth images, with projective association."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.camera import Camera
from sal_ros.grid.grid import Grid
from sal_ros.grid.noise import depth_noise
from sal_ros.kernel import Number, kernel
from sal_ros.odometry.algebra import Vector, apply_twist, gram, rotated, solve

STRIDE = 4  # cells between the points of a surface
GATES = (0.1, 0.06, 0.04, 0.025, 0.015, 0.015)  # metres off the plane, for each iteration
MIN_COSINE = 0.7
# Walls and tables leave some motions free; along those this holds the first guess in place.
DAMPING = 3.0
MIN_OVERLAP = 0.15
MIN_AGREEMENT = 0.5
MIN_CORRELATION = 0.5
SHADE_NOISE = 25.0  # squared Lab levels; with no more variation than this, anything is alike


class Surface(NamedTuple):
    """A thinned depth image, in its camera's frame."""

    points: np.ndarray
    normals: np.ndarray  # zero where there is no point
    shades: np.ndarray  # lightness
    intrinsics: tuple[float, float, float, float]
    noise: np.float32  # as in `Grid`

    @classmethod
    def of_grid(cls, grid: Grid, grey: np.ndarray, camera: Camera) -> "Surface":
        fx, fy, cx, cy = (each / STRIDE for each in (camera.fx, camera.fy, camera.cx, camera.cy))
        shades = cv2.blur(grey, (STRIDE, STRIDE))[::STRIDE, ::STRIDE].copy()
        return cls(*_thinned(grid), shades, (fx, fy, cx, cy), grid.noise)


class Alignment(NamedTuple):
    motion: np.ndarray  # 4x4, from the moving surface's frame to the fixed one's
    overlap: float  # the share of the moving points that land on the fixed image
    agreement: float  # the share of those that lie on its surface
    correlation: float  # of their lightness; any table fits any other by depth alone

    @property
    def holds(self) -> bool:
        return (
            self.overlap > MIN_OVERLAP
            and self.agreement > MIN_AGREEMENT
            and self.correlation > MIN_CORRELATION
        )


def align(moving: Surface, fixed: Surface, guess: np.ndarray) -> Alignment:
    return Alignment(*_iterate(moving, fixed, np.ascontiguousarray(guess)))


@kernel
def _thinned(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A surface's points and normals."""
    height, width = grid.measured[::STRIDE, ::STRIDE].shape
    points, normals = np.empty((2, height, width, 3), np.float32)
    for y in range(height):
        for x in range(width):
            v, u = y * STRIDE, x * STRIDE
            is_usable = grid.measured[v, u] and not grid.ignored[v, u]
            for axis in range(3):
                points[y, x, axis] = grid.points[v, u, axis]
                normals[y, x, axis] = grid.normals[v, u, axis] * is_usable
    return points, normals


@kernel
def _iterate(
    moving: Surface, fixed: Surface, motion: np.ndarray
) -> tuple[np.ndarray, float, float, float]:
    moved, overlap, agreement, correlation = np.zeros(6), 0.0, 0.0, 0.0
    for number, gate in enumerate(GATES):
        skip = 2 if number < len(GATES) - 2 else 1
        system, overlap, agreement, correlation = _normal_equations(
            moving, fixed, motion, gate, skip
        )
        for axis in range(6):
            system[axis, axis] += DAMPING
            system[axis, 6] -= DAMPING * moved[axis]
        twist = solve(system[:6])
        motion = apply_twist(motion, twist)
        for axis in range(6):
            moved[axis] += twist[axis]
    return motion, overlap, agreement, correlation


@kernel
def _normal_equations(
    moving: Surface, fixed: Surface, motion: np.ndarray, gate: float, skip: int
) -> tuple[np.ndarray, float, float, float]:
    """The 7x7 products of (turn, shift, residual) over every `skip`-th point, and the fit."""
    (fx, fy, cx, cy), (height, width) = fixed.intrinsics, fixed.shades.shape
    rows = np.empty((7, moving.shades.size))
    total = landed = agreeing = 0
    a = b = aa = ab = bb = 0.0  # sums of the two lightnesses and their products
    for y in range(0, len(moving.shades), skip):
        for x in range(0, moving.shades.shape[1], skip):
            if moving.normals[y, x, 2] == 0:
                continue
            total += 1
            px, py, pz = rotated(motion, _vector(moving.points, y, x))
            px, py, pz = px + motion[0, 3], py + motion[1, 3], pz + motion[2, 3]
            column, line = fx * px / pz + cx + 0.5, fy * py / pz + cy + 0.5
            if not (pz > 0 and 0 <= line < height and 0 <= column < width):
                continue
            u, v = np.uint32(column), np.uint32(line)
            nx, ny, nz = _vector(fixed.normals, v, u)
            if nz == 0:
                continue
            landed += 1
            here, there = np.float64(moving.shades[y, x]), np.float64(fixed.shades[v, u])
            a, b = a + here, b + there
            aa, ab, bb = aa + here * here, ab + here * there, bb + there * there
            qx, qy, qz = _vector(fixed.points, v, u)
            mx, my, mz = rotated(motion, _vector(moving.normals, y, x))
            residual = nx * (qx - px) + ny * (qy - py) + nz * (qz - pz)
            noise = depth_noise(pz, moving.noise)
            weight = skip / np.sqrt((1 + noise / 0.005) * (1 + (3 * residual / gate) ** 2))
            row = py * nz - pz * ny, pz * nx - px * nz, px * ny - py * nx, nx, ny, nz, residual
            for term in range(7):
                rows[term, agreeing] = weight * row[term]
            is_aligned = nx * mx + ny * my + nz * mz >= MIN_COSINE
            agreeing += is_aligned & (abs(residual) <= gate + 2 * noise)
    n = max(landed, 1)
    spreads = (aa / n - (a / n) ** 2 + SHADE_NOISE) * (bb / n - (b / n) ** 2 + SHADE_NOISE)
    correlation = (ab / n - a * b / n**2 + SHADE_NOISE) / np.sqrt(spreads)
    return gram(rows, agreeing), landed / max(total, 1), agreeing / n, correlation


@kernel
def _vector(image: np.ndarray, y: Number, x: Number) -> Vector:
    return np.float64(image[y, x, 0]), np.float64(image[y, x, 1]), np.float64(image[y, x, 2])
