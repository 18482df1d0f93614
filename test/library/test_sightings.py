"""Viewpoints, and the pictures of the last good sightings."""

import dataclasses
import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers.cli import read_json
from helpers.detections import Rig, Square, around
from helpers.pictures import leaks, painted
from helpers.stage import BLUE, RED, ROOM, can, carton, view_from
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.config import Workspace
from sal_ros.geometry.poses import CoordinateFrame
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film

CORNER = np.zeros((240, 320), bool)
CORNER[:30, :60] = True
CAN = np.array([-0.1, -0.05, 0.06])


def pass_by(rig, pixels):
    """The camera moves along x, so that a square which stays put shows at those pixels."""
    for x in pixels:
        rig.pose = around(x=(80 - x) / 150)
        rig.show(Square(x))


def viewpoint_of(rig):
    (candidate,) = rig.map.candidates()
    return candidate.viewpoint


def test_the_viewpoint_is_the_pose_with_the_object_in_the_middle():
    pass_by(rig := Rig(), range(130, 20, -5))
    assert viewpoint_of(rig).frame_id == "map"
    assert viewpoint_of(rig).pose == pytest.approx(around().matrix)


def test_a_clear_view_beats_a_central_one():
    pass_by(rig := Rig(), range(60, 100, 5))
    rig.pose = around(x=-20 / 150)
    rig.show(Square(100, clarity=1.0))
    assert viewpoint_of(rig).position == pytest.approx(rig.pose.position)


def test_the_viewpoint_follows_a_correction_of_the_map():
    rig = Rig()
    rig.pose = around(world=CoordinateFrame.estimated(1))
    rig.show(Square(), frames=8)
    rig.correct(actual := around(30, x=2))
    viewpoint = viewpoint_of(rig)
    assert viewpoint.frame_id == "map" and viewpoint.position == pytest.approx(actual.position)
    turn = Rotation.from_quat(viewpoint.orientation).as_matrix()
    assert turn == pytest.approx(actual.matrix[:3, :3])


def test_an_object_that_has_moved_gives_up_a_better_viewpoint():
    rig = Rig()
    rig.show(Square(clarity=1.0), frames=8)
    for step in range(1, 41):
        rig.pose = around(x=step / 50)
        rig.show(Square(clarity=0.5))
    assert viewpoint_of(rig).position[0] > 0.55


def test_without_poses_there_is_no_viewpoint():
    (rig := Rig(has_depth=False)).show(Square(), frames=8)
    assert viewpoint_of(rig) is None


@pytest.fixture(scope="module")
def shots():
    """At 5 Hz the camera turns from a can to a carton, until the can has left the image."""
    poses = [view_from(0, (x, 0, 0.05)) for x in np.linspace(-0.2, 0.62, 20)]
    scene = Scene([can(RED, *CAN[:2]), carton(BLUE, 0.2, 0.1), *ROOM])
    return [painted(shot, CORNER) for shot in film(scene, poses, zoom=0.5)]


@pytest.fixture(scope="module")
def frames(shots):
    return [
        dataclasses.replace(shot.frame, pose=shot.pose, stamp_ns=number * 2 * 10**8)
        for number, shot in enumerate(shots)
    ]


def watch(frames, settings=None, **options):
    discovery = Discovery(Config(learned=False).updated(settings or {}), **options)
    for frame in frames:
        discovery.process(frame)
    return discovery


def can_of(discovery):
    return min(discovery.candidates(), key=lambda each: each.box.distance_to(CAN))


def listed(folder):
    return {each["id"]: each for each in read_json(folder / "candidates.json")["candidates"]}


def pictures(folder):
    """The content of each candidate's picture, of which no further one is in the folder."""
    paths = {
        id: folder / name for id, e in listed(folder).items() if (name := e["last_seen_image"])
    }
    assert {*paths.values()} == {*folder.glob("candidates/*/*.jpg")}
    return {id: path.read_bytes() for id, path in paths.items()}


@pytest.fixture(scope="module")
def watched(frames):
    return watch(frames)


@pytest.fixture(scope="module")
def saved(watched, tmp_path_factory):
    save_map(watched, folder := tmp_path_factory.mktemp("sightings") / "first")
    return folder


def test_the_picture_is_a_late_frame_with_the_whole_thing_outlined(watched, shots):
    candidate, masks = can_of(watched), [shot.labels == 1 for shot in shots]
    last_whole = max(n for n, mask in enumerate(masks) if mask.any() and not mask[:, 0].any())
    number = candidate.last_seen.stamp_ns // (2 * 10**8)
    assert last_whole - 5 <= number <= last_whole < len(shots) - 3
    is_drawn = cv2.absdiff(candidate.last_seen_image, shots[number].frame.color).max(axis=2) > 90
    drawn, true = (cv2.boundingRect(each.view(np.uint8)) for each in (is_drawn, masks[number]))
    assert drawn == pytest.approx(true, abs=7)


def test_the_listed_viewpoint_is_a_pose_that_looked_at_the_thing(watched, saved, shots):
    viewpoint = listed(saved)[can_of(watched).id]["viewpoint"]
    turn = Rotation.from_quat(viewpoint["orientation"]).as_matrix()
    (pose,) = [each.pose for each in shots if np.allclose(each.pose[:3, :3], turn, atol=1e-4)]
    assert viewpoint["frame_id"] == "world"
    assert viewpoint["position"] == pytest.approx(pose[:3, 3], abs=1e-5)
    x, _, z = (CAN - pose[:3, 3]) @ turn
    assert abs(x / z) < 0.15


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_later_visit_inherits_both_until_it_sees_the_thing(saved, frames, tmp_path, is_rebuilt):
    first, second = shutil.copytree(saved, tmp_path / "first"), tmp_path / "second"
    if is_rebuilt:
        (first / "map.sqlite").unlink()
    save_map(later := watch(frames[-3:], map=load_map(first)), second)
    id = can_of(later).id
    (seen_again,) = listed(first).keys() - {id}
    assert pictures(second)[id] == pictures(first)[id] and can_of(later).last_seen_image.any()
    assert [listed(second)[each]["last_seen"]["visit"] for each in (id, seen_again)] == [1, 2]
    old, new = (listed(each)[id]["viewpoint"] for each in (first, second))
    assert new["position"] == pytest.approx(old["position"], abs=0.01)


@pytest.fixture(scope="module")
def stored(frames, tmp_path_factory):
    """A result whose can has left memory, so that its picture is only on the disk."""
    folder = tmp_path_factory.mktemp("sightings") / "stored"
    discovery = watch([], {"tracking.max_candidates": 1}, keep_stored_views=False)
    result = ResultFolder(folder, discovery.config, {"input": ""})
    later = [dataclasses.replace(frames[-1], stamp_ns=n * 10**9) for n in range(4, 9)]
    for frame in frames + later:
        result.add(discovery.process(frame))
    result.save(Checkpoint.of(discovery, is_last=True), finished=True)
    assert can_of(discovery).last_seen_image is None and can_of(discovery).viewpoint
    return folder


def test_a_stored_candidate_keeps_its_picture_on_the_disk(stored, tmp_path):
    save_map(watch([], map=load_map(stored)), tmp_path / "next")
    assert len(pictures(stored)) == 2 and pictures(tmp_path / "next") == pictures(stored)


def test_an_ignore_mask_blanks_new_and_inherited_pictures(stored, frames, tmp_path):
    assert sum(name.endswith(".jpg") for name in leaks(stored)) == 2
    masked = [dataclasses.replace(frame, ignore=CORNER) for frame in frames[-3:]]
    save_map(watch(masked, map=load_map(stored)), tmp_path / "next")
    assert len(pictures(tmp_path / "next")) == 2 and not leaks(tmp_path / "next")


def test_a_new_workspace_drops_earlier_pictures_and_blanks_new_ones(stored, frames, tmp_path):
    later = watch(frames[-3:], map=load_map(stored), workspace=Workspace(max_y=0.2))
    save_map(later, tmp_path / "next")
    assert len(pictures(tmp_path / "next")) == 1 and not leaks(tmp_path / "next")


def test_without_whole_frames_there_are_no_pictures_but_all_else(stored, frames, tmp_path):
    later = watch(frames[-3:], {"output.whole_frames": False}, map=load_map(stored))
    save_map(later, tmp_path / "next")
    assert not pictures(tmp_path / "next")
    assert all(
        each["viewpoint"] and each["last_seen"] for each in listed(tmp_path / "next").values()
    )


def test_a_lost_picture_is_not_listed_again(stored, tmp_path):
    first = shutil.copytree(stored, tmp_path / "first")
    for path in first.glob("candidates/*/*.jpg"):
        path.unlink()
    save_map(watch([], map=load_map(first)), tmp_path / "next")
    assert not pictures(tmp_path / "next")
