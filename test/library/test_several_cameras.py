"""Cameras with poses in one frame share a map."""

import dataclasses

import numpy as np
import pytest

from helpers.masks import covering_id
from helpers.missions import four_things
from helpers.stage import BLUE, RED, thing
from sal_ros import Discovery, Frame, InputError
from sal_ros.data.candidate import State
from sal_ros.simulation import shapes
from sal_ros.simulation.scene import Body


class Cell:
    """Two fixed cameras, the second of which is a little off its calibration."""

    def __init__(self, degrees):
        self.discovery, self.worlds = Discovery(), {"front": four_things(), "side": four_things()}
        self.things = self.worlds["side"].things = self.worlds["front"].things
        for world in self.worlds.values():
            world.has_poses = True
        self.worlds["side"].bearing = np.radians(degrees)
        self.worlds["side"].localisation[:3, 3] = 0.005, -0.004, 0.002

    def wait(self, frames, cameras=("front", "side")):
        """Returns each camera's ids for the things that it has found in its last frame."""
        ids = {}
        for _ in range(frames):
            for name, world in self.worlds.items():
                moment = world.shoot()
                if name in cameras:
                    result = self.discovery.process(
                        dataclasses.replace(moment.frame, camera_name=name)
                    )
                    shown = {n: mask for n in self.things if (mask := moment.labels == n).any()}
                    found = {n: covering_id(mask, result.labels) for n, mask in shown.items()}
                    ids[name] = {number: id for number, id in found.items() if id}
        return ids

    def states(self):
        return {each.id: each.state for each in self.discovery.candidates()}


@pytest.mark.parametrize("degrees", [70, 180])
def test_an_object_has_one_id_and_one_tight_box(degrees):
    cell = Cell(degrees)
    ids = cell.wait(15)
    assert ids["front"].items() >= ids["side"].items() and len(ids["side"]) >= 3
    assert cell.states() == dict.fromkeys(ids["front"].values(), State.VISIBLE)
    for number, size in {1: (0.07, 0.07, 0.12), 2: (0.14, 0.06, 0.18)}.items():
        box = cell.discovery.candidate(ids["front"][number]).box
        assert box.center == pytest.approx(cell.things[number].center, abs=0.012)
        assert box.size == pytest.approx(size, abs=0.015)


def test_two_sides_of_other_colours_are_one_object():
    cell, half = Cell(180), shapes.box(0.16, 0.03, 0.16)
    red, blue = thing(half, RED, 0, -0.015), thing(half, BLUE, 0, 0.015)
    cell.things.clear()
    cell.things[1] = Body.of((red.mesh, red.material), (blue.mesh, blue.material))
    ids = cell.wait(20)
    assert ids["front"] == ids["side"] and len(cell.states()) == 1


def test_a_nudge_and_a_pick_are_noticed():
    cell = Cell(70)
    ids = cell.wait(10)["front"]
    cell.things[1] = cell.things[1].moved((0.03, 0, 0))
    del cell.things[3]
    cell.wait(4)
    assert cell.discovery.candidate(ids[1]).box.center == pytest.approx(
        cell.things[1].center, abs=0.01
    )
    cell.wait(2)
    assert [id for id, state in cell.states().items() if state is State.GONE] == [ids[3]]


def test_what_only_a_camera_that_has_stopped_saw_is_out_of_view():
    cell = Cell(70)
    cell.worlds["side"].pan = -0.6
    ids = cell.wait(10)
    hidden = ids["front"].keys() - ids["side"].keys()
    assert hidden and set(cell.states().values()) == {State.VISIBLE}
    cell.wait(12, ["side"])
    unseen = {id for id, state in cell.states().items() if state is State.OUT_OF_VIEW}
    assert unseen == {ids["front"][number] for number in hidden}
    assert cell.wait(1) == ids


def test_a_jump_that_both_notice_is_followed_once():
    cell = Cell(70)
    ids = cell.wait(10)
    for world in cell.worlds.values():
        world.localisation[0, 3] += 0.3
    assert cell.wait(10) == ids and len(cell.states()) == 4
    for number, id in ids["front"].items():
        place = cell.things[number].center + np.array([0.3, 0, 0])
        assert cell.discovery.candidate(id).box.center == pytest.approx(place, abs=0.015)


def test_one_whose_clock_restarts_keeps_the_map():
    cell = Cell(70)
    ids = cell.wait(10)
    cell.worlds["side"].stamp_ns = 10**9
    cell.discovery.restart("side")
    assert cell.wait(8) == ids and len(cell.states()) == 4


@pytest.mark.parametrize("name", ["../up", "two words", "a__b", 3])
def test_a_name_that_is_unfit_for_a_file_is_refused(name):
    with pytest.raises(InputError, match="no name for a camera"):
        Frame(np.zeros((20, 20, 3), np.uint8), camera_name=name)
