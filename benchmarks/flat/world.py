"""A flat of eight furnished rooms around a courtyard. Lengths are in metres, and z is up.

A loop leads anticlockwise through all rooms and their doorways. In each room, a table or a shelf
with things on it stands to the right of the loop.
"""

import colorsys
import dataclasses
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import furniture, materials, shapes
from sal_ros.simulation.furniture import fitted
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import cuboid, join, panel
from sal_ros.simulation.scene import Body, Scene

LOOP = 60.0
BEND = 2.0  # the radius of the loop's four corners
# The loop is two equal halves, each with a long side, a corner, a short side and a corner.
LONG, CORNER = 16.0, BEND * np.pi / 2
SHORT = LOOP / 2 - LONG - 2 * CORNER
SIDE_ROOM, HEIGHT = 1.9, 2.6  # from the loop to the walls on either side, and those walls' height
DOOR_WIDTH, DOOR_HEIGHT = 1.2, 2.05
# These places are metres along each half of the loop. A doorway leads into each room.
DOORWAYS = (0.0, 6.0, 12.0, 20.0)
DISPLAYS = (3.8, 9.8, 15.8, 24.5)
DISPLAY_OFFSET = 1.15  # from the loop to the middle of a table or shelf
THINGS_PER_ROOM, SPACING = 3, 0.36
TWIN_ROOMS = (1, 4, 6)  # Each of these rooms also has a copy of the same thing.


class Flat(NamedTuple):
    """The flat's scene, whose objects are the things to list, and the places to look at."""

    scene: Scene
    displays: dict[float, np.ndarray]  # the middle of each group of things, by metres of the loop


def on_loop(way: float) -> np.ndarray:
    """Return the 4x4 pose on the floor `way` metres along the loop, with x ahead and y left."""
    place, heading, left = 0j, 1 + 0j, way % LOOP
    for length, is_corner in [(LONG, False), (CORNER, True), (SHORT, False), (CORNER, True)] * 2:
        step = min(left, length)
        turn = np.exp(1j * step / BEND) if is_corner else 1
        place += heading * (1j * BEND * (1 - turn) if is_corner else step)
        heading, left = heading * turn, left - step
    pose = np.eye(4)
    pose[:2, [0, 1, 3]] = [
        [f(z) for z in (heading, 1j * heading, place)] for f in (np.real, np.imag)
    ]
    return pose


def build_flat(rng: Generator) -> Flat:
    """Return a flat with 24 different things and 3 equal ones, whose rooms all look different."""
    doorways, ways = (np.add.outer((0, LOOP / 2), each).ravel() for each in (DOORWAYS, DISPLAYS))
    bodies, displays = _shell(rng), {}
    for way in doorways:
        bodies += [body.placed(on_loop(way)) for body in _partition(rng)]
    count = len(ways) * THINGS_PER_ROOM
    # A room's things have hues that lie far apart, and no two things in the flat share a hue.
    hues = (np.arange(count).reshape(THINGS_PER_ROOM, -1).T / count)[rng.permutation(len(ways))]
    twin = _thing(rng, rng.random())
    for room, way in enumerate(ways.tolist()):
        things = [_thing(rng, hue) for hue in rng.permutation(hues[room])]
        things += [twin] * (room in TWIN_ROOMS)
        support, level = _shelf(rng) if room % 3 == 1 else _table(rng)
        for slot, thing in enumerate(things):
            x = SPACING * (slot - (len(things) - 1) / 2)
            support.append(thing.moved((x, rng.uniform(-0.08, 0.08), level)))
        placed = [body.moved((0, -DISPLAY_OFFSET, 0)) for body in support] + _decoration(rng)
        bodies += [body.placed(on_loop(way)) for body in placed]
        displays[way] = (on_loop(way) @ (0, -DISPLAY_OFFSET, level, 1))[:3]
    return Flat(Scene(bodies, light=(6.0, 3.0, 60.0), ambient=0.75, beam=0.8), displays)


def _thing(rng: Generator, hue: float) -> Body:
    """Return a printed carton, can or bowl of that hue, which rests on the origin."""
    meshes = [
        shapes.box(*rng.uniform((0.1, 0.06, 0.12), (0.18, 0.1, 0.24))),
        shapes.cylinder(*rng.uniform((0.045, 0.12), (0.065, 0.22))),
        shapes.bowl(*rng.uniform((0.08, 0.08), (0.1, 0.1))),
    ]
    color = colorsys.hsv_to_rgb(hue, rng.uniform(0.6, 0.95), rng.uniform(140, 250))
    texture = materials.printed(rng, color) // 2 + materials.plain(color) // 2
    mesh = meshes[rng.choice(3, p=(0.45, 0.4, 0.15))].rotated("z", rng.uniform(0, np.pi))
    return Body(mesh, Material(texture, 0.2)).grounded()


def _table(rng: Generator) -> tuple[list[Body], float]:
    """Return a table that is centred on the origin, and the height of its top."""
    level, wood = rng.uniform(0.7, 0.78), _wood(rng)
    parts = furniture.table(rng, 1.6, 0.7, level)
    return [dataclasses.replace(part, material=wood) for part in parts], level


def _shelf(rng: Generator) -> tuple[list[Body], float]:
    """Return a low, open shelf that is centred on the origin, and the height of its top board."""
    level = rng.uniform(0.85, 0.95)
    boards = [cuboid((-0.8, -0.22, z - 0.025), (0.8, 0.22, z)) for z in np.linspace(0.1, level, 3)]
    boards += [shapes.box(0.02, 0.44, level).moved((x, 0, 0)) for x in (-0.81, 0.81)]
    return [fitted(join(boards), _wood(rng))], level


def _wood(rng: Generator) -> Material:
    return dataclasses.replace(materials.wood(rng), mirror=0.0)


def _wallpaper(rng: Generator) -> Material:
    """Return a pale print, which has corners for a feature detector to find."""
    color = colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.05, 0.3), rng.uniform(170, 240))
    return Material(materials.printed(rng, color) // 3 + materials.plain(color) // 3 * 2, 0.0)


def _shell(rng: Generator) -> list[Body]:
    """Return the floor, and the outer and the courtyard's walls in stretches of different paper."""
    low, high = np.array([-BEND, 0]), np.array([LONG + BEND, SHORT + 2 * BEND])
    bodies = [fitted(cuboid((*low - SIDE_ROOM, -0.1), (*high + SIDE_ROOM, 0)), _wood(rng), 1.5)]
    for outwards in (SIDE_ROOM, -SIDE_ROOM):
        (west, south), (east, north) = low - outwards, high + outwards
        corners = [(west, south), (east, south), (east, north), (west, north), (west, south)]
        for start, end in pairwise(np.array(corners)):
            stretches = round(float(np.linalg.norm(end - start)) / 3)
            for ends in pairwise(np.linspace(start, end, stretches + 1)):
                wall = cuboid((*np.min(ends, 0) - 0.02, 0), (*np.max(ends, 0) + 0.02, HEIGHT))
                bodies.append(fitted(wall, _wallpaper(rng), HEIGHT))
    return bodies


def _partition(rng: Generator) -> list[Body]:
    """Return a wall across the x axis, with a doorway at the origin."""
    half = DOOR_WIDTH / 2
    parts = [
        cuboid((-0.06, -SIDE_ROOM, 0), (0.06, -half, HEIGHT)),
        cuboid((-0.06, half, 0), (0.06, SIDE_ROOM, HEIGHT)),
        cuboid((-0.06, -half, DOOR_HEIGHT), (0.06, half, HEIGHT)),
    ]
    return [fitted(join(parts), _wallpaper(rng), HEIGHT)]


def _decoration(rng: Generator) -> list[Body]:
    """Return a rug under a display at the origin, and a row of cupboards and a mural near it."""
    rug = cuboid((-1.6, 0.1 - SIDE_ROOM, 0), (1.4, 0.3, 0.004))
    mural = panel(2.4, 1.3).moved((0, 0.03 - SIDE_ROOM, 0.7))
    cupboards = furniture.cupboards(rng, 1.6, 0.45, 0.02, 1.9, _wood(rng))
    return [
        fitted(rug, materials.patterned(rng)),
        Body(mural, _wallpaper(rng), is_object=False),
        *(body.moved((-0.8, SIDE_ROOM, 0)) for body in cupboards),
    ]
