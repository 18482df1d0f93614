"""The report's walls, its pictures of changes and its doubts, against known truth."""

import cv2
import numpy as np
import pytest

from helpers.missions import four_things
from helpers.stage import BLUE, RED, can
from sal_ros import Camera, Config, Discovery, load_map
from sal_ros.data.keyframe import NORMAL_STRIDE, Keyframe, Picture, Scene
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.io.results.files import read_candidates
from sal_ros.io.results.folder import Checkpoint
from sal_ros.io.results.reading import LATER_FIELDS
from sal_ros.report.changes import ChangePictures
from sal_ros.report.doubts import checks_of
from sal_ros.report.floor_plan import floor_plan
from sal_ros.report.history import History
from sal_ros.report.recorder import Recorder
from sal_ros.simulation.scene import look_at

ROOM = np.array([(-2.5, -1.5, 0), (2.5, 1.5, 2.5)])
CABINET = np.array([(0.8, -0.4, 0), (1.3, 0.4, 0.7)])
CYAN = (30, 200, 200)


def entry(id, center, size=(0.1, 0.1, 0.1), **fields):
    box = {"frame_id": "map", "center": center, "orientation": (0, 0, 0, 1), "size": size}
    return LATER_FIELDS | {"id": id, "box": box, "state": "visible", "score": 0.9} | fields


def keyframe_in_room(number, placement, hides_far_wall):
    """The camera turns near the room's middle, and looks down too far to see the walls' tops."""
    angle, camera = number * np.pi / 6, Camera(260, 260, 159.5, 119.5)
    eye = np.array([-0.3, 0.1, 1.5])
    pose = look_at(eye, eye + np.array([np.cos(angle), np.sin(angle), -0.45]))
    rays = camera.ray_image(240, 320) @ pose[:3, :3].T + 1e-9
    leaves = ((ROOM - eye)[:, None, None] / rays).max(axis=0)
    enters, exits = np.sort((CABINET - eye)[:, None, None] / rays, axis=0)
    is_cabinet = (enters.max(axis=2) < exits.min(axis=2)) & (enters.max(axis=2) > 0)
    depth = np.where(is_cabinet, enters.max(axis=2), leaves.min(axis=2))
    faces = np.eye(3)[np.where(is_cabinet, enters.argmax(axis=2), leaves.argmin(axis=2))]
    normals = (-np.sign(rays) * faces @ pose[:3, :3])[::NORMAL_STRIDE, ::NORMAL_STRIDE]
    hidden = (eye[0] + depth * rays[..., 0] < -2.2) & hides_far_wall
    depth += np.random.default_rng(number).normal(0, 0.01, depth.shape)
    scene = Scene(camera, np.zeros((240, 320, 3), np.uint8), depth, hidden, np.float32(0.01))
    placed = Pose(placement @ pose, CoordinateFrame("map"))
    return Keyframe(number + 1, 1, 0, "", placed, Picture.of(scene, normals))


def points_of(path):
    return [np.array(each.strip("Z").split(), float).reshape(-1, 2) for each in path.split("M")[1:]]


@pytest.mark.parametrize(("is_blanked", "lengths"), [(False, [3, 3, 5, 5]), (True, [3, 4.6, 4.6])])
def test_walls_are_drawn_square_and_to_scale_but_not_furniture_or_what_was_blanked(
    is_blanked, lengths
):
    placement = np.eye(4)
    placement[:3] = np.column_stack([cv2.Rodrigues(np.array([0, 0, 0.4]))[0], (5e5, 5.4e6, 30)])
    keyframes = [keyframe_in_room(number, placement, is_blanked) for number in range(12)]
    thing = entry(1, (placement @ (1.5, -1, 0.05, 1))[:3])
    plan = floor_plan([thing], [], keyframes, {})

    walls = np.array(points_of(plan.walls)) / plan.metre
    spans = np.abs(walls[:, 1] - walls[:, 0])
    assert sorted(spans.max(axis=1)) == pytest.approx(lengths, abs=0.2)
    assert spans.min(axis=1).max() < 0.01
    # Seen from above, with x to the right, the thing is in the lower right. The page may be turned.
    offset = points_of(plan.footprints[0].shape)[0].mean(axis=0) / plan.metre
    offset -= walls[spans[:, 0] > 4].mean(axis=(0, 1))
    assert offset * np.sign(offset[0]) == pytest.approx((1.5 - 0.2 * is_blanked, 1), abs=0.1)


@pytest.fixture(scope="module")
def rearranged(tmp_path_factory):
    """The red can moves, the blue one goes and a cyan one comes, and the camera steps aside."""
    world, earlier = four_things(), None
    world.has_poses = True
    for day in ("monday", "tuesday"):
        discovery = Discovery(Config(learned=False), map=earlier and load_map(earlier))
        folder = tmp_path_factory.mktemp(day)
        recorder = Recorder(folder, discovery.config, {"input": day}, origin=discovery.origin)
        for _ in range(12):
            recorder.add(discovery.process(world.shoot().frame))
        recorder.save(Checkpoint.of(discovery, is_last=True), finished=True)
        if not earlier:
            things, world.bearing, earlier = world.things, 0.2, folder
            things[1], things[5] = things[1].moved((-0.08, 0.25, 0)), can(CYAN, 0.3, -0.2)
            del things[3]
    return folder


def share_in_color(figure, path, color):
    inside = np.zeros(figure.rgb.shape[:2], np.uint8)
    cv2.fillPoly(inside, [ring.astype(np.int32) for ring in points_of(path)], 1)
    pixels = figure.rgb[inside > 0] + 1.0
    cosines = pixels @ color / np.linalg.norm(pixels, axis=1) / np.linalg.norm(color)
    return (cosines > 0.97).mean()


@pytest.mark.parametrize("has_keyframes", [True, False])
@pytest.mark.parametrize(("change", "color"), [("moved", RED), ("gone", BLUE), ("added", CYAN)])
def test_a_change_is_outlined_where_it_is_and_where_it_is_not(
    rearranged, change, color, has_keyframes
):
    (changed,) = (each for each in read_candidates(rearranged) if each["change"] == change)
    keyframes = load_map(rearranged).keyframes * has_keyframes
    pictures = ChangePictures(rearranged, keyframes, History(rearranged, {}, 12, set()), 2)
    ((_, before, now),) = pictures.pairs(changed)
    for figure, is_there in ((before, change != "added"), (now, change != "gone")):
        assert bool(figure.when) == has_keyframes
        if is_there:
            assert share_in_color(figure, figure.present, color) > 0.4
        if not is_there or (has_keyframes and change == "moved"):
            assert share_in_color(figure, figure.absent, color) < 0.15


def test_what_is_doubtful_and_what_settles_it():
    guess = {"label": "mug", "suggested_label": "mug"}
    entries = [
        entry(1, (0, 0, 0), label_score=0.9, **guess),
        entry(2, (0.03, 0, 0), label="Ann's mug", score=0.3),
        entry(3, (1, 0, 0), label_score=0.5, **guess),
        entry(4, (2, 0, 0), (0.5, 0.5, 0.5), label_cleared=True),
        entry(5, (2.1, 0, 0), label_score=0.9, score=0.4, **guess),
        entry(6, (1, 0, 0), state="gone"),
    ]
    checks = checks_of(entries)
    assert {id: each.twin for id, each in checks.items() if each.twin} == {1: 2}
    assert [id for id, each in checks.items() if each.doubts] == [3, 5]
    assert checks[4].neighbours == [5, 3, 2, 1]
