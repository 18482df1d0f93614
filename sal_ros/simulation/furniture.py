"""Furniture with the things on it. Lengths are in metres.

A unit that stands against a wall is centred on x = 0, and its wall is at y = 0.
"""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sal_ros.simulation import materials, things
from sal_ros.simulation.chairs import random_chair
from sal_ros.simulation.materials import Material, furniture_material
from sal_ros.simulation.mesh import Mesh, cuboid, cushion, join, tube
from sal_ros.simulation.people import random_person
from sal_ros.simulation.scene import Assets, Body
from sal_ros.simulation.shapes import box, cylinder
from sal_ros.simulation.things import ON_FLOORS, ON_SHELVES, ON_TABLES, Maker

ATTEMPTS = 6  # random places tried for each thing
OVERHANG = np.array([0, 0.04, 0])  # metres by which a thing may reach out of its space
OCCUPIED_SHARE = 0.16  # the share of chairs on which somebody sits


def fitted(mesh: Mesh, material: Material, tile: float = 1.0) -> Body:
    """Return a part of the room, not an object, whose texture repeats every `tile` metres."""
    return Body(mesh.tiled(tile), material, is_object=False)


def set_down(
    rng: Generator,
    assets: Assets,
    low: ArrayLike,
    high: ArrayLike,
    kinds: dict[Maker, float],
    density: float,
    present: tuple[Body, ...] = (),
) -> list[Body]:
    """Put random things on the floor of the box from `low` to `high`: apart, in rows or stacked.

    `density` is the highest mean number of things per square metre. The bodies in `present` are
    already there, and are returned together with the new ones.
    """
    low, high, placed = np.array(low), np.array(high), list(present)
    count = rng.poisson(density * rng.uniform(0.25, 1) * np.prod((high - low)[:2]))
    for _ in range(count):
        thing = things.pick(rng, assets, kinds).rotated("z", rng.normal(0, 0.25)).grounded()
        size = np.subtract(*thing.bounds[::-1])
        if (size > high - low + OVERHANG).any():
            continue
        for _ in range(ATTEMPTS):
            corner = _place(rng, size, low, high, placed)
            if (corner + size <= high + OVERHANG).all() and not any(
                (corner < top - 1e-4).all() and (corner + size > bottom + 1e-4).all()
                for bottom, top in (other.bounds for other in placed)
            ):
                placed.append(thing.moved(corner - thing.bounds[0]))
                break
    return placed


def _place(
    rng: Generator, size: np.ndarray, low: np.ndarray, high: np.ndarray, placed: list[Body]
) -> np.ndarray:
    """Propose the lowest corner for a thing of `size`: anywhere, or beside or on another thing."""
    corner, style = low + (high - low - size) * (*rng.random(2), 0), rng.random()
    if not placed or style < 0.5:
        return corner
    other = placed[rng.integers(len(placed))]
    bottom, top = other.bounds
    if style < 0.75:
        return np.array([top[0] + rng.uniform(0, 0.04), corner[1], low[2]])
    if top[2] - bottom[2] < 0.4 * (top - bottom)[:2].min():  # flat enough to bear something
        middle = other.center + rng.uniform(-0.35, 0.35, 3) * (top - bottom)
        return np.array([*(middle - size / 2)[:2], top[2]])
    return corner


def seat(rng: Generator, assets: Assets, chair: Body, yaw: float, place: ArrayLike) -> list[Body]:
    """Return the chair turned by `yaw` and moved to `place`, at times with a person or a bag."""
    bodies, use = [chair], rng.random()
    if use < OCCUPIED_SHARE:
        bodies.append(random_person(rng, is_seated=True))
    elif use < OCCUPIED_SHARE + 0.05:
        bodies.append(things.bag(rng, assets).grounded().moved((0, -0.03, 0.47)))
    return [body.rotated("z", yaw).moved(place) for body in bodies]


def table(rng: Generator, width: float, depth: float, height: float) -> list[Body]:
    """Return the top and the legs of a table that is centred on the origin."""
    thickness, leg, inset = rng.uniform((0.02, 0.03, 0.02), (0.08, 0.11, 0.12))
    x, y, top = width / 2 - leg / 2 - inset, depth / 2 - leg / 2 - inset, furniture_material(rng)
    legs = [box(leg, leg, height - thickness).moved((a, b, 0)) for a in (-x, x) for b in (-y, y)]
    return [
        fitted(box(width, depth, thickness).moved((0, 0, height - thickness)), top),
        fitted(join(legs), top if rng.random() < 0.6 else materials.plastic(rng, 0)),
    ]


def dining_table(rng: Generator, assets: Assets, width: float, depth: float) -> list[Body]:
    """Return a table centred on the origin, with things on it and chairs around it."""
    height, x, y = rng.uniform(0.7, 0.78), width / 2, depth / 2
    bodies = table(rng, width, depth, height)
    if rng.random() < 0.15:
        radius = np.hypot(x, y) * 0.85
        top = cylinder(radius, 0.03).moved((0, 0, height - 0.03)) + cylinder(0.05, height - 0.03)
        bodies = [fitted(top + cylinder(0.3, 0.02), furniture_material(rng))]
    bodies += set_down(rng, assets, (-x, -y, height), (x, y - 0.04, 1.5), ON_TABLES, 13)
    places = [(-x, 0.0, np.pi / 2), (x, 0.0, -np.pi / 2)]
    for along in np.linspace(-x, x, 2 * int(width / 0.62) + 1)[1::2]:
        places += [(along, y, 0), (along, -y, np.pi)]
    chair = random_chair(rng)
    for a, b, yaw in places:
        if rng.random() < 0.7:
            out = rng.choice([rng.uniform(-0.16, 0), rng.uniform(0, 0.45)])
            place = (a - out * np.sin(yaw), b + out * np.cos(yaw), 0)
            bodies += seat(rng, assets, chair, yaw + rng.normal(0, 0.05 + max(out, 0)), place)
    return bodies


def desk(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a desk with a computer, a chair, and things on it and under it."""
    depth, height, x = rng.uniform(0.6, 0.85), rng.uniform(0.7, 0.76), width / 2
    bodies = [body.moved((0, -depth / 2, 0)) for body in table(rng, width, depth, height)]
    middle = rng.uniform(-0.3, 0.3) * x
    places = [(things.monitor, middle, -0.18), (things.keyboard, middle, 0.13 - depth)]
    if rng.random() < 0.35:
        places = [(things.laptop, middle, -0.55 * depth)]
    if width > 1.5 and rng.random() < 0.6:
        places.append((things.monitor, middle - 0.6 * np.sign(middle), -0.2))
    present = tuple(
        make(rng, assets).rotated("z", rng.normal(0, 0.2)).grounded().moved((a, b, height))
        for make, a, b in places
    )
    bodies += set_down(rng, assets, (-x, -depth, height), (x, -0.04, 1.5), ON_TABLES, 18, present)
    bodies += set_down(rng, assets, (-x, -depth, 0), (x, -0.04, 0.65), ON_FLOORS, 1.5)
    place = (middle, -depth - rng.uniform(-0.05, 0.5), 0)
    return bodies + seat(rng, assets, random_chair(rng, 0.75), rng.normal(np.pi, 0.6), place)


def cupboards(
    rng: Generator, width: float, depth: float, bottom: float, top: float, material: Material
) -> list[Body]:
    """Return a row of closed cupboards with handles, between the heights `bottom` and `top`."""
    x, doors, handles = width / 2, [], []
    edges = np.linspace(-x, x, max(round(width / rng.uniform(0.4, 0.6)), 1) + 1)
    gap, grip = rng.uniform(0.002, 0.008), rng.uniform(0.03, 0.25)
    handle = box(grip, 0.03, 0.014) if rng.random() < 0.65 else box(0.014, 0.03, grip / 2)
    for left, right in pairwise(edges):
        levels = np.linspace(bottom, top, rng.choice([2, 2, 3, 5]))
        for low, high in pairwise(levels):
            corners = (left + gap, -depth - 0.018, low + gap), (right - gap, -depth, high - gap)
            doors.append(cuboid(*corners))
            handles.append(handle.moved(((left + right) / 2, -depth - 0.03, high - 0.13)))
    shadow = Material(material.texture // 3)
    return [
        fitted(join([cuboid((-x, 0.002 - depth, bottom), (x, 0, top)), *doors]), material),
        fitted(cuboid((0.002 - x, -depth, bottom), (x - 0.002, 0, top - 0.002)), shadow),
        fitted(join(handles), materials.metal(rng)),
    ]


def counter(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a kitchen counter with things on it, and at times a sink and wall cupboards."""
    depth, height, x = rng.uniform(0.55, 0.65), rng.uniform(0.85, 0.95), width / 2
    doors, top = furniture_material(rng), furniture_material(rng)
    splash = cuboid((-x, -0.012, height), (x, 0, height + rng.choice([0.08, 0.55])))
    bodies = [
        *cupboards(rng, width, depth - 0.04, 0.12, height - 0.04, doors),
        fitted(cuboid((-x, 0.1 - depth, 0), (x, 0, 0.12)), materials.plastic(rng, 0)),
        fitted(cuboid((-x, -depth, height - 0.04), (x, 0, height)), top),
        fitted(splash, materials.patterned(rng, 0.25), rng.uniform(0.4, 1.2)),
    ]
    if rng.random() < 0.6:
        bodies += cupboards(rng, width, 0.32, height + rng.uniform(0.5, 0.7), 2.2, doors)
    present: tuple[Body, ...] = ()
    if width > 1.2 and rng.random() < 0.5:  # a sink or a hob
        place = (rng.uniform(0.4 - x, x - 0.4), -depth / 2, height)
        tap = tube([(0, 0.2, 0), (0, 0.2, 0.22), (0, 0.1, 0.28), (0, 0.02, 0.2)], 0.013)
        rim = things.open_box(0.7, 0.42, 0.012)
        sink = (rim + tap if rng.random() < 0.7 else rim).moved(place)
        present = (fitted(sink, materials.metal(rng), 0.5),)
    space = (-x, -depth, height), (x, -0.05, height + 0.5)
    return bodies + set_down(rng, assets, *space, ON_SHELVES, 18, present)


def cabinet(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a low or tall cabinet with things on top of it."""
    depth, height, x = rng.uniform(0.35, 0.55), rng.choice([rng.uniform(0.5, 1.2), 2]), width / 2
    bodies = cupboards(rng, width, depth, 0.02, height, furniture_material(rng))
    return bodies + set_down(rng, assets, (-x, -depth, height), (x, -0.04, 2.5), ON_SHELVES, 16)


def shelves(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a bookcase or boards on the wall, with things on each level."""
    depth, spacing, thickness = rng.uniform((0.16, 0.3, 0.015), (0.4, 0.48, 0.04))
    x, is_case = width / 2, rng.random() < 0.55
    first = 0.08 if is_case else rng.uniform(0.8, 1.3)
    levels = first + spacing * np.arange(rng.integers(3, 6) if is_case else rng.integers(1, 3))
    boards = [cuboid((-x, -depth, z - thickness), (x, 0, z)) for z in levels]
    if is_case:
        sides = np.linspace(-x, x, rng.integers(2, 3 + int(width)))
        boards += [box(0.02, depth, levels[-1]).moved((a, -depth / 2, 0)) for a in sides]
    else:
        boards += [box(0.02, 0.03, 1.2).moved((a, -0.015, first - 0.4)) for a in (-x, x)]
    material = furniture_material(rng) if rng.random() < 0.85 else materials.metal(rng)
    bodies = [fitted(join(boards), material)]
    for z in levels:
        space = (-x, -depth, z), (x, -0.04, z + spacing - thickness)
        bodies += set_down(rng, assets, *space, ON_SHELVES, 8 / depth)
    if not is_case:
        bodies += set_down(rng, assets, (-x, -0.6, 0), (x, -0.04, first - 0.1), ON_FLOORS, 2)
    return bodies


def sofa(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a sofa, at times with things or a person on it."""
    x, roundness, back = width / 2, rng.uniform(0.15, 0.5), rng.uniform(0.7, 0.95)
    parts = [cushion((-x, -0.85, 0.03), (x, 0, 0.3), 0.15)]
    parts += [cushion((a, -0.88, 0.03), (a + 0.2, 0, 0.62), roundness) for a in (-x, x - 0.2)]
    edges = np.linspace(0.15 - x, x - 0.15, rng.integers(2, 5))
    for left, right in pairwise(edges):
        parts.append(cushion((left, -0.9, 0.25), (right, -0.1, 0.44), roundness))
        parts.append(cushion((left, -0.28, 0.3), (right, 0, back), roundness))
    kinds: dict[Maker, float] = {things.bag: 3, things.lying_book: 1, things.laptop: 0.5}
    bodies = set_down(rng, assets, (0.2 - x, -0.85, 0.43), (x - 0.2, -0.28, 1.1), kinds, 3)
    if not bodies and rng.random() < 0.5:
        bodies = [random_person(rng, is_seated=True).moved((0, -0.5, -0.03))]
    return [fitted(join(parts), materials.patterned(rng), 0.5), *bodies]


def free_floor(rng: Generator, assets: Assets, width: float) -> list[Body]:
    """Return a chair or some things for a stretch of floor that has no other furniture."""
    if rng.random() < 0.25:
        return seat(rng, assets, random_chair(rng), rng.normal(0, 0.5), (0, -0.4, 0))
    return set_down(rng, assets, (-width / 2, -0.9, 0), (width / 2, -0.04, 1.6), ON_FLOORS, 4)
