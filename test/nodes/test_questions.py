"""What the command line can ask or correct, a robot can too. No model is needed for any of this."""

import json
import math
import shutil

import numpy as np
import pytest
from nodes.rig import LATCHED, TRUE_CENTERS, Robot, launched, xyz
from sal_ros.msg import CandidateArray, Name, NameArray, SurfaceArray
from sal_ros.srv import (
    CorrectCandidates,
    CountObjects,
    DescribeCandidate,
    GetEmbeddings,
    GetInventory,
    GetSurfaceViews,
    KeepEmbeddings,
    ListCorrections,
    SetLabel,
)
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

import sal_ros
from helpers.cli import read_json
from helpers.looks import made_up_look
from sal_ros.data.look import Subject, pack_looks, unpack_looks

LABELS = ["cereal box", "Ann's box", "can", "can", "bowl"]  # The blue bowl has none.
UNKNOWN = 9999


@pytest.fixture(scope="module")
def node(shared_graph, shots, tmp_path_factory):
    """A node that has seen the table. `ids` are in the order of `TRUE_CENTERS`."""
    runs = tmp_path_factory.mktemp("runs")
    arguments = {"world_frame": "map", "optical_frame": "optical", "output_dir": runs}
    node = launched(shared_graph, **arguments)
    listing = node.find_all(Robot(shared_graph, shots))
    assert node.transit("deactivate") and node.transit("activate")  # No frame is under way now.
    centers = np.array([xyz(each.box.center.position) for each in listing.candidates])
    nearest = np.linalg.norm(centers - TRUE_CENTERS[:, None], axis=2).argmin(axis=1)
    node.ids, node.run_id = [listing.candidates[n].id for n in nearest], listing.run_id
    for id, label in zip(node.ids, LABELS, strict=False):
        service = "set_label" if label == "Ann's box" else "suggest_label"
        assert node.call(SetLabel, service, id=id, label=label, score=0.75).success
    node.table = describe(node, node.ids[0]).surface
    assert node.call(SetLabel, "suggest_surface_label", id=node.table, label="desk").success
    assert node.call(SetLabel, "set_surface_label", id=node.table, label="table").success
    return node


def describe(node, id):
    return node.call(DescribeCandidate, "describe", id=id)


def correct(node, service, *ids):
    return node.call(CorrectCandidates, service, ids=ids)


def count(node, text=""):
    answer = node.call(CountObjects, "count", text=text)
    assert answer.success and answer.total == sum(len(each.ids) for each in answer.kinds)
    return {each.kind: [*each.ids] for each in answer.kinds}


def saved(node, tmp_path):
    """A copy of the result, as the node keeps its own locked."""
    return shutil.copytree(node.call(Trigger, "save").message, tmp_path / "copy")


def test_the_table_is_published_at_its_true_place_and_drawn(node):
    listings = node.collect(SurfaceArray, "surfaces", LATCHED)
    drawings = node.collect(MarkerArray, "surface_markers", LATCHED)
    node.graph.wait_until(lambda: listings and drawings)
    assert (listings[-1].header.frame_id, listings[-1].run_id) == ("map", node.run_id)
    (table,) = (each for each in listings[-1].surfaces if each.id == node.table)
    assert (table.label, table.is_label_suggested) == ("table", False)
    assert abs(table.height) < 0.01 and table.up.z > 0.999
    assert math.isnan(table.height_above_floor) or abs(table.height_above_floor - 0.75) < 0.03
    corners = np.array([*map(xyz, table.outline)])
    assert (np.abs(corners) < (0.65, 0.47, 0.02)).all() and (np.ptp(corners, 0)[:2] > 0.5).all()

    first, *others = drawings[-1].markers
    line, text = (each for each in others if each.id == node.table)
    assert first.action == Marker.DELETEALL and text.text == f"surface {node.table} table"
    drawn = np.array([*map(xyz, line.points)]) + xyz(line.pose.position)
    assert np.allclose(drawn, [*corners, corners[0]])


def test_counts_and_places_are_those_of_the_command_line(node, tmp_path):
    result, cans = saved(node, tmp_path), node.ids[2:4]
    assert (
        {*count(node)["can"]} == {*count(node, "How many cans are on the table?")["can"]} == {*cans}
    )
    assert count(node)["unnamed"] == node.ids[5:]
    for text in ("", "cans", "mugs", "What is on the table?", "cans next to Ann's box"):
        assert count(node, text) == sal_ros.count(result, text or None)
    for entry in read_json(result / "candidates.json")["candidates"]:
        answer = describe(node, entry["id"])
        assert answer.where == entry["where"] and answer.where.startswith("on the table, ")
        assert (answer.surface, answer.rests_on) == (node.table, 0)
        assert answer.has_viewpoint and answer.header.frame_id == "map"
        assert np.allclose(
            xyz(answer.viewpoint.position), entry["viewpoint"]["position"], atol=1e-5
        )


def test_a_person_s_label_is_told_from_a_guess_and_is_in_the_history(node):
    names = node.collect(NameArray, "names", LATCHED)
    guessed, given, *_, bare = node.ids
    assert describe(node, bare).name.source == Name.NONE
    assert node.call(SetLabel, "set_label", id=bare, label="").success
    node.graph.wait_until(lambda: names and len(names[-1].names) == len(node.ids))
    by_id = {each.id: (each.source, each.label, each.score) for each in names[-1].names}
    assert by_id[guessed] == (Name.SUGGESTED, "cereal box", 0.75)
    assert by_id[given] == (Name.GIVEN, "Ann's box", 0.75)
    assert by_id[bare] == (Name.CLEARED, "", 0)
    assert node.call(Trigger, "undo").message == f"Undone: Cleared the name of {bare}."

    first, *_, last = describe(node, given).history
    assert (first.kind, first.visit) == ("first_seen", 1) and first.stamp.sec >= 1000
    assert (last.kind, last.reason) == ("labelled", "Ann's box")


def test_corrections_are_published_saved_and_undone(node, tmp_path):
    listings = node.collect(CandidateArray, "candidates", LATCHED)
    kept, other, wrong = node.ids[2:5]
    before = node.call(ListCorrections, "list_corrections").corrections

    def await_listing_without(*ids):
        wanted = {*node.ids} - {*ids}
        node.graph.wait_until(
            lambda: listings and {c.id for c in listings[-1].candidates} == wanted
        )

    assert correct(node, "merge", kept, other).message == f"Merged {other} into {kept}."
    assert correct(node, "reject", wrong).message == f"Rejected {wrong}."
    await_listing_without(other, wrong)
    assert count(node)["can"] == [kept] and "bowl" not in count(node)
    assert describe(node, other).candidate.id == kept
    assert "Restore it" in describe(node, wrong).message
    listed, result = node.call(ListCorrections, "list_corrections"), saved(node, tmp_path)
    assert [*listed.rejected] == [wrong] and count(node) == sal_ros.count(result)
    with sal_ros.edit(result) as editor:
        assert listed.corrections == [each.message for each in editor.edits]

    assert correct(node, "split", other).success and correct(node, "restore", wrong).success
    await_listing_without()
    for _ in range(2):
        assert node.call(Trigger, "undo").success
    await_listing_without(other, wrong)
    for _ in range(2):
        assert node.call(Trigger, "undo").success
    await_listing_without()
    assert node.call(ListCorrections, "list_corrections").corrections == before


def test_the_inventory_is_sent_whole_and_then_only_what_has_changed(node):
    def changed(**fields):
        answer = node.call(GetInventory, "get_inventory", **fields)
        assert {*answer.ids} == {*node.ids}
        return answer.version, [each["id"] for each in json.loads(answer.listing)["candidates"]]

    version, ids = changed()
    assert len(ids) == len(node.ids) and changed(run_id=node.run_id, version=version)[1] == []
    assert node.call(SetLabel, "suggest_label", id=node.ids[4], label="bowl", score=0.5).success
    assert changed(run_id=node.run_id, version=version)[1] == [node.ids[4]]
    assert changed(run_id="another", version=version)[1] == ids


def test_embeddings_are_kept_by_model_and_saved_with_the_map(node, tmp_path):
    subjects = [Subject("one", node.ids[0]), Subject("two", node.ids[0]), Subject("one", UNKNOWN)]
    looks = {each: made_up_look(n) for n, each in enumerate(subjects)}
    packed = pack_looks(looks).tobytes()
    assert node.call(KeepEmbeddings, "keep_embeddings", run_id=node.run_id, looks=packed).success
    answer = node.call(GetEmbeddings, "get_embeddings", model="two", ids=[*node.ids, UNKNOWN])
    ((subject, look),) = unpack_looks(bytes(answer.looks)).items()
    assert subject == subjects[1] and (look.embeddings == looks[subject].embeddings).all()
    later = sal_ros.Discovery(map=sal_ros.load_map(saved(node, tmp_path)))
    assert [*later.embeddings()] == subjects[:2]


def test_bad_requests_are_refused_with_a_remedy_and_change_nothing(node):
    first, second = node.ids[:2]
    table, damaged = node.table, pack_looks({Subject("one", first): made_up_look(0)})
    damaged["embeddings"] = np.nan
    before = count(node), node.call(ListCorrections, "list_corrections").corrections
    for kind, service, fields, words in [
        (DescribeCandidate, "describe", {"id": UNKNOWN}, "no candidate 9999"),
        (CountObjects, "count", {"text": "What is left of the can?"}, "cannot be answered"),
        (CountObjects, "count", {"text": "red cans"}, "Ask the recogniser"),
        (CountObjects, "count", {"text": "can " * 200}, "at most 400"),
        (CorrectCandidates, "merge", {"ids": [first]}, "Give 2 to 100 ids"),
        (CorrectCandidates, "merge", {"ids": [first, first]}, "two different"),
        (CorrectCandidates, "merge", {"ids": [first, second, UNKNOWN]}, "no candidate"),
        (CorrectCandidates, "split", {"ids": [first]}, "Nobody has merged"),
        (CorrectCandidates, "split", {"ids": [first, second]}, "Give one id"),
        (CorrectCandidates, "reject", {}, "has 0 ids"),
        (CorrectCandidates, "reject", {"ids": [first] * 101}, "has 101 ids"),
        (CorrectCandidates, "reject", {"ids": [first, 0]}, "no candidate 0"),
        (CorrectCandidates, "restore", {"ids": [first]}, "is not rejected"),
        (SetLabel, "set_surface_label", {"id": UNKNOWN, "label": "x"}, "no surface"),
        (SetLabel, "set_surface_label", {"id": table, "label": "a\nb"}, "not one line"),
        (SetLabel, "suggest_surface_label", {"id": table, "label": "x"}, "was given"),
        (GetSurfaceViews, "get_surface_views", {"id": UNKNOWN}, "no surface"),
        (GetEmbeddings, "get_embeddings", {"ids": range(501)}, "in parts"),
        (KeepEmbeddings, "keep_embeddings", {"run_id": "another"}, "another run"),
        *(
            (KeepEmbeddings, "keep_embeddings", {"run_id": node.run_id, "looks": bad}, "damaged")
            for bad in (b"cut off", damaged.tobytes())
        ),
    ]:
        answer = node.call(kind, service, **fields)
        assert not answer.success and words in answer.message, (service, answer.message)
    assert (count(node), node.call(ListCorrections, "list_corrections").corrections) == before


def test_what_is_outside_the_workspace_is_neither_told_nor_corrected(node):
    outside, inside = node.ids[5], node.ids[4]
    assert node.set("workspace.min_x", 0.0) is None
    assert outside not in count(node)["unnamed"]
    for answer in (describe(node, outside), correct(node, "merge", inside, outside)):
        assert "outside the workspace" in answer.message
    assert not node.call(GetInventory, "get_inventory", model="one").embedded_ids
    assert node.set("workspace.min_x", -1e7) is None


def test_after_a_reset_there_is_nothing_to_count_draw_or_undo(node):
    listings = node.collect(SurfaceArray, "surfaces", LATCHED)
    node.reset()
    node.graph.wait_until(lambda: listings and not listings[-1].surfaces)
    assert count(node) == {"unnamed": []}
    assert "no correction" in node.call(Trigger, "undo").message
