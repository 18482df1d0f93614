import cv2
import numpy as np
import pytest

from sal_ros import Camera, InputError
from sal_ros.io.geometry.registration import register

AZURE = (5.3, 3.4, 7e-5, -1e-4, 0.17, 5.6, 5.2, 0.93)  # like a wide time-of-flight lens
WIDE = {
    "barrel": Camera(380, 380, 320, 240, (-0.32, 0.12, 0.001, -0.002, -0.015)),
    "pincushion": Camera(300, 300, 320, 240, (0.3, 0.1, 0.002, 0.001, 0.02)),
    "rational": Camera(290, 290, 320, 240, AZURE),
    "tilted": Camera(400, 400, 320, 240, (*AZURE, 0.002, -0.001, 0.001, 0.0005, 0.02, -0.03)),
    "fisheye": Camera(290, 290, 320, 240, (-0.02, 0.04, -0.03, 0.006), "equidistant"),
}
PIXELS = np.mgrid[0:641:8, 0:481:8].reshape(2, -1).T


def opencv_projection(camera, points):
    lens, still = cv2.fisheye if camera.distortion_model == "equidistant" else cv2, np.zeros(3)
    column, d = points.reshape(-1, 1, 3), np.array(camera.distortion)
    return lens.projectPoints(column, still, still, camera.matrix, d)[0].reshape(-1, 2)


@pytest.mark.parametrize("camera", WIDE.values(), ids=WIDE)
def test_rays_lead_back_to_their_pixels_out_to_the_corners(camera):
    rays = camera.rays(PIXELS)
    assert np.abs(opencv_projection(camera, rays) - PIXELS).max() < 0.001
    assert np.abs(camera.project(2 * rays) - PIXELS).max() < 0.001


def test_a_narrow_pole_of_a_fitted_model_does_not_end_the_field_of_view():
    camera = Camera(400, 400, 320, 240, (-4.00001, 0, 0, 0, 0, -4, 0, 0))  # at a radius of 0.5
    assert camera.project(np.array([[0.7, 0, 1]])) == pytest.approx(np.array([[600, 240]]), abs=0.1)


def test_corners_that_a_model_does_not_reach_still_have_rays_of_their_own():
    rays = Camera(300, 300, 320, 240, (-0.4, 0, 0, 0, 0)).ray_image(480, 640)
    assert (np.diff(rays[0, :, 0]) > 0).all()


def test_registration_does_not_fold_far_off_points_into_the_image():
    color = Camera(150, 150, 79.5, 59.5, (0.1, -0.25, 0, 0, 0))
    wide = Camera(40, 40, 79.5, 59.5)
    rays = wide.ray_image(120, 160)
    is_aside = np.hypot(rays[..., 0], rays[..., 1]) > 1.2
    folded = opencv_projection(color, rays[is_aside].astype(float))
    assert ((folded > 0) & (folded < 120)).all(axis=1).any()
    depth = np.where(is_aside, 0.5, 2).astype(np.float32)
    registered = register(depth, wide, np.eye(4), color, (120, 160))
    assert registered.min() == 2
    assert np.isfinite(registered).mean() > 0.9


# What pyrealsense2 2.59's rs2_project_point_to_pixel gives for the point (0.6, -0.4, 1).
@pytest.mark.parametrize(
    ("model", "coefficients", "pixel"),
    [
        ("None", (-0.2, 0.06, 0.01, -0.02, -0.01), (560.000, 76.000)),
        ("Brown Conrady", (-0.2, 0.06, 0.01, -0.02, -0.01), (526.756, 98.006)),
        ("Modified Brown Conrady", (-0.2, 0.06, 0.01, -0.02, -0.01), (528.065, 97.112)),
        ("Inverse Brown Conrady", (-0.2, 0.06, 0.01, -0.02, -0.01), (528.065, 97.112)),
        ("Kannala Brandt4", (0.2, -0.05, 0.01, 0.002, 0), (542.712, 87.814)),
        ("Kannala Brandt4", (0, 0, 0, 0, 0), (527.931, 97.914)),
        ("Ftheta", (0.9, 0, 0, 0, 0), (545.019, 86.237)),
    ],
)
def test_realsense_s_models_project_as_its_sdk_does(model, coefficients, pixel):
    camera, point = Camera(400, 410, 320, 240, coefficients, model), np.array([[0.6, -0.4, 1]])
    assert camera.project(point)[0] == pytest.approx(pixel, abs=0.002)
    assert camera.rays(np.array([pixel])) == pytest.approx(point, abs=1e-4)
    assert camera.scaled(1) == camera


@pytest.mark.parametrize(
    "sent", [(0.1, 0.2, 0, 0, 0.3, 0.4, 0, 0), (0.1, 0.2, 0.3, 0.4, 0)], ids=["Orbbec", "padded"]
)
def test_equidistant_with_more_than_four_coefficients(sent):
    assert Camera(1, 1, 0, 0, sent, "equidistant").distortion == (0.1, 0.2, 0.3, 0.4)


def test_coefficients_that_fit_no_model_are_refused():
    with pytest.raises(InputError, match="takes 4 coefficients, not 6"):
        Camera(1, 1, 0, 0, (0.1,) * 6, "equidistant")
