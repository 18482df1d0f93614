"""A node is killed, and the next one goes on from its map."""

import signal

from nodes.patrol import Patrol
from nodes.rig import LATCHED, Robot, launched, xyz
from sal_ros.msg import AnnotationArray, Change, ChangeArray, ObjectView
from sal_ros.srv import ForgetCandidate, GetCandidate, SetLabel

from helpers.cli import contents, read_json, sql
from helpers.stage import can
from sal_ros import Config, Discovery, load_map
from sal_ros.io.results.folder import ResultFolder

SETTINGS = {"world_frame": "map", "optical_frame": "optical", "map": "latest"}


def test_after_sigkill_ids_and_labels_go_on_and_each_change_is_told_once(graph, shots, tmp_path):
    results, robot = tmp_path / "results", Robot(graph, shots)
    first = graph.start("discovery_node", output_dir=str(results), **SETTINGS)
    patrol = Patrol.of(graph, first, robot)
    patrol.world.things[6] = can((20, 170, 170), -0.45, 0.25)
    ids = patrol.begin()
    assert patrol.node.call(SetLabel, "set_label", id=ids[1], label="soup", score=0.5).success
    listing = results / "run_0001/candidates.json"

    def is_saved():
        """Nobody asks for it, and no frame comes."""
        has_map = (listing.parent / "map.sqlite").exists()
        return has_map and ("soup",) in sql(listing.parent, "SELECT label FROM objects")

    graph.wait_until(is_saved)
    highest = max(each.id for message in patrol.node.proposals for each in message.proposals)
    first.send_signal(signal.SIGKILL)
    graph.wait_for_exit(first)
    killed = contents(results / "run_0001")

    # As a node leaves it that is killed before its first save.
    ResultFolder(results / "run_0002", Config(), {"node": "/discovery", "first_id": 5000})
    graph.forget_clients()
    node = patrol.node = launched(graph, output_dir=results, **SETTINGS)
    graph.wait_until(lambda: "run_0001, with 5 candidates" in node.process.output)
    assert patrol.ids() == ids  # before any frame
    named, views = (
        node.collect(AnnotationArray, "annotations", LATCHED),
        node.collect(ObjectView, "views"),
    )
    graph.wait_until(
        lambda: named and named[-1].run_id == node.listing().run_id and len(views) == 4
    )
    assert [(each.id, each.label, each.label_score) for each in named[-1].annotations] == [
        (ids[1], "soup", 0.5)
    ]
    assert {view.candidate_id for view in views} == set(ids.values()) - {ids[1]}
    assert node.call(GetCandidate, "get_candidate", id=ids[1]).views

    news, things = node.collect(ChangeArray, "changes"), patrol.world.things
    things[1], things[5] = things[1].moved((0.06, 0.14, 0)), can((150, 60, 170), 0.3, -0.2)
    del things[3]
    patrol.world.pan = -0.25
    patrol.look(15)
    now = patrol.ids()
    assert now[5] > max(highest, 5000) and now[1] == ids[1]
    robot.film_until(lambda: sum(len(message.changes) for message in news) >= 3)
    patrol.look(10)
    assert node.transit("deactivate") and node.transit("cleanup") and node.process.interrupt() == 0
    graph.wait_until(lambda: news[-1].changes[-1].kind == Change.NOT_SEEN)
    changes = [change for message in news for change in message.changes]
    assert sorted((each.kind, each.candidate.id) for each in changes) == [
        (Change.ADDED, now[5]),
        (Change.MOVED, ids[1]),
        (Change.GONE, ids[3]),
        (Change.NOT_SEEN, ids[6]),
    ]
    (moved,) = (each for each in changes if each.kind == Change.MOVED)
    assert moved.label == "soup" and abs(xyz(moved.before.center.position)[1] + 0.08) < 0.02

    assert contents(results / "run_0001") == killed
    assert read_json(results / "run_0003/run.json")["finished"]
    assert len(Discovery(map=load_map(results / "run_0003")).candidates()) == 6

    (results / "run_0003/map.sqlite").write_text("{")
    third = graph.start("discovery_node", output_dir=str(results), **SETTINGS)
    assert graph.wait_for_exit(third) == [1] and "run_0003 is damaged" in third.output


def test_a_change_that_does_not_hold_is_taken_back(graph, shots):
    robot, settings = Robot(graph, shots), {"world_frame": "map", "optical_frame": "optical"}
    patrol = Patrol.of(graph, graph.start("discovery_node", **settings), robot)
    ids, things = patrol.begin(), patrol.world.things
    news = patrol.node.collect(ChangeArray, "changes")

    def told():
        return [(each.kind, each.candidate.id) for message in news for each in message.changes]

    things[5] = can((150, 60, 170), 0.3, -0.2)
    patrol.look(10)
    new = patrol.ids()[5]
    robot.film_until(told)
    del things[5]
    patrol.look(1)
    assert patrol.node.call(ForgetCandidate, "forget", id=new).success
    robot.film_until(lambda: (Change.RETRACTED, new) in told())
    assert told() == [(Change.ADDED, new), (Change.RETRACTED, new)] and new not in ids.values()
