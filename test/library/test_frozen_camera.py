"""A camera that repeats one image while its poses go on is noticed, and nothing goes missing."""

import dataclasses

import numpy as np
import pytest

from sal_ros import Discovery, Frame
from sal_ros.data.candidate import State
from sal_ros.preprocessing.checks.freeze import FreezeCheck


@pytest.mark.parametrize("streams", [("color", "depth"), ("depth",), ("color",)])
def test_nothing_is_gone_because_of_a_freeze(streams, shots):
    discovery, last = Discovery(), {name: getattr(shots[5].frame, name) for name in streams}
    for number, shot in enumerate(shots):
        images = last if 5 < number < 15 else {}
        frame = dataclasses.replace(shot.frame, **images, pose=shot.pose, stamp_ns=number * 2e8)
        result = discovery.process(frame)
        assert any("frozen" in each for each in result.warnings) == (10 <= number < 15)
        assert all(each.state is not State.GONE for each in discovery.candidates())
        assert not result.correction
        if number == 5:
            known = {each.id for each in discovery.candidates()}
    assert len(known) > 2 and known <= {each.id for each in discovery.candidates()}


def shifted(pose, metres):
    pose = pose.copy()
    pose[0, 3] += metres
    return pose


def test_a_still_camera_is_no_fault_even_if_its_pose_is_corrected(shots):
    check = FreezeCheck()
    for number in range(20):
        pose = shifted(shots[0].pose, 0.5 * (number >= 5))
        frame = dataclasses.replace(shots[0].frame, pose=pose, stamp_ns=number * 2e8)
        assert check.corrected(frame) is frame or number == 5
        assert not check.warnings


def test_a_blank_floor_that_passes_under_the_camera_is_no_fault():
    check, color, depth = FreezeCheck(), np.full((60, 80, 3), 90, np.uint8), np.full((60, 80), 2.0)
    for number in range(10):
        pose = shifted(np.eye(4), 0.05 * number)
        frame = Frame(color, depth, (70, 70, 40, 30), number * 2e8, pose=pose)
        assert check.corrected(frame) is frame and not check.warnings
