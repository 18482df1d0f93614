"""Passers-by, loops, and given poses that jump, stall or lag."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.missions import events
from helpers.detections import Rig, Square, around
from helpers.missions import Mission
from helpers.stage import can
from sal_ros import Camera, Frame
from sal_ros.data.candidate import State
from sal_ros.data.stamps import Moment
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.geometry.twists import share_of
from sal_ros.localization.icp import Surface
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.keyframe_search import KeyframeSearch
from sal_ros.localization.odometry import RgbdOdometry
from sal_ros.localization.rgbd_image import RgbdImage
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.simulation import materials, shapes
from sal_ros.simulation.materials import Material
from sal_ros.simulation.scene import Body
from sal_ros.simulation.shots import film, orbit, table_top

PURPLE = (150, 60, 170)


def motion(x=0.0, y=0.0, degrees=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = Rotation.from_euler("z", degrees, True).as_matrix(), (x, y)
    return matrix


def curtain(x, width):
    """Full of corners, and much nearer to the camera than the table is."""
    cloth = Material(materials.printed(np.random.default_rng(1), (90, 60, 30)))
    return Body(shapes.box(width, 0.05, 1.6).moved((x, -0.48, -0.75)), cloth, is_object=False)


@pytest.mark.parametrize(("width", "step"), [(0.25, 0.03), (0.25, 0.1), (0.9, 0.15)])
def test_what_crosses_the_view_does_not_drag_the_camera_along(width, step):
    mission = Mission()
    ids = mission.wait(8)
    for x in np.arange(-0.35 - width / 2, 0.35 + width / 2, step):
        mission.world.visitors = [curtain(x, width)]
        mission.wait(1)
    mission.world.visitors = []
    assert mission.wait(3) == ids
    assert {result.world_frame for result in mission.results} == {"sal_ros_odometry_1"}
    # With all else hidden, a slow shadow on a bare wall is followed, and that is put right.
    judged = mission.results[-3:] if step < 0.05 else mission.results
    assert max(np.linalg.norm(result.pose[:3, 3]) for result in judged) < 0.02
    assert mission.misplacement(ids) < 0.02


def test_a_map_that_was_lost_behind_someone_rejoins():
    mission = Mission()
    ids = mission.wait(8)
    mission.world.visitors = [curtain(0, 1.5)]
    mission.wait(25)
    assert mission.results[-1].world_frame != "sal_ros_odometry_1"
    mission.world.visitors, mission.world.bearing = [], 0.15
    assert mission.wait(6) == ids
    assert mission.misplacement(ids) < 0.02


def image(frame):
    grid, camera = make_grid(frame), frame.camera.scaled(0.5)
    grey = grid.lab[..., 0].copy()
    return RgbdImage(Surface.of_grid(grid, grey, camera), grey, camera)


def odometry_from(frame):
    odometry = RgbdOdometry(itertools.count(1), KeyframeSearch(KeyframeGraph(), 1))
    odometry.lose_track(image(frame), Moment(0, 0.0, 0.1), "")
    return odometry


def test_a_step_of_the_flow_that_the_depth_refutes_is_not_taken(shots):
    frame = shots[0].frame
    elsewhere = Frame(frame.color[::-1], frame.depth[::-1], frame.camera)
    assert odometry_from(frame).estimate(image(elsewhere), np.eye(4)) is None


def test_a_small_step_is_predicted_and_a_large_one_is_left_to_the_corners():
    poses = [*orbit(2, sweep=0.015), orbit(2, sweep=1.2)[1]]
    first, near, far = film(table_top(), poses)
    odometry = odometry_from(first.frame)
    step = odometry.predict(image(near.frame)).pose.matrix
    assert np.abs(step - np.linalg.inv(first.pose) @ near.pose).max() < 0.004
    assert odometry.predict(image(far.frame)) is None


def turn_around(mission, frames=60):
    for share in np.linspace(0, 1, frames):
        mission.world.pan = np.pi * (1 - np.cos(np.pi * share))
        mission.wait(1)


def test_back_from_a_loop_with_drift_the_ids_are_kept_and_the_map_is_corrected():
    mission = Mission()
    ids = mission.wait(8)

    def with_short_focal_length(frame):
        """Each turn seems larger than it is, for as long as the table is out of sight."""
        camera, factor = frame.camera, 0.9 if 1.2 < mission.world.pan < 5 else 1
        wrong = Camera(factor * camera.fx, factor * camera.fy, camera.cx, camera.cy)
        return dataclasses.replace(frame, camera=wrong)

    mission.alter = with_short_focal_length
    turn_around(mission)
    assert mission.wait(8) == ids
    assert max(result.correction for result in mission.results) > 0.3
    mission.assert_inventory(ids)


@pytest.mark.parametrize("is_closed", [True, False])
def test_given_poses_that_drift_on_a_loop_leave_no_copies(is_closed):
    """A SLAM system's jump back at the end, or an `odom` frame's lasting error."""
    mission = Mission(has_poses=True)
    ids = mission.wait(8)
    mission.give(lambda pose: motion(x=0.3 * mission.world.pan / (2 * np.pi)) @ pose)
    turn_around(mission)
    mission.wait(3)
    if is_closed:
        mission.give(lambda pose: pose)
    assert mission.wait(8) == ids
    mission.assert_inventory(ids, 0.03)  # The poses drift on after the table is back in sight.


@pytest.mark.parametrize("jump", [motion(x=0.3), motion(y=-0.08), motion(2, 1, 90)])
@pytest.mark.parametrize("frames", [1, 8])
def test_what_was_just_seen_moves_with_a_jump(jump, frames):
    """TF spreads a jump over the frames between two of a localiser's messages."""
    mission = Mission(has_poses=True)
    ids = mission.wait(8)
    for number in range(frames):
        mission.world.localisation = share_of(jump, (number + 1) / frames, np.zeros(3))
        assert mission.wait(1) == ids
    mission.wait(3)
    mission.assert_inventory(ids)
    view = mission.candidates[ids[1]].views[0]
    assert view.pose == pytest.approx(mission.results[-1].pose, abs=0.04)


def test_each_object_moves_with_its_keyframe():
    rig = Rig()
    for color in range(3):
        rig.pose, rig.keyframe = around(x=10 * color), color + 1
        rig.show(Square(color=color), frames=5)
    rig.correct(around(x=20.3), {2: 0.5, 3: 1})
    places = {candidate.id: candidate.box.center[0] for candidate in rig.map.candidates()}
    assert places == pytest.approx({1: 0, 2: 10.15, 3: 20.3}, abs=0.005)


def test_copies_that_a_correction_brings_together_merge_and_the_first_is_not_gone():
    rig = Rig()
    rig.show(Square(x=60), Square(x=30, color=1), frames=5)
    rig.keyframe = 2
    rig.show(Square(x=105, side=29), frames=8)
    assert 2 in [each.id for each in rig.map.candidates() if each.state is State.GONE]
    rig.correct(around(x=-0.3), {2: 1})
    assert all(each.state is not State.GONE for each in rig.map.candidates())
    assert rig.show(Square(x=105, side=29), Square(x=75, color=1), frames=2) == [1, 2]
    assert rig.ids == {1: (3,), 2: ()}


def test_three_objects_close_a_loop_that_no_keyframe_shows():
    rig, layout = Rig(), [(60, 40), (120, 50), (90, 90)]
    rig.pose = around(world=CoordinateFrame.estimated(1))
    for keyframe, shift, frames in [(1, 0, 5), (2, 45, 2)]:
        rig.keyframe = keyframe
        rig.show(*(Square(x - shift, y, color=n) for n, (x, y) in enumerate(layout)), frames=frames)
    closure = rig.map.relocalize(1, lambda keyframes: 1.0 * (keyframes == 1))
    assert closure.keyframe == 1
    assert closure.discrepancy.motion == pytest.approx(motion(x=0.3), abs=1e-3)


@pytest.mark.parametrize("trouble", ["missing", "frozen", "late", "slow"])
def test_without_fresh_poses_old_things_keep_their_places_and_new_ones_get_theirs(trouble):
    mission = Mission(has_poses=True)
    world = mission.world
    mission.play(events.the_camera_walks)
    world.bearing += 0.05
    ids, last, numbers = mission.wait(8), mission.moment.pose, itertools.count()
    world.pose_lag = {"missing": None, "late": 8}.get(trouble, 0)
    if trouble in ("frozen", "slow"):
        mission.give(
            lambda pose: last if trouble == "frozen" else None if next(numbers) % 10 else pose
        )
    world.things[5] = can(PURPLE, 0.52, 0.3)
    for _ in range(15):
        world.pan -= 0.04
        mission.wait(1)
    new = mission.wait(10)[5]
    assert not mission.results[-1].is_pose_given
    assert ("stand still" in "".join(mission.results[-1].warnings)) == (trouble == "frozen")
    for number, id in {**ids, 5: new}.items():
        box = mission.candidates[id].box
        assert box.frame_id == "map"
        assert box.center == pytest.approx(world.things[number].center, abs=0.03)


def test_what_was_placed_during_a_stall_is_put_right_and_what_was_known_stays():
    mission = Mission(has_poses=True)
    world = mission.world
    ids, world.pose_lag = mission.wait(8), None
    world.things[5] = can(PURPLE, 0.55, 0.1)
    for _ in range(16):
        world.pan -= 0.05
        mission.wait(1)
    new = mission.wait(6)[5]
    before = {id: each.box.center for id, each in mission.candidates.items()}
    world.pose_lag, world.localisation = 0, motion(y=0.1)
    mission.wait(1)
    shifts = {id: each.box.center - before[id] for id, each in mission.candidates.items()}
    assert shifts[new] == pytest.approx([0, 0.1, 0], abs=0.02)
    assert np.linalg.norm(shifts[ids[1]]) < 0.04


@pytest.mark.parametrize("lag", [0, 8])
def test_what_was_found_before_the_first_pose_joins_its_world(lag):
    mission = Mission(has_poses=True)
    mission.world.pose_lag = None
    ids = mission.wait(10)
    mission.world.pose_lag = lag
    assert mission.wait(1) == ids
    assert mission.results[-1].world_frame == "map"
    mission.assert_inventory(ids)


def test_a_fixed_camera_is_believed_whatever_moves_before_it():
    mission = Mission(has_poses=True)
    for x in np.arange(0, 0.4, 0.04):
        mission.world.visitors = [curtain(x, 2)]
        mission.wait(1)
    assert all(result.is_pose_given and not result.correction for result in mission.results)


def test_joined_maps_turn_their_views_directions():
    """Else the same side would be announced as a new one."""
    first, second = CoordinateFrame.estimated(1), CoordinateFrame.estimated(2)
    rig = Rig()
    rig.pose = around(world=second)
    rig.show(Square(), frames=5)
    rig.correct(around(170, world=first))
    assert rig.show(Square(), frames=5) == [1]
    assert len(rig.announced) == len(rig.map.candidates()[0].views) == 1


def test_an_object_returns_to_a_cropped_image_whose_principal_point_lies_outside():
    mission = Mission(has_poses=True)

    def cropped(frame):
        camera = dataclasses.replace(frame.camera, cx=frame.camera.cx - 170)
        return dataclasses.replace(
            frame, color=frame.color[:, 170:], depth=frame.depth[:, 170:], camera=camera
        )

    def look(frames):
        for _ in range(frames):
            result = mission.discovery.process(cropped(mission.world.shoot().frame))
        return {found.id for found in result.objects}

    before = look(8)
    mission.world.pan = 2.0
    look(35)
    mission.world.pan = 0.0
    assert before and look(1) >= before
