import dataclasses

import cv2
import numpy as np
import pytest

from helpers.masks import covering_id, iou
from sal_ros import Camera, Config, Discovery, Frame, InputError
from sal_ros.geometry.box import transform
from sal_ros.io.settings import load_config, preset_names
from sal_ros.simulation.shots import table_top

OBJECTS = range(1, 7)


def test_each_object_is_one_tight_mask_with_one_lasting_id(shots, tracked):
    _, results = tracked
    for number in OBJECTS:
        (id,) = {
            covering_id(shot.labels == number, r.labels)
            for shot, r in zip(shots, results, strict=True)
        }
        assert id
        assert iou(shots[-1].labels == number, results[-1].labels == id) > 0.85


def test_candidates_have_the_objects_places(shots, tracked):
    centers = transform(shots[0].pose, np.array([c.box.center for c in tracked[0].candidates()]))
    truth = np.array([body.center for body in table_top().objects])
    assert len(centers) == len(truth)
    assert np.linalg.norm(centers[:, None] - truth, axis=2).min(axis=0).max() < 0.02


def test_given_poses_put_the_boxes_into_their_frame(shots):
    discovery = Discovery()
    for shot in shots[:6]:
        discovery.process(dataclasses.replace(shot.frame, pose=shot.pose, world_frame="map"))
    for candidate in discovery.candidates():
        assert candidate.box.frame_id == "map"
        assert candidate.box.rotation[2, 2] > 0.99
        assert candidate.box.corners[:, 2].min() == pytest.approx(0, abs=0.012)
    assert len(discovery.candidates()) == len(OBJECTS)


def test_a_result_is_consistent(tracked):
    result = tracked[1][-1]
    scores = [proposal.score for proposal in result.proposals]
    assert scores == sorted(scores, reverse=True)
    assert len(result.objects) < len(result.proposals) <= Config().max_proposals
    assert result.saliency.shape == result.labels.shape == (480, 640)
    assert (result.saliency.dtype, result.labels.dtype) == (np.float32, np.int32)
    assert np.array_equal(sum(found.mask * found.id for found in result.objects), result.labels)
    for proposal in result.proposals:
        assert proposal.roi == cv2.boundingRect(proposal.mask.astype(np.uint8))


def test_views_are_crops_of_the_frames_they_name(shots, tracked):
    discovery, results = tracked
    assert {view.candidate_id for r in results for view in r.views} == {
        c.id for c in discovery.candidates()
    }
    for view in (view for candidate in discovery.candidates() for view in candidate.views):
        number = int(view.frame_name)
        assert np.array_equal(view.image, shots[number].frame.color[view.roi.slices])
        assert np.array_equal(
            view.mask, results[number].labels[view.roi.slices] == view.candidate_id
        )


def test_ids_are_not_reused_after_a_reset(shots):
    discovery = Discovery()
    before = discovery.process(shots[0].frame).labels.max()
    discovery.reset()
    assert min(found.id for found in discovery.process(shots[0].frame).objects) > before


def test_stills_make_no_candidates(shots):
    discovery = Discovery(tracking=False)
    results = [discovery.process(shot.frame) for shot in shots[:7]]
    assert all(result.objects and not result.views for result in results)
    assert discovery.candidates() == []


def test_colour_alone_finds_and_tracks_objects(shots):
    discovery = Discovery()
    result = [discovery.process(Frame(shot.frame.color)) for shot in shots][-1]
    assert sum(covering_id(shots[-1].labels == n, result.labels) > 0 for n in OBJECTS) >= 4
    assert len(discovery.candidates()) >= 4
    assert all(candidate.box is None and candidate.views for candidate in discovery.candidates())


def test_nothing_is_found_under_the_ignore_mask(shots):
    shot = shots[0]
    ignore = cv2.dilate((shot.labels == 1).astype(np.uint8), np.ones((9, 9))) > 0
    result = Discovery().process(dataclasses.replace(shot.frame, ignore=ignore))
    assert not any(proposal.mask[ignore].any() for proposal in result.proposals)
    assert all(covering_id(shot.labels == number, result.labels) for number in OBJECTS[1:])


def test_depth_limits_leave_out_far_objects(shots):
    shot = shots[8]
    labels = Discovery(Config(max_depth=0.95)).process(shot.frame).labels
    for number in OBJECTS:
        is_near = np.nanmean(shot.frame.depth[shot.labels == number]) < 0.95
        assert bool(covering_id(shot.labels == number, labels)) == is_near


@pytest.mark.parametrize("size", [(320, 240), (853, 641), (1280, 960)])
def test_masks_are_in_the_input_s_own_pixels(shots, size):
    frame = shots[0].frame
    depth, truth = (
        cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for image in (frame.depth, shots[0].labels)
    )
    color = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA)
    labels = Discovery().process(Frame(color, depth, frame.camera.scaled(size[0] / 640))).labels
    assert all(covering_id(truth == number, labels) for number in OBJECTS)


def test_odd_frames_in_one_sequence_are_survived():
    rng, discovery = np.random.default_rng(0), Discovery()
    for shape in [(16, 16), (16, 900), (301, 17), (480, 640)]:
        camera = Camera(500, 500, shape[1] / 2, shape[0] / 2)
        for color in (np.zeros((*shape, 3), np.uint8), rng.integers(0, 256, (*shape, 3), np.uint8)):
            for depth in (None, np.ones(shape), rng.uniform(-1, 4, shape), np.full(shape, np.inf)):
                result = discovery.process(Frame(color, depth, camera))
                assert result.labels.shape == shape
                assert np.isfinite(result.saliency).all()
                assert all(
                    0 <= proposal.score <= 1 and proposal.mask.any()
                    for proposal in result.proposals
                )
        assert not discovery.process(Frame(color, ignore=np.ones(shape, bool))).proposals


COLOR, DEPTH, CAMERA = np.zeros((48, 64, 3), np.uint8), np.ones((48, 64)), Camera(50, 50, 32, 24)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Frame(COLOR / 255), "uint8 RGB"),
        (lambda: Frame(COLOR[:4]), "at least 16"),
        (lambda: Frame(COLOR, DEPTH), "needs intrinsics"),
        (lambda: Frame(COLOR, DEPTH[::2], CAMERA), "Register it"),
        (lambda: Frame(COLOR, DEPTH.astype(np.uint16), CAMERA), "floats in metres"),
        (lambda: Frame(COLOR, 800 * DEPTH, CAMERA), "depth_scale"),
        (lambda: Frame(COLOR, pose=2 * np.eye(4)), "no rigid motion"),
        (lambda: Camera(0, 50, 32, 24), "focal lengths positive"),
        (
            lambda: Discovery(Config().updated({"saliency.method": "vocus"})),
            "Did you mean 'vocus2'",
        ),
    ],
)
def test_bad_input_names_its_cause(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_size_limits_leave_out_large_objects(shots):
    labels = Discovery(Config(max_size=0.17)).process(shots[8].frame).labels
    assert not covering_id(shots[8].labels == 1, labels)  # the box, 24 cm tall
    assert covering_id(shots[8].labels == 3, labels)  # the can, 13 cm


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_proposes_most_objects(preset, shots):
    config = load_config(preset, assignments=["max_proposals=100"])
    masks = [proposal.mask for proposal in Discovery(config).process(shots[8].frame).proposals]
    assert sum(any(iou(mask, shots[8].labels == n) > 0.5 for mask in masks) for n in OBJECTS) >= 4


def test_settings_change_without_losing_the_tracks(shots):
    discovery = Discovery()
    before = {found.id for found in discovery.process(shots[0].frame).objects}
    discovery.configure(Config(max_proposals=7, threads=1))
    result = discovery.process(shots[1].frame)
    assert (len(result.proposals), {found.id for found in result.objects}) == (7, before)


def test_frames_without_depth_keep_their_camera_and_pose(shots):
    discovery = Discovery(Config(use_depth=False))
    for shot in shots[:6]:
        result = discovery.process(dataclasses.replace(shot.frame, pose=shot.pose))
        assert np.array_equal(result.pose, shot.pose)
    view = discovery.candidates()[0].views[0]
    assert (view.camera, view.world_frame) == (shots[0].frame.camera, "world")
    assert np.array_equal(view.pose, shots[int(view.frame_name)].pose)


def test_the_network_proposes_objects_without_the_merge_tree(shots):
    only_votes = {"merge_tree": False, "color_segments": False, "surface_clusters": False}
    config = Config().updated({f"proposals.{name}": value for name, value in only_votes.items()})
    labels, truth = Discovery(config).process(shots[0].frame).labels, shots[0].labels
    assert sum(bool(covering_id(truth == number, labels)) for number in range(1, 7)) >= 4
    with pytest.raises(InputError, match="merge tree is built from the network"):
        Config().updated({"proposals.network": False})
