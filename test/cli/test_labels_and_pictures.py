"""Every candidate reaches the listing and the CSV, with its pictures and with any label."""

import csv
import json

import numpy as np
import pytest

from helpers.cli import in_process, read_json, refused
from helpers.detections import Rig, Square, around
from helpers.missions import Mission
from sal_ros import Discovery, load_map, save_map
from sal_ros.config import Workspace
from sal_ros.io.images import encode_image, read_color
from sal_ros.io.results.listing import read_listing
from sal_ros.semantics.questions import check_words
from sal_ros.state.saved_map import SavedMap

LABELS = [
    "M8\u00a0bolt",
    "tasse\u202f!",
    "赤い\u3000カップ",
    "کتاب\u200cها",  # noqa: RUF001
    "\u200fכד",
    "👩\u200d🔧",
    "new \U0001fae9",
]


def rows_of_csv(result):
    in_process("export", result, "--format", "csv", "--out", out := result.with_suffix(".csv"))
    with out.open(encoding="utf-8-sig", newline="") as file:
        return {int(row["id"]): row for row in csv.DictReader(file)}


def test_save_map_lists_more_candidates_than_keep_their_views_in_memory(tmp_path):
    rig, squares = Rig(), [Square(x=x, y=y, side=16) for x in range(20, 150, 30) for y in (30, 90)]
    for place in range(25):
        rig.pose = around(x=5 * place)
        rig.show(*squares, frames=6)
    discovery = Discovery(map=SavedMap(rig.map.snapshot(), next_id=1000))
    stored = [each.id for each in discovery.candidates() if not each.views]
    assert (len(discovery.candidates()), len(stored)) == (250, 50)
    labels = dict(zip(stored, LABELS, strict=False))
    for id, text in labels.items():
        discovery.label(id, text)

    save_map(discovery, tmp_path / "first")
    save_map(Discovery(map=load_map(tmp_path / "first")), tmp_path / "second")
    for result in (tmp_path / "first", tmp_path / "second"):
        rows = rows_of_csv(result)
        assert len(rows) == len(read_json(result / "candidates.json")["candidates"]) == 250
        assert {id: row["label"] for id, row in rows.items() if row["label"]} == labels
        assert all(read_color(result / row["image"]).shape == (20, 20, 3) for row in rows.values())


def stored_away(**options):
    """Return a discovery in which three of four things are stored, and their views till then."""
    mission = Mission(has_poses=True, **{"tracking.max_candidates": 1})
    mission.discovery = Discovery(mission.discovery.config, workspace_frame="map", **options)
    mission.wait(8)
    mission.world.pan = 2.5
    mission.wait(40)
    views = {each.id: each.views for result in mission.results for each in result.retired}
    assert len(views) >= 3
    return mission.discovery, views


def test_stored_pictures_are_saved_exactly_and_obey_a_later_workspace(tmp_path):
    discovery, views = stored_away()
    save_map(discovery, tmp_path / "whole")
    discovery.workspace = Workspace(max_z=100.0)
    save_map(discovery, tmp_path / "bounded")
    for name in ("whole", "bounded"):
        entries = {each["id"]: each for each in read_listing(tmp_path / name)[1]}
        for id, (view, *_) in views.items():
            is_same = read_color(tmp_path / name / entries[id]["views"][0]["image"]) == view.image
            assert is_same[view.mask].all() and is_same.all() == (name == "whole")
            assert (tmp_path / name / entries[id]["points"]).exists()


def test_candidates_that_an_earlier_save_left_unlisted_are_listed_again(tmp_path):
    discovery, views = stored_away(keep_stored_views=False)
    save_map(discovery, tmp_path / "first")
    assert not views.keys() & rows_of_csv(tmp_path / "first").keys()
    save_map(Discovery(map=load_map(tmp_path / "first")), tmp_path / "second")
    assert rows_of_csv(tmp_path / "second").keys() == {each.id for each in discovery.candidates()}


def test_the_command_lists_stored_candidates_with_their_pictures(recording, tmp_path):
    for number in range(6, 46):  # The camera goes dark, so that all but one are stored.
        for kind, dtype, shape in [("color", np.uint8, (3,)), ("depth", np.uint16, ())]:
            image = encode_image(np.zeros((480, 640, *shape), dtype))
            (recording / f"{kind}/{number:06d}.png").write_bytes(image)
    out = tmp_path / "out"
    in_process("run", recording, "--out", out, "--set", "tracking.max_candidates=1")
    assert sum(bool(each.views) for each in Discovery(map=load_map(out)).candidates()) == 1
    rows = rows_of_csv(out)
    assert len(rows) == 6 and all(read_color(out / row["image"]).std() for row in rows.values())


def with_label(result, text):
    listing = read_json(result / "candidates.json")
    listing["candidates"][0]["label"] = text
    (result / "candidates.json").write_text(json.dumps(listing, ensure_ascii=False), "utf-8")
    return listing["candidates"][0]["id"]


@pytest.mark.parametrize("text", LABELS)
def test_a_label_in_any_script_may_be_typed_into_the_listing_and_asked_for(text, earlier):
    id = with_label(earlier, text)
    assert Discovery(map=load_map(earlier)).candidate(id).label == text
    assert rows_of_csv(earlier)[id]["label"] == text
    check_words(text)


def test_a_label_that_is_no_text_is_pointed_out_and_the_result_is_not_called_damaged(earlier):
    id = with_label(earlier, "two\nlines")
    message = refused("export", earlier, "--format", "csv", "--out", earlier / "a.csv")
    assert f"candidate {id} in candidates.json" in message and "damaged" not in message
