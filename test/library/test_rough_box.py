"""Things without depth of their own are placed by the depth around them."""

import numpy as np
import pytest

from helpers.scenes import DARK, FLOOR, observe
from helpers.stage import RED, carton, thing, view_from
from sal_ros.mapping.shape.rough_box import rough_box
from sal_ros.simulation import shapes
from sal_ros.simulation.rooms import fixture
from sal_ros.simulation.scene import look_at
from sal_ros.tracking.places import place_detections

WALL = fixture((-2, 0.5, 0), (2, 0.6, 2), DARK)


def placed(body, poses, box=None, **fields):
    for pose in poses:
        seen = observe({1: body}, [FLOOR, WALL], pose, without_depth=(1,), **fields)
        box = rough_box(seen, 0, box)
    return box


def test_a_thing_is_placed_where_it_stands():
    box = placed(body := carton(RED, 0.1, 0), map(view_from, (-20, 0, 20)))
    assert box.frame_id == "map" and box.rotation[:, 2] == pytest.approx([0, 0, 1])
    assert np.linalg.norm(box.center - body.center) < 0.08
    assert box.size[[0, 2]] == pytest.approx([0.14, 0.18], abs=0.05)


def test_a_screen_is_placed_on_its_wall():
    body = thing(shapes.box(0.5, 0.03, 0.3), RED, 0, 0.48).moved((0, 0, 1))
    box = placed(body, [look_at((0, -1.5, 1.2), body.center)])
    assert np.linalg.norm(box.center - body.center) < 0.05


def test_the_box_follows_a_thing_that_has_moved():
    box = placed(carton(RED, -0.2, 0), [view_from(0)])
    box = placed(body := carton(RED, 0.2, 0), [view_from(0)], box)
    assert np.linalg.norm(box.center - body.center) < 0.08


def test_a_cut_off_view_gives_a_first_box_but_changes_none():
    box = placed(carton(RED, 0, 0), [view_from(0)], is_truncated=True)
    assert box and placed(carton(RED, 0, 0), [view_from(30)], box, is_truncated=True) is box


def test_a_frame_without_any_measured_depth_gives_no_box():
    seen = observe({1: carton(RED, 0, 0)}, [FLOOR, WALL], view_from(0), without_depth=(1,))
    grid = seen.located.grid._replace(measured=np.zeros_like(seen.located.grid.measured))
    assert not place_detections(seen.detections, seen.located._replace(grid=grid)).is_known.any()
