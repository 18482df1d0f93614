"""A box holds its object's cloud, so that an arm can plan around it."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sal_ros import Discovery
from sal_ros.data.cloud import Cloud
from sal_ros.geometry.box import Supports, fit_box
from sal_ros.io.sources import open_source

UP = np.array([0.0, 0, 1])
BLOCK = np.indices((9, 9, 9)).reshape(3, -1).T / 8 * (0.2, 0.1, 0.12)


def overhang(box, points, share=0.0):
    """Return the most metres by which points pass a side, ignoring `share` of them at each."""
    ends = np.quantile((points - box.center) @ box.rotation, [share, 1 - share], axis=0)
    return (abs(ends) - box.size / 2).max()


@given(st.lists(st.floats(-0.1, 0.2), max_size=6), st.sampled_from([0.0, 5e6]))
def test_no_level_cuts_into_a_box(levels, offset):
    box = fit_box(BLOCK + offset, "map", Supports(UP, np.array(levels) + offset))
    assert overhang(box, BLOCK + offset) < 1e-6
    assert box.size[2] < 0.12 + 0.04 + 1e-6


@pytest.mark.parametrize(
    ("levels", "foot"),
    [([-0.03], -0.03), ([-0.03, 0.02], -0.03), ([-0.03, 0.002], 0), ([-0.06], 0)],
    ids=["hidden foot", "beside a low neighbour", "on a book", "far above the table"],
)
def test_a_box_reaches_down_to_its_own_support(levels, foot):
    box = fit_box(BLOCK, "map", Supports(UP, np.array(levels)))
    assert box.corners[:, 2].min() == pytest.approx(foot)


def test_a_part_that_was_seen_once_is_in_the_box_and_a_stray_is_not_in_the_cloud():
    points = np.vstack([BLOCK, (0.1, 0.05, 0.4)])
    weights = np.where(points[:, 2] > 0.1, 1, 6)
    cloud = Cloud("map", points, np.zeros(points.shape, np.uint8), weights, Supports(UP, UP[:1]))
    assert cloud.box.size == pytest.approx([0.2, 0.1, 0.12])
    assert np.array_equal(cloud.without_strays().points, BLOCK)


@pytest.mark.parametrize("name", ["test_46", "test_54"])
def test_boxes_in_real_clutter_hold_their_objects(data, name):
    frame = next(each for each in open_source(data / "osd-test").frames() if name in each.name)
    discovery, still = Discovery(), Discovery(tracking=False).process(frame)
    for number in range(6):
        result = discovery.process(dataclasses.replace(frame, stamp_ns=number * 2 * 10**8))
    for found in (each for each in (*still.objects, *result.objects) if each.box):
        y, x = np.nonzero(found.mask & np.isfinite(result.frame.depth))
        points = frame.camera.rays(np.column_stack([x, y])) * result.frame.depth[y, x, None]
        assert overhang(found.box, points, share=0.03) < 0.005
    candidates = [each for each in discovery.candidates() if each.box]
    assert len(candidates) >= 5
    for candidate in candidates:
        assert overhang(candidate.box, candidate.cloud.points) < 0.005
