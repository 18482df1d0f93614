"""Fittings of a wall at y = 0: doors, windows, radiators, posters, cables and television sets."""

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials, things
from sal_ros.simulation.furniture import fitted
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import cuboid, join, panel, tube
from sal_ros.simulation.scene import Assets, Body
from sal_ros.simulation.shapes import box


def door(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a closed door with its frame and handle, `width` metres wide."""
    x = width / 2 - 0.04
    frame = [box(0.08, 0.08, 2.05).moved((a, 0, 0)) for a in (-x, x)]
    frame.append(box(width, 0.08, 0.08).moved((0, 0, 2.05)))
    handle = box(0.13, 0.04, 0.02).moved((x - 0.16, -0.06, 1.05))
    handle += box(0.04, 0.01, 0.2).moved((x - 0.11, -0.025, 0.92))
    return [
        fitted(box(2 * x, 0.04, 2.05), materials.furniture_material(rng)),
        fitted(join(frame), materials.furniture_material(rng)),
        fitted(handle, materials.metal(rng)),
    ]


def window(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a window `width` metres wide, with a sill and often a radiator under it."""
    x, sill, top = width / 2, rng.uniform(0.75, 1.1), rng.uniform(1.9, 2.4)
    posts = np.linspace(-x, x, rng.integers(2, 5))
    frame = [box(0.07, 0.1, top - sill).moved((a, 0, sill)) for a in posts]
    frame += [box(width, 0.1, 0.07).moved((0, 0, z)) for z in np.linspace(sill, top, 3)]
    frame.append(cuboid((-x, -0.15, sill - 0.03), (x, 0, sill)))
    view = Material(materials.pictured(rng, assets.photos), dropout=2, glow=rng.uniform(0.6, 3))
    paint = materials.room_material(rng, 0.1)
    bodies = [
        Body(panel(width, top - sill).moved((0, -0.02, sill)), view, is_object=False),
        fitted(join(frame), paint),
    ]
    if rng.random() < 0.6:
        places = np.arange(-0.7 * x, 0.7 * x, rng.uniform(0.045, 0.08))
        ribs = [box(0.035, 0.1, sill - 0.25).moved((a, -0.09, 0.13)) for a in places]
        pipe = tube([(0.75 * x, -0.06, 0), (0.75 * x, -0.06, 2.5)], 0.018)
        bodies.append(fitted(join([*ribs, pipe]), paint))
    return bodies


def hangings(rng: Generator, assets: Assets, width: float, lowest: float) -> list[Body]:
    """Return posters, sockets and at times a television set for `width` metres of wall.

    The posters and the set hang above the height `lowest`. Only the set counts as an object.
    """
    bodies = []
    if width > 1 and lowest < 1.6 and rng.random() < 0.35:
        mount = (0, -rng.uniform(0.05, 0.2), max(lowest, 1) + rng.uniform(0.05, 0.4))
        size = rng.uniform(0.6, min(width, 1.15))
        bodies.append(things.screen(rng, assets, size).moved(mount))
    for number in range(rng.choice([0, 0, 1, 2, 5])):
        size = rng.uniform(0.18, rng.choice([0.3, 0.9])) * rng.uniform(0.8, 1.3, 2)
        x, z = rng.uniform(-0.4, 0.4) * width, max(lowest, 1) + rng.uniform(0, 0.7)
        poster = panel(*size).moved((x, -0.014 - 0.001 * number, z))
        bodies.append(Body(poster, Material(materials.pictured(rng, assets.photos)), False))
    for _ in range(rng.integers(0, 3)):  # sockets and switches, some with a cable
        place = (rng.uniform(-0.45, 0.45) * width, 0, rng.choice([0.3, 1.1]))
        socket = box(*rng.uniform((0.07, 0.03, 0.07), (0.16, 0.05, 0.1))).moved(place)
        bodies.append(fitted(socket, materials.plastic(rng, 0)))
        if rng.random() < 0.5:
            path = place + np.cumsum(rng.normal((0, 0, -0.09), (0.05, 0, 0.04), (8, 3)), axis=0)
            cable = tube(np.vstack([place, path]), rng.uniform(0.004, 0.012), sides=4)
            bodies.append(fitted(cable.moved((0, -0.03, 0)), materials.plastic(rng, 0)))
    return bodies
