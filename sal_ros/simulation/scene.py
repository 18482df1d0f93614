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
        return cls(*parts[0], is_object, details=parts[1:])

    @property
    def parts(self) -> list[tuple[Mesh, Material]]:
        return [(self.mesh, self.material), *self.details]

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*(mesh.bounds for mesh, _ in self.parts), strict=True)
        return np.min(lows, axis=0), np.max(highs, axis=0)

    @property
    def center(self) -> np.ndarray:
        return np.mean(self.bounds, axis=0)

    def moved(self, offset: ArrayLike) -> "Body":
        return self._reshaped(lambda mesh: mesh.moved(offset))

    def rotated(self, axis: str, angle: float) -> "Body":
        return self._reshaped(lambda mesh: mesh.rotated(axis, angle))

    def placed(self, pose: np.ndarray) -> "Body":
        """Carried by a 4x4 rigid motion."""
        return self._reshaped(lambda mesh: mesh.turned(pose[:3, :3]).moved(pose[:3, 3]))

    def grounded(self) -> "Body":
        """Centred over the origin and resting on z = 0."""
        return self.moved((*-self.center[:2], -self.bounds[0][2]))

    def _reshaped(self, change: Callable[[Mesh], Mesh]) -> "Body":
        details = tuple((change(mesh), material) for mesh, material in self.details)
        return replace(self, mesh=change(self.mesh), details=details)


class Assets(NamedTuple):
    """Real things to mix in with the generated ones. The package brings none."""

    scans: tuple[Body, ...] = ()  # each resting on z = 0
    photos: tuple[np.ndarray, ...] = ()  # RGB uint8


NO_ASSETS = Assets()


@dataclass(frozen=True)
class Scene:
    """World coordinates have z up, and the main support's surface at z = 0."""

    bodies: list[Body]
    light: tuple[float, ...] = (-0.8, -1.0, 1.8)
    ambient: float = 0.55  # the share of light that casts no shadow
    beam: float = 1.41  # radians across which the light casts shadows

    @property
    def objects(self) -> list[Body]:
        """The objects; the first has the true label 1."""
        return [body for body in self.bodies if body.is_object]

    @property
    def labels(self) -> np.ndarray:
        """Each body's true label: 1, 2, ... for objects and -1, -2, ... for parts of the room."""
        is_object = np.array([body.is_object for body in self.bodies])
        return np.where(is_object, is_object.cumsum(), -(~is_object).cumsum())

    @property
    def people(self) -> tuple[int, ...]:
        """Their labels, which count among those of the room."""
        return tuple(self.labels[[body.is_person for body in self.bodies]].tolist())


def look_at(eye: ArrayLike, target: ArrayLike, roll: float = 0.0) -> np.ndarray:
    """The 4x4 camera-to-world pose of an optical frame at `eye` that faces `target`."""
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    level = np.cross(forward, (0, 0, 1))
    level /= np.linalg.norm(level)
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose
