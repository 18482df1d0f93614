import cv2
import numpy as np
import pytest

from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.simulation.materials import smooth_noise


@pytest.fixture(scope="module")
def poster():
    rng = np.random.default_rng(0)
    noise = sum(smooth_noise(rng, (400, 600), (rows, rows * 3 // 2)) for rows in (8, 24, 60))
    return cv2.cvtColor(np.clip(128 + 30 * noise, 0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def window(poster, x, y=80):
    return FlowImage.of(poster[y : y + 240, x : x + 320].copy())


def square(x, y):
    mask = np.zeros((240, 320), np.uint8)
    mask[y : y + 40, x : x + 40] = 1
    return mask


@pytest.mark.parametrize("shift", [3, 20, 56])
def test_a_mask_follows_a_pan(poster, shift):
    flow = Flow(window(poster, 100), window(poster, 100 + shift))
    assert (flow.warp(square(150, 100)) != square(150 - shift, 100)).sum() < 100
    assert flow.new_share == pytest.approx(shift / 320, abs=0.03)


def test_steps_of_half_a_pixel_of_the_flow_add_up(poster):
    flow_images = [window(poster, x) for x in range(100, 113)]
    flow = Flow.still(flow_images[0], flow_images[0])
    for flow_image in flow_images[1:]:
        flow = flow.then(Flow(flow.later, flow_image))
    assert flow.sources_of(np.array([[160, 120]]))[0] == pytest.approx((172, 120), abs=1)


def test_what_has_left_the_image_does_not_come_back_with_the_camera(poster):
    here, there = window(poster, 100), window(poster, 130)
    flow = Flow(here, there).then(Flow(there, here))
    assert not flow.is_explained[:, :24].any()
    assert flow.is_explained[20:-20, 40:280].all()


def test_own_motion_is_what_the_pan_leaves_over(poster):
    before, after = (window(poster, x).color for x in (100, 106))
    before[90:170, 120:200] = after[94:174, 114:194] = poster[:80, 500:580]
    motion = Flow(FlowImage.of(before), FlowImage.of(after)).own_motion
    assert np.median(motion[55:78, 66:88], axis=(0, 1)) == pytest.approx((0, -4), abs=0.7)
    assert np.median(motion[:30], axis=(0, 1)) == pytest.approx((0, 0), abs=0.3)


def test_a_cut_is_noticed(poster):
    assert not Flow(window(poster, 0), FlowImage.of(255 - window(poster, 280, 160).color)).is_sound
