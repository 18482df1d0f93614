"""Recordings through the nodes give what `sal-ros run` gives."""

import dataclasses
import shutil

import numpy as np
import pytest
from nodes.rig import Remote, RemoteDiscovery, misplacement, objects_of, xyz
from rosgraph_msgs.msg import Clock
from sal_ros.msg import CandidateArray, ObjectView
from sal_ros.srv import ProcessFrame
from sensor_msgs.msg import Image

from helpers import bags
from helpers.cli import read_json, read_labels, read_lines, sal_ros
from helpers.system_python import read_with_cv_bridge
from sal_ros.box import transform
from sal_ros.io.source import Reading
from sal_ros.nodes.frame_requests import request_of

REPLAY_PATIENCE = 900  # seconds; a busy machine may need several for a frame


def assert_same_labels(ours, theirs):
    labels = read_labels(theirs)
    assert np.any(labels) and np.array_equal(read_labels(ours), labels)


def replay_and_compare(graph, recording, status=0, **options):
    nodes = graph.launch("replay.launch.xml", input=recording, **options)
    ours, theirs = graph.folder / "sal_ros_results/run_0001", graph.folder / "cli"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert graph.wait_for_exit(*nodes.values(), timeout=REPLAY_PATIENCE) == [0, 0]
    sal_ros("run", recording, "--out", theirs, *flags, status=status)

    assert_same_labels(ours, theirs)
    assert read_lines(ours / "frames.jsonl") == read_lines(theirs / "frames.jsonl")
    assert read_json(ours / "candidates.json") == read_json(theirs / "candidates.json")
    runs = [read_json(folder / "run.json") for folder in (ours, theirs)]
    for key in ("input", "settings", "frames_read", "skipped", "finished"):
        assert runs[0][key] == runs[1][key]
    assert (ours / "report.html").exists()
    return read_json(ours / "candidates.json")["candidates"]


def test_a_dataset_with_a_damaged_frame(graph, frame_set, tmp_path):
    recording = shutil.copytree(frame_set, tmp_path / "table")
    (recording / "color/000003.png").write_bytes(b"damaged")
    assert replay_and_compare(graph, recording, status=3)


def test_a_replay_publishes_what_it_saves(graph, frame_set, shots):
    node = Remote(graph, "/discovery")
    candidates = node.collect(CandidateArray, "candidates")
    views = node.collect(ObjectView, "views")
    discovery = graph.start("discovery_node", subscribe=False, output_dir="out")
    graph.wait_until(node.is_well)  # So short a replay could end before DDS has connected us.
    player = graph.start("player_node", input=str(frame_set), consumer="discovery", rate=0)
    assert graph.wait_for_exit(discovery, player) == [0, 0]

    saved = read_json(graph.folder / "out/run_0001/candidates.json")["candidates"]
    ids = {entry["id"] for entry in saved}
    graph.wait_until(lambda: ids <= {view.candidate_id for view in views})
    graph.wait_until(lambda: candidates and len(candidates[-1].candidates) == len(ids))
    final = candidates[-1]
    assert final.header.frame_id == "camera"
    assert {candidate.id for candidate in final.candidates} == ids
    places = np.array([xyz(candidate.box.center.position) for candidate in final.candidates])
    assert misplacement(transform(shots[-1].pose, places)) < 0.03


def test_a_bag_with_tf_that_jumps_back(graph, shots, tmp_path):
    lap = []
    for number, shot in enumerate(shots[:9]):
        stamp = bags.SECOND + number * bags.PERIOD
        lap += [("/tf", bags.tf("map", "optical", shot.pose, stamp))]
        lap += bags.camera_messages([shot.frame], start=stamp)
    bag = bags.write_bag(tmp_path / "bag", lap * 2)
    saved = replay_and_compare(graph, bag, world_frame="map")
    assert len(saved) > 6
    assert "map" in {entry["box"]["frame_id"] for entry in saved}


def test_colour_alone_and_without_our_dds_profile(graph, frame_set):
    graph.use_default_transport()
    assert replay_and_compare(graph, frame_set / "color")


def test_the_kitchen(graph, kitchen):
    assert replay_and_compare(graph, kitchen)


def test_a_loop_in_real_time_goes_on_until_it_is_interrupted(graph, frame_set):
    nodes = graph.launch("replay.launch.xml", input=frame_set, rate=2, loop="true")
    clock, player = graph.collect(Clock, "/clock"), Remote(graph, "/player")
    graph.wait_until(lambda: nodes["discovery"].output.count("Time has jumped back") >= 2)
    assert [each.clock.sec for each in clock] != sorted(each.clock.sec for each in clock)
    assert player.transit("deactivate")
    graph.wait_until(lambda: player.figure("played_hz") == "0.0")
    assert [node.interrupt() for node in nodes.values()] == [0, 0]
    result = graph.folder / "sal_ros_results/run_0001"
    assert not read_json(result / "run.json")["finished"]
    assert list(result.glob("labels/*_lap2.png"))


def test_unreadable_input_ends_both_nodes(graph, tmp_path):
    nodes = graph.launch("replay.launch.xml", input=tmp_path / "absent")
    assert graph.wait_for_exit(nodes["player"], nodes["discovery"]) == [1, 0]
    assert "absent does not exist" in nodes["player"].output
    assert not list(tmp_path.glob("sal_ros_results/*"))


def test_a_queue_loses_no_frame_of_a_player_that_is_too_fast(graph, frame_set, shots, tmp_path):
    process = graph.start(
        "discovery_node", queue_size=100, use_sim_time=True, output_dir="queued", save_labels=True
    )
    node = RemoteDiscovery(graph, "/discovery", process)
    assert node.state() == "active"
    player = graph.start("player_node", input=str(frame_set), rate=10)
    graph.wait_until(lambda: node.count("processed") == len(shots))
    assert process.interrupt() == player.interrupt() == 0
    sal_ros("run", frame_set, "--out", tmp_path / "cli")
    assert_same_labels(tmp_path / "queued/run_0001", tmp_path / "cli")


def test_cv_bridge_reads_the_player_s_images(graph, frame_set, shots, tmp_path):
    streams = [graph.collect(Image, f"/{name}/image_raw") for name in ("color", "depth")]
    graph.start("player_node", input=str(frame_set))
    graph.wait_until(lambda: all(streams))
    color, depth = read_with_cv_bridge([(each[0], "passthrough") for each in streams], tmp_path)
    assert np.array_equal(color, shots[0].frame.color)
    assert np.array_equal(depth, bags.millimetres(shots[0].frame))


@pytest.fixture(scope="module")
def server(shared_graph):
    process = shared_graph.start(
        "discovery_node", subscribe=False, output_dir="out", save_labels=True
    )
    return Remote(shared_graph, "/discovery", process)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"name": "../../outside"}, "is no file name"),
        ({"name": "x" * 300}, "is no file name"),
        ({"pose": [1.0, 2.0]}, "Give 16, or none"),
        ({"pose": [0.0] * 16}, "no rigid motion"),
        ({"color": Image()}, "is not supported"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(server, shots, change, reason):
    request = request_of(Reading(dataclasses.replace(shots[0].frame, stamp_ns=1), None, False), "")
    fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
    before = set(server.graph.folder.rglob("*.png"))
    refusal = server.call(ProcessFrame, "process_frame", **fields | change)
    assert not refusal.success and reason in refusal.message
    assert set(server.graph.folder.rglob("*.png")) == before
    assert len(objects_of(server.call(ProcessFrame, "process_frame", **fields).proposals)) >= 4
