import dataclasses

import cv2
import numpy as np
import pytest

from helpers.cli import sal_ros
from sal_ros.io.geometry.depth_offset import depth_offset
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source
from sal_ros.simulation.export import write_frame_set


def shifted(frame, right, down):
    motion = np.float32([[1, 0, right], [0, 1, down]])
    depth = cv2.warpAffine(frame.depth, motion, frame.depth.shape[::-1], flags=cv2.INTER_NEAREST)
    return dataclasses.replace(frame, depth=depth)


@pytest.mark.parametrize("shift", [(0, 0), (12, 0), (-6, 18)])
def test_a_known_offset_is_found(shift, shots):
    frames = [shifted(shot.frame, *shift) for shot in shots[::5]]
    assert depth_offset(frames) == pytest.approx(shift, abs=2)


@pytest.mark.parametrize("shift", [(0, 0), (-12, 8)])
def test_a_known_offset_is_found_in_real_stills(shift, data):
    frames = open_source(data / "osd-test", options=ReadOptions(every=4)).frames()
    assert depth_offset(shifted(f, *shift) for f in frames) == pytest.approx(shift, abs=2)


def test_a_bare_wall_does_not_tell(shots):
    assert depth_offset([dataclasses.replace(shots[0].frame, depth=np.ones((480, 640)))]) is None


def test_info_reports_it(shots, tmp_path):
    moved = [dataclasses.replace(shot, frame=shifted(shot.frame, -12, 0)) for shot in shots[:2]]
    write_frame_set(moved, tmp_path)
    assert (
        "the depth lies 12 px left and 0 px down of the colour" in sal_ros("info", tmp_path).stdout
    )
