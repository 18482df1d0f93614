import numpy as np
from nodes.rig import RemoteDiscovery, xyz

from helpers.missions import four_things
from sal_ros.geometry.box import transform

TOLERANCE = 0.03  # metres


class Patrol:
    """A robot in a world that the test changes, with a node that sees each frame."""

    def __init__(self, node, robot):
        self.node, self.robot, self.world = node, robot, four_things()
        robot.delay, robot.localisation = 0, np.eye(4)

    @classmethod
    def of(cls, graph, process, robot):
        return cls(RemoteDiscovery(graph, "/discovery", process), robot)

    def begin(self):
        self.look(1)
        self.robot.film_until(lambda: self.node.figure("pose_source") == "tf")
        self.robot.drain(self.node.proposals)
        self.node.reset()
        self.look(10)
        return self.ids()

    def look(self, frames):
        self.robot.show(self.world.shoot())
        for _ in range(frames):
            self.robot.next_on(self.node.proposals)

    def ids(self):
        """By the things' numbers. Each must be listed once, in its place, and nothing else."""
        listing, ids = self.node.listing(), {}
        assert listing.header.frame_id == "map"
        present = [each for each in listing.candidates if each.state != each.GONE]
        assert len(present) == len(self.world.things)
        for number, thing in self.world.things.items():
            place = transform(self.robot.localisation, thing.center)
            (ids[number],) = [
                each.id
                for each in present
                if each.box.valid
                and np.linalg.norm(xyz(each.box.center.position) - place) < TOLERANCE
            ]
        return ids
