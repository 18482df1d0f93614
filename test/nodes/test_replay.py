"""Recordings through the nodes give what `sal-ros run` gives."""

import dataclasses
import itertools
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import rclpy
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nodes.rig import Remote, RemoteDiscovery, misplacement, objects_of, play, xyz
from rosgraph_msgs.msg import Clock
from sal_ros.msg import CandidateArray, ObjectView
from sal_ros.srv import EndReplay, ProcessFrame
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from helpers import bags
from helpers.cli import read_json, read_labels, read_lines, sal_ros
from helpers.system_python import read_with_cv_bridge
from sal_ros.geometry.box import transform
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.source import Reading
from sal_ros.nodes.replay import consumer
from sal_ros.nodes.replay.frame_requests import request_of

REPLAY_PATIENCE = 900  # seconds; a busy machine may need several for a frame


def assert_same_labels(ours, theirs):
    labels = read_labels(theirs)
    assert np.any(labels) and np.array_equal(read_labels(ours), labels)


def replay_and_compare(graph, recording, status=0, **options):
    launch = graph.launch("replay.launch.xml", input=recording, **options)
    ours, theirs = graph.folder / "sal_ros_results/run_0001", graph.folder / "cli"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert graph.wait_for_exit(launch, timeout=REPLAY_PATIENCE) == [0]
    sal_ros("run", recording, "--out", theirs, *flags, status=status)

    assert_same_labels(ours, theirs)
    assert read_lines(ours / "frames.jsonl") == read_lines(theirs / "frames.jsonl")
    assert read_json(ours / "candidates.json") == read_json(theirs / "candidates.json")
    runs = [read_json(folder / "run.json") for folder in (ours, theirs)]
    for key in ("input", "settings", "frames_read", "skipped", "finished"):
        assert runs[0][key] == runs[1][key]
    assert (ours / "report.html").exists()
    assert "[player]: Reading " in launch.output
    return read_json(ours / "candidates.json")["candidates"]


def test_a_dataset_with_a_damaged_frame(graph, frame_set, tmp_path):
    recording = shutil.copytree(frame_set, tmp_path / "table")
    (recording / "color/000003.png").write_bytes(b"damaged")
    assert replay_and_compare(graph, recording, status=3)


def test_a_replay_publishes_what_it_saves(graph, frame_set, shots):
    candidates = graph.collect(CandidateArray, "/discovery/candidates")
    views = graph.collect(ObjectView, "/discovery/views")
    discovery = graph.start("discovery_node", subscribe=False, output_dir="out")
    graph.await_discovery_by("/discovery")  # So short a replay could be over before that.
    player = graph.start("player_node", input=str(frame_set), consumer="discovery", rate=0)
    assert graph.wait_for_exit(discovery, player) == [0, 0]

    saved = read_json(graph.folder / "out/run_0001/candidates.json")["candidates"]
    ids = {entry["id"] for entry in saved}
    graph.wait_until(lambda: ids <= {view.candidate_id for view in views})
    last = read_lines(graph.folder / "out/run_0001/frames.jsonl")[-1]["stamp_ns"]
    graph.wait_until(lambda: candidates and stamp_ns(candidates[-1]) == last)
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


def test_colour_alone_and_without_our_dds_profile(graph, frame_set, tmp_path):
    graph.use_default_transport()
    assert replay_and_compare(graph, shutil.copytree(frame_set / "color", tmp_path / "photos"))


def test_the_kitchen(graph, kitchen):
    assert replay_and_compare(graph, kitchen)


def test_a_loop_in_real_time_goes_on_until_it_is_interrupted(graph, frame_set):
    launch = graph.launch("replay.launch.xml", input=frame_set, rate=2, loop="true")
    clock, player = graph.collect(Clock, "/clock"), Remote(graph, "/player")
    graph.wait_until(lambda: launch.output.count("Time has jumped back") >= 2)
    graph.wait_until(lambda: any(a.clock.sec > b.clock.sec for a, b in itertools.pairwise(clock)))
    assert player.transit("deactivate")
    graph.wait_until(lambda: player.figure("played_hz") == "0.0")
    launch.press_ctrl_c()
    assert graph.wait_for_exit(launch) == [0]
    result = graph.folder / "sal_ros_results/run_0001"
    assert not read_json(result / "run.json")["finished"]
    assert list(result.glob("labels/*_lap*.png"))


def test_unreadable_input_ends_both_nodes_and_fails_the_launch(graph, tmp_path):
    launch = graph.launch("replay.launch.xml", input=tmp_path / "absent")
    assert graph.wait_for_exit(launch) == [1]
    assert "absent does not exist" in launch.node("player").output
    assert not list(tmp_path.glob("sal_ros_results/*"))


def test_a_discovery_node_that_cannot_start_fails_the_launch(graph, frame_set, tmp_path):
    (tmp_path / "file").touch()
    launch = graph.launch("replay.launch.xml", input=frame_set, output_dir="file/results")
    assert graph.wait_for_exit(launch) == [1]
    assert "Choose another output_dir" in launch.output


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("discovery", signal.SIGKILL),
        ("discovery", signal.SIGTERM),
        ("player", signal.SIGKILL),
        ("player", signal.SIGTERM),
    ],
)
def test_killing_either_node_fails_the_launch(graph, frame_set, tmp_path, name, number):
    launch = graph.launch("replay.launch.xml", input=frame_set, loop="true")
    graph.wait_until(lambda: list(tmp_path.glob("sal_ros_results/*/labels/*.png")))
    launch.node(name).send_signal(number)
    assert graph.wait_for_exit(launch) == [1]
    if (name, number) != ("discovery", signal.SIGKILL):
        assert not read_json(tmp_path / "sal_ros_results/run_0001/run.json")["finished"]


def test_a_replay_of_which_no_frame_is_taken_fails(graph, frame_set, tmp_path):
    cv2.imwrite(str(tmp_path / "square.png"), np.zeros((8, 8), np.uint8))
    config = tmp_path / "robot.yaml"
    config.write_text("/**: {ros__parameters: {ignore_mask: square.png}}")
    launch = graph.launch("replay.launch.xml", input=frame_set, config=config)
    assert graph.wait_for_exit(launch) == [1]
    assert "took no frame. The ignore mask is 8x8" in launch.output


@pytest.mark.parametrize("state", [State.PRIMARY_STATE_INACTIVE, State.PRIMARY_STATE_ACTIVE])
def test_the_player_gives_up_on_a_node_that_is_there_but_never_answers(
    graph, shots, monkeypatch, state
):
    here, stuck = graph.node, rclpy.create_node("stuck", context=graph.node.context)
    stuck.create_service(ProcessFrame, "~/process_frame", lambda _, response: response)
    stuck.create_service(EndReplay, "~/end_replay", lambda _, response: response)
    answer = GetState.Response(current_state=State(id=state))
    here.create_service(GetState, "stuck/get_state", lambda *_: answer)
    line = consumer.Consumer(here, "stuck", threading.Event(), print)

    def replay():
        if state == State.PRIMARY_STATE_ACTIVE:
            line.connect()
        monkeypatch.setattr(consumer, "ANSWER_TIME", 0.1)
        if state != State.PRIMARY_STATE_ACTIVE:
            line.connect()
        line.send(Reading(shots[0].frame, None, False), "first")
        line.await_answer()

    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(replay)
        graph.wait_until(outcome.done)
    missing = "answered" if state == State.PRIMARY_STATE_ACTIVE else "become active"
    assert f"'stuck' has not {missing}" in str(outcome.exception())
    stuck.destroy_node()


def test_a_queue_loses_no_frame_of_a_player_that_is_too_fast(graph, frame_set, shots, tmp_path):
    process = graph.start(
        "discovery_node", queue_size=100, use_sim_time=True, output_dir="queued", save_labels=True
    )
    node = RemoteDiscovery(graph, "/discovery", process)
    assert node.state() == "active"
    player = play(graph, frame_set, rate=10)
    graph.wait_until(lambda: node.count("processed") == len(shots))
    assert process.interrupt() == player.interrupt() == 0
    sal_ros("run", frame_set, "--out", tmp_path / "cli")
    assert_same_labels(tmp_path / "queued/run_0001", tmp_path / "cli")


def test_cv_bridge_reads_the_player_s_images(graph, frame_set, shots, tmp_path):
    streams = [graph.collect(Image, f"/{name}/image_raw") for name in ("color", "depth")]
    play(graph, frame_set)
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


def written_labels(server):
    """A frame is answered before it is on disk. A save waits for all frames before it."""
    server.call(Trigger, "save")
    return set(server.graph.folder.rglob("labels/*.png"))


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
    before = written_labels(server)
    refusal = server.call(ProcessFrame, "process_frame", **fields | change)
    assert not refusal.success and reason in refusal.message
    assert written_labels(server) == before
    assert len(objects_of(server.call(ProcessFrame, "process_frame", **fields).proposals)) >= 4
    assert len(written_labels(server) - before) == 1
