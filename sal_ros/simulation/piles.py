"""Things that are hard to tell apart: towers, packed rows, and a hand that reaches between them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import shapes, things
from sal_ros.simulation.furniture import set_down
from sal_ros.simulation.materials import plastic
from sal_ros.simulation.people import reaching_arm
from sal_ros.simulation.rooms import Support
from sal_ros.simulation.scene import Assets, Body

PACKED: dict[things.Maker, float] = {
    things.packet: 3, things.household_item: 4, things.leaning_book: 1, things.lying_book: 1,
    things.carton: 1,
}  # fmt: skip
REACH = 0.45  # metres from the support's middle, within which things are put


def piles(rng: Generator, support: Support, assets: Assets) -> list[Body]:
    """Return towers and tightly packed things on the support, and at times a reaching arm."""
    x, y = min(support.half_width, REACH), min(support.half_depth, REACH)
    towers: list[Body] = []
    for place in rng.permutation([(a, b) for a in (-0.27, 0, 0.27) for b in (-0.13, 0.13)])[:3]:
        if rng.random() < 0.75:
            foot = (*np.clip(place, (0.1 - x, 0.1 - y), (x - 0.1, y - 0.1)), support.level)
            towers += [body.moved(foot) for body in _tower(rng, assets, support.headroom)]
    low, high = (-x, -y, support.level), (x, y, support.level + support.headroom)
    bodies = set_down(
        rng, assets, low, high, PACKED, rng.uniform(2, 20) / (4 * x * y), tuple(towers)
    )
    if bodies and rng.random() < 0.25:
        bodies.append(reaching_arm(rng, bodies[rng.integers(len(bodies))].center))
    return bodies


def _tower(rng: Generator, assets: Assets, headroom: float) -> list[Body]:
    bodies, level, is_round = [], 0.0, rng.random() < 0.55
    for _ in range(rng.integers(2, 5)):
        body = _tower_item(rng, assets, is_round if rng.random() < 0.8 else not is_round)
        body = body.rotated("z", rng.normal(0, 0.4)).grounded()
        if level + body.bounds[1][2] > headroom:
            break
        bodies.append(body.moved((*rng.normal(0, 0.006 if is_round else 0.02, 2), level)))
        level += body.bounds[1][2]
    return bodies


def _tower_item(rng: Generator, assets: Assets, is_round: bool) -> Body:
    """Return one item of a tower: a tin, a bowl or a cup if `is_round`, else a box or a packet."""
    material = replace(things.packaging(rng, assets), clearness=0)
    if not is_round:
        if rng.random() < 0.25:
            return things.packet(rng, assets)
        return Body(shapes.box(*rng.uniform((0.08, 0.05, 0.02), (0.24, 0.18, 0.13))), material)
    radius, height = rng.uniform((0.03, 0.05), (rng.choice([0.055, 0.11]), 0.14))
    if rng.random() < 0.3:  # a bowl or a cup, often upside down
        vessel = shapes.bowl(radius, height, rng.uniform(0.4, 0.9))
        return Body(vessel.rotated("x", np.pi * rng.integers(2)), material)
    lid = shapes.cylinder(radius + 0.001, 0.01).moved((0, 0, height))
    return Body.of((shapes.cylinder(radius, height), material), (lid, plastic(rng, 0.5)))
