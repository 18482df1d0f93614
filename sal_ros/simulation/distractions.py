"""Background that makes detection hard: windows, furniture, pens, and things inside others."""

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials, shapes
from sal_ros.simulation.materials import Material, object_material, room_material
from sal_ros.simulation.rooms import Room, fixture
from sal_ros.simulation.scene import Body


def distractions(rng: Generator, room: Room) -> list[Body]:
    """Return a random window, furniture and small things to add to the room."""
    bodies = _window(rng, room.back) if rng.random() < 0.6 else []
    for _ in range(rng.integers(0, 6)):
        bodies += _furniture(rng, room)
    return bodies + _small_things(rng, room)


def _window(rng: Generator, back: float) -> list[Body]:
    """Return framed panes that show a busy view and give little or no depth."""
    left, low, width, height = rng.uniform((-2, -0.7, 0.3, 0.4), (-0.2, 0.1, 0.8, 1.2))
    wood, bodies = room_material(rng), []
    for x in left + width * np.arange(rng.integers(2, 6)):
        for z in (low, low + height):
            view = materials.printed(rng, materials.random_color(rng, vivid=0.3))
            glass = Material(view, dropout=rng.choice([2, 2, 0.7]))
            bodies.append(fixture((x, back - 0.035, z), (x + width, back, z + height), glass))
            bodies.append(fixture((x - 0.03, back - 0.07, z), (x + 0.03, back, z + height), wood))
            bodies.append(fixture((x, back - 0.07, z - 0.03), (x + width, back, z + 0.03), wood))
    return bodies


def _furniture(rng: Generator, room: Room) -> list[Body]:
    """Return a cabinet or a rack of slats at the back wall, beside or behind the supports."""
    width, depth, top = rng.uniform((0.45, 0.05, -0.3), (1.1, 0.45, 1.2))
    clear_behind = room.back - depth > room.supports[0].half_depth + 0.3
    side = rng.choice([-1, 1]) * (room.supports[0].half_width + width / 2 + rng.uniform(0.1, 1))
    x = (rng.uniform(-2, 2) if clear_behind else side) - width / 2
    texture = room_material(rng).texture
    material = Material(texture, dropout=2 if texture.mean() < 60 else 0)
    slat = rng.choice([2, rng.uniform(0.1, 0.4)])
    return [
        fixture(
            (x, room.back - depth, max(z - 0.7 * slat, -1)), (x + width, room.back, z), material
        )
        for z in np.arange(top, -1, -slat)
    ]


def _small_things(rng: Generator, room: Room) -> list[Body]:
    """Return pens near the support's front edge, and at times a bowl with something in it."""
    half_width, half_depth, level, _ = room.supports[0]

    def near_the_front() -> np.ndarray:
        return np.array(
            [
                rng.uniform(-0.4, 0.4) * half_width,
                max(-0.8 * half_depth, rng.uniform(-0.35, -0.15)),
                level,
            ]
        )

    bodies = []
    for _ in range(rng.integers(0, 3)):
        pen = shapes.cylinder(*rng.uniform((0.006, 0.1), (0.012, 0.16))).rotated("x", np.pi / 2)
        bodies.append(
            Body(
                pen.rotated("z", rng.uniform(0, np.pi)).grounded().moved(near_the_front()),
                object_material(rng),
            )
        )
    if rng.random() < 0.5:
        place, radius = near_the_front(), rng.uniform(0.07, 0.11)
        content = shapes.cylinder(*rng.uniform((0.02, 0.05), (0.4 * radius, 0.13))).moved(
            (0, 0, 0.005)
        )
        bodies += [
            Body(mesh.moved(place), object_material(rng))
            for mesh in (shapes.bowl(radius, 0.6 * radius), content)
        ]
    return bodies
