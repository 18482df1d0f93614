"""Whole furnished rooms with people in them, and a camera that looks or walks around."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import fittings, furniture, materials, things
from sal_ros.simulation.furniture import fitted
from sal_ros.simulation.mesh import cuboid
from sal_ros.simulation.people import random_person
from sal_ros.simulation.scene import NO_ASSETS, Assets, Body, Scene, look_at

CEILING = 2.8  # metres
CORNER = 0.65  # metres at the start of a wall, left free for the previous wall's furniture
AISLE = 0.45  # metres from the table's edge to the path that the camera walks
CLEARANCE = 0.15  # metres between the camera and any body


class Unit(NamedTuple):
    """A kind of furniture or fitting that takes up a stretch of wall."""

    make: Callable[[Generator, Assets, float], list[Body]]
    share: float  # its relative frequency
    widths: tuple[float, float]  # metres: the least and the most


UNITS = [
    Unit(furniture.counter, 0.2, (1.2, 3.0)),
    Unit(furniture.desk, 0.17, (1.2, 2.0)),
    Unit(furniture.shelves, 0.18, (0.8, 1.8)),
    Unit(furniture.cabinet, 0.09, (1.2, 2.0)),
    Unit(furniture.sofa, 0.06, (1.5, 2.2)),
    Unit(furniture.free_floor, 0.16, (0.7, 1.5)),
    Unit(fittings.door, 0.07, (0.9, 1.1)),
    Unit(fittings.window, 0.07, (0.9, 2.0)),
]


class Interior(NamedTuple):
    """A furnished room with its floor at z = 0 and its middle at the origin."""

    scene: Scene
    half_size: np.ndarray  # metres to the walls in x and y
    aisle: np.ndarray  # metres: the half-axes in x and y of an elliptical path around the table

    def is_free(self, eye: np.ndarray) -> bool:
        """Return whether a camera at `eye` keeps `CLEARANCE` from every body's bounding box."""
        lows, highs = np.swapaxes([body.bounds for body in self.scene.bodies], 0, 1)
        return not ((lows - CLEARANCE < eye) & (eye < highs + CLEARANCE)).all(axis=1).any()

    def viewpoint(self, rng: Generator) -> np.ndarray:
        """Return a random 4x4 camera pose in free space, pointed near an object or a person."""
        reach = self.half_size - 0.3
        while True:
            target = self._random_target(rng)
            eye = np.array([*rng.uniform(-reach, reach), rng.triangular(0.4, 1.5, 1.9)])
            distance, level = np.linalg.norm(eye - target), np.linalg.norm((eye - target)[:2])
            if self.is_free(eye) and level > 0.5 and distance < rng.uniform(0.8, 4.5):
                target += rng.normal(0, 0.17 * distance, 3) - (0, 0, 0.08 * distance)
                return look_at(eye, target, rng.normal(0, rng.choice([0.04, 0.1, 0.25])))

    def walk(self, rng: Generator, count: int, pace: float = 1.0) -> Iterator[np.ndarray]:
        """Yield `count` poses, five a second, of a hand-held camera that pans along the aisle."""
        from scipy.interpolate import CubicSpline  # Nodes import the simulator, but need no walk.

        times = pace * np.arange(count) / 5
        bearings = rng.uniform(0, 2 * np.pi) + rng.uniform(-0.25, 0.25) * times
        knots = np.arange(0, times[-1] + 6, 2.5)
        # Turns are to and fro, so that the camera comes back to what it has seen.
        headings = bearings[0] + np.pi + rng.normal(0, 0.7) + rng.normal(0, 0.55, len(knots))
        angles = [headings, rng.uniform(0.15, 0.65, len(knots)), rng.normal(0, 0.07, len(knots))]
        height = rng.uniform(1.15, 1.7)
        for bearing, (heading, tilt, roll) in zip(
            bearings, CubicSpline(knots, np.transpose(angles))(times), strict=True
        ):
            eye = np.array([*self.aisle * (np.cos(bearing), np.sin(bearing)), height])
            yield look_at(eye, np.add(eye, (np.cos(heading), np.sin(heading), -np.tan(tilt))), roll)

    def _random_target(self, rng: Generator) -> np.ndarray:
        """Return a point on a random object or person.

        Large bodies are chosen more often, or chairs and people would be rare among the cups.
        """
        targets = [body for body in self.scene.bodies if body.is_object or body.is_person]
        sizes = np.array([np.ptp(body.bounds, axis=0).max() for body in targets])
        low, high = targets[rng.choice(len(targets), p=sizes / sizes.sum())].bounds
        return (low + high) / 2 + (0, 0, 0.25 * (high - low)[2])


def random_interior(rng: Generator, assets: Assets = NO_ASSETS) -> Interior:
    """Return a room with a dining table, furniture along its walls, and often people."""
    table = rng.uniform((1.2, 0.75), (2.4, 1.15))
    half_size = table / 2 + rng.uniform(1.3, 2.3, 2)
    x, y = half_size
    floor = (materials.wood, materials.patterned, materials.room_material)[rng.integers(3)](rng)
    bodies = [
        fitted(cuboid((-x, -y, -0.1), (x, y, 0)), floor, rng.uniform(0.5, 2)),
        fitted(cuboid((-x, -y, CEILING), (x, y, 3)), materials.room_material(rng, 0)),
        *furniture.dining_table(rng, assets, *table),
    ]
    if rng.random() < 0.25:
        rug = cuboid((*-rng.uniform(0.6, half_size), 0), (*rng.uniform(0.6, half_size), 0.006))
        bodies.append(fitted(rug, materials.patterned(rng, 0.6), 0.7))
    for side in range(4):
        length, distance = 2 * half_size[side % 2], half_size[1 - side % 2]
        for body in _wall(rng, assets, length):
            bodies.append(body.moved((0, distance, 0)).rotated("z", side * np.pi / 2))
    for _ in range(rng.integers(1, 4)):
        bearing = rng.uniform(0, 2 * np.pi)
        place = (half_size - rng.uniform(0.9, 1.2)) * (np.cos(bearing), np.sin(bearing))
        is_person = rng.random() < 0.4
        body = (
            random_person(rng, False) if is_person else things.pick(rng, assets, things.ON_FLOORS)
        )
        bodies.append(body.rotated("z", rng.uniform(0, 2 * np.pi)).moved((*place, 0)))
    light = (*rng.uniform(0.1, 0.6, 2) * rng.choice([-1, 1], 2), CEILING - 0.1)
    scene = Scene(bodies, light, ambient=rng.uniform(0.4, 0.85), beam=2.4)
    return Interior(scene, half_size, table / 2 + AISLE + rng.uniform(0, 0.3))


def _wall(rng: Generator, assets: Assets, length: float) -> list[Body]:
    """Return a wall at y = 0, and units side by side in front of it."""
    end, start = length / 2, CORNER - length / 2
    bodies = [
        fitted(cuboid((-end, 0, 0), (end, 0.1, CEILING)), materials.room_material(rng, 0.15), 3),
        fitted(cuboid((-end, -0.015, 0), (end, 0, 0.09)), materials.room_material(rng, 0.2)),
    ]
    while end - start > 0.7:
        fitting = [unit for unit in UNITS if unit.widths[0] <= end - start]
        shares = np.array([unit.share for unit in fitting])
        unit = fitting[rng.choice(len(fitting), p=shares / shares.sum())]
        width = min(rng.uniform(*unit.widths), end - start)
        made = unit.make(rng, assets, width)
        top = max((body.bounds[1][2] for body in made if not body.is_person), default=0)
        if top < 2 or unit.make is furniture.counter:
            made += fittings.hangings(rng, assets, width, top if top < 2 else 1.6)
        bodies += [body.moved((start + width / 2, 0, 0)) for body in made]
        start += width + rng.choice([0, rng.uniform(0, 0.5)])
    return bodies
