"""A simulated flat of three rooms in a row, and a robot with a camera that drives through it."""

import numpy as np
from scipy.spatial.transform import Rotation

from helpers.stage import BLUE, GREEN, RED, YELLOW, thing
from sal_ros import Frame
from sal_ros.geometry.box import transform
from sal_ros.simulation import materials, shapes
from sal_ros.simulation.materials import Material
from sal_ros.simulation.mesh import cuboid, join
from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import Body, Scene, look_at
from sal_ros.simulation.sensor import Sensor

HEIGHT, WIDTH, FOCAL = 240, 320, 262.5
PERIOD = 250_000_000  # ns, so that every frame is detected
STEP, TURN = 0.15, 0.25  # metres and radians a frame
RADIUS = 0.25  # of the robot
ROOMS = (0.0, 2.6, 5.2)  # the x of each room's middle; the doors are in line, at y = 0
TABLE_Y, LEVEL = -1.15, 0.6


def mount(pan):
    """Return the pose on the base of a camera that is turned left by `pan` radians, and down."""
    eye = np.array([0.15, -0.05, 1.15])
    return look_at(eye, eye + np.array([np.cos(pan), np.sin(pan), -0.45]))


def base_pose(x, y, heading):
    pose = np.eye(4)
    pose[:3, :3], pose[:2, 3] = Rotation.from_euler("z", heading).as_matrix(), (x, y)
    return pose


def place_of(pose):
    """Return x, y and the heading of a base's 4x4 pose."""
    return np.array([*pose[:2, 3], np.arctan2(pose[1, 0], pose[0, 0])])


class Flat:
    """Each room has a table. That of the last room is bare."""

    def __init__(self):
        rng, west, east = np.random.default_rng(3), ROOMS[0] - 1.3, ROOMS[-1] + 1.3
        walls = [((west, y, 0), (east, y + 0.1, 2.4)) for y in (-2.1, 1.2)]
        walls += [((x - 0.05, -2.1, 0), (x + 0.05, 1.3, 2.4)) for x in (west, east)]
        for x in np.add(ROOMS[1:], -1.3):
            walls += [((x - 0.05, a, 0), (x + 0.05, b, 2.4)) for a, b in [(-2.1, -0.6), (0.6, 1.3)]]
        tops = [
            ((x - 0.6, TABLE_Y - 0.35, LEVEL - 0.04), (x + 0.6, TABLE_Y + 0.35, LEVEL))
            for x in ROOMS
        ]
        self._obstacles = np.array(walls + tops)[..., :2]

        def fitted(meshes, color):
            material = Material(materials.grained(rng, color, 0.08))
            return Body(join(meshes), material, is_object=False)

        self._fittings = [fitted([cuboid((west, -2.1, -0.1), (east, 1.3, 0))], (120, 110, 100))]
        self._fittings += [fitted([cuboid(*each)], rng.uniform(160, 210, 3)) for each in walls]
        for low, high in tops:
            leg = shapes.box(0.05, 0.05, low[2])
            xs, ys = (low[0] + 0.05, high[0] - 0.05), (low[1] + 0.05, high[1] - 0.05)
            legs = [leg.moved((x, y, 0)) for x in xs for y in ys]
            self._fittings.append(fitted([cuboid(low, high), *legs], (170, 125, 85)))
        self.things = {}
        bowl = Body(shapes.bowl(0.12, 0.1), Material(materials.plain((235, 235, 240)), 0.25))
        self.put("bowl", 0, 0.25, bowl)
        self.put("red can", 0, -0.25, thing(shapes.cylinder(0.05, 0.18), RED, 0, 0))
        self.put("green carton", 1, -0.35, thing(shapes.box(0.16, 0.08, 0.22), GREEN, 0, 0))
        self.put("blue can", 1, 0.0, thing(shapes.cylinder(0.055, 0.15), BLUE, 0, 0))
        self.put("yellow carton", 1, 0.35, thing(shapes.box(0.18, 0.1, 0.12), YELLOW, 0, 0))

    def put(self, name, room, along, body=None):
        """Stand a thing on a room's table."""
        body = body or self.things[name]
        x, y, _ = body.center
        offset = ROOMS[room] + along - x, TABLE_Y - y, LEVEL - body.bounds[0][2]
        self.things[name], self._renderer = body.moved(offset), None

    def take(self, name):
        del self.things[name]
        self._renderer = None

    def render(self, camera_pose):
        if not self._renderer:
            bodies = [*self.things.values(), *self._fittings]
            self._renderer = Renderer(Scene(bodies, light=(3.0, 3.0, 40.0), ambient=0.7, beam=0.4))
        return self._renderer.render(camera_pose, FOCAL, HEIGHT, WIDTH)

    def is_free(self, x, y):
        low, high = self._obstacles.transpose(1, 0, 2)
        return np.linalg.norm(np.clip((x, y), low, high) - (x, y), axis=1).min() > RADIUS

    def name_at(self, point):
        """Return the name of the one thing that is within 10 cm of a point."""
        (name,) = (
            n for n, body in self.things.items() if np.linalg.norm(body.center - point) < 0.1
        )
        return name


class Rover:
    """Hands each frame to `take`. Its camera looks to the right, unless `mount` is changed."""

    def __init__(self, take, flat=None):
        self.flat, self.mount, self.take = flat or Flat(), mount(-np.pi / 2), take
        self.place, self.path = np.array([-0.6, 0.0, 0.0]), []
        self.stamp, self.rng = 10**12, np.random.default_rng(0)

    @property
    def camera_pose(self):
        return base_pose(*self.place) @ self.mount

    def wait(self, frames):
        sensor, view = Sensor().zoomed(0.5), self.flat.render(self.camera_pose)
        assert self.flat.is_free(*self.place[:2])
        self.path.append(self.place[:2])
        for _ in range(frames):
            self.stamp += PERIOD
            images = sensor.color(view, self.rng), sensor.depth(view, self.rng)
            where = {"pose": self.camera_pose, "world_frame": "map", "mount": self.mount}
            self.take(Frame(*images, view.camera, self.stamp, **where))

    def drive(self, x, y=0.0, heading=0.0):
        """Go in a straight line, forwards or backwards, and then turn on the spot."""
        if np.hypot(x - self.place[0], y - self.place[1]) > STEP:
            self._move((*self.place[:2], 0.0))
        self._move((x, y, self.place[2]))
        self._move((x, y, heading))

    def _move(self, place):
        way = np.subtract(place, self.place)
        way[2] = np.angle(np.exp(1j * way[2]))
        count = int(np.ceil(max(np.hypot(*way[:2]) / STEP, abs(way[2]) / TURN) - 1e-6))
        for _ in range(count):
            self.place = self.place + way / count
            self.wait(1)

    def has_stood_at(self, x, y):
        return np.linalg.norm(np.subtract(self.path, (x, y)), axis=1).min() < 0.03

    def bearing_of(self, name):
        """Return by how many radians a thing that shows in the image is right of its middle."""
        number = [*self.flat.things].index(name) + 1
        assert (self.flat.render(self.camera_pose).labels == number).sum() > 200
        x, _, z = transform(np.linalg.inv(self.camera_pose), self.flat.things[name].center)
        return np.arctan2(x, z)
