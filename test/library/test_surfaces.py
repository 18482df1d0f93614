"""Floors, tables and shelves, from simulated frames with known geometry."""

import dataclasses
import functools

import cv2
import numpy as np
import pytest

from helpers.scenes import DARK, FLOOR, located_shot, shifted
from helpers.stage import RED, can
from sal_ros.config import Workspace
from sal_ros.data.cloud import Cloud
from sal_ros.data.privacy import Privacy
from sal_ros.geometry.box import Box, Supports
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.mapping.surfaces import Surfaces
from sal_ros.simulation.rooms import fixture
from sal_ros.simulation.scene import look_at

MAP, UP = CoordinateFrame("map"), np.array([0.0, 0.0, 1.0])
TABLE = fixture((-0.6, -0.4, 0.71), (0.6, 0.4, 0.75), DARK)
SHELF = fixture((1.0, 0.2, 1.07), (1.8, 0.6, 1.1), DARK)
CRATE = fixture((-1.6, -0.3, 0), (-1.0, 0.3, 0.4), DARK)
ROOM = {"floor": FLOOR, "table": TABLE, "shelf": SHELF, "crate": CRATE}
ROOM["can"] = can(RED, 0, 0).moved((0, 0, 0.75))
VIEWS = [look_at((x, -1.6, 1.7), (x / 2 + x / 4, 0, 0.6)) for x in (-1.4, -0.5, 0.4, 1.4)]


@functools.cache
def shot(view, without=None):
    return located_shot([body for name, body in ROOM.items() if name != without], VIEWS[view])


def add(surfaces, view, first_id=0, error=None, without=None, **changes):
    located = shot(view, without)._replace(**changes)
    supports = Supports(located.pose.matrix[2, :3], np.empty(0))
    if error is not None:
        pose = dataclasses.replace(located.pose, matrix=error @ located.pose.matrix)
        located = located._replace(pose=pose)
    surfaces.add(first_id + view, located, supports)


def surveyed(surfaces=None, **options):
    surfaces = surfaces or Surfaces()
    for view in range(len(VIEWS)):
        add(surfaces, view, **options)
    return surfaces


def listed(surfaces, clouds=None):
    return sorted(surfaces.layout(clouds or {}).surfaces(), key=lambda each: each.height)


def heights(surfaces, clouds=None):
    return [each.height for each in listed(surfaces, clouds)]


def cube(x, y, foot, size=(0.1, 0.1, 0.1), frame_id="map"):
    return Box(frame_id, np.array([x, y, foot + size[2] / 2]), np.eye(3), np.array(size))


def test_each_surface_is_listed_once_with_its_height_and_outline():
    found = listed(surveyed())
    assert [each.height for each in found] == pytest.approx([0, 0.4, 0.75, 1.1], abs=0.015)
    above = [each.height_above_floor for each in found]
    assert above == pytest.approx([0, 0.4, 0.75, 1.1], abs=0.015)
    table = found[2]
    assert table.frame_id == "map" and table.up == pytest.approx(UP, abs=1e-3)
    assert table.outline.min(axis=0) == pytest.approx([-0.6, -0.4, 0.75], abs=0.08)
    assert table.outline.max(axis=0) == pytest.approx([0.6, 0.4, 0.75], abs=0.08)
    area = cv2.contourArea(table.outline[:, :2].astype(np.float32), oriented=True)
    assert area == pytest.approx(1.2 * 0.8, rel=0.25)  # positive, so anticlockwise


def test_a_table_alone_is_not_taken_for_the_floor():
    surfaces, located = Surfaces(), located_shot([TABLE], look_at((0, -0.2, 1.25), (0, 0, 0.75)))
    surfaces.add(1, located, Supports(located.pose.matrix[2, :3], np.empty(0)))
    assert [each.height_above_floor for each in listed(surfaces)] == [None]


def test_the_top_of_a_listed_object_is_no_surface():
    box = cube(-1.3, 0, 0, (0.6, 0.6, 0.4))
    cloud = Cloud("map", box.corners, np.zeros((8, 3), np.uint8), np.ones(8), None, box)
    assert heights(surveyed(), {1: cloud}) == pytest.approx([0, 0.75, 1.1], abs=0.015)


def test_a_box_stands_on_the_surface_under_its_foot():
    surfaces = surveyed()
    (floor, _, table, shelf), layout = listed(surfaces), surfaces.layout({})
    assert layout.under(cube(0.2, 0, 0.75)) == table.id
    assert layout.under(cube(0.2, -0.2, 0)) == floor.id
    assert layout.under(cube(1.4, 0.4, 1.1)) == shelf.id
    for box in (cube(0, 0, 1), cube(1.4, 0, 0.75), cube(0, 0, 0.75, frame_id="odom"), None):
        assert layout.under(box) is None


def test_a_hundred_rounds_keep_the_ids_and_add_next_to_nothing():
    surfaces, rng = surveyed(), np.random.default_rng(0)
    ids, count = [each.id for each in listed(surfaces)], len(surfaces.patches)
    for visit in range(1, 100):
        error = shifted(*rng.normal(0, (0.015, 0.015, 0.005)))
        surfaces = surveyed(Surfaces(surfaces.patches), first_id=10 * visit, error=error)
    assert [each.id for each in listed(surfaces)] == ids
    assert len(surfaces.patches) <= count + 4


def test_a_closed_loop_merges_the_drifted_copies_into_the_older_surfaces():
    surfaces, drift = surveyed(), shifted(9, 0, 0.1)
    ids, count = [each.id for each in listed(surfaces)], len(surfaces.patches)
    surveyed(surfaces, first_id=10, error=drift)
    before = surfaces.copy()
    surfaces.rehang({10 + view: 20 for view in range(len(VIEWS))})
    surfaces.move({20: np.linalg.inv(drift)}, MAP, MAP)
    assert [each.id for each in listed(surfaces)] == ids and len(surfaces.patches) <= count
    assert len(listed(before)) == 2 * len(ids)


def test_surfaces_move_into_a_far_world():
    surfaces, motion = surveyed(), shifted(431250, 5411830, 250)
    surfaces.move(dict.fromkeys(range(len(VIEWS)), motion), MAP, CoordinateFrame("utm"))
    table = listed(surfaces)[2]
    assert table.frame_id == "utm" and table.height_above_floor == pytest.approx(0.75, abs=0.015)
    assert table.outline.max(axis=0) == pytest.approx([431250.6, 5411830.4, 250.75], abs=0.08)


def test_a_table_that_was_taken_away_is_dropped():
    surfaces = surveyed(surveyed(), first_id=10, without="table")
    assert heights(surfaces) == pytest.approx([0, 0.4, 1.1], abs=0.015)


def test_a_wall_that_was_taken_for_the_floor_is_not_listed():
    wall = fixture((-2, 1, 0), (2, 1.1, 3), DARK)
    surfaces, located = Surfaces(), located_shot([wall], look_at((0, -1.5, 1.5), (0, 1, 1.5)))
    surfaces.add(9, located, Supports(np.array([0.0, 0.0, -1.0]), np.empty(0)))
    assert heights(surveyed(surfaces)) == pytest.approx([0, 0.4, 0.75, 1.1], abs=0.015)


@pytest.mark.parametrize("is_set_later", [False, True])
def test_outlines_stay_in_the_workspace(is_set_later):
    privacy = Privacy(Workspace(min_x=-0.8, max_x=0.2, min_z=0.5), "map")
    surfaces = surveyed(privacy=Privacy() if is_set_later else privacy)
    if is_set_later:
        surfaces.crop(privacy)
    (table,) = listed(surfaces)
    assert 0.1 < table.outline[:, 0].max() <= 0.2 and table.height == pytest.approx(0.75, abs=0.01)


def test_ignored_pixels_stay_out_of_outlines():
    ignore = np.zeros((240, 320), bool)
    ignore[:, 160:] = True
    located = located_shot([FLOOR, TABLE], look_at((0, -1.2, 1.7), (0, 0, 0.75)), ignore=ignore)
    surfaces = Surfaces()
    surfaces.add(1, located, Supports(located.pose.matrix[2, :3], np.empty(0)))
    assert max(patch.hull[:, 0].max() for patch in surfaces.patches) < 0
    assert [each.outline[:, 0].max() < 0 for each in listed(surfaces)] == [True, True]


def test_a_floor_that_furniture_cuts_in_two_is_one_surface():
    bench = fixture((-0.3, -4, 0), (0.3, 4, 0.5), DARK)
    surfaces, located = Surfaces(), located_shot([FLOOR, bench], look_at((0, -1, 2), (0, 0, 0)))
    surfaces.add(1, located, Supports(located.pose.matrix[2, :3], np.empty(0)))
    floor, _ = listed(surfaces)
    assert floor.height_above_floor == 0
    assert floor.outline[:, 0].min() < -1 and floor.outline[:, 0].max() > 1
