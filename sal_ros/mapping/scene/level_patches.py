"""Finds the level patches in one keyframe's depth, and measures between their outlines."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.privacy import MARGIN, widened
from sal_ros.geometry.box import transform
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.gravity import LEVEL


class SurfaceRules(NamedTuple):
    """Thresholds for finding level surfaces."""

    stride: int = 4  # cells between the depth samples that planes are sought in
    thickness: float = 0.03  # metres, beyond the sensor's noise, within which points share a plane
    reach: float = 0.2  # metres of a surface that clutter may hide; also the least patch's side
    least_area: float = 0.15  # square metres; a smaller surface is not listed
    floor_span: float = 2.0  # metres; a shorter surface with nothing below it may be a table


SURFACES = SurfaceRules()
CORNERS = 16  # Every hull has this many corners, so that hulls stack into one array.
_ANGLES = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_FOLLOWING = np.roll(np.arange(CORNERS), -1)  # the index of each corner's successor
_CLOCKWISE = np.array([[0.0, -1.0], [1.0, 0.0]])  # turns row vectors by a right angle


class Patch(NamedTuple):
    """The convex part of a level surface that one keyframe has seen."""

    surface: int  # the id of the surface that it belongs to
    keyframe: int  # the id of the keyframe that it moves with
    frame_id: str  # the name of the coordinate frame that `up` and `hull` are in
    up: np.ndarray  # unit vector against gravity
    hull: np.ndarray  # CORNERS x 3 metres, anticlockwise from above; corners may repeat
    noise: float  # metres: the sensor's error at the distance from which it was seen
    slant: float  # the sine of the angle between the optical axis and `up`
    is_lowest: bool  # The keyframe showed next to nothing below it, as for a floor.


def coarse(image: np.ndarray) -> np.ndarray:
    """Return a view of an image on the grid with only every few rows and columns."""
    return image[:: SURFACES.stride, :: SURFACES.stride]


def coarse_vectors(image: np.ndarray) -> np.ndarray:
    """Return the cells of `coarse` for an image of points or normals, as Nx3."""
    return image.reshape(-1, 3).take(_coarse_cells(*image.shape[:2]), axis=0)


@functools.lru_cache(maxsize=4)
def _coarse_cells(height: int, width: int) -> np.ndarray:
    return coarse(np.arange(height * width).reshape(height, width)).ravel()


def level_axes(up: np.ndarray) -> np.ndarray:
    """Return two level unit vectors as a 2x3 matrix. With `up`, they form a right-handed frame."""
    x, y, z = up.tolist()  # A closed form is far quicker than cross products of single vectors.
    sign = math.copysign(1, z)
    a = -1 / (sign + z)
    b = x * y * a
    return np.array([[1 + sign * x * x * a, sign * b, -sign * x], [b, sign + y * y * a, -y]])


def find_patches(keyframe: int, located: LocatedFrame, up: np.ndarray) -> list[Patch]:
    """Return the level patches of a frame that has a pose, each with a surface id of 0.

    `up` is in the camera's frame. Private depth is left out.
    """
    grid, pose, camera = located.grid, located.pose, located.camera
    assert pose
    points, is_measured = coarse_vectors(grid.points), coarse(grid.measured)
    shape, all_heights = is_measured.shape, points @ up.astype(np.float32)
    noise = depth_noise(points[:, 2].copy(), grid.noise)
    is_level = coarse_vectors(grid.normals) @ up.astype(np.float32) > LEVEL.level
    is_level &= is_measured.ravel() & (all_heights < 0) & (noise < SURFACES.thickness)
    if located.frame.ignore is not None:
        is_level &= ~coarse(widened(grid.ignored, located.frame, MARGIN / grid.stride)).ravel()
    if located.privacy.workspace.is_bounded:
        is_level &= ~located.privacy.outside(points[None], pose)[0]

    cells = np.flatnonzero(is_level)
    points, heights, noise = points.take(cells, axis=0), all_heights[cells], noise[cells]
    areas = (
        np.square(points[:, 2])
        * points[:, 2]
        / -heights
        * SURFACES.stride**2
        / (camera.fx * camera.fy)
    )
    patches, axes, world_up = [], level_axes(up), pose.matrix[:3, :3] @ up
    from_above = points @ axes.T
    for layer in _layers(heights, areas, noise):
        if len(layer) < CORNERS:
            continue
        regions, pieces = _regions(from_above.take(layer, axis=0)), _pieces(cells[layer], shape)
        is_solid = (np.bincount(pieces, areas[layer]) > SURFACES.reach**2)[pieces]
        for region in np.flatnonzero(np.bincount(regions, areas[layer]) > SURFACES.reach**2):
            # Scraps count only if depth shows nothing better, as they may be the rungs of chairs.
            is_own = regions == region
            own = layer[is_own & is_solid] if is_solid[is_own].any() else layer[is_own]
            if len(own) < CORNERS:
                continue
            height = heights[own].mean()
            hull = convex_corners(from_above.take(own, axis=0)) @ axes + height * up
            patch = Patch(
                surface=0,
                keyframe=keyframe,
                frame_id=pose.world.name,
                up=world_up / np.linalg.norm(world_up),
                hull=transform(pose.matrix, hull),
                noise=float(noise[own].mean()),
                slant=float(np.hypot(up[0], up[1])),
                is_lowest=bool((all_heights < height - SURFACES.reach).sum() < CORNERS),
            )
            patches.append(patch)
    return patches


def _layers(heights: np.ndarray, areas: np.ndarray, noise: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of the points around each height at which much area lies."""
    rest, step = np.arange(len(heights)), SURFACES.thickness / 2
    bins = (-heights / step).astype(int)
    while len(rest):
        sums = np.convolve(np.bincount(bins[rest], areas[rest]), np.ones(3))[1:]
        if sums.max() < SURFACES.reach**2:
            return
        is_near = np.abs(bins[rest] - sums.argmax()) * step < SURFACES.thickness + noise[rest]
        yield rest[is_near]
        rest = rest[~is_near]


def _regions(points: np.ndarray) -> np.ndarray:
    """Label Nx2 points so that those share a label which are joined across small gaps."""
    cells = np.floor(points / (SURFACES.reach / 2)).astype(np.int32)
    left, top, width, height = cv2.boundingRect(cells)
    x, y, image = cells[:, 0] - left, cells[:, 1] - top, np.zeros((height, width), np.uint8)
    image[y, x] = 1
    return cv2.connectedComponents(image)[1][y, x]


def _pieces(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Label the flat indices into an image so that those share a label which are connected."""
    image = np.zeros(shape, np.uint8)
    image.ravel()[cells] = 1
    return cv2.connectedComponents(image, connectivity=4)[1].ravel()[cells]


def convex_corners(points: np.ndarray) -> np.ndarray:
    """Return the outermost of Nx2 points in each of `CORNERS` directions, anticlockwise."""
    return points[(_DIRECTIONS @ points.T).argmax(axis=1)]


def edge_distances(hulls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return how far points lie outside the edges of hulls, as hulls x CORNERS x points.

    `hulls` is M x CORNERS x 2, and `points` is Nx2 or MxNx2. An edge without length gives 0.
    """
    outward = (hulls.take(_FOLLOWING, axis=-2) - hulls) @ _CLOCKWISE
    lengths = np.sqrt(np.einsum("...i,...i", outward, outward))
    outward /= (lengths + (lengths == 0))[..., None]
    offsets = np.einsum("...i,...i", outward, hulls)
    return outward @ points.swapaxes(-1, -2) - offsets[..., None]
