"""No command harms a result, an input or a file of the user's."""

import itertools
import logging
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest

from helpers.cli import (
    COMMAND,
    contents,
    copies_before_each_change,
    in_process,
    read_json,
    read_labels,
    refused,
)
from sal_ros import Config, InputError
from sal_ros.cli import demo
from sal_ros.io.folders.file_source import FileSource
from sal_ros.io.results import claim
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.io.results.locks import locked
from sal_ros.io.sources import open_source
from sal_ros.nodes.output.archive import Archive
from sal_ros.nodes.runtime.health import Problems

ONE_FRAME = ["--end", 0.05]


def visible(folder):
    return {name: content for name, content in contents(folder).items() if name[0] != "."}


def first_candidate(result):
    return result / f"candidates/{read_json(result / 'candidates.json')['candidates'][0]['id']}"


@pytest.fixture
def refusing_midway(monkeypatch):
    def readings(self):
        yield from itertools.islice(whole(self), 3)
        raise InputError("The poses do not fit.")

    whole = FileSource.readings
    monkeypatch.setattr(FileSource, "readings", readings)


def test_wrong_settings_leave_the_earlier_result(short_set, earlier):
    before = contents(earlier)
    options = ["--overwrite", "--set", "proposals.models=typo"]
    assert "typo" in refused("run", short_set, "--out", earlier, *options)
    assert contents(earlier) == before


def test_a_failing_first_frame_leaves_the_earlier_result_or_nothing(
    short_set, earlier, tmp_path, monkeypatch
):
    def refuse(self, frame):
        raise InputError("The frame does not fit.")

    monkeypatch.setattr("sal_ros.discovery.Discovery.process", refuse)
    before = contents(earlier)
    for out in (earlier, tmp_path / "new/folder"):
        assert "does not fit" in refused("run", short_set, "--out", out, "--overwrite", "--video")
    assert contents(earlier) == before
    assert not (tmp_path / "new").exists()


def test_a_refusal_midway_leaves_the_earlier_result_or_else_an_unfinished_one(
    short_set, earlier, tmp_path, refusing_midway
):
    before = contents(earlier)
    for out in (earlier, tmp_path / "new"):
        assert "do not fit" in refused("run", short_set, "--out", out, "--overwrite")
    assert contents(earlier) == before
    run = read_json(tmp_path / "new/run.json")
    assert (run["finished"], run["losses"]) == (False, ["The poses do not fit."])


@pytest.mark.parametrize("status", [130, 3], ids=["Ctrl+C", "cut off"])
def test_a_run_that_ends_early_leaves_the_finished_result_and_its_own(
    short_set, earlier, monkeypatch, status
):
    def readings(self):
        yield from itertools.islice(whole(self), 3)
        if status == 130:
            os.kill(os.getpid(), signal.SIGINT)
        else:
            self.losses.append("The rest is missing.")

    whole, before = FileSource.readings, contents(earlier)
    monkeypatch.setattr(FileSource, "readings", readings)
    for name in ("unfinished_1", "unfinished_2"):
        done = in_process("run", short_set, "--out", earlier, "--overwrite", status=status)
        assert str(earlier / name) in done.stdout
        assert not read_json(earlier / name / "run.json")["finished"]
        assert len(read_labels(earlier / name)) == 3
    after = contents(earlier)
    assert {name: after[name] for name in after if not name.startswith("unfinished_")} == before


def test_an_input_within_the_result_is_never_deleted(short_set, earlier, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/0.png").symlink_to(earlier / "labels/000000.png")
    before = contents(earlier)
    for given in (
        [earlier / "overlay.mp4"],
        [first_candidate(earlier)],
        [tmp_path / "links"],
        [short_set, "--ignore", earlier / "labels/000001.png"],
    ):
        assert "would be replaced" in refused("run", *given, "--out", earlier, "--overwrite")
    assert contents(earlier) == before


@pytest.mark.parametrize("has_record", [True, False])
def test_overwriting_removes_all_our_files_and_none_of_the_user_s(short_set, earlier, has_record):
    if not has_record:  # As version 0.1.0 left it.
        shutil.rmtree(earlier / ".sal_ros")
    candidate = first_candidate(earlier).relative_to(earlier)
    names = ["evaluation.png", "labels/7.png", f"{candidate}/view_7.png", f"{candidate}/mesh.ply"]
    for name in names:
        (earlier / name).write_text("mine")
    shutil.copy(short_set / "camera_info.yaml", earlier)
    (earlier / "settings.yaml").write_text("fps: 10")
    (earlier / "labels/link.png").symlink_to(short_set / "labels/000000.png")
    options = ["--config", earlier / "settings.yaml", "--intrinsics", earlier / "camera_info.yaml"]

    in_process("run", short_set, "--out", earlier, "--overwrite", *ONE_FRAME, *options)
    ours = ["run.json", "candidates.json", "frames.jsonl", "report.html", "labels/000000.png"]
    theirs = [*names, "camera_info.yaml", "settings.yaml", "labels/link.png"]
    ours += ["map.sqlite"]
    assert set(visible(earlier)) == {*ours, *theirs}
    assert all((earlier / name).read_text() == "mine" for name in names)


@pytest.mark.parametrize(
    "name", ["candidates.json", "frames.jsonl", "map.sqlite", "overlay.mp4", "labels/000004.png"]
)
def test_a_file_that_the_user_has_edited_is_not_replaced(short_set, earlier, name):
    (earlier / name).write_bytes((earlier / name).read_bytes() + b"\n")
    before = contents(earlier)
    assert f"{name} was changed" in refused("run", short_set, "--out", earlier, "--overwrite")
    assert contents(earlier) == before


@pytest.mark.parametrize("name", ["report.html", "labels", "candidates"])
def test_nothing_is_written_or_removed_through_a_link(short_set, earlier, tmp_path, name):
    (earlier / name).rename(tmp_path / name)
    (earlier / name).symlink_to(tmp_path / name)
    before = contents(tmp_path)
    assert name in refused("run", short_set, "--out", earlier, "--overwrite")
    assert contents(tmp_path) == before


def test_a_user_s_file_that_turns_out_to_be_in_the_way_stays(short_set, tmp_path):
    in_process("run", short_set, "--out", tmp_path, *ONE_FRAME)
    (tmp_path / "labels/000001.png").write_text("mine")
    before = contents(tmp_path)
    assert "not written by sal_ros" in refused("run", short_set, "--out", tmp_path, "--overwrite")
    assert contents(tmp_path) == before


def test_a_folder_that_the_user_has_emptied_needs_no_overwrite(short_set, earlier):
    for entry in earlier.glob("[!.]*"):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    in_process("run", short_set, "--out", earlier, *ONE_FRAME)


@pytest.mark.parametrize("has_record", [True, False])
def test_plots_and_meshes_are_replaced_while_they_are_ours(short_set, earlier, has_record):
    for _ in range(2):
        assert "curves are in" in in_process("evaluate", earlier, "--truth", short_set).stderr
        in_process("models", earlier)
        if not has_record:
            shutil.rmtree(earlier / ".sal_ros")
    assert (first_candidate(earlier) / "mesh.ply").exists()
    in_process("run", short_set, "--out", earlier, "--overwrite", *ONE_FRAME)
    assert not (earlier / "evaluation.png").exists()
    assert not (earlier / "candidates").exists()


def test_the_user_s_own_plot_and_mesh_are_not(short_set, earlier):
    for file in (earlier / "evaluation.png", first_candidate(earlier) / "mesh.ply"):
        file.write_text("mine")
    before = contents(earlier)
    done = in_process("evaluate", earlier, "--truth", short_set)
    assert "mask_recall" in done.stdout
    assert "not written by sal_ros" in done.stderr
    assert "not written by sal_ros" in refused("models", earlier)
    assert contents(earlier) == before


def test_a_retouched_map_is_not_replaced(short_set, tmp_path):
    command = ["saliency", short_set / "color/000000.png", "--out", tmp_path, "--overwrite"]
    for _ in range(2):
        in_process(*command, "--method", "spectral")
    assert os.listdir(tmp_path) == ["000000.png"]
    with PIL.Image.open(tmp_path / "000000.png") as image:
        texts = PIL.PngImagePlugin.PngInfo()
        for key, value in image.text.items():
            texts.add_text(key, value)
        image.rotate(180).save(tmp_path / "000000.png", pnginfo=texts)
    assert "was changed" in refused(*command)


def test_the_demo_replaces_only_its_own_result_and_scene(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "FRAMES", 2)
    for _ in range(2):
        in_process("demo", "--out", tmp_path)
    in_process("run", tmp_path / "demo_scene", "--out", tmp_path, "--overwrite", "--stills")
    assert "--overwrite" in refused("demo", "--out", tmp_path)
    (tmp_path / "demo_scene/camera_info.yaml").write_text("mine")
    before = contents(tmp_path)
    assert "was changed" in refused("demo", "--out", tmp_path, "--overwrite")
    assert contents(tmp_path) == before


def test_a_failed_conversion_leaves_no_bag(short_set, tmp_path, refusing_midway):
    assert "do not fit" in refused("convert", short_set, tmp_path / "bag")
    assert not os.listdir(tmp_path)


def test_a_kill_at_any_moment_leaves_a_whole_result_and_nothing_stray(tracked, tmp_path):
    discovery, results = tracked
    out = tmp_path / "out"

    def write(folder, frames):
        with claim.writing_result(folder):
            claim.check_output(folder, True, [], [])
            with claim.new_result(folder) as place:
                writer = ResultFolder(place, Config(), {})
                for result in frames:
                    writer.add(result)
                writer.save(Checkpoint(discovery.candidates()[: len(frames) - 1]), finished=True)
        return visible(folder)

    with copies_before_each_change(out, tmp_path) as copies:
        old = write(out, results[:2])
        first_run = len(copies)
        new = write(out, results[2:4])

    expected, survivors = write(tmp_path / "clean", results[:1]), []
    for number, copy in enumerate(copies):
        if number >= first_run:
            with claim.reading_result(copy):
                survivors.append([old, new].index(visible(copy)))
        assert write(copy, results[:1]) == expected
        assert os.listdir(copy / ".sal_ros") == ["result.jsonl"]
    assert survivors == sorted(survivors)
    assert survivors.count(0) > 10 < survivors.count(1)


def test_one_run_owns_a_folder_until_it_is_killed(short_set, tmp_path):
    long, out = tmp_path / "long", tmp_path / "out"
    for kind, number in itertools.product(("color", "depth"), range(3000)):
        (long / kind).mkdir(parents=True, exist_ok=True)
        (long / kind / f"{number}.png").symlink_to(short_set / kind / "000000.png")
    shutil.copy(short_set / "camera_info.yaml", long)
    with subprocess.Popen([*COMMAND, "run", long, "--out", out]) as process:
        try:
            while not (out / "labels/1.png").exists() and process.poll() is None:
                time.sleep(0.01)
            for command in (
                ["run", short_set, "--out", out, "--overwrite"],
                ["run", short_set, long, "--out", out],
                ["demo", "--out", out],
                ["saliency", short_set / "color", "--out", out],
                ["convert", short_set, out],
                ["evaluate", out, "--truth", short_set],
                ["models", out],
            ):
                assert "in use by another run" in refused(*command)
        finally:
            process.kill()
    in_process("run", short_set, "--out", out, "--overwrite", *ONE_FRAME)
    assert os.listdir(out / "labels") == ["000000.png"]


def test_readers_share_a_folder_and_keep_a_run_out(short_set, earlier):
    with locked(earlier, shared=True):
        in_process("evaluate", earlier, "--truth", short_set)
        assert "in use" in refused("run", short_set, "--out", earlier, "--overwrite")


def test_a_node_s_archive_is_locked_until_it_is_closed(tracked, short_set, tmp_path):
    discovery, results = tracked
    archive = Archive(tmp_path, discovery, {"input": "camera"}, Problems(logging.root), False)
    archive.add(results[0], None)
    archive.save(finished=False).result()
    command = ["run", short_set, "--out", archive.path, "--overwrite", *ONE_FRAME]
    assert "in use" in refused(*command)
    archive.save(finished=True)
    archive.close()
    in_process(*command)


def test_output_that_would_change_the_input_is_refused(recording, earlier):
    for png in recording.glob("color/*.png"):
        PIL.Image.open(png).save(png.with_suffix(".jpg"))
        png.unlink()
    before = contents(recording)
    for command in (
        ["saliency", recording / "color", "--out", recording / "color"],
        ["saliency", recording / "color/000000.jpg", "--out", recording / "color"],
        ["saliency", recording / "color", "--out", recording / "masks"],
        ["run", recording, "--out", recording],
        ["run", recording / "color", "--out", recording],
        ["run", recording, "--out", recording / "depth"],
        ["convert", recording, recording / "images"],
        ["evaluate", earlier, "--truth", recording, "--plot", recording / "labels/9.png"],
    ):
        assert "would be read as part of the input" in refused(*command)
    assert contents(recording) == before
    assert not (recording / "masks").exists()


def test_other_output_within_the_input_does_not_change_how_it_is_read(short_set, tmp_path):
    """So few photos beside a folder of images or a bag would pass for a dataset's cover."""
    shutil.copy(short_set / "color/000000.png", tmp_path)
    facts = open_source(tmp_path).facts
    in_process("saliency", tmp_path, "--out", tmp_path / "maps", "--method", "spectral")
    in_process("convert", tmp_path, tmp_path / "bag")
    in_process("run", tmp_path, "--out", tmp_path / "result", "--video")
    labels = read_labels(tmp_path / "result")
    in_process("run", tmp_path, "--out", tmp_path / "result", "--overwrite")
    assert open_source(tmp_path).facts == facts
    assert np.array_equal(read_labels(tmp_path / "result"), labels)


def test_a_bag_s_folder_can_hold_its_result(short_set, tmp_path):
    in_process("convert", short_set, tmp_path / "bag", *ONE_FRAME)
    for _ in range(2):
        in_process("run", tmp_path / "bag", "--out", tmp_path / "bag", "--overwrite")
