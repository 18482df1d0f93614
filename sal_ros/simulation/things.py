"""Random things for tables, shelves and floors. Lengths are in metres, and fronts face -y."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import materials
from sal_ros.simulation.materials import Material, object_material, pictured, plastic
from sal_ros.simulation.mesh import Mesh, cuboid, cushion, join, lathe, panel, sheet, tube
from sal_ros.simulation.scene import Assets, Body
from sal_ros.simulation.shapes import box, cylinder, random_shape

Maker = Callable[[Generator, Assets], Body]  # makes a random thing of one kind
PICTURE_OFFSET = 0.001  # metres by which a picture lies in front of the face that bears it


def pick(rng: Generator, assets: Assets, shares: dict[Maker, float]) -> Body:
    """Return a thing whose kind is drawn by the relative `shares`, resting on the origin."""
    weights = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())](rng, assets).grounded()


def packaging(rng: Generator, assets: Assets) -> Material:
    """Return a random object material, at times with one of the assets' photographs on it."""
    material = object_material(rng)
    if assets.photos and rng.random() < 0.3:
        return replace(material, texture=pictured(rng, assets.photos))
    return material


def random_scan(rng: Generator, assets: Assets) -> Body:
    """Return one of the assets' scans, rescaled, and at times recoloured or on its side."""
    scan = assets.scans[rng.integers(len(assets.scans))]
    mesh, texture = scan.mesh.stretched(rng.uniform(0.9, 1.4)), scan.material.texture
    if rng.random() < 0.15:
        mesh = mesh.rotated("x", np.pi / 2)
    if rng.random() < 0.4:
        texture = texture[..., rng.permutation(3)]
    return Body(mesh.grounded(), Material(texture, rng.uniform(0, 0.4), rng.choice([0, 0, 0.3])))


def household_item(rng: Generator, assets: Assets) -> Body:
    """Return a scan or an opaque random shape, turned at random about z."""
    if assets.scans and rng.random() < 0.35:
        return random_scan(rng, assets).rotated("z", rng.uniform(0, 2 * np.pi))
    shape = random_shape(rng).rotated("z", rng.uniform(0, 2 * np.pi))
    # One transparent body would make the renderer draw the whole room twice.
    return Body(shape, replace(packaging(rng, assets), clearness=0))


def framed(
    width: float, height: float, thickness: float, rim: float, case: Material, front: Material
) -> Body:
    """Return an upright slab of `case`, with a picture of `front` inside a border of `rim`."""
    picture = panel(width - 2 * rim, height - 2 * rim).moved(
        (0, -thickness / 2 - PICTURE_OFFSET, rim)
    )
    return Body.of((box(width, thickness, height), case), (picture, front))


def book(rng: Generator, assets: Assets, thickest: float = 0.04) -> Body:
    """Return an upright, closed book or magazine."""
    width, aspect, thickness = rng.uniform((0.11, 1.2, 0.002), (0.23, 1.55, thickest))
    cover = Material(pictured(rng, assets.photos), rng.uniform(0, 0.4))
    edge = Material(materials.plain((230, 228, 220))) if rng.random() < 0.6 else cover
    return framed(width, aspect * width, thickness, 0, edge, cover)


def lying_book(rng: Generator, assets: Assets) -> Body:
    """Return a closed book that lies with its cover up."""
    flat = book(rng, assets, rng.choice([0.008, 0.05])).rotated("x", -np.pi / 2)
    return flat.rotated("z", rng.normal(0, 0.7))


def leaning_book(rng: Generator, assets: Assets) -> Body:
    """Return a closed book that leans backwards."""
    return book(rng, assets).rotated("x", -rng.uniform(0.05, 0.45))


def open_book(rng: Generator, assets: Assets) -> Body:
    """Return two open pages that lie flat or are propped up."""
    width, height, fold = rng.uniform((0.13, 0.18, 0), (0.22, 0.3, 0.35))
    pages = [
        (
            panel(width, height).moved((side * width / 2, 0, 0)).rotated("z", -side * fold),
            Material(pictured(rng, assets.photos) if rng.random() < 0.4 else materials.page(rng)),
        )
        for side in (-1, 1)
    ]
    return Body.of(*pages).rotated("x", -rng.choice([1.55, rng.uniform(0.15, 0.6)], p=[0.3, 0.7]))


def packet(rng: Generator, assets: Assets) -> Body:
    """Return a crinkled bag with print on it, lying or standing."""
    width, height, bulge = rng.uniform((0.08, 0.12, 0.012), (0.22, 0.3, 0.04))
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, 9), np.linspace(1, 0, 9))
    y = bulge * np.sqrt(np.abs(np.cos(np.pi * x) * np.sin(np.pi * z)))
    y *= rng.normal(1, 0.15, x.shape)
    mesh = join([sheet(np.dstack([width * x, side * y, height * z])) for side in (-1, 1)])
    material = Material(pictured(rng, assets.photos), rng.uniform(0.2, 0.9), rng.choice([0, 0.4]))
    return Body(mesh.rotated("x", -rng.choice([np.pi / 2, rng.uniform(0, 0.4)])), material)


def _display(rng: Generator, assets: Assets) -> Material:
    dropout = rng.choice([0, 0, 0.5, 2])
    if rng.random() < 0.45:
        return Material(materials.plain((rng.uniform(10, 45),) * 3), 0.6, dropout, mirror=0.3)
    return Material(pictured(rng, assets.photos), 0.3, dropout, glow=rng.uniform(0.6, 1.5))


def screen(rng: Generator, assets: Assets, width: float) -> Body:
    """Return a flat screen without a stand, switched on or off."""
    aspect, thickness, rim = rng.uniform((0.56, 0.02, 0.008), (0.8, 0.07, 0.035))
    aspect = 0.6 if width > 0.6 else aspect
    return framed(width, aspect * width, thickness, rim, plastic(rng, 0), _display(rng, assets))


def monitor(rng: Generator, assets: Assets) -> Body:
    """Return a computer screen on a stand."""
    lift, foot = rng.uniform((0.04, 0.08), (0.16, 0.13))
    top = screen(rng, assets, rng.uniform(0.35, 0.65)).rotated("x", -rng.uniform(0, 0.15))
    base = cylinder(foot, 0.015) if rng.random() < 0.5 else box(2 * foot, 1.6 * foot, 0.015)
    stand = (base + box(0.06, 0.03, lift + 0.15)).moved((0, 0.06, 0))
    return Body.of(*top.moved((0, 0, lift)).parts, (stand, top.material))


def _keys(rng: Generator, width: float, depth: float, case: Material) -> Body:
    rows, columns = np.indices(case.texture.shape[:2])
    is_key = (rows % 32 > 6) & (columns % 12 > 2)
    keys = np.where(np.expand_dims(is_key, 2), plastic(rng, 0).texture, case.texture // 2)
    material = Material(keys, 0.1, case.dropout)
    slab = framed(width, depth, rng.uniform(0.012, 0.03), 0.012, case, material)
    return slab.rotated("x", -np.pi / 2).grounded()


def keyboard(rng: Generator, assets: Assets) -> Body:
    """Return a computer keyboard that lies flat."""
    return _keys(rng, rng.uniform(0.3, 0.47), rng.uniform(0.12, 0.19), plastic(rng, 0))


def laptop(rng: Generator, assets: Assets) -> Body:
    """Return an open laptop."""
    width, case = rng.uniform(0.28, 0.39), plastic(rng, 0.05)
    lid = framed(width, 0.68 * width, 0.008, 0.014, case, _display(rng, assets))
    lid = lid.rotated("x", -rng.uniform(0.05, 0.6)).moved((0, 0.34 * width, 0.015))
    return Body.of(*_keys(rng, width, 0.68 * width, case).parts, *lid.parts)


def handheld(rng: Generator, assets: Assets) -> Body:
    """Return a mouse, a phone or a remote control."""
    size = rng.uniform((0.05, 0.09, 0.012), (0.09, 0.17, 0.045))
    shape = cushion((0, 0, 0), size, rng.uniform(0.2, 1))
    return Body(shape.rotated("z", rng.uniform(0, np.pi)), plastic(rng))


def appliance(rng: Generator, assets: Assets) -> Body:
    """Return a case with a front and protruding parts: a radio, a printer, a coffee machine."""
    size = rng.uniform(0.08, 0.4) * rng.uniform((0.7, 0.5, 0.6), (1.3, 1.1, 1.3))
    case = (plastic, materials.wood, materials.metal, plastic)[rng.integers(4)](rng)
    front = _display(rng, assets) if rng.random() < 0.6 else plastic(rng)
    parts = framed(
        size[0], size[2], size[1], rng.uniform(0.05, 0.3) * size.min(), case, front
    ).parts
    for _ in range(rng.integers(0, 4)):
        extra = box(*size * rng.uniform(0.15, (1.1, 0.7, 0.4)))
        place = size * rng.uniform((-0.2, -0.5, 0), (0.2, 0, 0.85)) * (1, 1, int(rng.integers(2)))
        parts.append((extra.moved(place), case if rng.random() < 0.5 else plastic(rng)))
    return Body.of(*parts)


def carton(rng: Generator, assets: Assets, longest: float = 0.4) -> Body:
    """Return a box, at times with a lid of another colour or a tissue that sticks out."""
    width, depth, height = longest * rng.uniform((0.35, 0.25, 0.08), (1, 0.7, 0.7))
    cardboard = Material(
        materials.grained(rng, tuple(rng.uniform(0.7, 1.2) * np.array([180, 140, 95])), 0.03)
    )
    material = cardboard if rng.random() < 0.35 else Material(pictured(rng, assets.photos))
    parts, style = [(box(width, depth, height), material)], rng.random()
    if style < 0.35:
        lid = box(width + 0.004, depth + 0.004, rng.uniform(0.003, 0.02)).moved((0, 0, height))
        parts.append((lid, plastic(rng, 0.4)))
    elif style < 0.5 and width < 0.3:
        tissue = cushion((-0.04, -0.015, height - 0.02), (0.04, 0.015, height + 0.06), 1.3)
        parts.append((tissue, Material(materials.plain((240, 240, 240)))))
    return Body.of(*parts)


def plant(rng: Generator, assets: Assets, height: float = 0.4) -> Body:
    """Return a leafy pot plant of roughly the given height."""
    height *= rng.uniform(0.6, 1.1)
    pot_height, radius, spread = height * rng.uniform((0.22, 0.1, 0.15), (0.45, 0.2, 0.35))
    rim = (radius, pot_height)
    pot = lathe([(rng.uniform(0.6, 1) * radius, 0), rim], [rim, (0, 0.9 * pot_height)])
    count = rng.integers(40, 260)
    roots = rng.uniform((0, 0, 0.9 * pot_height), (0, 0, 0.75 * height), (count, 3))
    outwards = rng.normal((0, 0, 0.6), 1, (count, 3))
    outwards *= spread / np.linalg.norm(outwards, axis=1, keepdims=True)
    sideways = np.cross(outwards, rng.normal(0, rng.uniform(0.08, 0.3), (count, 3)))
    middles = roots + 0.7 * outwards
    tips = (roots + 0.1 * outwards, roots + 1.2 * outwards)
    corners = np.vstack([np.stack([middles - sideways, middles + sideways, t], 1) for t in tips])
    normals = np.tile(np.cross(outwards, sideways)[:, None], (2, 3, 1))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    green = tuple(rng.uniform(0.35, 1.3) * rng.uniform((40, 90, 25), (90, 130, 60)))
    leaves = Mesh(corners, normals, rng.random((2 * count, 3, 2)))
    stem = tube([(0, 0, 0.5 * pot_height), (0, 0, 0.75 * height)], 0.012 * height)
    foliage = Material(materials.grained(rng, green, 0.25), 0.3, rng.uniform(0, 0.3))
    return Body.of((pot, plastic(rng, 0.4)), (leaves + stem, foliage))


def lamp(rng: Generator, assets: Assets, height: float = 0.45) -> Body:
    """Return a desk lamp with a base, a bent post and a shade."""
    radius, reach = rng.uniform((0.05, -0.2), (0.13, 0.2))
    post = tube([(0, 0, 0), (0, 0, 0.6 * height), (reach, 0, height)], 0.01)
    shade = lathe([(radius, 0), (rng.uniform(0.3, 0.9) * radius, 0.13)])
    material = plastic(rng)
    shade_material = material if rng.random() < 0.5 else plastic(rng)
    return Body.of(
        (cylinder(0.08, 0.02) + post, material),
        (shade.moved((reach, 0, height - 0.1)), shade_material),
    )


def bag(rng: Generator, assets: Assets) -> Body:
    """Return a backpack or a holdall, with a pocket and a strap."""
    size, cloth = rng.uniform((0.25, 0.13, 0.22), (0.45, 0.26, 0.5)), materials.patterned(rng)
    width, depth, height = size
    main = cushion((-width / 2, 0, 0), (width / 2, depth, height), rng.uniform(0.4, 0.9))
    creases = 0.012 * np.sin(main.corners @ rng.normal(0, 18, (3, 3)))
    main = Mesh(main.corners + creases, main.normals + 25 * creases, main.uv)
    pocket = cushion(size * (-0.38, -0.25, 0.08), size * (0.38, 0.4, rng.uniform(0.4, 0.8)), 0.6)
    strap = tube(
        size * [(-0.25, 0.5, 0.9), (-0.15, 0.5, 1.2), (0.15, 0.5, 1.2), (0.25, 0.5, 0.9)], 0.01
    )
    trim = cloth if rng.random() < 0.5 else materials.patterned(rng)
    return Body.of((main, cloth), (pocket + strap, trim)).rotated("x", -rng.choice([0.1, 0.4, 1.5]))


def waste_bin(rng: Generator, assets: Assets) -> Body:
    """Return a round or rectangular bin, half of the time with a lid."""
    radius, height, taper = rng.uniform((0.11, 0.25, 0.7), (0.2, 0.65, 1))
    material = plastic(rng, 0.4) if rng.random() < 0.75 else materials.metal(rng)
    if rng.random() < 0.5:
        wall = lathe([(taper * radius, 0), (radius, height)], [(radius, 0.5 * height), (0, 0.1)])
    else:
        wall = open_box(2 * radius, 2 * taper * radius, height)
    lid = cushion((-radius, -radius, height - 0.04), (radius, radius, height + 0.05), 0.6)
    return Body.of((wall, material), *[(lid, plastic(rng))] * rng.integers(2))


def open_box(width: float, depth: float, height: float) -> Mesh:
    """Return a thin-walled box without a lid that rests on the origin."""
    x, y, wall = width / 2, depth / 2, 0.008
    return join(
        [cuboid((-x, -y, 0), (x, y, wall))]
        + [cuboid((-x, edge, 0), (x, edge + wall, height)) for edge in (-y, y - wall)]
        + [cuboid((edge, -y, 0), (edge + wall, y, height)) for edge in (-x, x - wall)]
    )


def basket(rng: Generator, assets: Assets) -> Body:
    """Return an empty rectangular basket."""
    size = rng.uniform((0.2, 0.15, 0.05), (0.5, 0.35, 0.25))
    return Body(open_box(*size), materials.patterned(rng, 0.6))


def computer(rng: Generator, assets: Assets) -> Body:
    """Return a computer's tower case."""
    width, height, depth = rng.uniform((0.12, 0.3, 0.3), (0.22, 0.5, 0.5))
    return framed(width, height, depth, 0.015, plastic(rng, 0), plastic(rng, 0))


def floor_carton(rng: Generator, assets: Assets) -> Body:
    """Return a large carton, up to 0.8 m long."""
    return carton(rng, assets, longest=0.8)


def floor_plant(rng: Generator, assets: Assets) -> Body:
    """Return a tall pot plant that stands on the floor."""
    return plant(rng, assets, height=1.25)


# Each table gives the relative frequencies of the kinds of things, for `pick`.
ON_TABLES: dict[Maker, float] = {
    household_item: 9, lying_book: 3.5, carton: 1.2, handheld: 1.2, packet: 0.8, laptop: 0.7,
    appliance: 0.6, open_book: 0.3, plant: 0.4, basket: 0.4, bag: 0.2, keyboard: 0.3, lamp: 0.2,
    leaning_book: 0.4,
}  # fmt: skip
ON_SHELVES: dict[Maker, float] = {
    household_item: 6, leaning_book: 3, appliance: 2.2, carton: 2, packet: 1.2, open_book: 0.7,
    handheld: 0.7, lying_book: 0.5, plant: 0.5, basket: 0.3, keyboard: 0.3, lamp: 0.2,
}  # fmt: skip
ON_FLOORS: dict[Maker, float] = {
    waste_bin: 2, bag: 2, floor_carton: 2, floor_plant: 2, computer: 1, basket: 0.6,
    household_item: 0.7,
}  # fmt: skip
