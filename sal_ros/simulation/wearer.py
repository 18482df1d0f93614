"""Clips from a head-worn camera: a workplace, and the wearer's arms with what they hold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from sal_ros.simulation import materials, things
from sal_ros.simulation.containers import GROCERIES, ON_WORKTOPS
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import Mesh, cushion, join
from sal_ros.simulation.people import DARK_SKIN, LIGHT_SKIN, creased, limb
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import NO_ASSETS, Assets, Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import Shot, direction, shoot
from sal_ros.simulation.workplaces import Workplace, random_workplace

STEP = 0.133  # seconds between frames
FOCAL_RANGE = (330, 450, 650)  # the least, likeliest and greatest focal length in pixels
ARM_SHARE = 0.55  # the probability that each arm is in the clip
HOLDING_SHARE = 0.5  # the probability that a hand holds something
CHEST_SHARE = 0.2  # the probability that the wearer's chest is in the clip
LARGEST_HELD = 0.3  # metres


class Swing(NamedTuple):
    """A sinusoidal motion along each of the three axes."""

    amplitudes: np.ndarray  # metres
    rates: np.ndarray  # radians a second

    @classmethod
    def random(cls, rng: Generator, size: float) -> "Swing":
        """Return a motion whose amplitudes have a standard deviation of `size` metres."""
        return cls(rng.normal(0, size, 3), rng.uniform(0.6, 2.6, 3))

    def at(self, time: float) -> np.ndarray:
        """Return the displacement in metres after `time` seconds."""
        return self.amplitudes * np.sin(self.rates * time)


def _hand(rng: Generator, side: int, curl: float) -> Mesh:
    """Return a hand with its wrist at the origin, fingers along +z and palm to `-side` in x."""
    parts = [cushion((-0.016, -0.042, -0.01), (0.016, 0.042, 0.1), 0.7)]
    for y in np.linspace(-0.031, 0.031, 4):
        joint, bend = np.array([0, y, 0.09]), curl * rng.uniform(0.6, 1.3)
        for number, length in enumerate((0.042, 0.026, 0.021), 1):
            way = np.array([-side * np.sin(number * bend), 4 * y, np.cos(number * bend)])
            parts.append(limb(joint, joint := joint + length * way, 0.0098, 0.0085))
    knuckle = rng.normal((-side * 0.03, -0.055, 0.06), 0.008)
    tip = knuckle + rng.normal((-side * 0.025, -0.005, 0.04), 0.01)
    parts += [limb(np.array([0, -0.02, 0.02]), knuckle, 0.019, 0.012)]
    return join([*parts, limb(knuckle, tip, 0.012, 0.009)])


def _arm(rng: Generator, assets: Assets, side: int, skin: Material, cloth: Material) -> list[Body]:
    """Return an arm, and perhaps the thing in its hand, in the camera's frame."""
    wrist = rng.uniform((-0.08, -0.08, 0.28), (0.25, 0.2, 0.52)) * (side, 1, 1)
    elbow = rng.normal((0.2 * side, 0.3, 0.16), 0.04)
    way = (wrist - elbow) / np.linalg.norm(wrist - elbow)
    elbow, shoulder = wrist - 0.27 * way, np.array([0.2 * side, 0.25, -0.05])
    turn = look_at((0, 0, 0), rng.normal(way, 0.25)[[0, 2, 1]] * (1, 1, -1))[:3, :3]
    turn = turn[[0, 2, 1]] * [[1], [-1], [1]]  # `look_at` has z up, and the camera -y.
    turn = turn @ Rotation.from_rotvec((0, 0, -side * rng.uniform(-0.3, 1.6))).as_matrix()
    is_holding, build = rng.random() < HOLDING_SHARE, rng.uniform(0.85, 1.2)
    hand = _hand(rng, side, rng.uniform(0.05, 0.6 if is_holding else 1.1)).turned(turn).moved(wrist)
    cuff = elbow + rng.choice([0.05, rng.uniform(0.1, 0.9)]) * (wrist - elbow)
    sleeve = limb(shoulder, elbow, 0.06, 0.055) + limb(elbow, cuff, 0.055, 0.046)
    bare = hand + limb(elbow, wrist, 0.043 * build, 0.025 * build)
    arm = Body(bare, skin, False, is_person=True, details=((creased(rng, sleeve), cloth),))
    thing = things.pick(rng, assets, GROCERIES if rng.random() < 0.6 else ON_WORKTOPS)
    size = np.subtract(*thing.bounds[::-1])
    if not is_holding or size.max() > LARGEST_HELD:
        return [arm]
    thing = thing.moved(-thing.center).rotated("x", rng.normal(2, 0.45))
    grip = wrist + turn @ (-side * (0.012 + size[0] / 2), 0, 0.09) - (0, rng.random() * 0.04, 0)
    return [arm, thing.rotated("z", rng.normal(0, 0.4)).moved(grip)]


def _body_parts(rng: Generator, assets: Assets) -> list[tuple[list[Body], Swing]]:
    """Return the wearer's visible parts in the camera's frame, in groups that move together."""
    tone = (DARK_SKIN + (LIGHT_SKIN - DARK_SKIN) * np.sqrt(rng.random())) * rng.normal(1, 0.04, 3)
    skin = Material(materials.grained(rng, tuple(tone.clip(0, 255)), 0.04), rng.uniform(0, 0.2))
    cloth = materials.patterned(rng) if rng.random() < 0.6 else materials.object_material(rng)
    cloth = Material(cloth.texture, 0.0)
    groups = [
        (_arm(rng, assets, side, skin, cloth), Swing.random(rng, 0.07))
        for side in (-1, 1)
        if rng.random() < ARM_SHARE
    ]
    if rng.random() < CHEST_SHARE:
        chest = cushion((-0.2, 0, 0.1), (0.2, 0.3, 0.5), 0.7).moved((0, rng.uniform(0.16, 0.26), 0))
        body = Body(creased(rng, chest).tiled(0.15), cloth, False, is_person=True)
        groups.append(([body], Swing.random(rng, 0.015)))
    return groups


def _random_sensor(rng: Generator) -> Sensor:
    """Return a random head-worn camera, which exposes better than a depth camera does."""
    return replace(
        Sensor.random(rng),
        gain=tuple(rng.uniform(0.7, 1.15) * rng.uniform(0.92, 1.08, 3)),
        color_noise=rng.uniform(0.5, 3),
        contrast=rng.uniform(0.7, 1.2),
    )


def _film(
    rng: Generator, place: Workplace, count: int, assets: Assets, zoom: float
) -> Iterator[Shot]:
    target = rng.normal(0, (0.2, 0.06, 0.1))
    way = direction(rng.normal(0, 0.3), rng.uniform(*place.elevations))
    eye, roll = target * 0.5 + rng.triangular(0.55, 0.7, 1.3) * way, rng.normal(0, 0.17)
    light = tuple(2.2 * direction(rng.uniform(-1, 1), rng.uniform(0.3, 1.4)))
    ambient, focal = rng.uniform(0.3, 0.85), rng.triangular(*FOCAL_RANGE)
    sensor = _random_sensor(rng).zoomed(zoom)
    head, gaze = (Swing.random(rng, size * rng.choice([0.1, 1, 1, 1.5])) for size in (0.07, 0.16))
    body_parts = _body_parts(rng, assets)
    for time in STEP * np.arange(count):
        pose = look_at(eye + head.at(time), target + gaze.at(time), roll)
        wearer = [
            body.moved(swing.at(time)).placed(pose) for group, swing in body_parts for body in group
        ]
        scene = Scene(place.bodies + wearer, light, ambient)
        yield shoot(Renderer(scene), pose, sensor, focal, zoom, rng)


def first_person_clips(
    seed: int, clips: int, count: int, assets: Assets = NO_ASSETS, zoom: float = 1.0
) -> Iterator[list[Shot]]:
    """Yield clips of `count` frames at one random workplace, each by another wearer and camera."""
    rng = np.random.default_rng(seed)
    place = random_workplace(rng, assets)
    for _ in range(clips):
        yield list(_film(rng, place, count, assets, zoom))
