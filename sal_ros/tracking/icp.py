"""Point-to-plane alignment of two depth images."""

from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.camera import Camera
from sal_ros.kernel import kernel
from sal_ros.segmentation.grid import Grid
from sal_ros.segmentation.normals import depth_noise

STRIDE = 4  # cells between the points of a surface
GATES = (0.1, 0.06, 0.04, 0.025, 0.015, 0.015)  # metres off the plane, for each iteration
MIN_COSINE = 0.7
# Walls and tables leave some motions free; along those this holds the first guess in place.
DAMPING = 3.0
MIN_OVERLAP = 0.15
MIN_AGREEMENT = 0.5
MIN_LIKENESS = 0.5
SHADE_NOISE = 25.0  # squared Lab levels; with no more variation than this, anything is alike


class Surface(NamedTuple):
    """A thinned depth image, in its camera's frame."""

    points: np.ndarray
    normals: np.ndarray  # zero where there is no point
    shades: np.ndarray  # lightness
    intrinsics: tuple[float, float, float, float]

    @classmethod
    def of_grid(cls, grid: Grid, camera: Camera) -> "Surface":
        thinned = np.s_[::STRIDE, ::STRIDE]
        usable = grid.measured[thinned] & ~grid.ignored[thinned]
        fx, fy, cx, cy = np.array([camera.fx, camera.fy, camera.cx, camera.cy]) / STRIDE
        normals = grid.normals[thinned] * usable[..., None]
        return cls(
            grid.points[thinned].copy(),
            normals,
            cv2.blur(grid.lab[..., 0], (STRIDE, STRIDE))[thinned].copy(),
            (fx, fy, cx, cy),
        )


class Alignment(NamedTuple):
    motion: np.ndarray  # 4x4, from the moving surface's frame to the fixed one's
    overlap: float  # the share of the moving points that land on the fixed image
    agreement: float  # the share of those that lie on its surface
    likeness: float  # the correlation of their lightness; any table fits any other by depth alone

    @property
    def holds(self) -> bool:
        return (
            self.overlap > MIN_OVERLAP
            and self.agreement > MIN_AGREEMENT
            and self.likeness > MIN_LIKENESS
        )


def align(moving: Surface, fixed: Surface, guess: np.ndarray) -> Alignment:
    motion, moved = guess, np.zeros(6)
    for number, gate in enumerate(GATES):
        skip = 2 if number < len(GATES) - 2 else 1
        system, overlap, agreement, likeness = _normal_equations(moving, fixed, motion, gate, skip)
        twist = np.linalg.solve(
            system[:6, :6] + DAMPING * np.eye(6), system[:6, 6] - DAMPING * moved
        )
        step = np.eye(4)
        step[:3, :3], step[:3, 3] = cv2.Rodrigues(twist[:3])[0], twist[3:]
        motion, moved = step @ motion, moved + twist
    return Alignment(motion, overlap, agreement, likeness)


@kernel
def _normal_equations(
    moving: Surface, fixed: Surface, motion: np.ndarray, gate: float, skip: int
) -> tuple[np.ndarray, float, float, float]:
    """The 7x7 products of (turn, shift, residual) over every `skip`-th point, and the fit."""
    fx, fy, cx, cy = fixed.intrinsics
    system, row, point = np.zeros((7, 7)), np.empty(7), np.empty(3)
    total = landed = agreeing = 0
    a = b = aa = ab = bb = 0.0  # sums of the two lightnesses and their products
    for y in range(0, moving.points.shape[0], skip):
        for x in range(0, moving.points.shape[1], skip):
            if moving.normals[y, x, 2] == 0:
                continue
            total += 1
            for i in range(3):
                point[i] = motion[i, 3]
                for j in range(3):
                    point[i] += motion[i, j] * moving.points[y, x, j]
            column, line = fx * point[0] / point[2] + cx + 0.5, fy * point[1] / point[2] + cy + 0.5
            if not (
                point[2] > 0
                and 0 <= line < fixed.points.shape[0]
                and 0 <= column < fixed.points.shape[1]
            ):
                continue
            u, v = int(column), int(line)
            if fixed.normals[v, u, 2] == 0:
                continue
            landed += 1
            here, there = np.float64(moving.shades[y, x]), np.float64(fixed.shades[v, u])
            a, b = a + here, b + there
            aa, ab, bb = aa + here * here, ab + here * there, bb + there * there
            residual = cosine = 0.0
            for i in range(3):
                row[3 + i] = fixed.normals[v, u, i]
                residual += row[3 + i] * (fixed.points[v, u, i] - point[i])
                for j in range(3):
                    cosine += row[3 + i] * motion[i, j] * moving.normals[y, x, j]
            noise = depth_noise(point[2])
            if abs(residual) > gate + 2 * noise or cosine < MIN_COSINE:
                continue
            agreeing += 1
            row[0] = point[1] * row[5] - point[2] * row[4]
            row[1] = point[2] * row[3] - point[0] * row[5]
            row[2] = point[0] * row[4] - point[1] * row[3]
            row[6] = residual
            weight = skip * skip / ((1 + noise / 0.005) * (1 + (3 * residual / gate) ** 2))
            for i in range(6):
                for j in range(7):
                    system[i, j] += weight * row[i] * row[j]
    n = max(landed, 1)
    spreads = (aa / n - (a / n) ** 2 + SHADE_NOISE) * (bb / n - (b / n) ** 2 + SHADE_NOISE)
    likeness = (ab / n - a * b / n**2 + SHADE_NOISE) / np.sqrt(spreads)
    return system, landed / max(total, 1), agreeing / n, likeness
