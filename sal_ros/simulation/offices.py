"""A desk seen from close by, with the flat and dark things that depth hardly shows."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sal_ros.simulation import fittings, furniture, materials, rooms, things
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import Mesh, cushion, join, sheet, tube
from sal_ros.simulation.scene import Assets, Body, Scene, look_at
from sal_ros.simulation.shapes import box
from sal_ros.simulation.things import ON_FLOORS, ON_TABLES, Maker

FRAMES_PER_VIEWPOINT = 18  # frames in which a walk goes from one random viewpoint to the next


def closed_laptop(rng: Generator, assets: Assets) -> Body:
    """Return a closed laptop or a tablet."""
    width, thickness = rng.uniform((0.22, 0.008), (0.38, 0.028))
    case = materials.plastic(rng, 0.05) if rng.random() < 0.7 else materials.metal(rng)
    return Body(box(width, 0.68 * width, thickness), case)


def papers(rng: Generator, assets: Assets) -> Body:
    """Return a sheet of paper or an untidy pile of them, slightly curled."""
    x, y = np.meshgrid(np.linspace(-0.105, 0.105, 4), np.linspace(0.15, -0.15, 4))
    sheets = [
        sheet(np.dstack([x, y, 0.002 * level + rng.uniform(0, 0.3) * x**2]))
        .rotated("z", rng.normal(0, 0.1))
        .moved((*rng.normal(0, 0.01, 2), 0))
        for level in range(rng.choice([1, 1, 4]))
    ]
    # Without a base it would rest exactly in the desk's surface.
    pile = join(sheets).moved((0, 0, 0.001)) + box(0.01, 0.01, 0.001)
    return Body(pile.rotated("z", rng.uniform(0, np.pi)), Material(materials.page(rng)))


def garment(rng: Generator, assets: Assets) -> Body:
    """Return a crumpled jacket or cloth."""
    size = rng.uniform(0.15, 0.55) * rng.uniform((0.8, 0.5, 0.15), (1.1, 0.9, 0.5))
    heap = cushion((0, 0, 0), size, 1.0)
    folds = np.sin(heap.corners @ rng.normal(0, 7 / size[0], (3, 3)))
    cloth = materials.patterned(rng) if rng.random() < 0.5 else materials.plastic(rng)
    return Body(
        Mesh(heap.corners + 0.06 * size[0] * folds, heap.normals + folds / 2, heap.uv), cloth
    )


ON_DESKS: dict[Maker, float] = ON_TABLES | {
    things.household_item: 4, things.lying_book: 1.5, things.handheld: 4, things.carton: 2,
    things.appliance: 1.5, things.computer: 0.5, closed_laptop: 2.5, papers: 3, garment: 1.2,
}  # fmt: skip


class Office(NamedTuple):
    """A desk whose top is centred on the origin, and the room behind it."""

    scene: Scene
    half_size: np.ndarray  # metres from the middle of the desk to its edges in x and y

    def viewpoint(self, rng: Generator) -> np.ndarray:
        """Return the 4x4 pose of a camera in front of the desk, often barely above its top."""
        eye, target, (roll, *_) = self._eye_target_roll(rng)
        return look_at(eye, target, roll)

    def walk(self, rng: Generator, count: int) -> list[np.ndarray]:
        """Return `count` poses, five a second, of a camera that moves between viewpoints."""
        from scipy.interpolate import PchipInterpolator  # Nodes import the simulator.

        knots = np.arange(0, count + 2 * FRAMES_PER_VIEWPOINT, FRAMES_PER_VIEWPOINT)
        path = PchipInterpolator(knots, [self._eye_target_roll(rng) for _ in knots])
        return [look_at(eye, target, roll[0]) for eye, target, roll in path(range(count))]

    def _eye_target_roll(self, rng: Generator) -> np.ndarray:
        x, y = self.half_size
        target = rng.uniform((-x, -y / 2, -0.15), (x, y, 0.3))
        back, height = rng.triangular(0, 0.2, 1.3), rng.triangular(0.06, 0.25, 0.9)
        eye = (0.7 * target[0] + rng.normal(0, 0.3), -y - 0.08 - back, height)
        return np.array([eye, target, [rng.normal(0, 0.1)] * 3])


def random_office(rng: Generator, assets: Assets) -> Office:
    """Return a desk with screens, cables and clutter, before a wall or tall cupboards."""
    x, y, height = rng.uniform((0.6, 0.3, 0.7), (1.1, 0.45, 0.78))
    back = y + rng.choice([0.02, rng.uniform(0.5, 1.6)])

    def from_floor(bodies: list[Body], along: float, across: float) -> list[Body]:
        return [body.moved((along, across, -height)) for body in bodies]

    bodies = rooms.walls(rng, -height, back, x + rng.uniform(0.8, 2))
    bodies += from_floor(furniture.table(rng, 2 * x, 2 * y, height), 0, 0)
    fronts = materials.furniture_material(rng)
    if back > y + 0.5 and rng.random() < 0.6:
        bodies += from_floor(furniture.cupboards(rng, 3, 0.4, 0, 2, fronts), 0, back)
    else:
        bodies += from_floor(fittings.hangings(rng, assets, 2 * x, 0.9), 0, back)
    if rng.random() < 0.6:  # a drawer unit
        drawers = furniture.cupboards(rng, 0.42, 1.8 * y, 0.03, height - 0.1, fronts)
        bodies += from_floor(drawers, rng.choice([-1, 1]) * (x - 0.35), y)

    present = []
    middle = rng.uniform(-0.3, 0.3) * x
    for along in [middle, middle - 0.62 * np.sign(middle)][: rng.choice(3, p=[0.2, 0.4, 0.4])]:
        screen = things.monitor(rng, assets).rotated("z", rng.normal(-0.4 * along, 0.15))
        present.append(screen.grounded().moved((along, y - 0.17, 0)))
    if rng.random() < 0.75:
        keys = things.keyboard(rng, assets).rotated("z", rng.normal(0, 0.12))
        present.append(keys.moved((middle, rng.uniform(0.12 - y, -0.05), 0)))
    bodies += furniture.set_down(rng, assets, (-x, -y, 0), (x, y, 0.7), ON_DESKS, 24, (*present,))
    bodies += furniture.set_down(rng, assets, (-x, -y, -height), (x, y, -0.1), ON_FLOORS, 1.2)
    for _ in range(rng.integers(0, 7)):
        drift = (0, 0, -0.08) if rng.random() < 0.5 else (rng.normal(0, 0.06), -0.03, 0)
        steps = rng.normal(drift, (0.03, 0.03, 0.001), (9, 3))
        cable = tube(steps.cumsum(axis=0), 0.003, sides=4).moved((rng.uniform(-x, x), y, 0.008))
        bodies.append(furniture.fitted(cable, materials.plastic(rng, 0)))
    light = (rng.uniform(-1, 1), rng.uniform(-1.5, 0), 2.0)
    return Office(Scene(bodies, light, rng.uniform(0.35, 0.85), beam=2.0), np.array([x, y]))
