"""Kitchen workplaces for first-person clips: cupboards, sinks and worktops at arm's length.

Each lies about the origin, and is open towards -y.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sal_ros.simulation import containers, furniture, materials, rooms, things
from sal_ros.simulation.containers import DISHES, GROCERIES, ON_WORKTOPS
from sal_ros.simulation.furniture import fitted, set_down
from sal_ros.simulation.materials import Material, furniture_material, metal, plastic
from sal_ros.simulation.mesh import cuboid, join, sheet, tube
from sal_ros.simulation.scene import Assets, Body
from sal_ros.simulation.shapes import box, cylinder

WORKTOP_HEIGHT = 0.9
OF_ONE_KIND: list[dict[things.Maker, float]] = [{containers.jar: 1}, {containers.mug: 1}]


class Workplace(NamedTuple):
    """The bodies of a place where somebody works, and the angles from which it is seen."""

    bodies: list[Body]
    elevations: tuple[float, float]  # the camera's least and greatest elevation, in radians


def _rows(rng: Generator, assets: Assets, low: ArrayLike, high: ArrayLike) -> list[Body]:
    """Return groceries side by side in a box of free space, often several of a kind."""
    (left, y, level), (right, back, ceiling) = np.array(low), np.array(high)
    placed, gap = [], rng.choice([0.003, 0.02, 0.08])
    kinds = GROCERIES if rng.random() < 0.7 else OF_ONE_KIND[rng.integers(2)]
    for _ in range(rng.integers(1, 4)):
        x, deepest, thing = left, 0.0, None
        while x < right:
            if thing is None or rng.random() < 0.75:
                thing = things.pick(rng, assets, kinds)
            turned = thing.rotated("z", rng.normal(0, 0.5)).grounded()
            size = np.subtract(*turned.bounds[::-1])
            corner = np.array([x + rng.exponential(gap), y + rng.uniform(0, 0.025), level])
            fits = (corner + size < (right, back, ceiling)).all()
            if fits:
                placed.append(turned.moved(corner - turned.bounds[0]))
            x, deepest = corner[0] + (size[0] if fits else 0.03), max(deepest, size[1] * fits)
        y += 0.8 * deepest + 0.01
    return placed


def _door(
    rng: Generator, assets: Assets, width: float, height: float, material: Material
) -> list[Body]:
    """Return a door along +x from its hinges, with its inner face to -y and at times racks."""
    hinges = [box(*rng.uniform(0.02, 0.06, 3)).moved((0.02, 0, z)) for z in (-0.25, 0.2)]
    bodies = [
        fitted(cuboid((0, 0, -height), (width, 0.02, height)), material),
        fitted(join(hinges), metal(rng)),
    ]
    for z in (
        np.arange(-height, height - 0.2, rng.uniform(0.24, 0.36)) if rng.random() < 0.4 else ()
    ):
        rack = things.open_box(width - 0.04, 0.13, rng.uniform(0.03, 0.09))
        bodies.append(fitted(rack.moved((width / 2, -0.065, z)), material))
        bodies += _rows(rng, assets, (0.03, -0.125, z + 0.01), (width - 0.03, 0, z + 0.26))
    return bodies


def _surroundings(rng: Generator, assets: Assets, gap: float, back: float) -> list[Body]:
    """Return walls, and more kitchen to either side of a gap whose half-width is `gap`."""
    bodies = rooms.walls(rng, -WORKTOP_HEIGHT, back)
    for side in (-1, 1):
        width = rng.uniform(0.5, 1.2)
        unit = (furniture.counter, furniture.counter, furniture.cabinet)[rng.integers(3)]
        place = (side * (gap + width / 2), back, -WORKTOP_HEIGHT)
        bodies += [body.moved(place) for body in unit(rng, assets, width)]
    return bodies


def cupboard(rng: Generator, assets: Assets) -> Workplace:
    """Return an open cupboard or fridge with groceries on its shelves."""
    x, depth, spacing = rng.uniform((0.22, 0.28, 0.2), (0.45, 0.5, 0.34))
    white = Material(materials.plain(tuple(rng.uniform(190, 250) * rng.uniform(0.93, 1, 3))), 0.5)
    material = white if rng.random() < 0.55 else furniture_material(rng)
    levels = spacing * (np.arange(-2, 3) - rng.random())
    height = 3 * spacing
    case = [cuboid((a, 0, -height), (a + 0.02, depth, height)) for a in (-x - 0.02, x)]
    case.append(cuboid((-x, depth - 0.02, -height), (x, depth, height)))
    case += [cuboid((-x, 0.02, z - 0.018), (x, depth, z)) for z in levels]
    lip, trim = rng.choice([0, 0, 0.02, 0.05]), material if rng.random() < 0.6 else metal(rng)
    lips = [cuboid((-x, 0.012, z - 0.02), (x, 0.02, z + lip)) for z in levels]
    bodies = [fitted(join(case), material), fitted(join(lips), trim)]
    for z in levels[rng.random(len(levels)) < 0.9]:
        left, right = np.sort(np.add(rng.uniform(-1.9, 1.9, 2), (-0.7, 0.7))).clip(-1, 1) * x
        bodies += _rows(rng, assets, (left, 0.03, z), (right, depth, z + spacing - 0.02))
    for side in (-1, 1):
        if rng.random() < 0.7:
            width, swing = rng.uniform((0.3, 0.1), (0.5, 1.4))
            bodies += [
                body.moved((min(side, 0) * width, 0, 0))
                .rotated("z", -side * swing)
                .moved((side * (x + 0.02), 0, 0))
                for body in _door(rng, assets, width, height, material)
            ]
    return Workplace(bodies + _surroundings(rng, assets, x + 0.02, depth), (-0.25, 0.85))


def _rounded_rectangle(half_size: ArrayLike, z: float, squareness: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 49)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = circle / np.linalg.norm(circle, squareness, axis=1, keepdims=True)
    return np.column_stack([outline * half_size, np.full(len(angles), z)])


def _fronts(rng: Generator, x: float, y: float) -> list[Body]:
    """Return the cupboard doors beneath a worktop and the splashback behind it."""
    splash = cuboid((-x, y - 0.012, 0), (x, y, rng.choice([0.08, 0.55])))
    return [
        *(
            body.moved((0, 0.04 - y + 0.02, 0))
            for body in furniture.cupboards(rng, 2 * x, 0.02, -0.8, -0.01, furniture_material(rng))
        ),
        fitted(splash, materials.patterned(rng, 0.25), rng.uniform(0.4, 1.2)),
    ]


def sink(rng: Generator, assets: Assets) -> Workplace:
    """Return a sink with a tap, dishes in the basin and things beside it."""
    x, y, deep, squareness = rng.uniform((0.55, 0.33, 0.1, 3), (0.8, 0.4, 0.2, 9))
    size = rng.uniform((0.2, 0.17), (0.38, 0.23))
    profile = [(1.08, 0.003), (1, 0.003), (0.95, -0.75 * deep), (0.85, -deep), (0.01, -deep)]
    basin = sheet(
        np.array([_rounded_rectangle(share * size, z, squareness) for share, z in profile])
    )
    top = sheet(
        np.array([_rounded_rectangle((x, y), 0, 60), _rounded_rectangle(size, 0, squareness)])
    )
    steel, behind = metal(rng), size[1] + 0.04
    reach, rise, swing = rng.uniform((0.12, 0.12, -0.12), (0.24, 0.36, 0.12))
    spout = [(0, 0, 0), (0, 0, 0.8), (0.3, -0.3, 1), (0.8, -0.8, 0.95), (1, -1, 0.65)]
    tap = tube(np.multiply(spout, (swing, reach, rise)), rng.uniform(0.01, 0.02))
    tap += join([cylinder(0.022, 0.05).moved((a, 0, 0)) for a in (-0.09, 0, 0.09)])
    bodies = [
        fitted(top, furniture_material(rng)),
        fitted(basin, steel if rng.random() < 0.7 else plastic(rng, 0), 0.5),
        fitted(cylinder(0.042, 0.002).moved((0, 0.03, -deep)), metal(rng)),
        fitted(cylinder(0.026, 0.003).moved((0, 0.03, -deep)), plastic(rng, 0)),
        fitted(tap.moved((0, behind, 0)), steel, 0.2),
    ]
    bodies += set_down(rng, assets, (*-0.85 * size, -deep), (*0.8 * size, 0.1), DISHES, 80)
    for left, right in [(-x, -size[0] - 0.03), (size[0] + 0.03, x)]:
        bodies += set_down(rng, assets, (left, -y, 0), (right, y - 0.05, 0.4), ON_WORKTOPS, 40)
    bodies += _rows(rng, assets, (0.12, size[1] + 0.02, 0), (size[0] + 0.03, y, 0.35))
    return Workplace(bodies + _fronts(rng, x, y) + _surroundings(rng, assets, x, y), (0.6, 1.35))


def _hob(rng: Generator) -> Body:
    places = [(a, b, 0.006) for a in (-0.15, 0.15) for b in (-0.08, 0.14)]
    rings = [cylinder(rng.uniform(0.05, 0.1), rng.uniform(0.001, 0.02)).moved(at) for at in places]
    knobs = [cylinder(0.018, 0.025).moved((a, -0.22, 0)) for a in np.linspace(-0.2, 0.2, 4)]
    plate = replace(plastic(rng, 0), mirror=0.5) if rng.random() < 0.6 else metal(rng)
    parts = (box(0.58, 0.52, 0.006), plate), (join(rings + knobs), plastic(rng, 0))
    return Body.of(*parts, is_object=False)


def worktop(rng: Generator, assets: Assets) -> Workplace:
    """Return a worktop with things on it, and at times a hob or an open drawer."""
    x, y = rng.uniform((0.45, 0.29), (0.8, 0.36))
    bodies = [fitted(cuboid((-x, -y, -0.04), (x, y, 0)), furniture_material(rng))]
    if rng.random() < 0.35:
        bodies.append(_hob(rng))
    bodies += set_down(rng, assets, (-x, -y, 0.007), (x, y - 0.15, 0.45), ON_WORKTOPS, 28)
    bodies += _rows(rng, assets, (rng.uniform(-x, x), y - 0.15, 0), (x, y - 0.015, 0.4))
    if rng.random() < 0.25:
        drawer = things.open_box(0.5, 0.36, 0.11).moved((0, -y - 0.16, -0.17))
        bodies.append(fitted(drawer, furniture_material(rng)))
        bodies += set_down(rng, assets, (-0.24, -y - 0.33, -0.16), (0.24, -y, 0), DISHES, 50)
    return Workplace(bodies + _fronts(rng, x, y) + _surroundings(rng, assets, x, y), (0.35, 1.25))


def random_workplace(rng: Generator, assets: Assets) -> Workplace:
    """Return a random cupboard, sink or worktop."""
    kinds = [cupboard, sink, worktop]
    return kinds[rng.choice(len(kinds), p=[0.45, 0.22, 0.33])](rng, assets)
