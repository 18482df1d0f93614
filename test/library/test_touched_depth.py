"""Depth that other software has touched gives the clean result or a refusal, and never a crash."""

import contextlib
import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from sal_ros import Camera, Config, Discovery, Frame, InputError
from sal_ros.geometry.feature_tracking import camera_motion
from sal_ros.localization.algebra import solve
from sal_ros.preprocessing.checks.metric_depth import MetricDepthCheck

FILTERS = {
    "undistort": lambda mm, camera: cv2.undistort(mm, camera.matrix, np.array([0.02, -0.03, 0, 0])),
    "blur": lambda mm, _: cv2.GaussianBlur(mm, (5, 5), 0),
    "cubic": lambda mm, _: cv2.resize(mm[::2, ::2], (640, 480), interpolation=cv2.INTER_CUBIC),
}


@pytest.mark.parametrize("name", FILTERS)
def test_pixels_that_were_mixed_with_holes_become_holes(name, shots):
    wall = np.full((480, 640), 1500, np.uint16)
    for x in range(30, 600, 90):
        wall[40:440, x : x + 12] = wall[40:440, x + 40 : x + 42] = 0
    frame = dataclasses.replace(
        shots[0].frame, depth=FILTERS[name](wall, shots[0].frame.camera) / 1e3
    )
    assert np.nanmin(frame.depth) > 1.45 and np.isfinite(frame.depth).mean() > 0.65
    assert np.array_equal(dataclasses.replace(frame).depth, frame.depth, equal_nan=True)


def test_a_sensors_own_depth_loses_no_pixel(kitchen):
    for file in sorted(kitchen.glob("*_depth.png"))[::10]:
        mm = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        frame = Frame(np.zeros((480, 640, 3), np.uint8), mm / 1000, (570, 570, 319, 239))
        assert np.array_equal(np.isfinite(frame.depth), mm > 0)


def test_the_solvers_survive_degenerate_input():
    assert not solve(np.zeros((6, 7))).any() and not solve(np.full((6, 7), np.nan)).any()
    cells = np.random.default_rng(0).uniform(0, 100, (30, 2))
    for points in (np.ones((30, 3)), np.full((30, 3), 1e-30)):
        motion = camera_motion(points, cells, Camera(100, 100, 50, 50))
        assert motion is None or np.isfinite(motion).all()


VALUES = st.sampled_from([0, -1, 1e-30, 1e-3, 0.011, 0.05, 1, 90, 999, 1e30, np.nan, np.inf])
PATTERNS = {
    "constant": lambda x, y, rng: x >= 0,
    "one pixel": lambda x, y, rng: (x == 80) & (y == 60),
    "all but one pixel": lambda x, y, rng: (x != 80) | (y != 60),
    "all but one row": lambda x, y, rng: y != 60,
    "speckles": lambda x, y, rng: rng.random(x.shape) < 0.4,
    "stripes": lambda x, y, rng: x % 2 == 0,
    "bands": lambda x, y, rng: y % 24 < 10,
    "nothing": lambda x, y, rng: x < 0,
}
DAMAGE = st.tuples(st.sampled_from(sorted(PATTERNS)), VALUES, st.sampled_from([0, 0, 0.1, 3]))


@settings(max_examples=50)
@given(st.lists(DAMAGE, min_size=2, max_size=4), st.booleans(), st.sampled_from([5, 30]))
def test_no_depth_crashes_discovery(shots, damages, has_poses, fps):
    discovery, rng = Discovery(Config(fps=fps, check_images=False)), np.random.default_rng(0)
    y, x = np.mgrid[:120, :160]
    for shot, (pattern, value, noise) in zip(shots, damages, strict=False):
        depth = np.where(PATTERNS[pattern](x, y, rng), value, shot.frame.depth[::4, ::4])
        depth = depth * np.exp(noise * rng.standard_normal(depth.shape))
        camera, pose = shot.frame.camera.scaled(0.25), shot.pose if has_poses else None
        try:
            frame = Frame(shot.frame.color[::4, ::4], depth, camera, pose=pose)
        except InputError:  # Its median is absurd.
            continue
        if frame.depth is not None:
            MetricDepthCheck().add(frame.depth)
        result = discovery.process(frame)
        assert result.pose is None or np.isfinite(result.pose).all()
        assert all(np.isfinite(each.box.corners).all() for each in result.objects if each.box)


def filled(depth):
    """As a network's depth, which has no holes."""
    nearest = distance_transform_edt(np.isnan(depth), return_distances=False, return_indices=True)
    return depth[tuple(nearest)]


def stretched(depth):
    return (depth - depth.min()) / np.ptp(depth)


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (stretched, "normalised"),
        (lambda depth: 255 * stretched(1 / depth), "normalised"),
        (lambda depth: depth / depth.max(), "exactly 1"),
        (lambda depth: 1 / depth, "inverse"),
        (lambda depth: 3 + 40 / depth, "inverse"),
    ],
)
def test_python_callers_are_refused_depth_that_is_not_metric(convert, words, shots):
    discovery = Discovery()
    depths = [convert(filled(shot.frame.depth)) for shot in shots[::5]]
    frames = (dataclasses.replace(shots[0].frame, depth=depth) for depth in depths)
    with pytest.raises(InputError, match=f"not metric.*{words}"):
        list(map(discovery.process, frames))
    for shot in shots[:2]:  # It goes on once the depth is right.
        with contextlib.suppress(InputError):
            discovery.process(shot.frame)
    assert discovery.process(shots[2].frame).objects


RAMP = np.linspace(0.5, 1, 480)[:, None] * np.ones(640)


@pytest.mark.parametrize(
    "convert",
    [
        lambda depth: depth.clip(0, 1),
        lambda depth: depth * (depth <= 1),
        lambda depth: cv2.blur(np.nan_to_num(depth), (3, 3)).clip(0, 1),
        lambda depth: np.where(depth > 1.3, 255, depth),
        lambda depth: np.ones_like(depth),
        lambda depth: RAMP,
        lambda depth: 1 + 4 * abs(RAMP - 0.75),
        lambda depth: (3 * RAMP).round(3),
        lambda depth: RAMP[::-1] + np.random.default_rng(0).normal(0, 0.002, RAMP.shape),
    ],
)
def test_metric_depth_that_is_clipped_or_hand_made_passes(convert, shots):
    check = MetricDepthCheck()
    for shot in shots[::4]:
        check.add(dataclasses.replace(shot.frame, depth=convert(shot.frame.depth)).depth)
        assert not check.fault
