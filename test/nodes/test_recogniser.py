import numpy as np
import pytest
from nodes.rig import LATCHED, TRUE_CENTERS, Remote, RemoteDiscovery, Robot, xyz
from sal_ros.msg import AnnotationArray
from sal_ros.srv import FindObjects, GetCandidate, SetLabel
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

pytestmark = pytest.mark.usefixtures("real_hub_cache")
WHITE_BOWL, BLUE_BOWL = TRUE_CENTERS[4:]


def test_a_robot_asks_where_a_thing_is(graph, shots, tmp_path):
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

    launch.press_ctrl_c()
    assert graph.wait_for_exit(launch) == [0]
    second = graph.start(
        "discovery_node", map="latest", output_dir=str(tmp_path / "runs"), world_frame="map"
    )
    graph.start("recogniser_node", "-r", "__node:=later")
    later = Remote(graph, "/later", second)
    graph.wait_until(lambda: later.count("looked_at") >= 6)
    stored = later.call(FindObjects, "find", text="white bowl").candidates
    assert stored.header.frame_id == "map" and stored.candidates[0].id == white.id


def test_a_replay_s_recogniser_ends_with_it(graph, frame_set):
    launch = graph.launch("replay.launch.xml", input=frame_set, recogniser="true")
    assert graph.wait_for_exit(launch) == [0]
