"""Mirror images are found, and real equal things are left alone."""

import numpy as np
import pytest

from helpers.scenes import DARK, FLOOR, observe
from helpers.stage import BLUE, GREEN, RED, YELLOW, can, carton
from sal_ros.mapping.scene.mirrors import Mirrors
from sal_ros.mapping.table import ObjectTable
from sal_ros.simulation.rooms import fixture
from sal_ros.simulation.scene import look_at

# To a depth camera, a mirror in the plane y = 0 is a hole with a reflected room behind it.
ORIGINALS = {1: carton(RED, -0.15, -0.25), 2: can(BLUE, 0.15, -0.3)}
IMAGES = {11: carton(RED, -0.15, 0.25), 12: can(BLUE, 0.15, 0.3)}
VIEW = look_at((0.1, -1.3, 0.6), (0, 0, 0.2))


def wall(*spans, height=1.5, sill=0.03):
    parts = [fixture((left, 0, 0), (right, 0.01, height), DARK) for left, right in spans]
    return [FLOOR, *parts, fixture((-2, 0, 0), (2, 0.01, sill), DARK)]


WALL = wall((-2, -0.45), (0.45, 2))


def images(*frames):
    """Returns the ids that the last of the frames shows in a mirror."""
    mirrors, table = Mirrors(), ObjectTable()
    for seen in frames:
        for id, detection, center, radius in zip(
            seen.ids, seen.detections, seen.places.centers, seen.places.radii, strict=True
        ):
            if id not in table:
                table.add(id)
            record, table.histograms[table.row(id)] = (
                table.records[table.row(id)],
                detection.histogram,
            )
            record["center"], record["mean_radius"] = center, radius
            record["world"] = table.world_code(seen.located.pose.world)
        found = mirrors.images(seen, table)
    return set(found)


@pytest.mark.parametrize("x", [-0.6, 0.1, 0.7])
def test_all_that_a_mirror_shows_is_found(x):
    things = ORIGINALS | IMAGES | {13: can(GREEN, 0, 0.7)}  # The last one's original is unseen.
    seen = observe(things, WALL, look_at((x, -1.3, 0.6), (0, 0, 0.2)))
    assert images(seen) == {11, 12, 13}


def test_the_originals_may_be_out_of_view():
    close = observe(IMAGES, WALL, look_at((0, -0.9, 0.4), (0, 0, 0.2)), time=2.0)
    assert images(observe(ORIGINALS, WALL, VIEW), close) == {11, 12}


def test_what_a_door_beside_the_mirror_shows_is_real():
    room = wall((-2, -0.4), (0.3, 0.45), (0.9, 2))
    seen = observe(ORIGINALS | IMAGES | {3: can(GREEN, 0.75, 0.3)}, room, VIEW)
    assert 3 in seen.ids and images(seen) == {11, 12}


def test_other_things_behind_a_doorway_are_real():
    others = {3: carton(YELLOW, -0.15, 0.25), 4: can(GREEN, 0.15, 0.3)}
    assert not images(observe(ORIGINALS | others, WALL, VIEW))


def test_equal_things_on_both_sides_of_a_doorway_are_real():
    places = [(x, y) for x in (-0.15, 0.15) for y in (-0.3, 0.3)]
    things = {id: can(RED, *place) for id, place in enumerate(places, 1)}
    assert not images(observe(things, WALL, VIEW))


@pytest.mark.parametrize("partition", [0.001, 0.1])
def test_a_symmetrically_laid_table_is_real(partition):
    sides = [fixture((x, -2, 0), (x + 0.1, 2, 2), DARK) for x in (-0.7, 0.6)]
    seen = observe(
        ORIGINALS | IMAGES, wall(sill=partition) + sides, look_at((0, -1, 1), np.zeros(3))
    )
    assert len(seen.ids) == 4 and not images(seen)
