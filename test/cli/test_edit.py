"""`sal-ros edit` and `sal_ros.edit` on finished results."""

import csv
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helpers.cli import (
    COMMAND,
    contents,
    copies_before_each_change,
    in_process,
    read_json,
    refused,
    sql,
)
from sal_ros import Config, Discovery, InputError, edit, load_map
from sal_ros.cli.batch import _attempt
from sal_ros.cli.job import Job
from sal_ros.editing import turns
from sal_ros.io.results.claim import writing_result
from sal_ros.io.results.files import read_candidates
from sal_ros.report.embedding import PictureLinks
from sal_ros.report.page import render_review, snapshots_in

RELEASED = Path(__file__).parents[1] / "released"
NAME = "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}s <b>tin"
LISTED = "SELECT id, label FROM objects WHERE state != 'gone'"


def labels(result):
    return {each["id"]: each.get("label") for each in read_candidates(result)}


def loaded(result):
    return {each.id: each.label for each in Discovery(map=load_map(result)).candidates()}


def correct(result):
    """Make one correction of each kind, and return the labels that should be listed then."""
    first, second, third, fourth, *others = labels(result)
    expected = {id: labels(result)[id] for id in others} | {first: NAME, third: "pair"}
    in_process("edit", result, "--label", first, NAME)
    in_process("edit", result, "--label", second, "pair")
    assert in_process("edit", result, "--merge", third, second).stdout.startswith("Merged")
    in_process("edit", result, "--reject", fourth)
    return expected


def type_into(result, id, **fields):
    listing = read_json(result / "candidates.json")
    next(each for each in listing["candidates"] if each["id"] == id).update(fields)
    (result / "candidates.json").write_text(json.dumps(listing, indent=2))


def test_the_list_the_map_the_report_and_an_export_agree(earlier, tmp_path):
    frames, before = snapshots_in(earlier / "report.html"), read_candidates(earlier)
    expected = correct(earlier)
    assert labels(earlier) == loaded(earlier) == dict(sql(earlier, LISTED)) == expected
    assert [each["id"] for each in read_json(earlier / "candidates.json")["rejected"]] == [
        before[3]["id"]
    ]
    page = (earlier / "report.html").read_text()
    assert "&lt;b&gt;tin" in page and "<b>tin" not in page
    assert snapshots_in(earlier / "report.html") == frames
    in_process("export", earlier, "--format", "csv", "--out", out := tmp_path / "list.csv")
    with out.open(encoding="utf-8-sig", newline="") as file:
        assert {int(row["id"]): row["label"] or None for row in csv.DictReader(file)} == expected
    assert len(json.loads(in_process("edit", earlier, "--json").stdout)["edits"]) == 4

    in_process("edit", earlier, "--undo")
    in_process("edit", earlier, "--undo", "--undo", "--undo")
    assert read_candidates(earlier) == before
    assert loaded(earlier) == dict(sql(earlier, LISTED)) == labels(earlier)


def test_a_later_visit_keeps_them_and_diff_accepts_a_result_edited_since(earlier, short_set):
    expected, later = correct(earlier), earlier.with_name("later")
    in_process("run", short_set, "--map", earlier, "--out", later)
    assert labels(later) == expected
    in_process("edit", earlier, "--undo")
    changes = json.loads(in_process("diff", earlier, later, "--json").stdout)
    assert {kind: ids for kind, ids in changes.items() if ids} == {"unchanged": sorted(expected)}


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_results_of_earlier_releases_can_be_corrected(version, tmp_path):
    result = shutil.copytree(RELEASED / version / "result", tmp_path / "released")
    before, expected = labels(result), correct(result)
    assert labels(result) == loaded(result) == expected
    assert b"&lt;b&gt;tin" in render_review(result, "token", PictureLinks(result))
    in_process("edit", result, *["--undo"] * 4)
    assert labels(result) == loaded(result) == before


def test_stills_can_be_corrected(short_set, tmp_path):
    in_process("run", short_set, "--stills", "--end", 0.05, "--out", result := tmp_path / "out")
    assert correct(result) == labels(result)


def test_what_is_typed_into_the_listing_counts_and_stays(earlier):
    first, second, third, *_ = labels(earlier)
    with edit(earlier) as editor:
        editor.merge(first, second)
        editor.label(first, "given")
        editor.suggest_label(third, "toilet", 0.6)
    type_into(earlier, first, label="typed", note="mine")
    type_into(earlier, third, label=None)
    assert loaded(earlier)[first] == "typed"
    assert not Discovery(map=load_map(earlier)).suggest_label(third, "toilet")
    with edit(earlier) as editor:
        assert "stays" in editor.undo()
        assert not any(editor.suggest_label(id, "toilet", 0.6) for id in (second, third))
    assert labels(earlier) == dict(sql(earlier, LISTED))
    assert (labels(earlier)[first], labels(earlier)[third]) == ("typed", None)
    assert read_candidates(earlier)[0]["note"] == "mine"


def test_what_stood_on_a_merged_or_rejected_candidate_follows(earlier):
    first, second, third, *_ = labels(earlier)
    type_into(earlier, third, rests_on=second)
    for options, support in [
        (["--merge", first, second], first),
        (["--reject", second], None),
        (["--restore", first, "--split", first], second),
    ]:
        in_process("edit", earlier, *options)
        assert {e["id"]: e["rests_on"] for e in read_candidates(earlier)}[third] == support


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", 1, "fine", "--reject", 999], "no candidate 999"),
        (["--label", 1, "two\nlines"], "not one line"),
        (["--label", 1, "a", "--label", 2, "b"], "given twice"),
        (["--merge", 1, 1], "two different"),
        (["--reject", 1, "--reject", 1], "was rejected"),
        (["--restore", 1], "not rejected"),
        (["--split", 1], "Nobody has merged"),
        (["--undo"], "no correction to undo"),
        (["--undo", "--reject", 1], "on its own"),
    ],
)
def test_a_refused_command_changes_nothing(earlier, options, cause):
    before = contents(earlier)
    assert cause in refused("edit", earlier, *options)
    assert contents(earlier) == before


def test_what_is_no_result_or_is_being_written_is_refused(earlier, tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "RUN_PATIENCE", 0.05)
    for command in ("edit", "review"):
        assert "no result folder" in refused(command, tmp_path / "mistyped")
        assert "holds no result" in refused(command, earlier / "labels")
        with writing_result(earlier):
            assert "is being written" in refused(command, earlier)
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("name", ["report.html", "map.sqlite"])
def test_a_file_that_somebody_has_changed_is_left_alone(earlier, name):
    (earlier / name).write_bytes(b"mine")
    assert f"{name} stays as it was" in in_process("edit", earlier, "--label", 1, "tin").stderr
    assert labels(earlier)[1] == "tin" and (earlier / name).read_bytes() == b"mine"


def test_a_kill_leaves_all_of_an_edit_or_none_and_the_next_edit_catches_up(earlier, tmp_path):
    before, frames = labels(earlier), snapshots_in(earlier / "report.html")
    with copies_before_each_change(earlier, tmp_path / "kills") as copies:
        in_process("edit", earlier, "--merge", 1, 2, "--label", 1, "teapot", "--reject", 3)
    after = labels(earlier)
    assert {str(labels(copy)) for copy in copies} == {str(before), str(after)}
    for copy in copies:
        assert loaded(copy) == (found := labels(copy))
        assert not in_process("edit", copy).stderr
        assert dict(sql(copy, LISTED)) == labels(copy) == found
        assert ("teapot" in (copy / "report.html").read_text()) == (found == after)
        assert snapshots_in(copy / "report.html") == frames


def test_editors_in_several_processes_and_threads_lose_nothing(earlier):
    def label(id):
        if id % 3:
            with edit(earlier) as editor:
                editor.label(id, f"thing {id}")
        else:
            subprocess.run(
                [*COMMAND, "edit", earlier, "--label", str(id), f"thing {id}"], check=True
            )

    with ThreadPoolExecutor(6) as threads:
        [*threads.map(label, ids := labels(earlier))]
    assert labels(earlier) == dict(sql(earlier, LISTED)) == {id: f"thing {id}" for id in ids}


def test_listing_the_corrections_rewrites_nothing(earlier):
    in_process("edit", earlier, "--reject", 1)
    times = {file: file.stat().st_mtime_ns for file in earlier.glob("[a-z]*.*")}
    assert "Rejected 1." in in_process("edit", earlier).stdout
    assert {file: file.stat().st_mtime_ns for file in times} == times


def test_a_block_that_fails_saves_nothing(earlier):
    def fail():
        with edit(earlier) as editor:
            editor.reject(1)
            editor.label(1, "too late")

    before = contents(earlier)
    with pytest.raises(InputError, match="was rejected"):
        fail()
    assert contents(earlier) == before


def test_a_batch_replaces_a_corrected_result_only_with_overwrite(recording, tmp_path, monkeypatch):
    monkeypatch.setattr("sal_ros.cli.batch.prepare_process", lambda: None)
    job = Job(recording, result := tmp_path / "out", Config(learned=False))
    assert not _attempt(job, print).status
    expected = correct(result)
    shutil.copy(recording / "color/000000.png", recording / "color/000001.png")
    assert "holds corrections" in str(_attempt(job, print)) and labels(result) == expected
    in_process("run", recording, "--end", 0.05, "--out", result, "--overwrite")
    assert not list(result.glob("candidates/*"))
