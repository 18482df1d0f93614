"""Random furnished rooms: a table, a counter, shelves or the bare floor, and what is around it."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sal_ros.simulation.chairs import random_chair
from sal_ros.simulation.materials import Material, printed, random_color, room_material
from sal_ros.simulation.mesh import cuboid
from sal_ros.simulation.scene import Body
from sal_ros.simulation.shapes import cylinder

ROOM_REACH = 4.5  # metres from the origin to the farthest walls


class Support(NamedTuple):
    """A level rectangle, centred on the z axis, that objects can stand on."""

    half_width: float  # metres along x
    half_depth: float  # metres along y
    level: float = 0.0  # metres, the z of its surface
    headroom: float = 0.45  # metres of free space above it


class Room(NamedTuple):
    """The surroundings of a close view, with the supports on which to put objects."""

    bodies: list[Body]
    supports: list[Support]
    opening: float  # radians to either side of -y from which the supports can be seen
    back: float  # the y of the wall behind the supports


def fixture(low: ArrayLike, high: ArrayLike, material: Material) -> Body:
    """Return an axis-aligned box between two corners that is part of the room, not an object."""
    return Body(cuboid(low, high), material, is_object=False)


def walls(rng: Generator, floor: float, back: float, side: float = ROOM_REACH) -> list[Body]:
    """Return a floor at z = `floor`, walls at y = `back` and x = `side`, and two distant walls."""
    paint, trim, far = room_material(rng, vivid=0.2), room_material(rng), ROOM_REACH
    return [
        fixture((-far, -far, floor - 0.1), (far, far, floor), room_material(rng)),
        fixture((-far, back, floor), (far, back + 0.1, 3), paint),
        fixture((-far, back - 0.015, floor), (far, back, floor + 0.09), trim),
        fixture((side, -far, floor), (side + 0.1, far, 3), paint),
        fixture((-far - 0.1, -far, floor), (-far, far, 3), paint),
        fixture((-far, -far - 0.1, floor), (far, -far, 3), paint),
    ]


def table(half_width: float, half_depth: float, material: Material) -> list[Body]:
    """Return a table whose top is at z = 0, 75 cm above the floor."""
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * (half_width, half_depth) * 0.88
    legs = [
        fixture((x - 0.02, y - 0.02, -0.75), (x + 0.02, y + 0.02, -0.03), material)
        for x, y in corners
    ]
    return [
        fixture((-half_width, -half_depth, -0.03), (half_width, half_depth, 0), material),
        *legs,
    ]


def _wall_fittings(rng: Generator, back: float) -> list[Body]:
    fittings = []
    for _ in range(rng.choice([0, 0, 1, 3])):
        x, z, width, height = rng.uniform((-1, 0.1, 0.08, 0.1), (0.8, 0.6, 0.6, 0.6))
        material = Material(printed(rng, random_color(rng)))
        thickness = rng.uniform(0.0005, 0.003)
        fittings.append(fixture((x, back - thickness, z), (x + width, back, z + height), material))
    for _ in range(rng.choice([0, 1, 2])):  # sockets, rails and cable ducts
        x, z, width, height = rng.uniform(
            (-1.2, 0.12, 0.06, 0.02), (0.6, 0.4, rng.choice([0.1, 2]), 0.12)
        )
        fittings.append(
            fixture(
                (x, back - rng.uniform(0.004, 0.03), z),
                (x + width, back, z + height),
                room_material(rng, 0),
            )
        )
    return fittings


def _table_room(rng: Generator) -> Room:
    half_width, half_depth = rng.uniform((0.35, 0.3), (1.0, 0.65))
    back = half_depth + rng.choice([0.01, rng.uniform(0.6, 3)])
    top = room_material(rng)
    if rng.random() < 0.2:
        radius = np.hypot(half_width, half_depth)
        bodies = [Body(cylinder(radius, 0.03).moved((0, 0, -0.03)), top, is_object=False)]
    else:
        bodies = table(half_width, half_depth, top)
    for x in rng.choice([-0.6, 0, 0.6], rng.integers(0, 4), replace=False):
        chair = random_chair(rng).rotated("z", rng.normal(0, 0.3))
        bodies.append(chair.moved((x, half_depth + rng.uniform(-0.1, 0.4), -0.75)))
    bodies += walls(rng, -0.75, back, rng.uniform(1.6, 4)) + _wall_fittings(rng, back)
    return Room(bodies, [Support(half_width, half_depth)], opening=1.3, back=back)


def _counter_room(rng: Generator) -> Room:
    half_width, half_depth, splash = rng.uniform((0.5, 0.26, 0.03), (1.2, 0.36, 0.16))
    side = half_width + rng.choice([0, 1.5])
    top, doors, handles = room_material(rng, vivid=0.6), room_material(rng), room_material(rng, 0)
    front, basin = -half_depth, -half_width - 0.5
    bodies = [
        fixture((-half_width, front, -0.04), (half_width, half_depth, 0), top),
        fixture((-2.5, half_depth - 0.02, 0), (half_width, half_depth, splash), top),
        fixture((-2.5, front + 0.04, -0.9), (half_width, front + 0.06, -0.04), doors),
        # To the left the counter goes on around a sunken basin.
        fixture((-2.5, front, -0.2), (basin, half_depth, 0), top),
        fixture((basin, front, -0.04), (-half_width, front + 0.08, 0), top),
        fixture((basin, half_depth - 0.12, -0.2), (-half_width, half_depth, 0), top),
        fixture((-half_width, front + 0.05, -0.2), (half_width, half_depth, -0.04), top),
        fixture((basin, front + 0.06, -0.2), (-half_width, half_depth, -0.16), handles),
    ]
    for x in np.arange(-2.4, half_width - 0.4, 0.43):
        for low, high in [(-0.2, -0.06), (-0.8, -0.22)]:
            bodies.append(fixture((x, front + 0.02, low), (x + 0.41, front + 0.04, high), doors))
            grip = np.array([x + 0.15, front - 0.005, high - 0.07])
            bodies.append(fixture(grip, grip + np.array([0.11, 0.012, 0.012]), handles))
    if rng.random() < 0.5:
        bodies.append(
            fixture((rng.uniform(-2, 0), 0.03, 0.5), (half_width, half_depth, 1.2), doors)
        )
    if rng.random() < 0.7:
        bodies.append(fixture((half_width - 0.02, front, 0), (half_width, half_depth, splash), top))
    bodies += walls(rng, -0.9, half_depth, side) + _wall_fittings(rng, half_depth)
    return Room(bodies, [Support(half_width, half_depth - 0.02)], opening=1.2, back=half_depth)


def _shelf_room(rng: Generator) -> Room:
    half_width, half_depth, spacing = rng.uniform((0.3, 0.13, 0.3), (0.7, 0.22, 0.45))
    wood, levels = room_material(rng), spacing * np.arange(-2, 2)
    bodies = [
        fixture((-half_width, -half_depth, z - 0.02), (half_width, half_depth, z), wood)
        for z in levels
    ]
    for x in (-half_width - 0.02, half_width):
        bodies.append(fixture((x, -half_depth, -1), (x + 0.02, half_depth, 2 * spacing), wood))
    supports = [Support(half_width, half_depth, z, spacing - 0.03) for z in levels[1:]]
    return Room(bodies + walls(rng, -1, half_depth), supports, opening=0.7, back=half_depth)


def _floor_room(rng: Generator) -> Room:
    half_width, half_depth = rng.uniform((0.25, 0.2), (0.8, 0.6))
    back = half_depth + rng.uniform(0.02, 1.5)
    bodies = walls(rng, 0, back, half_width + rng.uniform(0.02, 2))
    if half_width < 0.45:  # a bin
        plastic, rim = room_material(rng), rng.uniform(0.08, 0.2)
        x, y = half_width + 0.01, half_depth + 0.01
        bodies += [fixture((-x, edge, 0), (x, edge + 0.01, rim), plastic) for edge in (-y, y)]
        bodies += [fixture((edge, -y, 0), (edge + 0.01, y, rim), plastic) for edge in (-x, x)]
    return Room(bodies, [Support(half_width, half_depth)], opening=1.2, back=back)


def random_room(rng: Generator) -> Room:
    """Return a random room whose supports are a table, a counter, shelves or the floor."""
    kinds = [_table_room, _counter_room, _shelf_room, _floor_room]
    return kinds[rng.choice(len(kinds), p=[0.45, 0.3, 0.12, 0.13])](rng)
