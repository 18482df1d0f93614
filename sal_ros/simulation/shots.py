"""Simulated frames with their ground truth: random stills, and the demo's sequence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sal_ros.data.frame import Frame
from sal_ros.errors import InputError
from sal_ros.simulation import materials, rooms, shapes
from sal_ros.simulation.clutter import clutter
from sal_ros.simulation.distractions import distractions
from sal_ros.simulation.interiors import random_interior
from sal_ros.simulation.materials import Material
from sal_ros.simulation.offices import random_office
from sal_ros.simulation.piles import piles
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import NO_ASSETS, Assets, Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor, SensorMaker

HEIGHT, WIDTH = 480, 640
FOCAL = 540.0  # pixels
FOCAL_RANGE = (350, 560, 700)  # random cameras' least, likeliest and greatest focal length
DISTRACTED_EVERY = 4  # One close view in so many gets `distractions`.
MIRRORING_SHARE = 0.2  # the share of piled stills in which the room's surfaces reflect
SHORT_RANGE_SHARE = 0.3  # the share of piled stills whose sensor has a short depth range
STILL_SHARE = 0.15  # the share of walks through rooms in which the camera stands still


@dataclass(frozen=True)
class Shot:
    """A simulated frame with its ground truth. The frame itself has no pose."""

    frame: Frame
    labels: np.ndarray  # HxW: objects from 1 up, parts of the room from -1 down
    pose: np.ndarray  # 4x4 camera-to-world
    people: tuple[int, ...] = ()  # the people's labels, which are negative like the room's


def film(
    scene: Scene,
    poses: Iterable[np.ndarray],
    sensor: Sensor | None = None,
    focal: float = FOCAL,
    seed: int = 0,
    zoom: float = 1.0,
) -> Iterator[Shot]:
    """Yield a shot of the scene from each 4x4 camera-to-world pose.

    `seed` sets the sensor's noise. `zoom` scales the 640x480 image together with `focal`.
    """
    rng, renderer, sensor = np.random.default_rng(seed), Renderer(scene), sensor or Sensor()
    for pose in poses:
        yield shoot(renderer, pose, sensor, focal, zoom, rng)


def shoot(
    renderer: Renderer, pose: np.ndarray, sensor: Sensor, focal: float, zoom: float, rng: Generator
) -> Shot:
    """Render one shot from `pose`, at `zoom` times 640x480, and add the sensor's noise."""
    rendering = renderer.render(pose, zoom * focal, round(zoom * HEIGHT), round(zoom * WIDTH))
    frame = Frame(sensor.color(rendering, rng), sensor.depth(rendering, rng), rendering.camera)
    return Shot(frame, rendering.labels, pose, renderer.scene.people)


def room_stills(
    seed: int,
    count: int,
    assets: Assets = NO_ASSETS,
    zoom: float = 1.0,
    sensors: SensorMaker = Sensor.random_imperfect,
) -> Iterator[Shot]:
    """Yield shots of one random room from random places, each through another camera."""
    rng = np.random.default_rng(seed)
    interior = random_interior(rng, assets)
    renderer = Renderer(interior.scene)
    for _ in range(count):
        sensor, focal = sensors(rng).zoomed(zoom), rng.triangular(*FOCAL_RANGE)
        yield shoot(renderer, interior.viewpoint(rng), sensor, focal, zoom, rng)


def room_walk(
    seed: int,
    count: int,
    assets: Assets = NO_ASSETS,
    zoom: float = 1.0,
    sensors: SensorMaker = Sensor.random_imperfect,
) -> Iterator[Shot]:
    """Return up to `count` shots, five a second, of a walk through a random room.

    In some walks the camera stands still.
    """
    rng = np.random.default_rng(seed)
    interior = random_interior(rng, assets)
    poses = list(interior.walk(rng, count, pace=rng.uniform(0.4, 1.3)))
    poses = [pose for pose in poses if interior.is_free(pose[:3, 3])]  # Somebody may be in the way.
    if rng.random() < STILL_SHARE or not poses:
        poses = [interior.viewpoint(rng)] * count
    sensor, focal = sensors(rng).zoomed(zoom), rng.triangular(*FOCAL_RANGE)
    return film(interior.scene, poses, sensor, focal, seed, zoom)


def desk_shots(
    seed: int, count: int, assets: Assets, zoom: float, sensors: SensorMaker, is_walk: bool = False
) -> Iterator[Shot]:
    """Yield close shots of one random desk: a walk through one camera, or stills through many."""
    rng = np.random.default_rng(seed)
    office = random_office(rng, assets)
    renderer = Renderer(office.scene)
    poses = office.walk(rng, count) if is_walk else [office.viewpoint(rng) for _ in range(count)]
    for number, pose in enumerate(poses):
        if not (number and is_walk):
            sensor, focal = sensors(rng).zoomed(zoom), rng.triangular(*FOCAL_RANGE)
        yield shoot(renderer, pose, sensor, focal, zoom, rng)


def random_still(seed: int, assets: Assets = NO_ASSETS, zoom: float = 1.0) -> Shot:
    """Return a close view of random clutter, through a random camera."""
    return close_walk(seed, 1, assets, zoom)[0]


def close_walk(
    seed: int,
    count: int,
    assets: Assets = NO_ASSETS,
    zoom: float = 1.0,
    is_piled: bool = False,
    sensors: SensorMaker = Sensor.random,
) -> list[Shot]:
    """Return `count` shots of a camera that swings about random clutter, or about piles.

    Piles are towers and packed rows, at times with reflections or little depth.
    """
    rng = np.random.default_rng(seed)
    room = rooms.random_room(rng)
    most = 26 // len(room.supports)
    objects: list[Body] = []
    for support in room.supports:
        if is_piled:
            objects += piles(rng, support, assets)
        else:
            objects += clutter(rng, support, int(rng.integers(2, most)), assets)
    if is_piled and rng.random() < MIRRORING_SHARE:
        room = room._replace(bodies=[_polished(body) for body in room.bodies])
    if seed % DISTRACTED_EVERY == 0:
        objects += distractions(rng, room)
    distance = np.exp(rng.triangular(np.log(0.35), np.log(0.95), np.log(1.6 if is_piled else 3.5)))
    bearing, elevation = rng.uniform(-1, 1) * room.opening, rng.triangular(0.15, 0.55, 1.3)
    target = rng.normal((0, 0, 0.05), (0.2 * distance, 0.06, 0.05))
    light = 2 * direction(rng.uniform(-1.2, 0.3), rng.uniform(0.5, 1.4))
    scene = Scene(room.bodies + objects, tuple(light), ambient=rng.uniform(0.35, 0.85))
    roll = rng.normal(0, rng.choice([0.08, 0.08, 0.4]))
    sensor, focal = sensors(rng).zoomed(zoom), rng.triangular(*FOCAL_RANGE)
    if is_piled and rng.random() < SHORT_RANGE_SHARE:
        sensor = replace(sensor, max_range=distance * rng.uniform(1.2, 2))
    poses = []
    for share in np.linspace(0, rng.choice([0, 1, 1, 2]), count):
        eye = target + distance * direction(bearing * (1 - share), elevation)
        eye[0] = min(eye[0], room.supports[0].half_width - 0.05)  # A wall may stand beyond that.
        eye[2] = max(eye[2], 0.3)  # clear of the clutter
        poses.append(look_at(eye, target * (1 - share, 1, 1), roll))
    try:
        return list(film(scene, poses, sensor, focal, seed, zoom))
    except InputError:  # The camera has ended up inside the furniture.
        return close_walk(int(rng.integers(2**32, 2**62)), count, assets, zoom, is_piled, sensors)


def _polished(body: Body) -> Body:
    material = replace(body.material, mirror=0.8, dropout=body.material.dropout + 0.3)
    return body if body.is_object else replace(body, material=material)


def table_top() -> Scene:
    """Return the demo's scene: two boxes, two cylinders and two bowls on a wooden table."""
    rng = np.random.default_rng(4)
    placed = [
        (shapes.box(0.17, 0.06, 0.24).rotated("z", 0.3), (-0.2, 0.16), (205, 50, 45), True),
        (shapes.box(0.16, 0.11, 0.05).rotated("z", -0.4), (0.03, -0.17), (45, 90, 190), True),
        (shapes.cylinder(0.035, 0.13), (-0.03, 0.03), (50, 160, 80), True),
        (shapes.cylinder(0.045, 0.2), (0.13, 0.19), (240, 200, 50), True),
        (shapes.bowl(0.085, 0.07), (0.25, -0.02), (235, 235, 240), False),
        (shapes.bowl(0.065, 0.06), (-0.24, -0.1), (60, 175, 190), False),
    ]
    objects = [
        Body(
            mesh.moved((x, y, 0)),
            Material(materials.printed(rng, color) if has_print else materials.plain(color), 0.25),
        )
        for mesh, (x, y), color, has_print in placed
    ]
    wood = Material(materials.grained(rng, (190, 145, 100), 0.06))
    paint = Material(materials.grained(rng, (175, 180, 185), 0.03))
    walls = [Body(wall.mesh, paint, is_object=False) for wall in rooms.walls(rng, -0.75, 1.2)]
    return Scene(objects + rooms.table(0.6, 0.42, wood) + walls)


def orbit(count: int, sweep: float = 1.4) -> list[np.ndarray]:
    """Return `count` poses of a hand-held camera that walks `sweep` radians around the origin."""
    return [
        look_at(
            0.95 * direction(bearing, 0.65 + 0.07 * np.sin(3 * bearing)),
            target=(0.06 * np.sin(2 * bearing), 0, 0.05),
            roll=0.04 * np.sin(5 * bearing),
        )
        for bearing in np.linspace(-sweep / 2, sweep / 2, count)
    ]


def direction(bearing: float, elevation: float) -> np.ndarray:
    """Return the unit vector `bearing` radians from -y towards +x, and `elevation` upwards."""
    level = np.cos(elevation)
    return np.array([level * np.sin(bearing), -level * np.cos(bearing), np.sin(elevation)])
