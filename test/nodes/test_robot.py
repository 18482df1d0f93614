"""A node with TF and a result folder: its outputs, services and parameters."""

import itertools

import numpy as np
import pytest
from nodes.rig import (
    LATCHED,
    TRUE_CENTERS,
    Robot,
    launched,
    misplacement,
    objects_of,
    of_one_frame,
    points_of,
    xyz,
)
from rcl_interfaces.srv import DescribeParameters
from sal_ros.msg import CandidateArray, ObjectView, Stacking
from sal_ros.srv import GetCandidate
from sensor_msgs.msg import Image, PointCloud2
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from helpers.cli import read_json
from helpers.masks import covering_id
from helpers.system_python import read_with_cv_bridge
from sal_ros import Config
from sal_ros.config.workspace import FARTHEST
from sal_ros.geometry.box import transform
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.results.rle import mask_of_runs

TOLERANCE = 0.03  # metres


@pytest.fixture(scope="module")
def results(shared_graph):
    return shared_graph.folder / "results"


@pytest.fixture(scope="module")
def node(shared_graph, results):
    return launched(shared_graph, world_frame="map", optical_frame="optical", output_dir=results)


@pytest.fixture(autouse=True)
def no_subscription_outlives_its_test(node):
    """The node would go on building images and clouds for it."""
    here = node.graph.node
    earlier = [*here.subscriptions]
    yield
    for subscription in [each for each in here.subscriptions if each not in earlier]:
        here.destroy_subscription(subscription)


@pytest.fixture(scope="module")
def robot(shared_graph, shots):
    return Robot(shared_graph, shots)


@pytest.fixture
def found(node, robot):
    """The candidates of a fresh look at the table."""
    robot.delay = 0
    robot.film_until(lambda: node.figure("pose_source") == "tf")
    robot.next_on(node.proposals)
    robot.drain(node.proposals)
    node.reset()
    return node.find_all(robot)


def centers(listing):
    assert listing.candidates and all(candidate.box.valid for candidate in listing.candidates)
    return [xyz(candidate.box.center.position) for candidate in listing.candidates]


def test_without_tf_it_works_and_says_so_and_late_tf_is_waited_for(node, robot):
    robot.delay = None
    listing = node.find_all(robot)
    assert listing.header.frame_id == "optical"
    pose = robot.sent[stamp_ns(listing)].pose
    assert misplacement(transform(pose, np.array(centers(listing)))) < TOLERANCE
    robot.film_until(lambda: node.says("There is no pose of 'optical' in 'map'"))

    robot.delay = 8
    robot.film_until(
        lambda: node.says("behind the images") and node.figure("pose_source") == "estimated"
    )

    robot.delay = 2
    robot.film_until(lambda: node.figure("pose_source") == "tf" and node.is_well())
    robot.drain(node.proposals)
    node.reset()
    listing = node.find_all(robot)
    assert listing.header.frame_id == "map"
    assert misplacement(centers(listing)) < TOLERANCE


def test_a_gap_in_tf_leaves_the_candidates_in_the_world_frame(node, robot, found):
    robot.delay = None
    node.await_fresh_status()
    robot.film_until(lambda: node.figure("pose_source") != "tf")
    listing = node.listing()
    assert listing.header.frame_id == "map"
    boxes = {each.id: each.box for each in listing.candidates if each.box.valid}
    assert boxes.keys() >= {candidate.id for candidate in found.candidates}
    for box in boxes.values():
        assert np.linalg.norm(TRUE_CENTERS - xyz(box.center.position), axis=1).min() < TOLERANCE


def test_a_frame_s_outputs_agree_and_cv_bridge_reads_the_images(node, robot, found, tmp_path):
    streams = [
        node.proposals,
        node.collect(Detection2DArray, "detections_2d"),
        node.collect(Detection3DArray, "detections_3d"),
        *(node.collect(Image, name) for name in ("labels", "saliency", "debug_image")),
    ]
    robot.film_until(lambda: of_one_frame(streams))
    proposals, flat, solid, *images = of_one_frame(streams)
    shot, objects = robot.sent[stamp_ns(proposals)], objects_of(proposals)
    view = node.call(GetCandidate, "get_candidate", id=found.candidates[0].id).views[0]
    labels, saliency, debug, crop, mask = read_with_cv_bridge(
        [(image, "passthrough") for image in [*images, view.image, view.mask]], tmp_path
    )

    assert {each[-1].header.frame_id for each in streams} == {"optical"}
    assert all(covering_id(shot.labels == number, labels) for number in range(1, 7))
    assert saliency[shot.labels > 0].mean() > saliency[shot.labels < 0].mean()
    assert (debug == shot.frame.color).all(axis=2)[labels == 0].mean() > 0.9
    source = robot.sent[stamp_ns(view)].frame.color[view.roi.y_offset :, view.roi.x_offset :]
    assert np.array_equal(crop, source[: view.roi.height, : view.roi.width])
    assert mask.shape == crop.shape[:2] and set(np.unique(mask)) == {0, 255}
    for each, in_2d, in_3d in zip(objects, flat.detections, solid.detections, strict=True):
        roi = each.roi
        window = labels[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width]
        assert np.array_equal(mask_of_runs(each.mask, roi.height, roi.width), window == each.id)
        assert each.box.valid and in_2d.id == in_3d.id == str(each.id)
        assert in_2d.results[0].hypothesis.score == pytest.approx(each.score)
        assert in_2d.bbox.center.position.x - in_2d.bbox.size_x / 2 == roi.x_offset
        assert in_2d.bbox.center.position.y - in_2d.bbox.size_y / 2 == roi.y_offset
        assert (in_3d.bbox.center, in_3d.bbox.size) == (each.box.center, each.box.size)


def test_late_subscribers_get_the_candidates_cloud_and_markers_until_a_reset(node, found):
    graph = node.graph
    assert node.transit("deactivate") and node.transit("activate")  # No frame is under way now.
    listing = node.listing()
    ids = {candidate.id for candidate in listing.candidates}
    latched = node.collect(CandidateArray, "candidates", LATCHED)
    clouds, markers = node.collect(PointCloud2, "cloud"), node.collect(MarkerArray, "markers")
    stackings = node.collect(Stacking, "stacking")
    graph.wait_until(lambda: latched and clouds and markers and stackings)
    assert (stackings[0].run_id, list(stackings[0].ids)) == (listing.run_id, [])  # all on the table
    assert latched[0] == listing
    assert clouds[0].header == listing.header

    points, rows = points_of(clouds[0])
    assert set(rows["label"]) == ids
    cubes = {each.id: each for each in markers[0].markers if each.type == Marker.CUBE}
    for candidate, center in zip(listing.candidates, centers(listing), strict=True):
        assert np.linalg.norm(points[rows["label"] == candidate.id].mean(axis=0) - center) < 0.08
        assert cubes[candidate.id].pose == candidate.box.center
    on_yellow_can = np.linalg.norm(points - TRUE_CENTERS[3], axis=1) < 0.07
    blue, _, red, _ = rows["rgb"][on_yellow_can].view(np.uint8).reshape(-1, 4).mean(axis=0)
    assert red > blue

    node.reset()
    graph.wait_until(lambda: not latched[-1].candidates and not clouds[-1].width)
    graph.wait_until(lambda: {each.action for each in markers[-1].markers} == {Marker.DELETE})
    assert {(each.ns, each.id) for each in markers[-1].markers} == {
        *itertools.product(["boxes", "ids"], ids)
    }


def test_one_candidate_comes_with_its_views_and_cloud(node, found):
    wanted = found.candidates[0]
    answer = node.call(GetCandidate, "get_candidate", id=wanted.id)
    assert answer.success and answer.run_id == found.run_id and answer.candidate.box.valid
    assert {view.candidate_id for view in answer.views} == {answer.candidate.id} == {wanted.id}
    assert set(points_of(answer.cloud)[1]["label"]) == {wanted.id}
    refusal = node.call(GetCandidate, "get_candidate", id=10**6)
    assert not refusal.success and "no candidate 1000000" in refusal.message


def test_a_workspace_hides_objects_and_their_views_follow_when_it_opens(node, robot, found):
    views, labels = node.collect(ObjectView, "views"), node.collect(Image, "labels")
    assert node.set("workspace.min_x", 0.08) is None
    robot.next_on(labels)
    start = robot.drain(labels)
    node.reset()

    def viewed():
        """Earlier views have been waiting for a subscriber."""
        return {view.candidate_id for view in views if stamp_ns(view) > start}

    inside = (TRUE_CENTERS[:, 0] > 0.08).sum()
    robot.walk_until(lambda: len(viewed()) >= inside, node.proposals)
    for _ in range(5):
        robot.next_on(node.proposals)
    proposals, image = of_one_frame([node.proposals, labels])
    ids = {each.id for each in objects_of(proposals)}
    listing = node.listing()
    assert len(ids) == len(listing.candidates) == inside
    assert all(center[0] > 0.08 for center in centers(listing))
    assert viewed() == ids
    assert set(np.unique(np.frombuffer(image.data, np.int32))) == {0, *ids}

    assert node.set("workspace.min_x", -FARTHEST) is None
    robot.walk_until(lambda: len(viewed()) >= len(TRUE_CENTERS), node.proposals)


def test_every_setting_is_a_described_parameter(node):
    settings = list(Config().settings())
    answer = node.call(DescribeParameters, "describe_parameters", names=[s.name for s in settings])
    for setting, descriptor in zip(settings, answer.descriptors, strict=True):
        assert setting.help in descriptor.description
        ranges = [*descriptor.integer_range, *descriptor.floating_point_range]
        assert [(each.from_value, each.to_value) for each in ranges] == (
            [setting.limits] if setting.limits else []
        )


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("min_score", 7.0, "out of range"),
        ("min_score", 7, "must be from 0 to 1"),
        ("min_score", "high", "must be a number"),
        ("min_score", None, "must be a number"),
        ("min_depth", 50.0, "must be above min_depth"),
        ("saliency.method", "vocus", "Did you mean"),
        ("workspace.max_z", float(-FARTHEST), "must be above workspace.min_z"),
        ("output_dir", "elsewhere", "read-only"),
        ("output.labels_every", 5, "read-only"),
    ],
)
def test_a_bad_change_is_refused_with_the_reason(node, name, value, reason):
    assert reason in node.set(name, value)


def test_a_good_change_applies_at_once_and_keeps_the_tracks(node, robot, found):
    assert node.set("min_score", 1) is None
    assert not objects_of(robot.next_on(node.proposals))
    assert node.set("min_score", Config().min_score) is None
    ids = {each.id for each in objects_of(robot.next_on(node.proposals))}
    assert ids & {candidate.id for candidate in found.candidates}


def saved_ids(folder):
    saved = read_json(folder / "candidates.json")["candidates"]
    return {id for entry in saved for id in [entry["id"], *entry["merged"]]}


def test_results_are_saved_on_request_before_a_reset_and_at_the_end(node, robot, found, results):
    folder = results / "run_0001"
    answer = node.call(Trigger, "save")
    assert (answer.success, answer.message) == (True, str(folder))
    assert saved_ids(folder) >= {candidate.id for candidate in found.candidates}
    for finish in (node.reset, node.process.interrupt):
        node.reset()
        ids = {candidate.id for candidate in node.find_all(robot).candidates}
        finish()
        assert saved_ids(folder) >= ids
    assert node.process.status == 0
    assert read_json(folder / "run.json")["finished"]
    assert (folder / "report.html").exists() and not (folder / "labels").exists()

    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    again = node.graph.start("discovery_node", output_dir=str(results))
    robot.next_on(node.proposals)
    assert again.interrupt() == 0
    assert read_json(results / "run_0002/run.json")["frames_read"]
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
