"""Depth that lies beside its colour, or is noisier than usual."""

import dataclasses

import cv2
import numpy as np
import pytest

from benchmarks.accuracy import with_shifted_depth
from helpers.cli import sal_ros
from helpers.masks import covering_id, iou
from sal_ros import Config, Discovery, Frame
from sal_ros.geometry.depth_noise import USUAL_NOISE, estimate_noise
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.preprocessing.registration.depth_warp import NO_WARP, DepthWarp
from sal_ros.preprocessing.registration.registrar import DepthRegistrar, needed_warp
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import film, orbit, table_top


def worst_iou(shot, labels):
    truths = [shot.labels == number for number in range(1, 7)]
    return min(iou(truth, labels == (covering_id(truth, labels) or -1)) for truth in truths)


@pytest.mark.parametrize("shift", [(0, 0), (12, 0), (-6, 18)])
def test_a_known_offset_is_found(shift, shots):
    needed = needed_warp(with_shifted_depth(shot.frame, *shift) for shot in shots[::5])
    assert needed[:3] == pytest.approx((-shift[0], -shift[1], 1), abs=2)


@pytest.mark.parametrize("shift", [(0, 0), (-12, 8)])
def test_a_known_offset_is_found_in_real_stills(shift, data):
    frames = open_source(data / "osd-test", options=ReadOptions(every=4)).frames()
    needed = needed_warp(with_shifted_depth(frame, *shift) for frame in frames)
    assert needed[:2] == pytest.approx(np.negative(shift), abs=2)


def test_a_bare_wall_does_not_tell(shots):
    wall = dataclasses.replace(shots[0].frame, depth=np.ones((480, 640)))
    assert needed_warp([wall]) is None
    assert DepthRegistrar().register(wall) is wall


def test_a_well_registered_camera_is_left_alone(shots):
    registrar = DepthRegistrar()
    assert {registrar.correction(shot.frame) for shot in shots} == {NO_WARP}


@pytest.mark.parametrize("shift", [(6, 0), (-12, 5), (0, 20)])
def test_a_single_shifted_frame_gives_tight_masks(shift, shots):
    result = Discovery().process(with_shifted_depth(shots[4].frame, *shift))
    assert worst_iou(shots[4], result.labels) > 0.85


def test_the_correction_can_be_turned_off(shots):
    frame = with_shifted_depth(shots[4].frame)
    result = Discovery(Config(correct_offset=False)).process(frame)
    assert np.array_equal(result.frame.depth, frame.depth, equal_nan=True)


@pytest.mark.parametrize("first", [5, 12], ids=["while all frames are searched", "later"])
def test_an_offset_that_comes_and_goes_with_motion_is_followed(first, shots):
    registrar, lags = DepthRegistrar(), [0] * first + [8, 14, 0, -10, 0]
    frames = [with_shifted_depth(shots[n % len(shots)].frame, lag) for n, lag in enumerate(lags)]
    found = [-registrar.correction(frame).right for frame in frames]
    assert found == pytest.approx(lags, abs=2)
    assert registrar.calibration == NO_WARP


def test_depth_through_a_longer_lens_is_put_on_the_colour_and_its_points_stay():
    poses, registrar = orbit(5), DepthRegistrar()
    for wide, narrow in zip(*(film(table_top(), poses, focal=f) for f in (525, 585)), strict=True):
        frame = registrar.register(dataclasses.replace(narrow.frame, color=wide.frame.color))
    assert frame.camera.fx == pytest.approx(525, rel=0.015)
    assert np.mean(abs(narrow.frame.depth - wide.frame.depth) > 0.03) > 0.2
    assert np.mean(abs(frame.depth - wide.frame.depth) > 0.03) < 0.02  # Edges alone make about 1%.


def test_parallax_moves_near_things_further():
    depth = np.full((40, 80), 1.5)
    depth[:, 30:40] = 0.5
    frame = Frame(np.zeros((40, 80, 3), np.uint8), depth, (50, 50, 40, 20))
    row = DepthWarp(parallax=6).applied_to(frame).depth[0]
    assert np.flatnonzero(row == 0.5).tolist() == list(range(38, 48))  # 6 * (1 / 0.5 - 1 / 1.5)
    assert np.isnan(row[30:38]).all()


def test_a_kinect_s_raw_output_gives_away_its_known_calibration(data):
    registrar = DepthRegistrar()
    for path in sorted((data / "redkitchen").glob("*.jpg"))[:40]:
        depth = cv2.imread(str(path).replace("color.jpg", "depth.png"), cv2.IMREAD_UNCHANGED)
        metres = np.where(depth < 65535, depth / 1000, 0)
        registrar.correction(Frame(cv2.imread(str(path)), metres, (585, 585, 320, 240)))
    assert registrar.calibration.zoom == pytest.approx(525 / 585, abs=0.016)


def test_info_reports_it(shots, tmp_path):
    moved = [dataclasses.replace(s, frame=with_shifted_depth(s.frame, -12)) for s in shots[:2]]
    write_frame_set(moved, tmp_path)
    assert (
        "the depth lies 12 px left and 0 px down of the colour" in sal_ros("info", tmp_path).stdout
    )


@pytest.mark.parametrize("noise", [0.003, 0.006])
def test_a_sensor_s_noise_is_estimated(noise):
    (shot,) = film(table_top(), orbit(1), Sensor(depth_noise=noise))
    assert estimate_noise(shot.frame.depth, 2) == pytest.approx(noise, rel=0.25)


def test_no_estimate_is_below_the_usual_noise_but_a_setting_may_be(shots):
    assert make_grid(shots[0].frame).noise == USUAL_NOISE
    assert make_grid(shots[0].frame, noise=0.0005).noise == pytest.approx(0.0005)


def test_a_very_noisy_sensor_still_gives_each_object():
    (shot,) = film(table_top(), orbit(1), Sensor(depth_noise=0.006))
    labels = Discovery().process(shot.frame).labels
    assert worst_iou(shot, labels) > 0.75
