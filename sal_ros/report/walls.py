"""Finds walls, furniture and the area that was seen, from the keyframes' depth and poses.

A wall is a straight upright face at which the camera's view mostly ends. Its height would not
tell, since a camera that looks at things sees only a strip of the wall behind them.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import NORMAL_STRIDE, Keyframe
from sal_ros.geometry.camera import Camera


class WallRules(NamedTuple):
    """How points become a plan. Lengths are in metres."""

    cell: float = 0.04
    most_cells: int = 800  # along one side; a larger place gets larger cells
    most_keyframes: int = 300
    reach: float = 5.0  # Depth from farther away is too noisy to draw.
    upright: float = 0.4  # the largest cosine between an upright face's normal and the vertical
    agreement: float = 0.25  # of the upright faces, from 0 to 1, for a direction to be the walls'
    band: float = 0.1  # Heights are counted in bands, so that a long look weighs no more.
    least_height: float = 0.3  # of the upright faces above a cell that is drawn
    thickness: float = 0.2  # How far a wall's points may lie from its line.
    same_facing: float = 0.7  # the least cosine between a wall's normal and those of its points
    longest_gap: float = 0.4  # within one wall
    shortest: float = 0.4  # Shorter walls and pieces of furniture are left out.
    shortest_oblique: float = 1.0  # A shorter wall off the axes is more likely a reveal or a thing.
    snap: float = math.radians(12)  # A wall that is this close to an axis is drawn along it.
    most_trials: int = 600  # of fitting a wall


WALLS = WallRules()
_FINER = 3  # Outlines are traced at this many steps to a cell.


class Room(NamedTuple):
    """A room from above. A region is a list of Nx2 rings, to be filled by the even-odd rule."""

    seen: list[np.ndarray]
    furniture: list[np.ndarray]  # the region of all upright faces
    walls: list[np.ndarray]  # the 2x2 ends of each


class Scan(NamedTuple):
    """The points of one keyframe, in the world."""

    position: np.ndarray  # of the camera
    points: np.ndarray  # Nx3
    normals: np.ndarray  # Nx3


def scans_of(keyframes: Sequence[Keyframe]) -> list[Scan]:
    """Return the measured points of evenly spaced keyframes, without what was blanked."""
    usable = [(k.pose, k.picture) for k in keyframes if k.picture and not k.picture.is_rough]
    scans = []
    for pose, picture in usable[:: len(usable) // WALLS.most_keyframes + 1]:
        depth, normals = picture.scene().depth, picture.unit_normals()
        rays = _rays(picture.camera, *depth.shape)
        depth = depth[::NORMAL_STRIDE, ::NORMAL_STRIDE]
        is_kept = normals.any(axis=2) & (depth > 0) & (depth < WALLS.reach)
        if is_kept.any():
            points, turn = rays[is_kept] * depth[is_kept, None], pose.matrix[:3, :3].T
            scans.append(
                Scan(pose.position, points @ turn + pose.position, normals[is_kept] @ turn)
            )
    return scans


def wall_direction(scans: list[Scan], axes: np.ndarray) -> float | None:
    """Return the angle in the plane of the 3x2 `axes` along which most walls run, if any does."""
    level = np.vstack([np.empty((0, 2)), *(scan.normals @ axes for scan in scans)])
    level = level[_are_upright(level)]
    # Four times the angle is the same for all walls of a rectangular room.
    votes = np.exp(4j * np.arctan2(level[:, 1], level[:, 0]))
    agree = abs(votes.sum()) > WALLS.agreement * len(votes)
    return float(np.angle(votes.sum()) / 4) if agree else None


def room_of(scans: list[Scan], axes: np.ndarray, up: np.ndarray) -> Room:
    """Project the scans along `up`, onto the plane of the 3x2 `axes`."""
    if not scans:
        return Room([], [], [])
    flat = [np.vstack([scan.position, scan.points]) @ axes for scan in scans]
    low = np.min([each.min(axis=0) for each in flat], axis=0)
    extent = np.max([each.max(axis=0) for each in flat], axis=0) - low
    cell = max(WALLS.cell, extent.max() / WALLS.most_cells)
    border = math.ceil(2 * WALLS.thickness / cell)
    low, shape = low - border * cell, (extent / cell).astype(int)[::-1] + 2 * border + 1
    seen, bands = np.zeros(shape, np.uint8), np.zeros(shape, np.uint64)
    # By cell: the views that end there less those that pass over it, and the sum of the normals.
    votes, facing = np.zeros(shape, int), np.zeros((*shape, 2))
    for scan, places in zip(scans, flat, strict=True):
        cells = (places - low) / cell
        offsets = (cells[1:] - cells[0]) @ np.array([1, 1j])
        horizon, reaches = _horizon(offsets)
        cv2.fillPoly(seen, [_fan(cells[0], horizon)], 1)
        margin = WALLS.thickness / cell
        nearer = horizon * np.maximum(1 - 2 * margin / np.maximum(np.abs(horizon), 1), 0)
        votes -= cv2.fillPoly(np.zeros(shape, np.uint8), [_fan(cells[0], nearer)], 1)

        normals = scan.normals @ axes
        is_upright = _are_upright(normals)
        x, y = np.rint(cells[1:]).astype(int).T
        is_end = is_upright & (np.abs(offsets) > reaches - margin)
        votes[y[is_end], x[is_end]] += 1
        np.add.at(facing, (y[is_end], x[is_end]), normals[is_end])
        # Each cell has a bit for each band. The bands repeat above 6.4 m.
        levels = (np.floor(scan.points[is_upright] @ up / WALLS.band) % 64).astype(np.uint64)
        np.bitwise_or.at(bands, (y[is_upright], x[is_upright]), np.uint64(1) << levels)

    bands |= np.roll(bands, 1, axis=0)  # Noise spreads one face over neighbouring cells.
    bands |= np.roll(bands, 1, axis=1)
    counts = np.unpackbits(bands[..., None].view(np.uint8), axis=2).sum(axis=2)
    is_tall = counts >= round(WALLS.least_height / WALLS.band)
    y, x = np.nonzero(is_tall & (votes > 0))
    walls = _straight_walls(low + cell * np.column_stack([x, y]), cv2.blur(facing, (5, 5))[y, x])
    regions = _rings(seen > 0, WALLS.thickness / cell), _rings(is_tall, 0.7)
    seen_rings, furniture = ([low + cell * ring for ring in rings] for rings in regions)
    is_long = [math.hypot(*np.ptp(ring, axis=0)) >= WALLS.shortest for ring in furniture]
    return Room(seen_rings, [*itertools.compress(furniture, is_long)], walls)


@functools.lru_cache(maxsize=4)
def _rays(camera: Camera, height: int, width: int) -> np.ndarray:
    return camera.ray_image(height, width)[::NORMAL_STRIDE, ::NORMAL_STRIDE].copy()


def _are_upright(level_normals: np.ndarray) -> np.ndarray:
    return np.square(level_normals).sum(axis=1) > 1 - WALLS.upright**2


def _horizon(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the farthest of complex offsets in each direction, and its length for each offset."""
    directions = np.rint(np.angle(offsets * offsets.sum().conjugate(), deg=True) / 2)
    order = np.lexsort((-np.abs(offsets), directions))
    found, firsts = np.unique(directions[order], return_index=True)
    horizon = offsets[order[firsts]]
    return horizon, np.abs(horizon)[np.searchsorted(found, directions)]


def _fan(camera: np.ndarray, horizon: np.ndarray) -> np.ndarray:
    ends = camera + np.column_stack([horizon.real, horizon.imag])
    return np.rint(np.vstack([camera, ends])).astype(np.int32)


def _straight_walls(points: np.ndarray, normals: np.ndarray) -> list[np.ndarray]:
    """Fit line segments to Nx2 points, the strongest first. A normal's length is its weight."""
    weights = np.linalg.norm(normals, axis=1) + 1e-9
    walls, units = [], normals / weights[:, None]
    for _ in range(WALLS.most_trials):
        if not weights.any():
            break
        seed = weights.argmax()
        center, normal, members = points[seed], units[seed], np.array([seed])
        for _ in range(3):
            angle = math.atan2(normal[1], normal[0])
            square = math.pi / 2 * round(angle / (math.pi / 2))
            angle = square if abs(angle - square) < WALLS.snap else angle
            normal = np.array([math.cos(angle), math.sin(angle)])
            along = np.array([-normal[1], normal[0]])
            is_near = (np.abs((points - center) @ normal) < WALLS.thickness) & (weights > 0)
            is_near &= units @ normal > WALLS.same_facing
            is_near[seed] = True
            members = _run_around(seed, np.flatnonzero(is_near), points @ along)
            center = np.average(points[members], axis=0, weights=weights[members])
            normal = normals[members].sum(axis=0)
        weights[members] = 0
        reach = (points[members] - center) @ along
        if np.ptp(reach) >= (WALLS.shortest if angle == square else WALLS.shortest_oblique):
            walls.append(center + np.outer([reach.min(), reach.max()], along))
    return walls


def _run_around(seed: np.intp, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the rows that no long gap between their positions parts from the row `seed`."""
    rows = rows[np.argsort(positions[rows])]
    runs = np.cumsum(np.diff(positions[rows], prepend=-np.inf) > WALLS.longest_gap)
    return rows[runs == runs[rows == seed]]


def _rings(region: np.ndarray, blur: float) -> list[np.ndarray]:
    """Return the outlines of a mask that is smoothed over `blur` cells."""
    smooth = cv2.GaussianBlur(region.view(np.uint8) * np.uint8(255), (0, 0), blur)
    fine = cv2.resize(smooth, None, fx=_FINER, fy=_FINER) > 127
    contours, _ = cv2.findContours(fine.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [
        (cv2.approxPolyDP(each, 1.0, closed=True).reshape(-1, 2) + 0.5) / _FINER - 0.5
        for each in contours
    ]
