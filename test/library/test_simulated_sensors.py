"""The simulator's stereo camera and dim light, against the scene's true geometry."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from sal_ros.simulation.render import Renderer
from sal_ros.simulation.scene import NO_ASSETS
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import desk_shots, orbit, table_top


@pytest.fixture(scope="module")
def truth():
    return Renderer(table_top()).render(orbit(1)[0], 270, 240, 320)


def test_stereo_depth_is_near_the_truth_and_often_half_holes(truth):
    holes = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        depth = Sensor.random_stereo(rng).zoomed(0.5).depth(truth, rng)
        assert np.nanmedian(np.abs(depth / truth.depth - 1)) < 0.05
        holes.append(np.isnan(depth).mean())
    assert min(holes) < 0.3 and max(holes) > 0.5


def test_the_gap_of_a_stereo_camera_lies_along_depth_steps(truth):
    depth = Sensor(edge_gap=4, baseline=1e-6, grazing=0).depth(truth, np.random.default_rng(0))
    span = cv2.morphologyEx(truth.depth, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    distances = cv2.distanceTransform((span < 0.02).view(np.uint8), cv2.DIST_L2, 3)
    assert np.isnan(depth[span > 0.2]).mean() > 0.85
    assert np.isnan(depth[distances > 12]).mean() < 0.02


def test_stereo_matching_fattens_what_is_in_front(truth):
    sharp = Sensor(baseline=1e-6, grazing=0, edge_wobble=0)
    plain, fat = (
        s.depth(truth, np.random.default_rng(0)) for s in (sharp, replace(sharp, bleed=3))
    )
    assert (fat < plain - 0.05).sum() > 2 * (fat > plain + 0.05).sum()


def test_dim_light_makes_colour_darker_and_noisier(truth):
    def mean_and_noise(sensor):
        first, second = (sensor.color(truth, np.random.default_rng(n)).astype(int) for n in (0, 1))
        return first.mean(), (first - second).std()

    bright, dim = map(mean_and_noise, [Sensor(), Sensor().dimmed(np.random.default_rng(0))])
    assert dim[0] < 0.9 * bright[0] and dim[1] > bright[1]


def test_a_walk_at_a_desk_moves_smoothly_and_shows_objects():
    shots = list(desk_shots(1, 6, NO_ASSETS, 0.25, Sensor.random_stereo, is_walk=True))
    steps = np.linalg.norm(np.diff([shot.pose[:3, 3] for shot in shots], axis=0), axis=1)
    assert steps.min() > 0 and steps.max() < 0.2
    assert len({shot.frame.camera for shot in shots}) == 1
    assert all((shot.labels > 0).any() for shot in shots)
