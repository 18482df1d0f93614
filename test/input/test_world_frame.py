"""Which world frame a bag of one camera gets if none is given."""

import itertools

import numpy as np
import pytest

from helpers import bags
from helpers.cli import in_process, read_lines
from sal_ros import Config, InputError
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source


@pytest.fixture
def record(shots, tmp_path):
    def record(*frames, pose_of=lambda shot: shot.pose, lag=0, shots=shots[:4]):
        """The camera moves in the last of `frames`, and each of them is fixed in the one before."""
        links = itertools.pairwise(frames)
        messages = [("/tf_static", bags.tf(*link, np.eye(4))) for link in links]
        for number, shot in enumerate(shots):
            stamp = bags.SECOND + number * bags.PERIOD
            messages += [("/tf", bags.tf(frames[-1], "optical", pose_of(shot), stamp + lag))]
            messages += bags.camera_messages([shot.frame], start=stamp)
        return bags.write_bag(tmp_path / "bag", messages)

    return record


def worlds_of(source):
    return {None if frame.pose is None else frame.world_frame for frame in source.frames()}


@pytest.mark.parametrize(
    ("frames", "world"),
    [(["earth", "map", "odom"], "map"), (["robot1/odom"], "robot1/odom"), (["base_link"], None)],
)
def test_the_outermost_fixed_frame_is_the_world(record, frames, world):
    bag = record(*frames)
    assert worlds_of(open_source(bag)) == worlds_of(open_source(bag, one_camera=True)) == {world}
    assert worlds_of(open_source(bag, Config(use_poses=False))) == {None}


def inverted(shot):
    return np.linalg.inv(shot.pose)


@pytest.mark.parametrize(
    "fault", [{"lag": 3600 * bags.SECOND}, {"pose_of": inverted}], ids=["another clock", "inverted"]
)
def test_wrong_tf_is_refused_only_if_it_was_asked_for(record, shots, fault):
    source = open_source(bag := record("map", shots=shots, **fault))
    assert worlds_of(source) == {None} and "TF is not used" in source.warnings[0]
    with pytest.raises(InputError):
        worlds_of(open_source(bag, options=ReadOptions(world_frame="map")))


def test_tf_that_proves_wrong_once_the_camera_moves_is_dropped_from_there(record, shots):
    source = open_source(record("map", pose_of=inverted, shots=shots[:1] * 105 + shots))
    posed = [frame.pose is not None for frame in source.frames()]
    assert len(posed) == 105 + len(shots) and posed[0] and not posed[-1]
    assert "No pose is used from frame" in source.warnings[0]


def test_a_later_visit_stays_in_the_frame_of_its_map(record, tmp_path):
    bag, first, second = record("map", "odom"), tmp_path / "first", tmp_path / "second"
    in_process("run", bag, "--out", first, "--world-frame", "odom")
    in_process("run", bag, "--out", second, "--map", first)
    assert {line["world_frame"] for line in read_lines(second / "frames.jsonl")} == {"odom"}
