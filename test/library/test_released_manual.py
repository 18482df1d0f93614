"""What the manual of 0.1.0 shows of Python, and a result folder that 0.1.0 wrote.

`release_0_1_0` has that version's `run --proposals 8` on the demo's first six frames (less its
report), those frames' true labels, and the scores that its `evaluate` printed.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.cli import read_json, sal_ros
from sal_ros import Camera, Config, Discovery, Frame, InputError, saliency
from sal_ros.config.saliency import VOCUS2_PRESETS
from sal_ros.io.images import read_image
from sal_ros.io.results.files import read_candidates, read_frame_lines
from sal_ros.io.sources import open_source
from sal_ros.saliency.elm import elm
from sal_ros.saliency.regions import most_salient_regions
from sal_ros.saliency.vocus2 import split_maps

RELEASE = Path(__file__).parent / "release_0_1_0"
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


def test_its_result_folder_is_read_whole():
    folder = RELEASE / "result"
    candidates, lines = read_candidates(folder), list(read_frame_lines(folder))
    assert (len(candidates), len(lines)) == (6, 6)
    labels = {line["frame"]: read_image(folder / line["labels"]) for line in lines}
    for candidate in candidates:
        view = candidate["views"][0]
        x, y, width, height = view["roi"]
        own = labels[view["frame"]][y : y + height, x : x + width] == candidate["id"]
        assert np.array_equal(read_image(folder / view["mask"]) > 0, own)
        assert (folder / candidate["points"]).exists()


def test_its_result_folder_gets_the_scores_that_it_got_then(tmp_path):
    folder = shutil.copytree(RELEASE / "result", tmp_path / "result")
    scores = json.loads(sal_ros("evaluate", folder, "--truth", RELEASE / "truth").stdout)
    then = read_json(RELEASE / "scores.json")
    assert {name: scores[name] for name in then} == then
