"""Poses, depths and the focal length from colour alone, against the simulator's geometry."""

import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sal_ros import Discovery, Frame
from sal_ros.geometry.box import transform
from sal_ros.localization.visual.bundle_adjustment import (
    FIXED,
    Landmarks,
    Observations,
    Priors,
    Solution,
    adjust,
)
from sal_ros.simulation.shots import FOCAL, film, orbit, table_top


def test_bundle_adjustment_finds_poses_depths_and_focal_length_despite_wrong_matches():
    rng, count, zoom = np.random.default_rng(0), 150, 1.15
    points = rng.uniform((-1, -1, 1.5), (1, 1, 4), (count, 3))
    poses = np.tile(np.eye(4), (4, 1, 1))
    poses[1:, :3, :3] = Rotation.from_rotvec(rng.normal(0, 0.2, (3, 3))).as_matrix()
    poses[1:, :3, 3] = rng.normal(0, 0.2, (3, 3))
    local = np.einsum("vni,vij->vnj", points - poses[:, None, :3, 3], poses[:, :3, :3])
    rays = zoom * local[..., :2] / local[..., 2:]
    rays[3, :10] += rng.choice([-0.3, 0.3], (10, 2))
    start = poses.copy()
    start[1:, :3, 3] += rng.normal(0, 0.05, (3, 3))
    usual, views = np.full(count, 0.4), np.arange(1, 4).repeat(count)
    fit = adjust(
        Solution(start, usual, 1.0),
        Landmarks(np.zeros(count, int), rays[0], usual, np.full(count, 0.01)),
        Observations(views, np.tile(np.arange(count), 3), rays[1:].reshape(-1, 2)),
        Priors(poses, np.array([FIXED, 0, 0, 0]), 1.0, 1.0),
        focal_length=260,
        rounds=40,
    )
    scale = np.median(points[:, 2] * fit.inverse_depths)
    assert fit.zoom == pytest.approx(zoom, rel=0.02)
    assert scale * fit.poses[:, :3, 3] == pytest.approx(poses[:, :3, 3], abs=0.02)
    assert scale / fit.inverse_depths[10:] == pytest.approx(points[10:, 2], rel=0.05)
    assert np.flatnonzero(fit.errors > 10).tolist() == [*range(2 * count, 2 * count + 10)]


@pytest.fixture(scope="module")
def walk():
    return [*film(table_top(), orbit(24, sweep=1.4), zoom=0.5)]


def play(frames):
    discovery = Discovery()
    return discovery, [discovery.process(frame) for frame in frames]


@pytest.mark.parametrize("every", [1, 3])
def test_the_path_and_the_places_are_right_up_to_scale_and_marked_so(walk, every):
    shots = walk[::every]
    discovery, results = play(
        dataclasses.replace(shot.frame, depth=None, stamp_ns=number * every * 10**9 // 6)
        for number, shot in enumerate(shots)
    )
    assert all(each.pose is None for each in results)
    assert {each.rough_world_frame for each in results} == {"sal_ros_unscaled_1"}
    candidates, truth = discovery.candidates(), np.array([b.center for b in table_top().objects])
    assert len(candidates) >= 5 and not any(each.box for each in candidates)

    true_path = np.array([shot.pose[:3, 3] for shot in shots])
    path = np.array([each.rough_pose[:3, 3] for each in results])
    scale = np.linalg.norm(true_path.std(axis=0)) / np.linalg.norm(path.std(axis=0))
    middle = len(shots) // 2

    def to_world(points):
        local = transform(np.linalg.inv(results[middle].rough_pose), points)
        return transform(shots[middle].pose, scale * local)

    assert np.linalg.norm(to_world(path) - true_path, axis=1).mean() < 0.05
    centers = to_world(np.array([each.unscaled_box.center for each in candidates]))
    assert np.median(np.linalg.norm(centers[:, None] - truth, axis=2).min(axis=1)) < 0.1


def test_missing_intrinsics_are_estimated():
    focal = 0.8 * FOCAL  # The first guess is a fifth too long.
    shots = film(table_top(), orbit(30, sweep=1.8), focal=focal, zoom=0.5)
    _, results = play(Frame(shot.frame.color) for shot in shots)
    assert results[-1].estimated_camera.fx == pytest.approx(focal / 2, rel=0.08)


def test_a_blank_image_has_no_pose_and_the_next_is_found_in_the_same_frame(walk):
    frames = [dataclasses.replace(shot.frame, depth=None) for shot in walk[:10]]
    frames[6] = Frame(np.full_like(frames[6].color, 90), camera=frames[6].camera)
    _, results = play(frames)
    assert results[6].rough_pose is None
    assert results[9].rough_world_frame == results[0].rough_world_frame
