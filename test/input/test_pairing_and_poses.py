import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from helpers import bags
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.messages.pairing import Pairer
from sal_ros.io.messages.tf import PoseBuffer

MILLISECOND = 10**6


def pair(arrivals):
    """`arrivals` holds ("color" or "depth", milliseconds)."""
    pairer, pairs = Pairer(), []
    for stream, stamp in arrivals:
        getattr(pairer, stream).add(stamp * MILLISECOND, stamp)
        pairs += pairer.pairs()
    return pairs + pairer.pairs(final=True)


def both(stamps):
    return [(stream, stamp) for stamp in stamps for stream in ("color", "depth")]


@given(st.integers(-15, 15), st.integers(0, 400), st.sampled_from([1, 2, 5]))
def test_the_nearest_pair_whatever_the_offset_delay_and_rates(offset, delay, slower):
    colors = list(range(0, 990, 33))
    depths = [stamp + offset for stamp in colors[::slower]]
    arrivals = [(stamp, "color", stamp) for stamp in colors] + [
        (stamp + delay, "depth", stamp) for stamp in depths
    ]
    assert pair(entry[1:] for entry in sorted(arrivals)) == [
        (stamp - offset, stamp) for stamp in depths
    ]


def test_equal_stamps_pair_at_once():
    pairer = Pairer()
    pairer.color.add(5, "color")
    pairer.depth.add(5, "depth")
    assert pairer.pairs() == [("color", "depth")]


def test_a_lost_depth_image_does_not_borrow_its_neighbour_s():
    arrivals = [entry for entry in both(range(0, 200, 33)) if entry != ("depth", 99)]
    assert pair(arrivals) == [(stamp, stamp) for stamp in range(0, 200, 33) if stamp != 99]


def test_one_late_message_is_no_jump_but_a_loop_is():
    lap = list(range(0, 330, 33))
    assert pair([*both(lap[:6]), ("color", 10), *both(lap[6:])]) == [
        (stamp, stamp) for stamp in lap
    ]
    assert pair(both(lap * 3)) == [(stamp, stamp) for stamp in lap * 3]


def turned(degrees, x=0.0):
    return pose_matrix((x, 0, 0), Rotation.from_euler("z", degrees, degrees=True).as_quat())


def test_poses_are_chained_and_interpolated_but_never_extrapolated():
    poses, second = PoseBuffer(), bags.SECOND
    poses.add_message(bags.tf("base", "camera", turned(0, x=0.5)), is_static=True)
    poses.add_message(bags.tf("/map", "base", turned(90, x=2), 2 * second), is_static=False)
    poses.add_message(bags.tf("/map", "base", turned(0), second), is_static=False)
    halfway = turned(45, x=1) @ turned(0, x=0.5)
    assert poses.lookup("map", "camera", 3 * second // 2) == pytest.approx(halfway)
    assert poses.lookup("camera", "map", 3 * second // 2) == pytest.approx(np.linalg.inv(halfway))
    assert poses.lookup("map", "camera", 2 * second + 1) is None
    assert poses.lookup("map", "camera", second - 1) is None
    assert poses.lookup("odom", "camera", second) is None
    assert poses.lookup("base", "camera", 99 * second) == pytest.approx(turned(0, x=0.5))
