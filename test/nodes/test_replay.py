import subprocess
import sys

import numpy as np

from helpers import bags
from helpers.masks import covering_id
from helpers.system_python import read_with_cv_bridge
from sal_ros.box import transform
from sal_ros.io.rle import mask_of_runs
from sal_ros.simulation.shots import table_top


def test_replayed_candidates_stand_where_the_simulator_put_the_objects(
    graph, frame_set, shots, tmp_path
):
    from sal_ros.msg import CandidateArray, ObjectView, ProposalArray
    from sensor_msgs.msg import Image

    candidates = graph.collect(CandidateArray, "/discovery/candidates")
    proposals = graph.collect(ProposalArray, "/discovery/proposals")
    views = graph.collect(ObjectView, "/discovery/views")
    images = [
        graph.collect(Image, f"/discovery/{name}") for name in ("labels", "saliency", "debug_image")
    ]
    nodes = graph.launch("replay.launch.xml", input=frame_set)
    last_stamp = bags.SECOND + (len(shots) - 1) * bags.PERIOD

    def has_last(messages):
        return (
            messages
            and messages[-1].header.stamp.sec * 10**9 + messages[-1].header.stamp.nanosec
            == last_stamp
        )

    graph.wait_until(lambda: all(map(has_last, [candidates, proposals, *images])))

    final = candidates[-1]
    assert final.header.frame_id == "camera"
    places = [candidate.box.center.position for candidate in final.candidates]
    found = transform(shots[-1].pose, np.array([(p.x, p.y, p.z) for p in places]))
    truth = np.array([body.center for body in table_top().objects])
    assert len(found) == len(truth)
    assert np.linalg.norm(found[:, None] - truth, axis=2).min(axis=0).max() < 0.02
    assert {view.candidate_id for view in views} == {candidate.id for candidate in final.candidates}

    published = [stream[-1] for stream in images] + [views[0].image, views[0].mask]
    labels, saliency, debug, crop, mask = read_with_cv_bridge(
        [(image, "passthrough") for image in published], tmp_path
    )
    assert all(covering_id(shots[-1].labels == number, labels) for number in range(1, 7))
    assert saliency[shots[-1].labels > 0].mean() > saliency[shots[-1].labels < 0].mean()
    assert np.array_equal(debug[-1], shots[-1].frame.color[-1])
    assert crop.shape[:2] == mask.shape == (views[0].roi.height, views[0].roi.width)
    for proposal in (proposal for proposal in proposals[-1].proposals if proposal.id):
        roi = proposal.roi
        window = labels[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width]
        assert np.array_equal(
            mask_of_runs(proposal.mask, roi.height, roi.width), window == proposal.id
        )
    assert [node.interrupt() for node in nodes.values()] == [0, 0]


def test_the_kitchen_yields_its_candidates_through_the_nodes(graph, kitchen):
    from sal_ros.msg import CandidateArray, ObjectView

    candidates = graph.collect(CandidateArray, "/discovery/candidates")
    views = graph.collect(ObjectView, "/discovery/views")
    graph.launch("replay.launch.xml", input=kitchen)
    graph.wait_until(
        lambda: (
            candidates
            and candidates[-1].header.stamp.sec * 10
            + candidates[-1].header.stamp.nanosec // bags.PERIOD
            == 189
        )
    )
    final = candidates[-1].candidates
    assert 20 <= len(final) <= 45
    assert sum(candidate.box.valid for candidate in final) >= 20
    assert len(views) >= len(final)


def test_a_bag_reaches_a_node_on_remapped_topics(graph, shots, tmp_path):
    from sal_ros.msg import CandidateArray

    bag = bags.write_bag(tmp_path / "bag", bags.camera_messages(shot.frame for shot in shots))
    candidates = graph.collect(CandidateArray, "/discovery/candidates")
    graph.launch(
        "discovery.launch.xml",
        color="/cam/color/image_raw",
        depth="/cam/depth/image_raw",
        camera_info="/cam/color/camera_info",
    )
    graph.start("player_node", "-r", "__ns:=/cam", input=str(bag))
    graph.wait_until(lambda: candidates and len(candidates[-1].candidates) == 6)
    assert candidates[-1].header.frame_id == "optical"


def test_a_node_without_input_says_what_it_waits_for(graph):
    node = graph.start("discovery_node")
    graph.wait_until(lambda: "No images on /color/image_raw or /depth/image_raw" in node.output)
    assert node.interrupt() == 0


def test_bad_parameters_end_a_node_with_one_line(graph, tmp_path):
    player = graph.start("player_node", input=str(tmp_path / "absent"))
    discovery = graph.start("discovery_node", min_score=7)
    assert player.popen.wait(60) == discovery.popen.wait(60) == 1
    assert "absent does not exist" in player.output
    assert "min_score must be from 0 to 1" in discovery.output


def test_the_messages_import_where_numba_is_absent(graph, tmp_path):
    program = (
        "import sys; sys.modules.update(numba=None, cv2=None, scipy=None);"
        "from sal_ros.msg import CandidateArray; print(CandidateArray().run_id == '')"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
        == "True\n"
    )
