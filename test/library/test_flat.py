"""A loop of 60 m through a flat, with odometry that drifts by 2%."""

import numpy as np
import pytest

from benchmarks.flat.judging import TOLERANCE, judge
from benchmarks.flat.walk import film_walk


@pytest.fixture(scope="module")
def walk():
    return film_walk(1)


def test_the_given_poses_drift_by_2_percent_of_the_loop_and_never_jump(walk):
    true = walk.poses[:, :3, 3]
    errors = np.array([frame.pose[:3, 3] for frame in walk.frames]) - true
    end = np.abs(np.linalg.norm(np.diff(true, axis=0), axis=1).cumsum() - 60).argmin() + 1
    assert np.linalg.norm(true[end] - true[0]) < 0.2
    assert np.linalg.norm(errors[end]) == pytest.approx(1.2, abs=0.02)
    assert np.linalg.norm(np.diff(errors, axis=0), axis=1).max() < 0.05


@pytest.mark.parametrize("has_poses", [True, False])
def test_after_the_loop_has_closed_each_thing_is_listed_once_within_10_cm(walk, has_poses):
    score = judge(walk if has_poses else walk.without_poses())
    assert (score.once, score.duplicates) == (score.things, 0)
    assert score.errors.max() <= TOLERANCE
