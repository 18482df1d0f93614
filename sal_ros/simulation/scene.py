"""What the simulator renders: bodies under one light."""

from dataclasses import dataclass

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

    @property
    def center(self) -> np.ndarray:
        return np.mean(self.mesh.bounds, axis=0)


@dataclass(frozen=True)
class Scene:
    """World coordinates have z up, and the main support's surface at z = 0."""

    bodies: list[Body]
    light: tuple[float, ...] = (-0.8, -1.0, 1.8)
    ambient: float = 0.55  # the share of light that casts no shadow

    @property
    def objects(self) -> list[Body]:
        """The objects; the first has the true label 1."""
        return [body for body in self.bodies if body.is_object]

    @property
    def labels(self) -> np.ndarray:
        """Each body's true label: 1, 2, ... for objects and -1, -2, ... for parts of the room."""
        is_object = np.array([body.is_object for body in self.bodies])
        return np.where(is_object, is_object.cumsum(), -(~is_object).cumsum())


def look_at(eye: ArrayLike, target: ArrayLike, roll: float = 0.0) -> np.ndarray:
    """The 4x4 camera-to-world pose of an optical frame at `eye` that faces `target`."""
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    level = np.cross(forward, (0, 0, 1))
    level /= np.linalg.norm(level)
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose
