"""Random objects put down on a support: apart, touching, stacked and leaning."""

import cv2
import numpy as np
from numpy.random import Generator

from sal_ros.simulation.mesh import Mesh
from sal_ros.simulation.rooms import Support
from sal_ros.simulation.scene import NO_ASSETS, Assets, Body
from sal_ros.simulation.shapes import random_shape
from sal_ros.simulation.things import packaging, random_scan

CELL = 0.005  # metres, the side of a cell of the height map
ATTEMPTS = 12  # random places tried for each object
SCAN_SHARE = 0.3  # the share of objects that are scans, if the assets hold any


def clutter(rng: Generator, support: Support, count: int, assets: Assets = NO_ASSETS) -> list[Body]:
    """Return up to `count` objects on the support. One that finds no place is left out."""
    half_size = np.array([support.half_width, support.half_depth])
    heights = np.zeros(np.ceil(2 * half_size[::-1] / CELL).astype(int), np.float32)
    spread = np.sqrt(count) * rng.uniform(0.03, 0.11)
    stacking = rng.choice([0, 0.2, 0.7])
    tidy_yaw = rng.uniform(0, np.pi) if rng.random() < 0.4 else None
    bodies: list[Body] = []
    for _ in range(count):
        scan = random_scan(rng, assets) if assets.scans and rng.random() < SCAN_SHARE else None
        shape = scan.mesh if scan else random_shape(rng)
        may_stack = rng.random() < stacking
        if may_stack and rng.random() < 0.3:
            shape = shape.rotated("x", rng.uniform(0.1, 0.7))
        yaw = (
            rng.uniform(0, 2 * np.pi)
            if tidy_yaw is None
            else tidy_yaw + rng.integers(4) * np.pi / 2
        )
        shape = shape.rotated("z", yaw + rng.normal(0, 0.05)).grounded()
        for place in _places(rng, bodies, spread, may_stack):
            placed = shape.moved((*place, 0))
            if _outside(placed, half_size):
                continue
            footprint = _footprint(placed, half_size, heights.shape)
            rest = heights[footprint].max()
            stable = rest == 0 or (may_stack and np.mean(heights[footprint] > rest - 0.03) > 0.25)
            top = rest + placed.bounds[1][2]
            if stable and top < support.headroom:
                heights[footprint] = top
                material = scan.material if scan else packaging(rng, assets)
                bodies.append(Body(placed.moved((0, 0, support.level + rest)), material))
                break
    return bodies


def _places(rng: Generator, bodies: list[Body], spread: float, may_stack: bool) -> np.ndarray:
    """Return Nx2 places to try in order: random ones, at times after a line from a neighbour."""
    anywhere = rng.normal(0, spread, (ATTEMPTS, 2))
    if not bodies or rng.random() < 0.55:
        return anywhere
    bearing = rng.uniform(0, 2 * np.pi)
    steps = np.arange(rng.uniform(0, 0.02) if may_stack else 0.05, 0.3, 0.008)[:, None]
    neighbour = bodies[rng.integers(len(bodies))].center[:2]
    return np.vstack([neighbour + steps * (np.cos(bearing), np.sin(bearing)), anywhere])


def _outside(mesh: Mesh, half_size: np.ndarray) -> bool:
    return bool((np.abs(mesh.corners[..., :2]) > half_size - CELL).any())


def _footprint(mesh: Mesh, half_size: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask of the height map's cells that lie under the mesh's convex hull."""
    cells = ((mesh.corners.reshape(-1, 3)[:, :2] + half_size) / CELL).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), cv2.convexHull(cells), (1,)) > 0
