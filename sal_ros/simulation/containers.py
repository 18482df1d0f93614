"""Jars, bottles and dishes, whose lids, labels and contents differ from the rest of the object."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials, things
from sal_ros.simulation.materials import Material, metal, pictured, plastic
from sal_ros.simulation.mesh import Mesh, arch, cushion, lathe, tube
from sal_ros.simulation.scene import Assets, Body
from sal_ros.simulation.shapes import bowl, box, cylinder
from sal_ros.simulation.things import Maker

CLEAR_SHARE = 0.25  # the share of jars, bottles and tubs that are transparent


def _glass(rng: Generator) -> Material:
    tint = materials.plain(tuple(rng.uniform(170, 240) * rng.uniform(0.9, 1, 3)))
    return Material(tint, 0.9, 0.8, clearness=rng.uniform(0.5, 0.9), mirror=0.3)


def _food(rng: Generator) -> Material:
    color = rng.uniform(0.15, 1) * rng.uniform((180, 60, 20), (255, 220, 140))
    return Material(materials.grained(rng, tuple(color), rng.choice([0.02, 0.1, 0.3])), 0.6)


def _tableware(rng: Generator) -> Material:
    if rng.random() < 0.12:
        return _glass(rng)
    return metal(rng) if rng.random() < 0.2 else replace(plastic(rng, 0.35), gloss=rng.random())


def _container(rng: Generator, assets: Assets, shell: Mesh, top: Mesh, straight: Mesh) -> Body:
    """Return a container made of `shell` and the lid `top`, often with a label or contents.

    `straight` is the part of the shell that can bear the label and hold the contents.
    """
    height = straight.bounds[1][2]
    if rng.random() < CLEAR_SHARE:
        contents = straight.stretched((1.005, 1.005, rng.uniform(0.2, 1)))
        parts = [(shell, _glass(rng)), (contents, _food(rng))]
    else:
        parts = [(shell, _food(rng) if rng.random() < 0.35 else plastic(rng, 0.45))]
    if rng.random() < 0.75:
        share = rng.uniform(0.35, 0.95)
        band = straight.stretched((1.02, 1.02, share))
        if rng.random() < 0.3:  # The label covers only the front.
            band = band.stretched((0.8, 0.8, 1)).moved((0, 0.24 * band.bounds[0][1], 0))
        lift = height * (1 - share) * rng.uniform(0.2, 0.8)
        parts.append((band.moved((0, 0, lift)), Material(pictured(rng, assets.photos), 0.3)))
    return Body.of(*parts, (top, metal(rng) if rng.random() < 0.15 else plastic(rng, 0.65)))


def jar(rng: Generator, assets: Assets) -> Body:
    """Return a random jar with a lid."""
    radius = rng.uniform(0.02, 0.055)
    height, lid, neck = radius * rng.uniform((1.4, 0.25, 0.7), (3.8, 0.8, 1.05))
    shell = lathe([(radius, 0), (radius, 0.85 * height), (0.9 * neck, height)])
    top = cylinder(neck, lid).moved((0, 0, height))
    return _container(rng, assets, shell, top, cylinder(radius, 0.85 * height))


def bottle(rng: Generator, assets: Assets) -> Body:
    """Return a bottle with a cap, a pump or a trigger. The widest are jugs with a handle."""
    radius = rng.triangular(0.02, 0.035, 0.075)
    waist, shoulder, neck, cap = rng.uniform((0.07, 0.015, 0.011, 0.012), (0.19, 0.1, 0.021, 0.035))
    height = waist + shoulder
    bulge = (rng.uniform(0.5, 0.9) * radius, waist + 0.45 * shoulder)
    shell = lathe([(radius, 0), (radius, waist), bulge, (0.9 * neck, height)])
    top = cylinder(neck, cap).moved((0, 0, height))
    if rng.random() < 0.25:
        nozzle = box(rng.uniform(0.04, 0.09), 0.02, rng.uniform(0.008, 0.035))
        top += (cylinder(0.006, 0.02) + nozzle.moved((0.015, 0, 0.02))).moved((0, 0, height + cap))
    if radius > 0.055:
        shell += arch(0.04, 0.01).moved((0.65 * radius, 0, waist))
    flat = (1, rng.choice([1, rng.uniform(0.5, 0.8)]), 1)
    meshes = (mesh.stretched(flat) for mesh in (shell, top, cylinder(radius, waist)))
    return _container(rng, assets, *meshes)


def tub(rng: Generator, assets: Assets) -> Body:
    """Return a round or rectangular tub, at times with a sticker on its lid."""
    width, depth, height = rng.uniform((0.08, 0.08, 0.04), (0.24, 0.15, 0.13))
    shell, lid = box(width, depth, height), box(width + 0.008, depth + 0.008, 0.012)
    if rng.random() < 0.6:
        shell, lid = cylinder(depth / 2, height), cylinder(depth / 2 + 0.004, 0.012)
    body = _container(rng, assets, shell, lid.moved((0, 0, height)), shell)
    sticker = lid.stretched((0.75, 0.75, 1)).moved((0, 0, height + 0.001))
    extras = [(sticker, Material(pictured(rng, assets.photos)))] * rng.integers(2)
    return Body.of(*body.parts, *extras)


def _open_vessel(rng: Generator, radius: float, height: float, handle: Mesh | None) -> Body:
    """Return a vessel without a lid, either empty or with food or drink in it."""
    foot, material = rng.uniform(0.75, 1) * radius, _tableware(rng)
    outside = lathe([(foot, 0), (radius, height)], [(radius, height), (radius - 0.004, height)])
    inside = lathe(
        [(radius - 0.004, height), (foot - 0.004, 0.006)], [(foot - 0.004, 0.006), (0, 0.006)]
    )
    parts = [(outside + handle if handle else outside, material)]
    parts.append((inside, material if rng.random() < 0.7 else plastic(rng)))
    if rng.random() < 0.35:
        parts.append((cylinder(foot - 0.005, rng.uniform(0.2, 0.9) * height), _food(rng)))
    return Body.of(*parts).rotated("z", rng.uniform(0, 2 * np.pi))


def mug(rng: Generator, assets: Assets) -> Body:
    """Return a mug, or a beaker without a handle."""
    radius, height = rng.uniform((0.03, 0.06), (0.05, 0.15))
    handle = arch(0.028, 0.006).moved((0.9 * radius, 0, height / 2))
    return _open_vessel(rng, radius, height, handle if rng.random() < 0.6 else None)


def pot(rng: Generator, assets: Assets) -> Body:
    """Return a saucepan with a handle, and at times with a lid."""
    radius, height, reach = rng.uniform((0.07, 0.035, 0.03), (0.13, 0.15, 0.18))
    handle = tube([(radius, 0, 0.9 * height), (radius + reach, 0, height + 0.01)], 0.011)
    body = _open_vessel(rng, radius, height, handle)
    lid = lathe([(radius, 0), (0.6 * radius, 0.02), (0, 0.025)]) + cylinder(0.018, 0.045)
    return Body.of(
        *body.parts, *[(lid.moved((0, 0, height)), _tableware(rng))] * (rng.random() < 0.3)
    )


def dish(rng: Generator, assets: Assets) -> Body:
    """Return a bowl or a plate, at times with food on it."""
    radius = rng.uniform(0.05, 0.13)
    height = rng.choice([0.015, rng.uniform(0.4, 0.9) * radius], p=[0.3, 0.7])
    heap = cushion((-radius / 2, -radius / 2, 0.005), (radius / 2, radius / 2, 0.04), 0.9)
    extras = [(heap, _food(rng))] * (rng.random() < 0.2)
    return Body.of((bowl(radius, height), _tableware(rng)), *extras)


def utensil(rng: Generator, assets: Assets) -> Body:
    """Return a spoon or a spatula that lies flat."""
    length, head, grip = rng.uniform((0.1, 0.012, 0.004), (0.24, 0.04, 0.011))
    blade = cushion((length, -head, 0), (length + rng.uniform(0.04, 0.1), head, 0.012), 0.7)
    material = metal(rng) if rng.random() < 0.5 else plastic(rng, 0.5)
    handle = tube([(0, 0, grip), (length + 0.01, 0, 0.008)], grip)
    body = Body.of(
        (blade, material), (handle, material if rng.random() < 0.5 else plastic(rng, 0.5))
    )
    return body.rotated("z", rng.uniform(0, 2 * np.pi))


def soft_lump(rng: Generator, assets: Assets) -> Body:
    """Return a sponge, a cloth, or something wrapped in foil or a bag."""
    size = rng.uniform(0.06, 0.2) * rng.uniform((0.7, 0.5, 0.25), (1, 0.9, 0.7))
    smooth = cushion((0, 0, 0), size, rng.uniform(0.2, 1))
    waves = np.sin(smooth.corners @ rng.normal(0, 90, (3, 3))) * rng.random()
    mesh = Mesh(smooth.corners + 0.005 * waves, smooth.normals + 0.6 * waves, smooth.uv)
    material = (metal, _food, materials.patterned, materials.object_material)[rng.integers(4)](rng)
    return Body(mesh.rotated("z", rng.uniform(0, np.pi)), material)


# Each table gives the relative frequencies of the kinds of things, for `things.pick`.
GROCERIES: dict[Maker, float] = {
    jar: 5, bottle: 5, tub: 2, things.packet: 1, things.household_item: 2, soft_lump: 1, mug: 1,
    things.carton: 0.5, dish: 0.5, pot: 0.3,
}  # fmt: skip
DISHES: dict[Maker, float] = {
    mug: 4, dish: 4, pot: 1.2, utensil: 2, soft_lump: 1.5, bottle: 1, tub: 0.6,
    things.household_item: 1,
}  # fmt: skip
ON_WORKTOPS: dict[Maker, float] = {
    **DISHES, jar: 2, bottle: 3, things.household_item: 3, things.appliance: 1, things.packet: 0.7,
    things.basket: 0.5, things.lying_book: 0.5, things.handheld: 0.5,
}  # fmt: skip
