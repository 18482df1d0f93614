"""Random chairs. Each is one object, stands on z = 0 and has its back towards +y."""

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials
from sal_ros.simulation.mesh import Mesh, cuboid, cushion, join, sheet, tube
from sal_ros.simulation.scene import Body
from sal_ros.simulation.shapes import box

SEAT_HEIGHT = 0.46  # metres


def random_chair(rng: Generator, office_share: float = 0.2) -> Body:
    """Return an office chair with probability `office_share`, else a wooden or tubular one."""
    if rng.random() < office_share:
        return _office_chair(rng)
    return _wooden_chair(rng) if rng.random() < 0.5 else _tubular_chair(rng)


def _wooden_chair(rng: Generator) -> Body:
    half, top, post, rail = rng.uniform((0.19, 0.8, 0.025, 0.04), (0.24, 1.05, 0.06, 0.12))
    x, height = half - post / 2, top - SEAT_HEIGHT
    legs = [box(post, post, SEAT_HEIGHT).moved((a, b, 0)) for a in (-x, x) for b in (-x, x)]
    back = [box(post, 0.03, height).moved((side, 0, 0)) for side in (-x, x)]
    back.append(box(2 * half, 0.03, rail).moved((0, 0, height - rail)))
    count, slat = rng.integers(1, 6), rng.uniform(0.02, 0.05)
    if rng.random() < 0.5:
        levels = np.linspace(rng.uniform(0.05, 0.2), height - rail, count + 1)[:-1]
        back += [box(2 * x, 0.015, slat).moved((0, 0, z)) for z in levels]
    else:
        places = np.linspace(-x, x, count + 2)[1:-1]
        back += [box(slat * (1 + 3 / count**2), 0.015, height).moved((a, 0, 0)) for a in places]
    frame = join([*legs, _mounted(rng, join(back), x)])
    wood = materials.wood(rng) if rng.random() < 0.7 else materials.plastic(rng)
    seat = cuboid((-half, -half, SEAT_HEIGHT - 0.05), (half, half, SEAT_HEIGHT + 0.01))
    return Body.of((frame, wood), (seat, wood if rng.random() < 0.5 else materials.patterned(rng)))


def _tubular_chair(rng: Generator) -> Body:
    half, height, gap, radius = rng.uniform((0.2, 0.3, 0, 0.009), (0.25, 0.48, 0.22, 0.016))
    z, is_cantilever = SEAT_HEIGHT - 0.03, rng.random() < 0.4
    bars = []
    for x in (-half, half):
        upright = [(x, half, z), (x, half + 0.03, z + 0.8 * height)]
        if is_cantilever:
            path = [(x, half, 0.01), (x, -half, 0.01), (x, -half, z), *upright]
        else:
            path = [(1.1 * x, -1.1 * half, 0), (x, -half, z), *upright]
            bars.append(tube([(1.1 * x, 1.2 * half, 0), (x, half, z)], radius))
        bars += [tube(path[n : n + 2], radius) for n in range(len(path) - 1)]
    x, rise = np.meshgrid(np.linspace(-half, half, 7), np.linspace(gap, height, 3))
    back = sheet(np.dstack([x, -rng.uniform(0, 1.3) * x**2, rise]))
    seat = cushion((-half, -half, z), (half, half, z + rng.uniform(0.02, 0.07)))
    shell = (materials.plastic, materials.patterned, materials.wood)[rng.integers(3)](rng)
    steel = materials.metal(rng) if rng.random() < 0.6 else materials.plastic(rng, 0)
    return Body.of((seat + _mounted(rng, back, half), shell), (join(bars), steel))


def _office_chair(rng: Generator) -> Body:
    half, height, gap, roundness = rng.uniform((0.21, 0.42, 0, 0.3), (0.27, 0.72, 0.16, 0.7))
    seat = cushion((-half, -half, SEAT_HEIGHT - 0.06), (half, half, SEAT_HEIGHT + 0.03), roundness)
    back = cushion((-0.9 * half, -0.04, gap), (0.9 * half, 0.04, height), roundness)
    spokes = rng.uniform(0, 2) + np.arange(5) * 2 * np.pi / 5
    bars = [tube([(0, 0, 0.12), (0.3 * np.cos(a), 0.3 * np.sin(a), 0.04)], 0.022) for a in spokes]
    bars.append(tube([(0, 0, 0.1), (0, 0, SEAT_HEIGHT)], 0.028))
    bars.append(box(0.07, 0.03, 0.35).moved((0, half + 0.04, SEAT_HEIGHT - 0.06)))
    for x in (-half - 0.02, half + 0.02) if rng.random() < 0.6 else ():
        bars.append(box(0.025, 0.04, 0.24).moved((x, 0.05, SEAT_HEIGHT - 0.04)))
        bars.append(box(0.06, 0.26, 0.03).moved((x, 0, SEAT_HEIGHT + 0.2)))
    cloth = materials.patterned(rng) if rng.random() < 0.5 else materials.plastic(rng, 0.6)
    return Body.of(
        (seat + _mounted(rng, back, half), cloth), (join(bars), materials.plastic(rng, 0))
    )


def _mounted(rng: Generator, back: Mesh, y: float) -> Mesh:
    """Tilt a backrest by a random angle, and mount it on the seat at `y`."""
    return back.rotated("x", -rng.uniform(0, 0.2)).moved((0, y, SEAT_HEIGHT))
