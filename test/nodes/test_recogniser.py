import json

import numpy as np
import pytest
from nodes.rig import LATCHED, TRUE_CENTERS, Remote, RemoteDiscovery, Robot, xyz
from sal_ros.msg import AnnotationArray
from sal_ros.srv import (
    CountObjects,
    DescribeCandidate,
    FindObjects,
    GetCandidate,
    GetEmbeddings,
    GetInventory,
    SetLabel,
)
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

import sal_ros
from helpers.cli import read_json
from helpers.ros import every
from sal_ros.data.look import Subject, unpack_looks
from sal_ros.networks.siglip import Siglip
from sal_ros.semantics.looks import is_current
from sal_ros.semantics.surface_names import needs_look

pytestmark = pytest.mark.usefixtures("real_hub_cache")
WHITE_BOWL, BLUE_BOWL = TRUE_CENTERS[4:]


def has_embedded_all(node):
    """The map keeps the looks of all its best views, and of its surfaces."""
    answer = node.call(GetInventory, "get_inventory", model="siglip2")
    ids = {"ids": answer.embedded_ids, "surface_ids": answer.embedded_surface_ids}
    packed = node.call(GetEmbeddings, "get_embeddings", model="siglip2", **ids).looks
    looks, listing = unpack_looks(bytes(packed)), json.loads(answer.listing)
    return all(
        is_current(looks.get(Subject("siglip2", each["id"])), each)
        for each in listing["candidates"]
    ) and not any(
        needs_look(each, looks.get(Subject("siglip2", each["id"], True)))
        for each in listing["surfaces"]
    )


def test_a_robot_asks_where_a_thing_is_also_after_a_restart(graph, shots, tmp_path, monkeypatch):
    config = tmp_path / "robot.yaml"
    config.write_text("/**: {ros__parameters: {tracking.max_candidates: 1, learned: false}}")
    arguments = {"world_frame": "map", "optical_frame": "optical", "output_dir": tmp_path / "runs"}
    launch = graph.launch("discovery.launch.xml", recogniser="true", config=config, **arguments)
    node = RemoteDiscovery(graph, "/discovery", launch.node("discovery"))
    recogniser = Remote(graph, "/recogniser", launch.node("recogniser"))
    robot = Robot(graph, shots)
    notes = node.collect(AnnotationArray, "annotations", LATCHED)

    def ask(**fields):
        return recogniser.call(FindObjects, "find", **fields)

    def labels():
        return {each.id: each.label for each in notes[-1].annotations} if notes else {}

    listing = node.find_all(robot)
    white, blue = (
        min(listing.candidates, key=lambda each: np.linalg.norm(xyz(each.box.center.position) - at))
        for at in (WHITE_BOWL, BLUE_BOWL)
    )
    assert node.call(SetLabel, "set_label", id=blue.id, label="heirloom", score=0.1).success
    graph.wait_until(lambda: recogniser.count("looked_at") >= 6 and white.id in labels())
    graph.wait_until(lambda: not ask(text="bowl").pending)
    assert (labels()[white.id], labels()[blue.id]) == ("bowl", "heirloom")
    assert not node.call(SetLabel, "suggest_label", id=blue.id, label="bowl").success

    markers, flat = (
        node.collect(MarkerArray, "markers"),
        node.collect(Detection2DArray, "detections_2d"),
    )
    seen = robot.next_on(flat).detections
    assert "bowl" in [each.results[0].hypothesis.class_id for each in seen]
    graph.wait_until(lambda: markers)
    assert f"{white.id} bowl" in [each.text for each in markers[-1].markers]

    answer = ask(text="Where is the white bowl?")
    assert answer.success and answer.candidates.header.frame_id == "map" and not answer.pending
    assert (
        np.linalg.norm(xyz(answer.candidates.candidates[0].box.center.position) - WHITE_BOWL) < 0.03
    )
    assert len(answer.scores) == len(answer.candidates.candidates) and answer.scores[0] >= 0.5
    photo = node.call(GetCandidate, "get_candidate", id=blue.id).views[0].image
    for question in ({"photo": photo}, {"text": "heirloom"}):
        assert ask(**question).candidates.candidates[0].id == blue.id
    assert (none := ask(text="giraffe")).success and not none.candidates.candidates
    for bad in ({}, {"photo": Image(width=9, height=9, encoding="rgb8", data=b"x")}):
        assert not ask(**bad).success

    assert recogniser.call(CountObjects, "count", text="white bowls").total == 1
    assert not recogniser.call(CountObjects, "count", text="Why is it here?").success

    # Once nothing is visible, the recogniser embeds the final views.
    assert node.transit("deactivate")
    is_done = []
    ask_again = every(0.5, lambda: is_done.append(has_embedded_all(node)))
    graph.wait_until(lambda: any(is_done) or ask_again())
    launch.press_ctrl_c()
    assert graph.wait_for_exit(launch) == [0]
    graph.forget_clients()
    second = graph.start(
        "discovery_node",
        *("-r", "__node:=again"),
        map=str(result := tmp_path / "runs/run_0001"),
        world_frame="map",
        learned=False,
    )
    again = RemoteDiscovery(graph, "/again", second)
    later = Remote(
        graph, "/later", graph.start("recogniser_node", "-r", "__node:=later", discovery="again")
    )
    graph.wait_until(lambda: later.is_well() and again.state() == "active")

    monkeypatch.delattr(Siglip, "of_picture")  # The command line has the node's embeddings too.
    answers = {}
    for text in ("white bowl", "What is on the table?", "the bowl next to the heirloom", "hammer"):
        answer, theirs = later.call(FindObjects, "find", text=text), sal_ros.find(result, text)
        answers[text] = [each.id for each in answer.candidates.candidates]
        assert answers[text] == [each["id"] for each in theirs.matches]
        assert np.allclose(answer.scores, [each["score"] for each in theirs.matches], atol=0.01)
        assert (answer.message, answer.pending) == (theirs.message, 0)
        assert answer.candidates.header.frame_id == "map"
    assert answers["white bowl"] == [white.id] and len(answers["What is on the table?"]) == 6
    assert "on the " in again.call(DescribeCandidate, "describe", id=white.id).where
    later.await_fresh_status()
    assert later.count("looked_at") >= 6 and later.figure("embedded") == "0"

    second.interrupt()
    assert "Is that node running?" in later.call(FindObjects, "find", text="bowl").message


def test_a_replay_waits_for_the_names_and_its_recogniser_ends_with_it(
    graph, frame_set, monkeypatch
):
    launch = graph.launch("replay.launch.xml", input=frame_set, recogniser="true", learned="false")
    assert graph.wait_for_exit(launch, timeout=900) == [0]
    result = graph.folder / "sal_ros_results/run_0001"
    assert read_json(result / "run.json")["finished"]
    saved = read_json(result / "candidates.json")["candidates"]
    names = {each["id"]: each["label"] for each in saved if each["label"]}
    assert "bowl" in names.values()
    monkeypatch.delattr(Siglip, "of_picture")  # Every best view has been embedded.
    assert {each["id"]: each["label"] for each in sal_ros.name(result)} == names
