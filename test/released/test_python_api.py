"""The Python names that the manuals of 0.1.0 and 0.2.0 show still work from where they show."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from sal_ros import Camera, Config, Discovery, Frame, InputError, saliency
from sal_ros.config import Workspace
from sal_ros.config.saliency import VOCUS2_PRESETS
from sal_ros.io.sources import open_source
from sal_ros.saliency.elm import elm
from sal_ros.saliency.regions import most_salient_regions
from sal_ros.saliency.vocus2 import split_maps

ATTRIBUTES = {
    "result": "labels saliency proposals objects views retired pose world_frame",
    "proposal": "id score saliency convexity roi mask roi_mask box",
    "view": "candidate_id quality image mask roi box stamp_ns",
    "candidate": "id merged score state first_seen_ns last_seen_ns sightings box views cloud",
    "box": "frame_id center orientation size",
}


def test_the_readme_s_loop_and_all_that_its_results_have(shots):
    discovery, recognised, lens = Discovery(), [], shots[0].frame.camera
    for number, shot in enumerate(shots[:5]):
        camera = Camera(lens.fx, lens.fy, lens.cx, lens.cy)
        result = discovery.process(
            Frame(shot.frame.color, shot.frame.depth, camera, number * 10**8)
        )
        recognised += [view.candidate_id for view in result.views]
    candidates = discovery.candidates()
    assert sorted(recognised) == sorted(candidate.id for candidate in candidates) != []
    things = [result, result.proposals[0], result.views[0], candidates[0], candidates[0].box]
    for thing, names in zip(things, ATTRIBUTES.values(), strict=True):
        assert [name for name in names.split() if getattr(thing, name) is None] == []
    discovery.reset()
    assert discovery.candidates() == []


def test_the_optional_arguments(shots):
    shot, lens = shots[0], shots[0].frame.camera
    frame = Frame(
        shot.frame.color,
        shot.frame.depth,
        Camera(lens.fx, lens.fy, lens.cx, lens.cy, distortion=(0.001, 0, 0, 0, 0)),
        frame_id="eye",
        pose=shot.pose,
        world_frame="map",
        ignore=shot.labels == 1,
    )
    config = Config(max_depth=2.5).updated({"tracking.confirm_time": 1.0})
    assert Discovery(config).process(frame).world_frame == "map"
    assert Discovery(tracking=False).process(frame).objects[0].box.frame_id == "eye"
    with pytest.raises(InputError):
        Frame(shot.frame.depth)


def test_reading_a_recording(frame_set, shots):
    assert np.array_equal(next(open_source(frame_set).frames()).color, shots[0].frame.color)


def test_the_saliency_page(shots):
    rgb = np.ascontiguousarray(shots[0].frame.color[::4, ::4])
    found = saliency.compute(rgb, "sparse")
    assert found.shape == elm(rgb, found).shape == rgb.shape[:2]
    (peak, roi, mask), *_ = most_salient_regions(found, 3)
    assert (peak, mask.shape) == (found.max(), (roi[3], roi[2]))
    assert len(split_maps(rgb, VOCUS2_PRESETS["kitchen"])) > 1


def test_what_0_2_0_added(shots):
    discovery = Discovery(workspace=Workspace(min_z=-0.1), workspace_frame="world")
    for shot in shots[:6]:
        result = discovery.process(dataclasses.replace(shot.frame, pose=shot.pose), hurry=False)
    assert result.is_pose_given and np.allclose(result.pose, shots[5].pose)
    assert (result.withdrawn, result.correction, result.warnings) == ([], 0, ())

    id = result.objects[0].id
    close_up = result.close_up(id)
    assert close_up.frame_id == "world" and close_up.support.normal[2] > 0.99
    assert len(close_up.points) == len(close_up.colors) <= close_up.mask.sum()
    assert discovery.suggest_label(id, "tin") and discovery.candidate(id).is_label_suggested
    discovery.label(id, "can", 0.5)
    discovery.hold(id, True)
    known = discovery.candidate(id)
    assert (known.label, known.label_score, known.is_held) == ("can", 0.5, True)
    assert (known.change.value, known.box_before, known.rests_on) == ("first_seen", None, None)
    assert not known.was_handled and not known.is_triangulated
    view = known.views[0]
    assert (view.camera, view.world_frame, view.pose.shape) == (shot.frame.camera, "world", (4, 4))
    assert discovery.near(known.box.center, 0.0, "world")[0].id == id
    discovery.pause()
    assert {each.state.value for each in discovery.candidates()} == {"out_of_view"}
    assert discovery.forget(id) == id


def test_libraries_can_be_configured_before_numpy_is_imported():
    program = "import sys, sal_ros.libraries as l; l.configure_libraries(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "sal_ros.libraries" in modules and "numba" not in modules
