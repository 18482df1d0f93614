"""What the simulator renders: bodies under one light."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import Mesh


@dataclass(frozen=True)
class Body:
    """An object, or with `is_object` false a part of the room: a wall, a table top, a door."""

    mesh: Mesh
    material: Material
    is_object: bool = True
    is_person: bool = False
    details: tuple[tuple[Mesh, Material], ...] = ()  # its parts of other materials

    @classmethod
    def of(cls, *parts: tuple[Mesh, Material], is_object: bool = True) -> "Body":
        """Return a body made of (mesh, material) parts, of which the first is the main one."""
        return cls(*parts[0], is_object, details=parts[1:])

    @property
    def parts(self) -> list[tuple[Mesh, Material]]:
        """All the body's (mesh, material) pairs, with the main one first."""
        return [(self.mesh, self.material), *self.details]

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of the axis-aligned box around all parts."""
        lows, highs = zip(*(mesh.bounds for mesh, _ in self.parts), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @property
    def center(self) -> np.ndarray:
        """The centre of the bounding box."""
        return np.mean(self.bounds, axis=0)

    def moved(self, offset: ArrayLike) -> "Body":
        """Return the body translated by `offset` metres."""
        return self._reshaped(lambda mesh: mesh.moved(offset))

    def rotated(self, axis: str, angle: float) -> "Body":
        """Return the body rotated by `angle` radians about the axis "x", "y" or "z"."""
        return self._reshaped(lambda mesh: mesh.rotated(axis, angle))

    def placed(self, pose: np.ndarray) -> "Body":
        """Return the body transformed by a 4x4 rigid motion."""
        return self._reshaped(lambda mesh: mesh.turned(pose[:3, :3]).moved(pose[:3, 3]))

    def grounded(self) -> "Body":
        """Return the body centred over the origin and resting on z = 0."""
        return self.moved((*-self.center[:2], -self.bounds[0][2]))

    def _reshaped(self, change: Callable[[Mesh], Mesh]) -> "Body":
        details = tuple((change(mesh), material) for mesh, material in self.details)
        return replace(self, mesh=change(self.mesh), details=details)


class Assets(NamedTuple):
    """Real scans and photographs to mix in with generated things. The package ships none."""

    scans: tuple[Body, ...] = ()  # each resting on z = 0
    photos: tuple[np.ndarray, ...] = ()  # RGB uint8


NO_ASSETS = Assets()


@dataclass(frozen=True)
class Scene:
    """Bodies under one light. The z axis points up, and the main support's surface is at z = 0."""

    bodies: list[Body]
    light: tuple[float, ...] = (-0.8, -1.0, 1.8)  # the light's position in metres
    ambient: float = 0.55  # the share of light that casts no shadow
    beam: float = 1.41  # radians across which the light casts shadows

    @property
    def objects(self) -> list[Body]:
        """The bodies that are objects, in the order of their true labels from 1."""
        return [body for body in self.bodies if body.is_object]

    @property
    def labels(self) -> np.ndarray:
        """Each body's true label: 1, 2, ... for objects and -1, -2, ... for parts of the room."""
        is_object = np.array([body.is_object for body in self.bodies])
        return np.where(is_object, is_object.cumsum(), -(~is_object).cumsum())

    @property
    def people(self) -> tuple[int, ...]:
        """The labels of the people, which are negative like those of the room's parts."""
        return tuple(self.labels[[body.is_person for body in self.bodies]].tolist())


def look_at(eye: ArrayLike, target: ArrayLike, roll: float = 0.0) -> np.ndarray:
    """Return the 4x4 camera-to-world pose of an optical frame at `eye` that faces `target`."""
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    level = np.cross(forward, (0, 0, 1))
    level /= np.linalg.norm(level)
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose
