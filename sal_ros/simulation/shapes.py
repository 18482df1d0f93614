"""Household shapes of random proportions, each resting on z = 0. Lengths are in metres."""

import numpy as np
from numpy.random import Generator

from sal_ros.simulation.mesh import Mesh, arch, cuboid, lathe, sheet


def box(width: float, depth: float, height: float) -> Mesh:
    """Return a box that is centred over the origin."""
    return cuboid((0, 0, 0), (width, depth, height)).grounded()


def cylinder(radius: float, height: float) -> Mesh:
    """Return a closed, upright cylinder about the z axis."""
    return lathe([(0, 0), (radius, 0)], [(radius, 0), (radius, height)], _lid(radius, height))


def bowl(radius: float, height: float, foot: float = 0.45) -> Mesh:
    """Return an open bowl whose base has `foot` times the radius of its rim."""
    rise = np.linspace(0, 1, 6)
    radii = radius * (foot + (1 - foot) * np.sqrt(1 - (1 - rise) ** 2))
    return _vessel(np.column_stack([radii, height * rise]))


def _lid(radius: float, height: float) -> list[tuple[float, float]]:
    return [(radius, height), (0, height)]


def _vessel(outside: np.ndarray, wall: float = 0.005) -> Mesh:
    inside = np.column_stack([outside[:, 0] - wall, np.maximum(outside[:, 1], wall)])[::-1]
    return lathe(outside, [outside[-1], inside[0]], inside, _lid(*inside[-1]))


def _carton(rng: Generator) -> Mesh:
    return box(*rng.uniform((0.06, 0.03, 0.07), (0.22, 0.1, 0.3)))


def _book(rng: Generator) -> Mesh:
    return box(*rng.uniform((0.1, 0.07, 0.015), (0.3, 0.22, 0.07)))


def _can(rng: Generator) -> Mesh:
    return cylinder(*rng.uniform((0.022, 0.07), (0.05, 0.24)))


def _tin(rng: Generator) -> Mesh:
    return cylinder(*rng.uniform((0.04, 0.025), (0.12, 0.11)))


def _bowl(rng: Generator) -> Mesh:
    return bowl(*rng.uniform((0.055, 0.035, 0.3), (0.13, 0.1, 0.9)))


def _cup(rng: Generator) -> Mesh:
    radius, height, taper = rng.uniform((0.033, 0.07, 0.7), (0.055, 0.14, 1.1))
    cup = _vessel(np.array([(radius * min(taper, 1), 0), (radius, height)]))
    handle = arch(0.3 * height, 0.006).moved((0.92 * radius, 0, height / 2))
    return cup + handle if rng.random() < 0.7 else cup


def _bottle(rng: Generator) -> Mesh:
    radius, height, shoulder, neck = rng.uniform((0.025, 0.12, 0.5, 0.3), (0.055, 0.3, 0.8, 0.7))
    rise = np.linspace(0, 1, 10)
    radii = radius * np.interp(rise, [shoulder, shoulder + 0.17], [1, neck])
    bottle = lathe(np.column_stack([radii, height * rise]), _lid(radii[-1], height))
    return bottle.stretched((1, rng.choice([1, 0.65]), 1))


def _turned_piece(rng: Generator) -> Mesh:
    """Return a surface of revolution with a random profile: a vase, a torch, a kettle."""
    radius, height = rng.uniform((0.018, 0.1), (0.055, 0.26))
    rise = np.linspace(0, 1, 10)
    radii = radius * np.interp(rise, np.linspace(0, 1, 5), rng.uniform(0.6, 1.25, 5))
    profile = np.column_stack([radii, height * rise])
    return lathe([(0, 0), profile[0]], profile, _lid(radii[-1], height))


def _lump(rng: Generator) -> Mesh:
    """Return a dented, more or less square ball: fruit, a bag, a soft toy."""
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 21), np.linspace(-1.56, 1.56, 13))
    ball = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    squared = np.sign(ball) * np.abs(ball) ** rng.uniform(0.5, 1)
    dents = np.sin(ball @ rng.normal(0, 2.5, (3, 4)) + rng.uniform(0, 6, 4)).mean(2, keepdims=True)
    radii = rng.uniform(0.03, 0.1) * rng.uniform(0.55, 1.2, 3)
    return sheet(squared * (1 + rng.uniform(0, 0.3) * dents) * radii).grounded()


def _assembly(rng: Generator) -> Mesh:
    """Return one object of parts that cut into each other, so that it has concave creases."""
    body = (_lump, _can, _carton, _turned_piece)[rng.integers(4)](rng)
    size = np.subtract(*body.bounds[::-1])
    for _ in range(rng.integers(1, 3)):
        part = _lump(rng)
        scale = size.mean() * rng.uniform(0.15, 0.9, 3) / np.subtract(*part.bounds[::-1])
        body += part.stretched(scale).moved(size * rng.uniform((-0.5, -0.4, 0), (0.5, 0.4, 0.6)))
    return body.grounded()


def _tool(rng: Generator) -> Mesh:
    """Return a thin handle with a head: a brush, a ladle, a screwdriver, a stand."""
    radius, length = rng.uniform((0.005, 0.13), (0.013, 0.3))
    head = _lump(rng) if rng.random() < 0.6 else cylinder(0.04, 0.05)
    head = head.stretched(rng.uniform(0.02, 0.09, 3) / np.subtract(*head.bounds[::-1]))
    return (head + cylinder(radius, length)).grounded()


def _jug(rng: Generator) -> Mesh:
    body = (_turned_piece, _can, _bottle)[rng.integers(3)](rng).stretched((1.5, 1.3, 1))
    width, _, height = body.bounds[1]
    handle = arch(0.3 * height, 0.009).moved((0.75 * width, 0, 0.55 * height))
    return (body + handle).grounded()


# Each shape with how often it is drawn, and how often it lies on its side.
_SHAPES = [
    (_carton, 0.19, 0.3),
    (_book, 0.13, 0.1),
    (_can, 0.13, 0.2),
    (_tin, 0.05, 0.1),
    (_bowl, 0.1, 0.0),
    (_cup, 0.1, 0.05),
    (_bottle, 0.06, 0.15),
    (_turned_piece, 0.06, 0.55),
    (_lump, 0.06, 0.0),
    (_assembly, 0.06, 0.3),
    (_tool, 0.03, 0.75),
    (_jug, 0.03, 0.0),
]


def random_shape(rng: Generator) -> Mesh:
    """Return a random household shape, upright or lying on its side."""
    make, _, lying = _SHAPES[rng.choice(len(_SHAPES), p=[share for _, share, _ in _SHAPES])]
    shape = make(rng)
    return shape.rotated("x", np.pi / 2).grounded() if rng.random() < lying else shape
