"""What lies outside a workspace, and people, are in no stored picture."""

import dataclasses
from concurrent.futures import Future

import cv2
import numpy as np
import pytest

from helpers.cli import contents, read_json
from helpers.pictures import keyframes_in, leaks, painted, pictures_in, shows, tell_tale
from sal_ros import Config, Discovery, Frame, load_map, save_map
from sal_ros.config import Workspace
from sal_ros.data.detection import Mask, Roi
from sal_ros.data.network_prediction import EMBEDDING_LENGTH, NetworkPrediction
from sal_ros.data.privacy import BLANK, Privacy
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.mapping.gallery import cut_view
from sal_ros.report.overlay import draw_overlay
from sal_ros.simulation.people import reaching_arm
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film, orbit, table_top

EDGE = 0.08
WORKSPACE = Workspace(min_x=EDGE)
INSIDE = [n for n, body in enumerate(table_top().objects, 1) if body.center[0] > EDGE]


def world_x(points, pose):
    return points @ pose[0, :3] + pose[0, 3]


@pytest.fixture(scope="module")
def frames(shots):
    """All is painted that lies outside, except for the objects inside. The table has a hole."""
    made = []
    for shot in shots[:7]:
        depth = shot.frame.depth.copy()
        depth[400:430, 500:560] = np.nan
        x = world_x(shot.frame.camera.ray_image(*depth.shape) * depth[..., None], shot.pose)
        near_objects = cv2.dilate(np.isin(shot.labels, INSIDE).view(np.uint8), np.ones((9, 9)))
        frame = painted(shot, (x < EDGE - 0.002) & (near_objects == 0)).frame
        made.append(dataclasses.replace(frame, depth=depth, pose=shot.pose))
    return made


def assert_only_the_workspace_is_in(folder):
    assert not leaks(folder)
    assert sum(
        bool(c["views"]) for c in read_json(folder / "candidates.json")["candidates"]
    ) == len(INSIDE)
    keyframes = load_map(folder).keyframes
    assert keyframes
    for keyframe in keyframes:
        scene = keyframe.picture.scene()
        points = scene.points[(scene.depth > 0) & ~scene.hidden]
        assert len(points) and world_x(points, keyframe.pose.matrix).min() > EDGE
        # All that a hidden cell may tell is where its ray leaves the workspace.
        exits = scene.points[::2, ::2][((scene.depth > 0) & scene.hidden)[::2, ::2]]
        assert np.abs(world_x(exits, keyframe.pose.matrix) - EDGE).max(initial=0) < 0.002
    assert_the_left_is_blank(folder)


def assert_the_left_is_blank(folder):
    left = np.indices((480, 640))[1] < 200
    assert all(not shows(each, left) and shows(each, ~left) for each in keyframes_in(folder))


def test_a_workspace_limits_frames_views_and_keyframes_even_after_it_is_lifted(frames, tmp_path):
    discovery = Discovery(workspace=WORKSPACE)
    for frame in frames:
        result = discovery.process(frame)
        shown = result.blanked_color()
        assert not tell_tale(shown).any() and result.hidden[400:430, 500:560].all()
        assert (shown == frame.color)[result.labels > 0].all()
        assert not result.hidden[result.labels == 0].all()
        assert (draw_overlay(result)[:, :200] == BLANK).all()
    save_map(discovery, tmp_path / "map")
    assert_only_the_workspace_is_in(tmp_path / "map")
    contexts = [view.image[~view.mask] for each in discovery.candidates() for view in each.views]
    assert all((context != BLANK).any() for context in contexts)

    # A later visit with the same workspace has no reason to blank any more.
    save_map(Discovery(workspace=WORKSPACE, map=load_map(tmp_path / "map")), tmp_path / "again")
    first, second = (pictures_in(tmp_path / name) for name in ("map", "again"))
    assert all(np.array_equal(first[name], second[name]) for name in first)

    discovery.workspace = Workspace()
    save_map(discovery, tmp_path / "lifted")
    assert_the_left_is_blank(tmp_path / "lifted")


@pytest.mark.parametrize("has_map_file", [True, False])
@pytest.mark.parametrize(("masked", "is_blanked"), [("left", False), ("left_wrist", True)])
def test_a_mask_blanks_the_earlier_views_of_its_own_camera_only(
    frames, masked, is_blanked, has_map_file, tmp_path
):
    discovery = Discovery()
    for frame in frames:
        discovery.process(dataclasses.replace(frame, camera_name="left_wrist"))
    save_map(discovery, tmp_path / "first")
    if not has_map_file:
        (tmp_path / "first/map.sqlite").unlink()
    later = Discovery(map=load_map(tmp_path / "first"))
    later.process(dataclasses.replace(frames[0], camera_name=masked, ignore=np.ones((480, 640))))
    save_map(later, tmp_path / "later")
    held = [view.image for each in later.candidates() for view in each.views]
    files = tmp_path.glob("later/candidates/*/view_*_left_wrist.png")
    for images in (held, [cv2.imread(str(file)) for file in files]):
        assert {bool((image == BLANK).all()) for image in images} == {is_blanked}


def test_a_workspace_that_is_set_later_applies_to_earlier_pictures_and_maps(frames, tmp_path):
    discovery = Discovery()
    for frame in frames:
        discovery.process(frame)
    save_map(discovery, tmp_path / "all")
    assert leaks(tmp_path / "all")
    before = contents(tmp_path / "all")

    discovery.workspace = WORKSPACE
    save_map(discovery, tmp_path / "narrowed")
    assert_only_the_workspace_is_in(tmp_path / "narrowed")

    save_map(Discovery(workspace=WORKSPACE, map=load_map(tmp_path / "all")), tmp_path / "next")
    assert_only_the_workspace_is_in(tmp_path / "next")
    assert contents(tmp_path / "all") == before


@pytest.mark.parametrize("lacking", ["pose", "depth"])
def test_with_a_workspace_a_frame_that_cannot_be_placed_shows_nothing(frames, lacking):
    discovery = Discovery(workspace=WORKSPACE)
    assert discovery.process(dataclasses.replace(frames[0], **{lacking: None})).hidden.all()
    assert not any(each.picture for each in discovery.snapshot().keyframes)


def test_a_view_of_an_empty_place_shows_nothing_that_lies_outside_behind_it(frames):
    frame, place = frames[0].completed(0, 10, True), Mask(Roi(200, 150, 250, 200), True)
    rules = Pose(frame.pose, CoordinateFrame("world")), Privacy(WORKSPACE)
    assert tell_tale(cut_view(1, 0, place, frame).image).any()
    image = cut_view(1, 0, place, frame, *rules, is_empty_place=True).image
    assert (image != BLANK).any() and not tell_tale(image).any()


def test_the_workspace_s_edge_is_exact_far_from_the_origin():
    pose = np.eye(4)
    pose[0, 3] = 5_000_000
    points = np.array([[[0.101, 0, 1], [0.099, 0, 1]]], np.float32)
    privacy = Privacy(Workspace(min_x=5_000_000.1), "utm")
    assert privacy.outside(points, Pose(pose, CoordinateFrame("utm"))).tolist() == [[False, True]]


def test_the_context_of_a_view_and_a_cloud_hold_no_ignored_pixel(shots, tmp_path):
    """The mask is too fine to fill any of the grid's cells."""
    ignore = np.zeros(shots[0].labels.shape, bool)
    ignore[::40, ::40] = True
    discovery = Discovery(Config().updated({"tracking.min_score": 0.1}))  # All count as cut off.
    for shot in shots[:7]:
        discovery.process(dataclasses.replace(painted(shot, ignore).frame, ignore=ignore))
    save_map(discovery, tmp_path)
    assert discovery.candidates() and not leaks(tmp_path)
    assert not any(tell_tale(each.cloud.colors).any() for each in discovery.candidates())


def test_without_people_a_mask_or_a_workspace_nothing_is_hidden(tracked):
    assert all(result.hidden is None for result in tracked[1])


def test_the_built_in_network_s_people_are_blanked_in_frames_and_keyframes(tmp_path):
    arm = reaching_arm(np.random.default_rng(1), np.array([0.0, -0.1, 0.15]))
    (shot,) = film(Scene([*table_top().bodies, arm]), [*orbit(16, sweep=0.8)][:1])
    person, discovery = np.isin(shot.labels, shot.people), Discovery()
    hidden = discovery.process(shot.frame).hidden
    assert person.sum() > 3000 and hidden[person].mean() > 0.9 and hidden[~person].mean() < 0.1
    save_map(discovery, tmp_path)
    (keyframe,) = keyframes_in(tmp_path)
    assert not shows(keyframe, person & hidden) and shows(keyframe, ~person)
    config = Config().updated({"output.blank_people": False})
    assert Discovery(config).process(shot.frame).hidden is None


class NetworksThatSeeThePaint:
    """Stands in for the pretrained networks, so that the true person is known to the pixel."""

    is_live, is_free, failure = False, True, ""

    def __init__(self, *_):
        self.asked = 0

    def ask(self, color, shape, has_depth, is_fine):
        self.asked += 1
        person = cv2.resize(tell_tale(color).astype(np.float32), shape[::-1])
        nothing = np.empty(0, np.float32), np.empty((0, EMBEDDING_LENGTH), np.float32)
        labels, is_known = np.zeros(shape, np.uint8), np.ones(shape, bool)
        (answer := Future()).set_result(
            NetworkPrediction(labels, *nothing, 1 - person, person, is_known)
        )
        return answer


def test_a_person_stays_blanked_between_the_pretrained_networks_keyframes(shots, monkeypatch):
    networks = NetworksThatSeeThePaint()
    monkeypatch.setattr("sal_ros.networks.choice.Networks", lambda *_: networks)
    discovery, texture = Discovery(Config(learned=True, fps=30)), np.random.default_rng(0)
    shades = cv2.resize(texture.integers(150, 256, (20, 10), np.uint8), (100, 200))
    for number in range(14):
        color = shots[0].frame.color.copy()
        color[20:220, 30 + 5 * number :][:, :100] = shades[..., None] * np.uint8([0, 1, 0])
        result = discovery.process(Frame(color))
        assert tell_tale(result.blanked_color()).sum() < 0.005 * shades.size  # a part of its rim
        assert result.hidden.mean() < 0.2
    assert networks.asked < 3
