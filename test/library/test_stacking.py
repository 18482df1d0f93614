"""What rests on what, from clouds of known boxes."""

import numpy as np
import pytest

from sal_ros.data.cloud import Cloud
from sal_ros.data.stacking import Stacking
from sal_ros.geometry.box import Supports

FLOOR = Supports(np.array([0.0, 0, 1]), np.zeros(1))


def block(low, high, world="map"):
    """Its sides and top, as a camera that walked around would have them."""
    grid = np.indices((21, 21, 21)).reshape(3, -1).T / 20
    shell = grid[(abs(grid[:, :2] - 0.5) == 0.5).any(axis=1) | (grid[:, 2] == 1)]
    points = low + shell * np.subtract(high, low)
    return Cloud(world, points, np.zeros(points.shape, np.uint8), np.ones(len(points), int), FLOOR)


BOX = block((0, 0, 0), (0.3, 0.2, 0.1))


@pytest.mark.parametrize(
    ("other", "support"),
    [
        (block((0.1, 0.05, 0.1), (0.2, 0.15, 0.2)), 1),
        (block((-0.1, -0.1, 0.1), (0.4, 0.3, 0.15)), 1),
        (block((0.3, 0, 0), (0.4, 0.1, 0.2)), None),
        (block((0.1, 0.05, 0.2), (0.2, 0.15, 0.3)), None),
        (block((0.28, 0.05, 0.1), (0.5, 0.15, 0.2)), None),
        (block((0.1, 0.05, 0.1), (0.2, 0.15, 0.2), "elsewhere"), None),
    ],
    ids=[
        "on it",
        "covering it",
        "beside it",
        "on a shelf above",
        "mostly beyond its edge",
        "in another frame",
    ],
)
def test_one_box_and_another(other, support):
    stacking = Stacking({1: BOX, 2: other})
    assert (stacking.support_of(1), stacking.support_of(2)) == (None, support)


def test_in_a_pile_each_rests_on_the_next():
    thin, top = block((0, 0, 0.1), (0.25, 0.2, 0.12)), block((0.1, 0.05, 0.12), (0.2, 0.15, 0.2))
    stacking = Stacking({1: BOX, 2: thin, 3: top})
    assert [stacking.support_of(id) for id in (1, 2, 3, 4)] == [None, 1, 2, None]
