"""Triangle meshes, built from grids of points. Lengths are in metres, and z is up."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

SEGMENTS = 24  # the number of facets around a surface of revolution


@dataclass(frozen=True)
class Mesh:
    """T triangles, with each corner's position (Tx3x3), normal (Tx3x3) and texture uv (Tx3x2)."""

    corners: np.ndarray
    normals: np.ndarray
    uv: np.ndarray

    def __add__(self, other: "Mesh") -> "Mesh":
        return join([self, other])

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of the axis-aligned bounding box."""
        axes = np.ascontiguousarray(self.corners.reshape(-1, 3).T)
        return axes.min(axis=1), axes.max(axis=1)

    def moved(self, offset: ArrayLike) -> "Mesh":
        """Return the mesh translated by `offset`."""
        return Mesh(self.corners + np.asarray(offset), self.normals, self.uv)

    def rotated(self, axis: str, angle: float) -> "Mesh":
        """Return the mesh rotated by `angle` radians about the axis "x", "y" or "z"."""
        return self.turned(Rotation.from_euler(axis, angle).as_matrix())

    def turned(self, rotation: np.ndarray) -> "Mesh":
        """Return the mesh rotated about the origin by a 3x3 matrix."""
        corners, normals = (
            (vectors.reshape(-1, 3) @ rotation.T).reshape(-1, 3, 3)
            for vectors in (self.corners, self.normals)
        )
        return Mesh(corners, normals, self.uv)

    def tiled(self, size: float) -> "Mesh":
        """Return the mesh with its texture repeated every `size` metres along each face."""
        axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(self.normals.sum(axis=1)).argmax(axis=1)]
        uv = np.take_along_axis(self.corners, axes[:, None], axis=2) / size
        return Mesh(self.corners, self.normals, uv)

    def stretched(self, factors: ArrayLike) -> "Mesh":
        """Return the mesh scaled about the origin, by one factor or by one for each axis."""
        scale = np.asarray(factors)
        return Mesh(self.corners * scale, self.normals / scale, self.uv)

    def grounded(self) -> "Mesh":
        """Return the mesh centred over the origin and resting on z = 0."""
        low, high = self.bounds
        return self.moved((*-(low + high)[:2] / 2, -low[2]))


def join(meshes: Sequence[Mesh]) -> Mesh:
    """Return one mesh with the triangles of all the given ones."""
    return Mesh(
        np.concatenate([mesh.corners for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv for mesh in meshes]),
    )


def sheet(points: np.ndarray, u: ArrayLike = (0, 1), v: ArrayLike = (0, 1)) -> Mesh:
    """Return a smooth surface through RxCx3 points that shows the texture's ranges `u` and `v`."""
    rows, columns = points.shape[:2]
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-18
    (u0, u1), (v0, v1) = np.asarray(u), np.asarray(v)
    uv = np.dstack(np.meshgrid(np.linspace(u0, u1, columns), np.linspace(v0, v1, rows)))
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack(
        [first + np.array(half) for half in ([0, 1, columns], [1, columns + 1, columns])]
    )
    return Mesh(
        *(values.reshape(rows * columns, -1)[triangles] for values in (points, normals, uv))
    )


def cuboid(low: ArrayLike, high: ArrayLike) -> Mesh:
    """Return an axis-aligned box between two corners."""
    cube = _unit_cube()
    return Mesh(cube.corners * np.subtract(high, low) + np.asarray(low), cube.normals, cube.uv)


@functools.cache
def _unit_cube() -> Mesh:
    """Return a unit cube whose neighbouring faces show different parts of the texture."""
    corners = np.moveaxis(np.indices((2, 2, 2)), 0, -1).astype(float)
    texture_parts = [(0.0, 0.4), (0.0, 1.0), (0.3, 1.0)]
    return join(
        [
            sheet(np.take(corners, side, axis).swapaxes(0, 1), u=part, v=(1, 0))
            for axis, part in enumerate(texture_parts)
            for side in (0, 1)
        ]
    )


def lathe(*profiles: ArrayLike) -> Mesh:
    """Revolve smooth profiles of (radius, height) about z, with a crease between two profiles."""
    angles = np.linspace(0, 2 * np.pi, SEGMENTS + 1)
    curves = [np.asarray(profile, float) for profile in profiles]
    top = max(curve[:, 1].max() for curve in curves)
    sheets = []
    for curve in curves:
        radius, height = np.maximum(curve[:, :1], 1e-4), curve[:, 1:]
        rings = np.dstack([radius * np.cos(angles), radius * np.sin(angles), height + 0 * angles])
        # Lids and insides, which run downwards or level, take one texture row and stay plain.
        rises = height[-1, 0] > height[0, 0]
        v = 1 - height[[0, -1], 0] / top if rises else (0, 0)
        sheets.append(sheet(rings, u=(0, 1) if rises else (0, 0), v=v))
    return join(sheets)


def tube(path: ArrayLike, radii: ArrayLike, sides: int = 8) -> Mesh:
    """Return a round bar through Nx3 points, with one radius or one for each point."""
    points = np.asarray(path, float)
    along = np.gradient(points, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(along, np.eye(3)[np.abs(along).max(axis=0).argmin()])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    rings = np.cos(angles) * across[:, None] + np.sin(angles) * np.cross(along, across)[:, None]
    return sheet(points[:, None] + np.reshape(radii, (-1, 1, 1)) * rings)


def cushion(low: ArrayLike, high: ArrayLike, roundness: float = 0.35) -> Mesh:
    """Return a superellipsoid between two corners: a box at `roundness` 0, an ellipsoid at 1."""
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 17), np.linspace(-1.57, 1.57, 9))
    ball = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    rounded = np.sign(ball) * np.abs(ball) ** roundness
    return sheet(np.asarray(low) + (rounded + 1) / 2 * np.subtract(high, low))


def panel(width: float, height: float) -> Mesh:
    """Return an upright rectangle on the origin that shows its whole texture towards -y."""
    corners = [[(x, 0, z) for x in (-width / 2, width / 2)] for z in (height, 0)]
    return sheet(np.array(corners, float))


def arch(radius: float, thickness: float) -> Mesh:
    """Return a handle: half a ring in the x-z plane that bulges towards +x."""
    along, around = np.meshgrid(np.linspace(-1.7, 1.7, 9), np.linspace(0, 2 * np.pi, 7))
    reach = radius + thickness * np.cos(around)
    points = np.dstack([reach * np.cos(along), thickness * np.sin(around), reach * np.sin(along)])
    return sheet(points, u=(0, 0), v=(0, 0))
