"""A node's result lists stored candidates with their pictures, and takes labels in any script."""

from nodes.patrol import Patrol
from nodes.rig import Robot
from sal_ros.srv import FindCandidates, SetLabel

from helpers.cli import read_json
from sal_ros import Discovery, load_map
from sal_ros.io.images import read_color

LABELS = ["M8\u00a0bolt", "赤い\u3000カップ", "می\u200cز", "👩\u200d🔧"]


def test_stored_candidates_are_saved_with_their_pictures_and_labels(graph, shots, tmp_path):
    settings = {"world_frame": "map", "optical_frame": "optical", "tracking.max_candidates": 1}
    process = graph.start("discovery_node", output_dir=str(tmp_path), **settings)
    patrol = Patrol.of(graph, process, Robot(graph, shots))
    labels = dict(zip(patrol.begin().values(), LABELS, strict=True))
    patrol.world.pan = 2.5
    patrol.look(40)
    for id, text in labels.items():
        assert patrol.node.call(SetLabel, "set_label", id=id, label=text, score=1.0).success
        found = patrol.node.call(FindCandidates, "find_candidates", label=text)
        assert [(each.id, each.label) for each in found.annotations] == [(id, text)]
    assert process.interrupt() == 0

    result = tmp_path / "run_0001"
    entries = {each["id"]: each for each in read_json(result / "candidates.json")["candidates"]}
    assert {id: entries[id]["label"] for id in labels} == labels
    assert all(read_color(result / entries[id]["views"][0]["image"]).std() for id in labels)
    assert sum(bool(each.views) for each in Discovery(map=load_map(result)).candidates()) == 1
