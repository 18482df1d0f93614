import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from sal_ros import Camera
from sal_ros.geometry.box import Box, Supports, fit_box, transform
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.localization.algebra import apply_twist, gram, solve
from sal_ros.simulation.shots import table_top


@given(st.floats(0, 2 * np.pi))
def test_a_box_seen_from_a_corner_has_its_true_size_and_turn(yaw):
    size = np.array([0.2, 0.08, 0.12])
    points = np.random.default_rng(0).random((900, 3))
    points[:450, 0] = points[450:, 1] = 0  # two faces only
    turn = Rotation.from_euler("z", yaw).as_matrix()
    box = fit_box(points * size @ turn.T, "map", Supports(np.array([0, 0, 1.0]), np.zeros(1)))
    assert box.size == pytest.approx(size, abs=0.008)
    assert abs(box.rotation[:, 0] @ turn[:, 0]) > 0.999
    assert box.center == pytest.approx(turn @ size / 2, abs=0.005)


@given(st.tuples(*[st.floats(-np.pi, np.pi)] * 3))
def test_a_box_s_quaternion_is_scipy_s(angles):
    turn = Rotation.from_euler("xyz", angles)
    box = Box("map", np.zeros(3), turn.as_matrix(), np.ones(3))
    assert abs(box.orientation @ turn.as_quat()) == pytest.approx(1)


@given(st.integers(0, 1000))
def test_the_kernels_algebra_is_numpy_s_and_scipy_s(seed):
    rng = np.random.default_rng(seed)
    rows, twist = rng.normal(size=(7, 40)), rng.normal(size=6)
    system = gram(rows, 30)
    assert system == pytest.approx(rows[:, :30] @ rows[:, :30].T)
    assert solve(system[:6].copy()) == pytest.approx(np.linalg.solve(system[:6, :6], system[:6, 6]))
    motion = pose_matrix(rng.normal(size=3), Rotation.from_rotvec(rng.normal(size=3)).as_quat())
    step = pose_matrix(twist[3:], Rotation.from_rotvec(twist[:3]).as_quat())
    assert apply_twist(motion, twist) == pytest.approx(step @ motion)


@pytest.mark.parametrize(
    "lens",
    [
        ((), "plumb_bob"),
        ((-0.1, 0.02, 0.001, 0, 0), "plumb_bob"),
        ((0.1, 0.02, 0, 0, 0, 0.15, 0, 0), "rational_polynomial"),
        ((0.02, -0.01, 0, 0), "equidistant"),
    ],
)
def test_rays_project_back_onto_their_pixels(lens):
    camera = Camera(500, 510, 320, 240, *lens)
    pixels = np.array([[20.0, 30], [320, 240], [600, 400]])
    assert camera.project(2.5 * camera.rays(pixels)) == pytest.approx(pixels, abs=0.05)


def test_simulated_depth_lies_on_the_scene_with_noise_and_holes(shots):
    shot = shots[3]
    points = shot.frame.camera.ray_image(480, 640) * shot.frame.depth[..., None]
    world = transform(shot.pose, points.reshape(-1, 3)).reshape(points.shape)
    table = world[shot.labels == -1][:, 2]
    assert abs(np.nanmedian(table)) < 0.001
    assert 0.0003 < np.nanmedian(np.abs(table)) < 0.004
    assert 0.002 < np.isnan(shot.frame.depth).mean() < 0.1
    for number, body in enumerate(table_top().objects, 1):
        low, high = body.mesh.bounds
        center = np.nanmedian(world[shot.labels == number], axis=0)
        assert ((low - 0.003 < center) & (center < high + 0.003)).all()


def test_odometry_follows_the_simulated_camera(shots, tracked):
    for shot, result in zip(shots, tracked[1], strict=True):
        assert shots[0].pose @ result.pose == pytest.approx(shot.pose, abs=0.01)
        assert result.world_frame == "sal_ros_odometry_1"
