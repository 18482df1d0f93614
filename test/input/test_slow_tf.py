"""TF links that come less often than the images, in bags and live."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import bags
from helpers.bags import COLOR, SECOND
from sal_ros import Config, InputError
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.messages.assembler import Assembler
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source

PICTURE = np.zeros((16, 16, 3), np.uint8)
START, TIMES = 100 * SECOND, np.arange(1, 120) / 5


def pose(x=0.0, degrees=0.0):
    return pose_matrix((x, 0, 0), Rotation.from_euler("z", degrees, degrees=True).as_quat())


def driving(time):
    return pose(0.3 * time, 5 * time)


def weaving(time):
    return pose(np.sin(time), 20 * np.sin(1.3 * time))


def drifting(time):
    return pose(0.03 * time)


def mounted(_):
    return pose(0.2, 30)


def link(parent, child, motion, period, first=0, last=25):
    for time in np.arange(first, last, period):
        stamp = START + round(time * SECOND)
        yield "/tf", bags.tf(parent, child, motion(time), stamp), stamp + 20_000_000


def with_images(*links, times=TIMES):
    stamps = [START + round(time * SECOND) for time in times]
    images = [(COLOR, bags.image(PICTURE, "rgb8", stamp), stamp) for stamp in stamps]
    return sorted([*images, *(entry for each in links for entry in each)], key=lambda e: e[2])


def live(messages):
    assembler = Assembler(Config(use_depth=False), ReadOptions(world_frame="map"))
    captures = []
    for topic, message, received in messages:
        if topic == COLOR:
            assembler.add_color(message, received)
        else:
            assembler.poses.add_message(message, is_static=False)
        captures += assembler.captures()
    return [capture.pose for capture in captures + assembler.captures(final=True)], assembler.poses


@pytest.fixture
def open_bag(tmp_path):
    def open_bag(messages, world_frame="map", **options):
        bag = bags.write_bag(tmp_path / str(len(list(tmp_path.iterdir()))), messages)
        return open_source(bag, options=ReadOptions(world_frame=world_frame, **options))

    return open_bag


def poses_of(source):
    return [frame.pose for frame in source.frames()]


@pytest.mark.parametrize("period", [0.5, 2, 8])
def test_a_localiser_s_slow_correction(period, open_bag):
    messages = with_images(
        link("map", "odom", drifting, period), link("odom", "optical", weaving, 0.1)
    )
    source = open_bag(messages)
    assert np.allclose(poses_of(source), [drifting(t) @ weaving(t) for t in TIMES])
    assert not source.warnings
    for time, found in zip(TIMES, live(messages)[0], strict=True):
        correction = found @ np.linalg.inv(weaving(time))
        assert np.allclose(correction, drifting(time), atol=0.03 * period)


def test_a_mount_that_is_republished_every_few_seconds(open_bag):
    messages = with_images(
        link("map", "base", weaving, 0.1), link("base", "optical", mounted, 3, first=2, last=21)
    )
    truth = np.array([weaving(time) @ mounted(time) for time in TIMES])
    assert np.allclose(poses_of(open_bag(messages)), truth)
    found, since = live(messages)[0], int(np.searchsorted(TIMES, 5))
    assert np.allclose(found[since:], truth[since:])  # Two samples show that it stands still.


def test_a_slow_link_that_moves_is_never_held_and_is_interpolated_only_if_even(open_bag):
    even, uneven = (with_images(link("map", "optical", each, 2)) for each in (driving, weaving))
    assert np.allclose(poses_of(open_bag(even)), [driving(time) for time in TIMES])
    found, buffer = live(even)
    for motion, poses in [(driving, found), (weaving, poses_of(open_bag(uneven)))]:
        assert sum(each is None for each in poses) > len(TIMES) / 2
        assert all(
            p is None or np.allclose(p, motion(t)) for t, p in zip(TIMES, poses, strict=True)
        )
    assert "only every 2.0 s" in buffer.explain_gap("map", "optical", START + 25 * SECOND)


def test_a_link_named_like_a_correction_that_carries_the_motion_is_not_held():
    _, buffer = live(with_images(link("map", "odom", driving, 2)))
    buffer.add_message(bags.tf("odom", "optical", pose()), is_static=True)
    assert buffer.lookup("map", "optical", START + 25 * SECOND) is None


@pytest.mark.parametrize(("child", "period"), [("odom", 2), ("stand", 2), ("stand", 0.1)])
def test_a_link_that_has_stopped_is_not_held_for_ever(child, period, open_bag):
    messages = with_images(
        link("map", child, mounted, period, last=5), link(child, "optical", weaving, 0.1)
    )
    for poses in (live(messages)[0], poses_of(open_bag(messages))):
        assert poses[15] is not None
        assert all(each is None for each in poses[75:])


def test_frames_in_a_stall_get_no_pose_and_are_counted(open_bag):
    before, after = link("map", "optical", mounted, 0.1, last=10.05), (15, 25)
    messages = with_images(before, link("map", "optical", mounted, 0.1, *after))
    source = open_bag(messages)
    for poses in (live(messages)[0], poses_of(source), poses_of(source)):
        assert [each is None for each in poses] == [10 < time < 15 for time in TIMES]
    assert source.facts["without pose"].startswith("24 of 119 frames")
    (warning,) = source.warnings
    assert "24 of 119 frames" in warning
    assert "from 'map' to 'optical' has a gap" in warning

    part = open_bag(messages, start=9.1, end=11.1)
    poses_of(part)
    assert "6 of 10 frames" in part.facts["without pose"]


def test_tf_on_another_clock_is_refused(open_bag):
    def ahead_by(seconds):
        messages = link("map", "optical", mounted, 0.1, seconds, seconds + 5)
        return with_images((topic, tf, at - seconds * SECOND) for topic, tf, at in messages)

    with pytest.raises(InputError, match="TF are 500 s ahead of the images"):
        open_bag(ahead_by(500))
    with pytest.raises(InputError, match=r"No frame has a pose.*29\.80 s ahead of the images"):
        poses_of(open_bag(ahead_by(30)))


def test_reading_ahead_stops_at_a_jump_back_in_time(open_bag):
    times, laps = TIMES[:25], []
    for lap in (0, 1):
        messages = with_images(
            link("map", "odom", lambda _, lap=lap: pose(lap), 2, last=5),
            link("odom", "optical", weaving, 0.1, last=5.15),
            times=times,
        )
        laps += [(topic, message, at + lap * 6 * SECOND) for topic, message, at in messages]
    assert np.allclose(
        poses_of(open_bag(laps)), [pose(x) @ weaving(t) for x in (0, 1) for t in times]
    )


def test_unused_tf_is_named_in_the_facts(open_bag):
    def fact(*links):
        return open_bag(with_images(*links, times=[0.2]), world_frame="").facts["poses"]

    mount = [("/tf_static", bags.tf("base", "optical", pose()), START)]
    odometry = list(link("odom", "base", driving, 0.5))
    assert fact() == "estimated from the images"
    assert "--world-frame map or odom)" in fact(
        mount, odometry, link("map", "odom", drifting, 4, 3)
    )
    assert "fixes the camera in base" in fact(mount)
    assert "does not lead from odom to 'optical'" in fact(odometry)
