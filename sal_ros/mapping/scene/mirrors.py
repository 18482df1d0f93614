"""Finds mirror images: what is seen through an opening in a wall that has twins before it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.detection import SAMPLES
from sal_ros.data.observation import Observation
from sal_ros.geometry.box import transform
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.gravity import LEVEL
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.scene.level_patches import (
    CORNERS,
    SURFACES,
    coarse,
    coarse_vectors,
    level_axes,
)
from sal_ros.mapping.table import GONE, OBJECT_ROW, ObjectTable


class MirrorRules(NamedTuple):
    """Thresholds for finding a mirror."""

    interval: float = 1.0  # seconds between searches
    similarity: float = 0.75  # of the colour histograms of a thing and its image
    most_walls: int = 3  # upright planes that one search tries


MIRRORS = MirrorRules()


class _Wall(NamedTuple):
    """An upright plane in the world."""

    origin: np.ndarray  # a point on it, as high as the highest part that was seen
    axes: np.ndarray  # 3x3 rows: along it, up, and its normal, which faces the camera

    def local(self, points: np.ndarray) -> np.ndarray:
        """Return Nx3 world points in the wall's axes. Those behind it have a negative z."""
        return (points - self.origin) @ self.axes.T

    def crossings(self, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the Nx2 places on the wall through which Nx3 points behind it are seen."""
        start, ends = self.local(eye), self.local(points)
        return (start + (ends - start) * start[2] / (start[2] - ends[:, 2:]))[:, :2]


class _Mirror(NamedTuple):
    """A wall, and the outline on it through which a reflection was seen."""

    world: CoordinateFrame
    wall: _Wall
    opening: np.ndarray  # Nx2 float32, convex


class Mirrors:
    """Searches one camera's frames for mirrors, and tells which detections lie in them."""

    def __init__(self) -> None:
        self._mirrors: list[_Mirror] = []
        self._next_search = -math.inf

    def images(self, seen: Observation, table: ObjectTable) -> list[int]:
        """Return the ids of the frame's detections that are seen in a mirror.

        The table must already have the frame's sightings. Its objects are the possible originals.
        """
        located, places = seen.located, seen.places
        if not (pose := located.pose) or not places.is_placed.any():
            return []
        if located.corrections:
            self._mirrors = []
        if located.now.time >= self._next_search:
            self._next_search = located.now.time + MIRRORS.interval
            self._mirrors = list(_find_mirrors(seen, table))
        ids = []
        for world, wall, opening in self._mirrors:
            if world == pose.world and wall.local(pose.position)[2] > 0:
                behind = _behind(wall, seen)
                crossings = wall.crossings(pose.position, places.centers[behind])
                ids += [seen.ids[each] for each in behind[_are_inside(opening, crossings)]]
        return ids


def _find_mirrors(seen: Observation, table: ObjectTable) -> Iterator[_Mirror]:
    """Yield each wall behind which things of two different looks have twins in front of it."""
    located, supports = seen.located, seen.detections[0].supports
    if not (supports and located.pose) or len(seen.ids) < 2:
        return
    nearby = None
    for wall in _walls(seen, supports.up):
        nearby = _nearby_rows(seen, table) if nearby is None else nearby
        # Among many things, two may fit by chance, so most of what lies behind it has to.
        images = _twinned(wall, seen, table, nearby)
        if len(images) < max(2, len(_behind(wall, seen)) / 2):
            continue
        histograms = np.array([seen.detections[each].histogram for each in images])
        # Equal things in a row are symmetric about many planes, so they prove nothing.
        is_varied = (histograms @ histograms.T).min() < MIRRORS.similarity
        if is_varied and (opening := _opening(wall, seen, images)) is not None:
            yield _Mirror(located.pose.world, wall, opening)


def _walls(seen: Observation, up: np.ndarray) -> Iterator[_Wall]:
    """Yield the upright planes that have two detections behind them, the best seen first."""
    grid, pose = seen.located.grid, seen.located.pose
    assert pose
    flat = level_axes(up).T.astype(np.float32)  # The search is for lines, as seen from above.
    normals = coarse_vectors(grid.normals) @ flat
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    is_free = (coarse(grid.measured) & (coarse(seen.labels) == 0)).ravel()
    cells = np.flatnonzero(is_free & (lengths > LEVEL.same_direction))
    points = coarse_vectors(grid.points).take(cells, axis=0)
    slack = SURFACES.thickness / 2 + depth_noise(points[:, 2].copy(), grid.noise)
    heights = points @ up
    points, normals = points @ flat, normals[cells] / lengths[cells, None]
    things = transform(pose.inverse, seen.places.centers[seen.places.is_placed]) @ flat

    offsets = np.einsum("ij,ij->i", points, normals)
    is_behind = things.astype(np.float32) @ normals.T < offsets - SURFACES.thickness
    seeds = np.flatnonzero(is_behind.sum(axis=0, dtype=np.int16) > 1)
    seeds = seeds[:: len(seeds) // SAMPLES + 1]
    is_on = np.abs(normals[seeds] @ points.T - offsets[seeds, None]) < slack
    is_on &= normals[seeds] @ normals.T > LEVEL.same_direction
    for _ in range(MIRRORS.most_walls if len(seeds) else 0):
        best = is_on.sum(axis=1, dtype=np.int16).argmax()
        is_own, normal = is_on[best].copy(), normals[seeds[best]]
        if np.count_nonzero(is_own) < CORNERS:
            return
        is_aligned = normals @ normal > LEVEL.same_direction
        for _ in range(2):  # The second fit takes in the parts that the seed's rough normal missed.
            center, normal = _fit_line(points[is_own], normal)
            is_own = is_own | (is_aligned & (np.abs((points - center) @ normal) < slack))
        is_on &= ~is_own
        axes = np.array([flat @ (-normal[1], normal[0]), up, flat @ normal])
        top = flat @ center + up * heights[is_own].max()
        yield _Wall(transform(pose.matrix, top), axes @ pose.matrix[:3, :3].T)


def _fit_line(points: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a point and the normal of the line through Nx2 points, given a rough `normal`."""
    x, y, *center = cv2.fitLine(points, cv2.DIST_L2, 0, 0, 0).ravel().tolist()
    fitted = np.array([y, -x], np.float32)
    return np.array(center, np.float32), fitted if fitted @ normal > 0 else -fitted


def _behind(wall: _Wall, seen: Observation) -> np.ndarray:
    """Return the indices of the detections that lie clear behind a wall."""
    places = seen.places
    return np.flatnonzero(
        places.is_placed & (wall.local(places.centers)[:, 2] < -SURFACES.thickness)
    )


def _nearby_rows(seen: Observation, table: ObjectTable) -> np.ndarray:
    """Return the rows of the present objects that are nearer than the farthest detection.

    An original is always nearer to the camera than its image.
    """
    pose, places, records = seen.located.pose, seen.places, table.records
    assert pose
    reach = np.linalg.norm(places.centers[places.is_placed] - pose.position, axis=1).max()
    rows = np.flatnonzero(np.abs(records["center"][:, 0] - pose.position[0]) < reach)
    rows = rows[np.linalg.norm(records["center"][rows] - pose.position, axis=1) < reach]
    is_present = (records["kind"][rows] == OBJECT_ROW) & (records["state"][rows] != GONE)
    return rows[is_present & (records["world"][rows] == table.world_code(pose.world))]


def _twinned(wall: _Wall, seen: Observation, table: ObjectTable, rows: np.ndarray) -> np.ndarray:
    """Return the indices of the detections that have a look-alike at their reflected place."""
    behind, originals = _behind(wall, seen), wall.local(table.records["center"][rows])
    is_before = originals[:, 2] > 0
    rows, originals = rows[is_before], originals[is_before]
    reflected = wall.local(seen.places.centers[behind]) * (1, 1, -1)
    radii, own_radii = seen.places.radii[behind, None], table.records["mean_radius"][rows]
    # The camera sees the original's front and the image's back, which are a diameter apart.
    allowed = 2 * np.minimum(radii, own_radii) + SURFACES.thickness
    along, up, out = (reflected[:, axis, None] - originals[:, axis] for axis in range(3))
    is_placed = along**2 + out**2 < allowed**2
    is_placed &= np.abs(up) + np.abs(radii - own_radii) < allowed / 2
    twinned = [
        behind[image]
        for image, original in zip(*np.nonzero(is_placed), strict=True)
        if seen.detections[behind[image]].histogram @ table.histograms[rows[original]]
        > MIRRORS.similarity
    ]
    return np.unique(np.array(twinned, int))


def _opening(wall: _Wall, seen: Observation, images: np.ndarray) -> np.ndarray | None:
    """Return the outline of the opening that shows the images, or None if no wall surrounds it."""
    grid, pose = seen.located.grid, seen.located.pose
    assert pose
    is_measured = coarse(grid.measured)
    points = transform(pose.matrix, coarse_vectors(grid.points))
    local = wall.local(points).reshape(*is_measured.shape, 3)
    is_on = is_measured & (np.abs(local[..., 2]) < SURFACES.thickness) & (coarse(seen.labels) == 0)
    if not is_on.any():
        return None
    surround = cv2.convexHull(local[is_on, :2].astype(np.float32))
    crossings = wall.crossings(pose.position, seen.places.centers[images])
    # What is seen over a partition is real, and any plane cuts the room's walls somewhere.
    images = images[_are_inside(surround, crossings) & (crossings[:, 1] < 0)]
    if not len(images):
        return None

    # The wall parts a mirror from a door beside it, through which real things are seen.
    is_behind = is_measured & (local[..., 2] < -SURFACES.thickness)
    regions = cv2.connectedComponents(is_behind.view(np.uint8))[1]
    own = regions[is_behind & np.isin(coarse(seen.labels), images + 1)]
    if not len(own):
        return None
    crossings = wall.crossings(pose.position, points[np.isin(regions, own).ravel()])
    return cv2.convexHull(crossings.astype(np.float32))


def _are_inside(hull: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return a mask of the Nx2 points that lie in a polygon."""
    return np.array(
        [cv2.pointPolygonTest(hull, each, False) >= 0 for each in points.tolist()], bool
    )
