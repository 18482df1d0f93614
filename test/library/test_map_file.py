"""`map.sqlite` survives kills, is read while it is written, and keeps nothing that was deleted."""

import contextlib
import dataclasses
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.recfunctions import append_fields, drop_fields

from helpers.cli import contents, sql
from helpers.missions import Mission
from sal_ros import Config, Discovery, InputError, load_map, save_map
from sal_ros.data.event import Event
from sal_ros.geometry.poses import Pose
from sal_ros.io.results import claim, map_file, map_keyframes, map_objects
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.mapping.labels import Label

# Checkpoint N gives every object the label N and N events, and has N % 7 + 1 new keyframes.
WRITER = """
import dataclasses, itertools, sys
from pathlib import Path
from sal_ros import Config, load_map
from sal_ros.data.event import Event
from sal_ros.io.results import claim
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.mapping.labels import Label

saved, out = load_map(sys.argv[1]), Path(sys.argv[2])
objects, first = saved.objects, saved.keyframes[0]
with claim.writing_result(out):
    folder = ResultFolder(out, Config(), {})
    for number in itertools.count(1):
        for own in objects.details.values():
            own.history = own.history[: number - 1]
            own.label = Label(str(number), 1.0)
            own.history += (Event("labelled", 1, number),)
        ids = range(10 * number, 10 * number + number % 7 + 1)
        keyframes = tuple(dataclasses.replace(first, id=id) for id in ids)
        now = dataclasses.replace(saved, keyframes=keyframes)
        is_last = number % 5 == 0  # The file is closed and opened again too.
        folder.save(Checkpoint(objects.candidates(objects.candidate_ids), now, False, is_last))
        if number == 1:
            print("saved", flush=True)
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    mission, folder = Mission(has_poses=True), tmp_path_factory.mktemp("finished")
    mission.discovery.label(mission.wait(8)[1], "soup", 0.75)
    save_map(mission.discovery, folder)
    return folder


@pytest.fixture
def saved(finished):
    return load_map(finished)


@pytest.fixture
def folder(tmp_path):
    result = ResultFolder(tmp_path / "out ?#%", Config(), {})
    yield result
    result.close()


def save(folder, saved, is_last=False, **changes):
    candidates = saved.objects.candidates(saved.objects.candidate_ids)
    folder.save(Checkpoint(candidates, dataclasses.replace(saved, **changes), is_last=is_last))


def map_files(path):
    return sorted(each.name for each in path.glob("map*"))


def noisy(keyframe, seed):
    picture = dataclasses.replace(keyframe.picture, color=np.random.default_rng(seed).bytes(20_000))
    return dataclasses.replace(keyframe, id=seed + 1, picture=picture)


@contextlib.contextmanager
def writing(finished, out):
    """Run `WRITER` from its first checkpoint to the end of the block, where it gets SIGKILL."""
    command = [sys.executable, "-c", WRITER, finished, out]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
            assert process.poll() is None
        finally:
            process.kill()


def checkpoint_of(saved):
    """Return the number of one of `WRITER`'s checkpoints, after checking that it is whole."""
    (number,) = {len(own.history) for own in saved.objects.details.values()}
    assert len(saved.objects.details) == 4 and len(saved.keyframes) == number % 7 + 1
    assert all(own.gallery.views for own in saved.objects.details.values())
    return number


def test_a_finished_map_is_one_file_that_other_programs_can_query(finished):
    before = contents(finished)
    soup = next(each for each in Discovery(map=load_map(finished)).candidates() if each.label)
    query = "SELECT id, state, world_frame, score, x, y, z FROM objects WHERE label = 'soup'"
    assert sql(finished, query) == [(soup.id, "visible", "map", soup.score, *soup.box.center)]
    assert map_files(finished) == ["map.sqlite"] and contents(finished) == before


@pytest.mark.parametrize("delay", [0, 0.05, 0.13, 0.29])
def test_sigkill_leaves_a_whole_checkpoint(finished, saved, tmp_path, delay):
    with writing(finished, out := tmp_path / "out"):
        time.sleep(delay)
    before = contents(out)
    number = checkpoint_of(load_map(out))
    assert contents(out) == before
    copy = shutil.copytree(out, tmp_path / "copy")
    assert sql(copy, "PRAGMA integrity_check") == [("ok",)]
    assert sql(copy, "SELECT DISTINCT label FROM objects") == [(str(number),)]
    save_map(Discovery(map=saved), out, overwrite=True)
    assert map_files(out) == ["map.sqlite"]


def test_a_map_is_read_while_another_process_writes_it(finished, tmp_path):
    numbers = [0]
    with writing(finished, out := tmp_path / "out"):
        while len(numbers) < 30 or numbers[-1] < 30:
            live = load_map(out)
            numbers.append(checkpoint_of(live))
            assert {own.label.text for own in live.objects.details.values()} == {str(numbers[-1])}
            query = "SELECT DISTINCT label, (SELECT max(stamp_ns) FROM events) FROM objects"
            ((label, stamp),) = sql(out, query)
            assert label == str(stamp)
    assert numbers == sorted(numbers)


def test_a_reader_that_never_finishes_does_not_stop_the_writer(folder, saved, monkeypatch):
    monkeypatch.setattr(map_file, "PATIENCE", 0.05)
    save(folder, saved)
    with contextlib.closing(sqlite3.connect(folder.path / "map.sqlite")) as reader:
        reader.execute("BEGIN")
        before = reader.execute("SELECT id FROM keyframes").fetchall()
        save(folder, saved, is_last=True, keyframes=())
        assert reader.execute("SELECT id FROM keyframes").fetchall() == before != []
        assert not load_map(folder.path).keyframes
    assert not load_map(folder.path).keyframes
    claim.check_output(folder.path, True, [], [])


@pytest.mark.parametrize("log_size", [None, 0, 20, 32, 100])
@pytest.mark.parametrize("has_index", [True, False])
def test_a_read_only_folder_gives_the_checkpoint_in_its_log_if_that_is_whole(
    folder, saved, tmp_path, monkeypatch, has_index, log_size
):
    monkeypatch.setattr(map_file, "PATIENCE", 0.05)
    save(folder, saved)
    with contextlib.closing(sqlite3.connect(folder.path / "map.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM meta").fetchall()
        save(folder, saved, keyframes=())
        copy = shutil.copytree(folder.path, tmp_path / "copy")
    if log_size is not None:
        os.truncate(copy / "map.sqlite-wal", log_size)
    if not has_index:
        (copy / "map.sqlite-shm").unlink()
    before = contents(copy)
    for path in [copy, *copy.glob("map*")]:
        path.chmod(0o555)
    try:
        assert bool(load_map(copy).keyframes) == (log_size is not None)
        assert contents(copy) == before
    finally:
        copy.chmod(0o755)


def test_a_checkpoint_writes_only_what_has_changed(folder, saved, monkeypatch):
    keyframes = [noisy(saved.keyframes[0], seed) for seed in range(4)]
    save(folder, saved, keyframes=tuple(keyframes[:3]))
    written = []
    for module, name in [
        (map_objects, "_details_row"),
        (map_keyframes, "_keyframe_row"),
        (map_keyframes, "_picture_row"),
    ]:

        def counted(*arguments, name=name, encode=getattr(module, name)):  # noqa: B008
            written.append(name)
            return encode(*arguments)

        monkeypatch.setattr(module, name, counted)
    save(folder, saved, keyframes=tuple(keyframes[:3]))
    assert not written

    saved.objects.table.records["time_missed"][0] += 1
    keyframes[1].pose = Pose(np.eye(4), keyframes[1].pose.world)
    kept = tuple(keyframes[1:])
    save(folder, saved, keyframes=kept)
    assert written == ["_details_row", "_keyframe_row", "_keyframe_row", "_picture_row"]
    for ours, theirs in zip(load_map(folder.path).keyframes, kept, strict=True):
        assert ours.picture.color == theirs.picture.color
        assert ours.pose.matrix == pytest.approx(theirs.pose.matrix)


def test_nothing_of_a_deleted_row_stays_in_the_files(folder, saved):
    keyframes = [noisy(saved.keyframes[0], seed) for seed in range(12)]
    own = saved.objects.details[id := saved.objects.candidate_ids[0]]
    save(folder, saved, keyframes=tuple(keyframes[:4]))
    own.label, own.history = Label("secret", 1.0), (Event("labelled", 1, 5, "secret"),)
    save(folder, saved, keyframes=tuple(keyframes))
    saved.objects.remove(id)
    folder.retire([], withdrawn=[id])  # While it is listed, its neighbours' places name it.
    save(folder, saved, keyframes=tuple(keyframes[::2]))
    stored = b"".join(each.read_bytes() for each in folder.path.glob("map*"))
    assert b"secret" not in stored
    for number, each in enumerate(keyframes):
        is_stored = any(each.picture.color[at : at + 16] in stored for at in range(0, 20_000, 500))
        assert is_stored == (number % 2 == 0)


def test_histories_are_saved_from_any_thread_and_carried_on(folder, saved, tmp_path):
    own = saved.objects.details[id := saved.objects.candidate_ids[0]]
    events = Event("first_seen", 1, 2**62), Event("merged", 1, 7, "same place, 0.9", 12)
    for own.history in (events[:1], events * 2, events):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(save, folder, saved).result()
    assert sql(folder.path, f"SELECT number, kind FROM events WHERE object_id = {id}") == [
        (0, "first_seen"),
        (1, "merged"),
    ]
    save_map(Discovery(map=load_map(folder.path)), tmp_path / "next")
    assert load_map(tmp_path / "next").objects.details[id].history[:2] == events


def test_fields_are_matched_by_name(folder, saved, monkeypatch):
    def of_another_release(*arguments, table_arrays=map_objects.table_arrays):
        arrays = table_arrays(*arguments)
        records = drop_fields(arrays.pop("records"), "sightings", usemask=False)
        del arrays["thumbnails"]
        return arrays | {"records": append_fields(records, "other", records["id"], usemask=False)}

    monkeypatch.setattr(map_objects, "table_arrays", of_another_release)
    save(folder, saved)
    table = load_map(folder.path).objects.table
    assert not table.records["sightings"].any() and not table.thumbnails.any()
    assert np.array_equal(table.records["center"], saved.objects.table.records["center"])


def test_a_failed_checkpoint_leaves_the_last_one_and_the_next_makes_up_for_it(folder, saved):
    def full(image):
        raise sqlite3.OperationalError("database or disk is full")

    save(folder, saved)
    saved.objects.details[saved.objects.candidate_ids[0]].history = (Event("gone", 1, 1),)
    keyframes = (noisy(saved.keyframes[0], 0),)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(map_keyframes, "_picture_row", full)
        with pytest.raises(InputError, match="Free some space"):
            save(folder, saved, keyframes=keyframes)
    assert not sql(folder.path, "SELECT * FROM events WHERE kind = 'gone'")
    save(folder, saved, keyframes=keyframes)
    assert len(sql(folder.path, "SELECT * FROM events WHERE kind = 'gone'")) == 1
    assert load_map(folder.path).keyframes[0].picture.color == keyframes[0].picture.color


def test_a_map_that_is_removed_during_a_run_is_written_anew(folder, saved):
    save(folder, saved)
    os.remove(folder.path / "map.sqlite")
    save(folder, saved, is_last=True)
    assert len(load_map(folder.path).keyframes) == len(saved.keyframes)
    assert map_files(folder.path) == ["map.sqlite"]


@pytest.mark.parametrize("name", ["map.sqlite", "map.sqlite-wal"])
def test_a_user_s_file_of_that_name_is_not_replaced(saved, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not written by sal_ros"):
        save_map(Discovery(map=saved), tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"mine"}
