"""The unit, the intrinsics and the poses must agree with the images, in folders and in bags."""

import dataclasses
import itertools

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import bags
from helpers.cli import in_process
from sal_ros import Camera, Config, Frame, InputError
from sal_ros.io.geometry.calibration import Calibration, calibration_of_message
from sal_ros.io.geometry.checks import GeometryCheck
from sal_ros.io.geometry.depth_unit import DepthUnit
from sal_ros.io.source import ReadOptions
from sal_ros.io.sources import open_source
from sal_ros.simulation.export import write_frame_set
from sal_ros.simulation.shots import film, table_top

# The columns are the optical frame's axes: right is -y, down is -z, forward is x.
OPTICAL_IN_BODY = np.eye(4)
OPTICAL_IN_BODY[:3, :3] = np.column_stack([(0, -1, 0), (0, 0, -1), (1, 0, 0)])


def in_units(shot, unit):
    """With what a sensor of that unit would have in its last digits."""
    depth = np.nan_to_num(shot.frame.depth)
    dither = np.random.default_rng(0).uniform(-0.0005, 0.0005, depth.shape) * (depth > 0)
    return np.rint((depth + dither) / unit).astype(np.uint16)


def as_folder(path, shots, depths, poses=None):
    for number, (shot, depth) in enumerate(zip(shots, depths, strict=True)):
        for kind, image in [("rgb", shot.frame.color[..., ::-1]), ("depth", depth)]:
            (path / kind).mkdir(exist_ok=True)
            cv2.imwrite(str(path / kind / f"{number}.{'bmp' if kind == 'rgb' else 'tif'}"), image)
    np.savetxt(path / "K.txt", shots[0].frame.camera.matrix)
    if poses:
        np.savetxt(path / "poses.txt", np.reshape(poses, (-1, 16)))
    return path, ReadOptions()


def as_bag(path, shots, depths, poses=None):
    def messages():
        for number, (shot, depth) in enumerate(zip(shots, depths, strict=True)):
            stamp, frame = bags.SECOND + number * bags.PERIOD, shot.frame
            if poses:
                yield "/tf", bags.tf("map", "optical", poses[number], stamp)
            yield bags.COLOR_INFO, bags.info(frame.camera, frame.color.shape, stamp)
            yield bags.COLOR, bags.plain_color(frame, stamp)
            yield bags.DEPTH, bags.image(depth, "16UC1" if depth.itemsize == 2 else "32FC1", stamp)

    return bags.write_bag(path / "bag", messages()), ReadOptions(world_frame="map" * bool(poses))


@pytest.fixture(params=[as_folder, as_bag])
def record(request, tmp_path):
    def record(shots, depths=None, poses=None):
        depths = depths or [bags.millimetres(shot.frame) for shot in shots]
        path, options = request.param(tmp_path, shots, depths, poses)
        return lambda **settings: open_source(path, Config(**settings), options)

    return record


@pytest.mark.parametrize("unit", [0.0001, 0.0002, 0.00025, 0.01])
def test_another_unit_is_refused_with_its_value_until_it_is_stated(unit, record, shots):
    source = record(shots[:3], [in_units(shot, unit) for shot in shots[:3]])
    with pytest.raises(InputError, match=f"--depth-scale.* {unit:g} gives"):
        next(source().frames())
    frame = next(source(depth_scale=unit).frames())
    assert np.nanmedian(frame.depth) == pytest.approx(np.nanmedian(shots[0].frame.depth), abs=0.01)


def test_millimetres_that_were_doubled_give_themselves_away(record, shots):
    source = record(shots[:1], [2 * bags.millimetres(shots[0].frame)])
    with pytest.raises(InputError, match=r": 0\.0005 gives"):
        next(source().frames())


@pytest.mark.parametrize(("factor", "unit"), [(1000, "0.001"), (100, "0.01")])
def test_floats_that_are_not_metres_are_refused(factor, unit, record, shots):
    with pytest.raises(InputError, match=f"{unit} gives"):
        next(record(shots[:1], [shots[0].frame.depth * factor])().frames())


@pytest.mark.parametrize("zoom", [0.15, 8])
def test_a_close_or_far_scene_runs_once_its_unit_is_stated(zoom, record, shots):
    source = record(shots[:3], [in_units(shot, 0.001 / zoom) for shot in shots[:3]])
    with pytest.raises(InputError, match=r"If that distance is right, set it to 0\.001\."):
        next(source().frames())
    stated = source(depth_scale=0.001)
    assert len(list(stated.frames())) == 3 and not stated.warnings


def test_a_far_scene_needs_no_word_if_it_is_in_floats(record, shots):
    assert next(record(shots[:1], [shots[0].frame.depth * 8])().frames()).depth is not None


def test_a_far_scene_needs_no_word_if_it_has_a_kinects_steps(record, shots):
    disparity = np.rint(350 / np.nan_to_num(4 * shots[0].frame.depth, nan=1))
    depth = np.rint(350_000 / disparity).astype(np.uint16)
    assert np.nanmedian(next(record(shots[:1], [depth])().frames()).depth) > 3


def stretched(depth, top):
    return top * (depth - np.nanmin(depth)) / (np.nanmax(depth) - np.nanmin(depth))


@pytest.mark.parametrize(
    "convert",
    [
        lambda depth: stretched(depth, 1),
        lambda depth: np.nan_to_num(stretched(depth, 255)).astype(np.uint16),
        lambda depth: np.nan_to_num(stretched(depth, 65535)).astype(np.uint16),
        lambda depth: np.nan_to_num(65535 * depth / np.nanmax(depth)).astype(np.uint16),
        lambda depth: depth / np.nanmax(depth),
        lambda depth: 1 / depth,
        lambda depth: 2000 / depth,
        lambda depth: np.nan_to_num(1000 / depth).astype(np.uint16),
    ],
)
def test_depth_that_is_not_metric_is_refused_before_the_first_frame(convert, record, shots):
    source = record(shots[:6], [convert(shot.frame.depth) for shot in shots[:6]])
    with pytest.raises(InputError, match="not metric"):
        next(source().frames())


def scaled(pose, factor):
    return np.block([[pose[:3, :3], factor * pose[:3, 3:]], [pose[3:]]])


def test_poses_settle_the_unit_of_a_far_scene(record, shots):
    depths = [in_units(shot, 0.001 / 5) for shot in shots]
    source = record(shots, depths, [scaled(shot.pose, 5) for shot in shots])()
    assert len(list(source.frames())) == len(shots) and not source.warnings


def with_w_first(pose):
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat()
    return np.block([[Rotation.from_quat([w, x, y, z]).as_matrix(), pose[:3, 3:]], [pose[3:]]])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (np.linalg.inv, "world-to-camera"),
        (lambda pose: pose @ np.linalg.inv(OPTICAL_IN_BODY), "body frame"),
        (lambda pose: pose @ np.diag([1, -1, -1, 1]), "OpenGL's or ARKit's axes"),
        (with_w_first, "put w last"),
        (lambda pose: scaled(pose, 1000), "in millimetres"),
        (lambda pose: scaled(pose, 0.25), r"move 0\.2\d times as far"),
        (lambda pose: np.eye(4), "stand still"),
    ],
)
def test_poses_that_contradict_the_images_are_refused_before_the_first_frame(
    change, words, record, shots
):
    source = record(shots, poses=[change(shot.pose) for shot in shots])
    with pytest.raises(InputError, match=f"poses contradict.*{words}"):
        next(source().frames())
    assert next(source(check_poses=False).frames()).pose is not None


def test_a_few_keyframes_are_enough_to_show_wrong_poses(record, shots):
    source = record(shots[::4], poses=[np.linalg.inv(shot.pose) for shot in shots[::4]])
    with pytest.raises(InputError, match="poses contradict"):
        next(source().frames())


WRONG_AXES = [
    (np.linalg.inv, "world-to-camera"),
    (lambda pose: pose @ np.linalg.inv(OPTICAL_IN_BODY), "body frame"),
    (lambda pose: pose @ np.diag([1, -1, -1, 1]), "OpenGL's or ARKit's axes"),
]


@pytest.mark.parametrize("count", [3, 16])
@pytest.mark.parametrize(("change", "words"), WRONG_AXES)
def test_the_convention_is_named_without_depth(change, words, count, record, shots):
    source = record(shots[:count], poses=[change(shot.pose) for shot in shots[:count]])
    with pytest.raises(InputError, match=words):
        next(source(use_depth=False).frames())


@pytest.mark.parametrize("use_depth", [False, True])
def test_a_body_frame_is_named_after_a_short_move_sideways(use_depth, shots, tmp_path):
    poses = [shots[0].pose.copy() for _ in range(3)]
    for number, pose in enumerate(poses):
        pose[:3, 3] += 0.04 * number * pose[:3, 0]
    moved = list(film(table_top(), poses))
    depths = [bags.millimetres(shot.frame) for shot in moved]
    as_folder(tmp_path, moved, depths, [pose @ np.linalg.inv(OPTICAL_IN_BODY) for pose in poses])
    with pytest.raises(InputError, match="body frame"):
        next(open_source(tmp_path, Config(use_depth=use_depth)).frames())


def test_poses_of_no_convention_give_a_warning_without_depth(record, shots):
    turns = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.3, (len(shots), 3)))
    poses = np.tile(np.eye(4), (len(shots), 1, 1))
    poses[:, :3, :3] = turns.as_matrix()
    source = record(shots, poses=list(poses))(use_depth=False)
    assert len(list(source.frames())) == len(shots) and "do not explain" in source.warnings[0]


@pytest.mark.parametrize("every", [1, 3])
def test_right_poses_of_a_real_recording_pass_without_depth(every, data):
    options = ReadOptions(every=every, end=4)
    source = open_source(data / "redkitchen", Config(use_depth=False), options)
    assert all(frame.pose is not None for frame in source.frames()) and not source.warnings


def test_the_command_names_a_freeze_and_does_not_blame_the_poses(shots, tmp_path):
    seen = [*shots[:2], *(dataclasses.replace(s, frame=shots[1].frame) for s in shots[2:10])]
    (tmp_path / "in").mkdir()
    depths = [bags.millimetres(shot.frame) for shot in seen]
    as_folder(tmp_path / "in", seen, depths, [shot.pose for shot in seen])
    done = in_process("run", tmp_path / "in", "--out", tmp_path / "out", "--fps", 5)
    assert "The camera is frozen" in done.stderr


def test_drift_and_a_loop_closure_are_no_contradiction(record, shots):
    poses = [scaled(shot.pose, 1.1) for shot in shots]
    for pose in poses[3:]:
        pose[0, 3] += 0.5
    source = record(shots, poses=poses)()
    assert len(list(source.frames())) == len(shots) and not source.warnings


def test_poses_that_go_wrong_only_once_the_camera_moves_are_still_noticed(shots):
    check = GeometryCheck(DepthUnit(0.001), has_poses=True)
    for number, shot in enumerate(itertools.chain(shots[:1] * 150, shots)):
        assert not check.pose_fault or number > 150
        frame, stamp = shot.frame, number * 2 * bags.PERIOD
        check.add(
            Frame(frame.color, frame.depth, frame.camera, stamp, pose=np.linalg.inv(shot.pose))
        )
    assert "world-to-camera" in check.pose_fault


def test_a_picture_carried_past_a_fixed_camera_before_a_bare_wall_is_no_contradiction(shots):
    check, picture = GeometryCheck(DepthUnit(0.001), True), shots[0].frame.color[120:360, 200:440]
    for number in range(12):
        color, depth = np.full((480, 640, 3), 200, np.uint8), np.full((480, 640), 1.5, np.float32)
        place = np.s_[120:360, 30 * number : 30 * number + 240]
        color[place], depth[place] = picture, 0.7
        stamp = number * 2 * bags.PERIOD
        check.add(Frame(color, depth, shots[0].frame.camera, stamp, pose=np.eye(4)))
        check.finish()
        assert not check.pose_fault


@pytest.mark.parametrize("is_size_stated", [False, True])
@pytest.mark.parametrize(
    ("camera", "size", "words"),
    [
        (Camera(525, 525, 319.5, 239.5), (1280, 960), "for 640x480.*1050.0,1050.0,639.5,479.5"),
        (Camera(615, 615, 322, 243), (848, 480), "as if for 640x480"),
        (Camera(910, 910, 645, 362), (640, 480), "as if for 1280x720"),
        (Camera(1.93, 1.93, 320, 240), (640, 480), "in millimetres"),
        (Camera(0.82, 1.09, 0.5, 0.5), (640, 480), "intrinsics"),
    ],
)
def test_intrinsics_that_cannot_be_the_images_are_refused(camera, size, words, is_size_stated):
    with pytest.raises(InputError, match=words):
        Calibration(camera, size if is_size_stated else None).camera_for(np.empty(size[::-1]))


def test_cropped_images_keep_their_principal_point():
    camera = Camera(910, 910, 640, 360)
    assert Calibration(camera, (700, 400)).camera_for(np.empty((400, 700))) == camera
    roi = bags.message("sensor_msgs/RegionOfInterest", 0, 0, 480, 640, False)
    calibration = calibration_of_message(bags.info(camera, (720, 1280), roi=roi))
    assert calibration.camera_for(np.empty((480, 640))) == camera


def test_a_transposed_camera_info_is_named():
    camera = Camera(525, 525, 319.5, 239.5)
    with pytest.raises(InputError, match="transposed"):
        calibration_of_message(bags.info(camera, (480, 640), k=camera.matrix.T.ravel()))


@pytest.mark.parametrize(
    "name",
    ["redkitchen", "osd-test", "osd-learn", "unlabelled/realsense", "unlabelled/kinect-720p"],
)
def test_real_recordings_pass_without_a_word(name, data):
    source = open_source(data / name)
    assert next(source.frames()).depth is not None and not source.warnings


def test_the_command_says_when_poses_stall_late_in_a_recording(shots, tmp_path):
    write_frame_set(shots, folder := tmp_path / "table")
    poses = [shots[min(number, 10)].pose.ravel() for number in range(len(shots))]
    np.savetxt(folder / "poses.txt", poses)
    done = in_process("run", folder, "--out", tmp_path / "out", "--set", "check_poses=false")
    assert "poses stand still while the camera moves" in done.stderr
