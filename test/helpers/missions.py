"""A mission's world with a `Discovery` watching it, for stories that a test tells itself."""

import dataclasses

import numpy as np

from benchmarks.missions.world import World
from helpers.masks import covering_id
from helpers.stage import BLUE, GREEN, RED, YELLOW, can, carton
from sal_ros import Config, Discovery
from sal_ros.data.candidate import State
from sal_ros.geometry.box import transform


def four_things(seed=2):
    """An upright camera stands before them. They are numbered from 1."""
    world = World(seed)
    world.bearing, world.elevation, world.distance, world.roll = 0.0, 0.6, 1.0, 0.0
    world.things = {
        1: can(RED, -0.22, -0.08),
        2: carton(GREEN, -0.03, 0.16),
        3: can(BLUE, 0.24, 0.05),
        4: carton(YELLOW, 0.08, -0.2),
    }
    return world


class Mission:
    def __init__(self, has_poses=False, seed=2, **settings):
        self.world = four_things(seed)
        self.world.has_poses = has_poses
        self.discovery = Discovery(Config().updated(settings))
        self.results = []
        self.alter = lambda frame: frame

    def play(self, *events):
        for event in events:
            for _ in event(self.world):
                self.wait(1)

    def wait(self, frames):
        """Returns the things' ids in the last one."""
        for _ in range(frames):
            self.moment = self.world.shoot()
            self.results.append(self.discovery.process(self.alter(self.moment.frame)))
        labels = self.results[-1].labels
        truths = {n: self.moment.labels == n for n in self.world.things} if labels.size else {}
        return {n: covering_id(mask, labels) for n, mask in truths.items() if mask.any()}

    def give(self, change):
        """From now on, the poses are `change` of the true ones."""
        self.alter = lambda frame: dataclasses.replace(frame, pose=change(frame.pose))

    @property
    def candidates(self):
        return {each.id: each for each in self.discovery.candidates()}

    @property
    def present(self):
        return {id for id, each in self.candidates.items() if each.state is not State.GONE}

    def misplacement(self, ids):
        """The most metres between a thing and its candidate, as seen from the camera."""
        result, candidates = self.results[-1], self.candidates
        to_truth = self.moment.pose @ np.linalg.inv(result.pose)
        assert {candidates[id].box.frame_id for id in ids.values()} == {result.world_frame}
        return max(
            np.linalg.norm(
                transform(to_truth, candidates[id].box.center) - self.world.things[n].center
            )
            for n, id in ids.items()
        )

    def assert_inventory(self, ids, tolerance=0.02):
        assert self.present == set(ids.values()) and len(self.present) == len(ids)
        assert self.misplacement(ids) < tolerance
