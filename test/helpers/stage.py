"""Small simulated stories for the tracker, with each object's ids noted along the way."""

import dataclasses
from collections import defaultdict

import numpy as np

from helpers.masks import covering_id
from sal_ros import Discovery
from sal_ros.simulation import materials, shapes
from sal_ros.simulation.materials import Material
from sal_ros.simulation.scene import Body, Scene, look_at
from sal_ros.simulation.shots import film, table_top

ROOM = [body for body in table_top().bodies if not body.is_object]
RED, GREEN, BLUE, YELLOW = (200, 40, 40), (40, 160, 70), (50, 80, 200), (230, 210, 50)


def thing(mesh, color, x, y):
    texture = (
        materials.printed(np.random.default_rng(sum(color)), color) // 4
        + materials.plain(color) // 4 * 3
    )
    return Body(mesh.moved((x, y, 0)), Material(texture))


def can(color, x, y):
    return thing(shapes.cylinder(0.035, 0.12), color, x, y)


def carton(color, x, y):
    return thing(shapes.box(0.14, 0.06, 0.18), color, x, y)


def view_from(degrees, target=(0, 0, 0.05)):
    bearing = np.radians(degrees)
    return look_at((0.75 * np.sin(bearing), -0.75 * np.cos(bearing), 0.55), target)


class Stage:
    def __init__(self, config=None, give_poses=False):
        self.discovery = Discovery(config)
        self.ids = defaultdict(list)  # by the object's name
        self.results = []
        self.seconds = 0.0
        self._give_poses = give_poses

    def play(self, objects, poses, sensor=None, repeat=1):
        """`objects` maps names to bodies."""
        for shot in film(Scene([*objects.values(), *ROOM]), poses, sensor, seed=len(self.results)):
            for _ in range(repeat):
                result = self.show(
                    dataclasses.replace(shot.frame, pose=shot.pose if self._give_poses else None)
                )
            for number, name in enumerate(objects, 1):
                truth = shot.labels == number
                if truth.sum() > 400 and (id := covering_id(truth, result.labels)):
                    self.ids[name].append(id)

    def show(self, frame):
        self.seconds += 0.1
        self.results.append(
            self.discovery.process(dataclasses.replace(frame, stamp_ns=round(self.seconds * 1e9)))
        )
        return self.results[-1]

    def candidate(self, name):
        """The one candidate that has an object's ids in at least nineteen frames out of twenty."""
        (found,) = [
            c
            for c in self.discovery.candidates()
            if np.isin(self.ids[name], [c.id, *c.merged]).mean() >= 0.95
        ]
        return found

    def assert_one_candidate_each(self, objects):
        assert (
            len({self.candidate(name).id for name in objects})
            == len(self.discovery.candidates())
            == len(objects)
        )
