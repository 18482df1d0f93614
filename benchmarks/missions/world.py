"""A table with things on it, a camera, and a localiser, all of which events may change."""

import dataclasses
from collections import deque
from typing import NamedTuple

import numpy as np

from sal_ros import Frame
from sal_ros.simulation import materials, rooms, shapes
from sal_ros.simulation.materials import Material
from sal_ros.simulation.render import Renderer, Rendering
from sal_ros.simulation.scene import Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor

HEIGHT, WIDTH, FOCAL = (
    240,
    320,
    290.0,
)  # pixels; rendered directly at the size of the detector's grid
NEAREST = 0.2  # metres, within which the sensor measures nothing
PERIOD = 100_000_000  # ns
TABLE = (0.6, 0.42)  # metres: half its width and depth
REACH = np.array([0.36, 0.22])  # metres: half the width and depth of the area where things stand
CLEARANCE = 0.05  # metres between two things


class Moment(NamedTuple):
    """A mission's frame with its ground truth."""

    frame: Frame
    labels: np.ndarray  # HxW: the number of each pixel's thing, or 0
    pose: np.ndarray  # the true 4x4 camera-to-world pose
    things: dict[int, Body]  # the things on the table or in a hand, by number


class World:
    """A mission's state: the things, the camera, the light and the errors of the given poses."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        wood = Material(materials.grained(rng, materials.random_color(rng, 0.3), 0.08))
        self._room = rooms.table(*TABLE, wood) + rooms.walls(rng, -0.75, 1.3, 1.8)
        self.things: dict[int, Body] = {}
        self.visitors: list[Body] = []  # bodies that are no things, such as people
        self.bearing, self.elevation, self.distance = rng.uniform((-0.5, 0.55, 1), (0.5, 0.75, 1.2))
        self.pan = 0.0  # radians by which the camera looks away from the table
        self.roll = rng.choice([0, 0, 0, np.pi / 2, np.pi])
        self.light = np.ones(3)
        self.has_poses = bool(rng.random() < 0.6)
        self.localisation = np.eye(4)  # from the true world to that of the given poses
        self.pose_lag: int | None = 0  # frames by which poses are late; None if they have stalled
        self.stamp_ns = 10**12
        self._poses: deque[tuple[int, np.ndarray]] = deque(maxlen=20)
        self._sensor, self._count = Sensor().zoomed(0.5), 0
        self._shown: tuple[list[Body], Renderer] | None = None
        self._rendered: tuple[Renderer, np.ndarray, Rendering] | None = None
        for _ in range(rng.integers(3, 6)):
            self.put(self.random_thing())

    @property
    def pose(self) -> np.ndarray:
        """The camera's true 4x4 camera-to-world pose."""
        level = np.cos(self.elevation)
        way = level * np.sin(self.bearing), -level * np.cos(self.bearing), np.sin(self.elevation)
        eye, turn = self.distance * np.array(way), self.bearing + self.pan
        ahead = -level * np.sin(turn), level * np.cos(turn), -np.sin(self.elevation)
        return look_at(eye, eye + ahead, self.roll)

    def random_thing(self) -> Body:
        """Return a random box, cylinder or bowl that rests on the origin."""
        rng = self.rng
        meshes = [
            shapes.box(*rng.uniform((0.08, 0.04, 0.08), (0.15, 0.07, 0.18))),
            shapes.box(*rng.uniform((0.1, 0.06, 0.03), (0.16, 0.1, 0.06))),
            shapes.cylinder(*rng.uniform((0.03, 0.08), (0.045, 0.16))),
            shapes.bowl(*rng.uniform((0.055, 0.05), (0.08, 0.07))),
        ]
        color = materials.random_color(rng, 0.75)
        texture = materials.printed(rng, color) if rng.random() < 0.5 else materials.plain(color)
        mesh = meshes[rng.integers(len(meshes))].rotated("z", rng.uniform(0, np.pi))
        return Body(mesh, Material(texture, 0.2)).grounded()

    def free_place(self, body: Body, but: int | None = None) -> np.ndarray | None:
        """Return a random place on the table with room for `body`, or None if none is found.

        The thing with the number `but` does not count as an obstacle.
        """
        others = [each for number, each in self.things.items() if number != but]
        for place in self.rng.uniform(-REACH, REACH, (200, 2)):
            gaps = [np.linalg.norm(each.center[:2] - place) - _radius(each) for each in others]
            if min(gaps, default=1) > _radius(body) + CLEARANCE:
                return np.append(place, 0)
        return None

    def put(self, body: Body, place: np.ndarray | None = None) -> None:
        """Add `body` as a new thing at `place`, or else at a free place if there is one."""
        if (place := self.free_place(body) if place is None else place) is not None:
            self._count += 1
            self.things[self._count] = body.grounded().moved(place)

    def shoot(self) -> Moment:
        """Advance the clock by one frame, and return that frame with its ground truth."""
        pose, things = self.pose, dict(self.things)
        rendering = self._render([*things.values(), *self.visitors, *self._room], pose)
        color = np.minimum(self._sensor.color(rendering, self.rng) * self.light, 255)
        depth = self._sensor.depth(rendering, self.rng)
        depth[depth < NEAREST] = np.nan
        self.stamp_ns += PERIOD
        self._poses.appendleft((self.stamp_ns, self.localisation @ pose))
        frame = Frame(
            color.astype(np.uint8), depth, rendering.camera, self.stamp_ns, world_frame="map"
        )
        if self.has_poses and self.pose_lag == 0:
            frame = dataclasses.replace(frame, pose=self._poses[0][1])
        elif self.has_poses and self.pose_lag:
            frame = dataclasses.replace(frame, late_pose=self._poses[self.pose_lag])
        labels = np.array([0, *things], np.uint8)[rendering.labels.clip(0)]
        return Moment(frame, labels, pose, things)

    def _render(self, bodies: list[Body], pose: np.ndarray) -> Rendering:
        """Render the bodies, or reuse the last rendering if neither they nor the pose changed."""
        if not self._shown or [*map(id, self._shown[0])] != [*map(id, bodies)]:
            self._shown = bodies, Renderer(Scene(bodies))
        renderer, last = self._shown[1], self._rendered
        if not (last and last[0] is renderer and np.array_equal(last[1], pose)):
            last = self._rendered = renderer, pose, renderer.render(pose, FOCAL, HEIGHT, WIDTH)
        return last[2]


def _radius(body: Body) -> float:
    return float(np.linalg.norm(body.mesh.corners[..., :2] - body.center[:2], axis=-1).max())
