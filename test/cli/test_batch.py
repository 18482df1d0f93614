import json
import os
import shutil
import subprocess
import time
from unittest import mock

import cv2
import numpy as np
import pytest
from distributed import LocalCluster

from helpers.cli import COMMAND, contents, in_process, read_json, refusal, refused, sal_ros
from sal_ros.cli import batch


@pytest.fixture
def inputs(frame_set, tracked, tmp_path):
    broken = tmp_path / "<b>broken.mcap"
    broken.write_text("no bag")
    return [
        shutil.copytree(frame_set, tmp_path / day / "table") for day in ("monday", "friday")
    ] + [broken]


def test_a_batch_survives_a_failure_and_skips_what_is_finished(inputs, tmp_path):
    out = tmp_path / "out"
    sal_ros("run", *inputs, "--out", out, "--jobs", 2, status=1)
    for name in ("monday_table", "friday_table"):
        assert len(read_json(out / name / "candidates.json")["candidates"]) == 6
    index = (out / "index.html").read_text()
    assert 'href="./monday_table/report.html"' in index
    assert "&lt;b&gt;broken.mcap holds no readable message" in index
    assert "<b>" not in index

    assert (
        sal_ros("run", *inputs[:2], "--out", out, "--jobs", 2).stdout.count("finished earlier") == 2
    )
    changed = sal_ros("run", *inputs[:2], "--out", out, "--jobs", 2, "--no-depth", status=1)
    assert changed.stdout.count("add --overwrite") == 2


def test_somebody_else_s_index_page_is_safe(inputs, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "not written by sal_ros" in refusal("run", *inputs, "--out", tmp_path, "--overwrite")


@mock.patch.dict(os.environ)  # Later tests would inherit Dask's allocator settings.
def test_the_same_batch_on_a_dask_cluster(inputs, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        done = sal_ros(
            "run",
            *inputs,
            "--out",
            tmp_path / "out",
            "--scheduler",
            cluster.scheduler_address,
            status=1,
        )
        assert len(cluster.scheduler.transition_log) >= len(inputs)
    assert done.stdout.count("finished, 16 frames, 6 candidates") == 2
    assert "holds no readable message" in done.stdout
    assert done.stdout.count("_table: Reading folder of images") == 2


@pytest.fixture
def repeat(recording, tmp_path, monkeypatch):
    """Runs a batch of `recording` and a photo, with the jobs in this process for speed."""
    monkeypatch.setattr(batch, "_attempt_in_own_process", batch._attempt_on_cluster)
    photo = shutil.copy(recording / "color/000000.png", tmp_path / "photo.png")

    def run(*options, status=0):
        out = tmp_path / "out"
        return in_process("run", recording, photo, "--out", out, *options, status=status).stdout

    return run


def test_damage_stays_in_the_status_and_index_until_it_is_repaired(repeat, recording, tmp_path):
    depth = recording / "depth/000003.png"
    sound = depth.read_bytes()
    depth.write_bytes(b"")
    repeat(status=3)
    assert "recording: finished earlier, 5 frames" in repeat(status=3)
    assert "1 frame(s) skipped" in (tmp_path / "out/index.html").read_text()

    depth.write_bytes(sound)
    printed = repeat()
    assert "recording: finished, 6 frames" in printed
    assert "photo: finished earlier" in printed
    assert "skipped" not in (tmp_path / "out/index.html").read_text()


def test_a_changed_calibration_or_mask_is_noticed(repeat, recording, tmp_path):
    cv2.imwrite(str(mask := tmp_path / "mask.png"), np.zeros((480, 640), np.uint8))
    options = ["--ignore", mask, "--end", 0.05]
    repeat(*options)
    with (recording / "camera_info.yaml").open("a") as calibration:
        calibration.write("camera_name: front\n")
    assert repeat(*options).count("finished earlier") == 1
    cv2.imwrite(str(mask), np.tri(480, 640, dtype=np.uint8))
    assert repeat(*options).count("finished earlier") == 0
    assert repeat(*options).count("finished earlier") == 2
    (tmp_path / "camera-intrinsics.txt").write_text("540 0 319.5\n0 540 239.5\n0 0 1")
    assert repeat(*options).count("finished earlier") == 1


def test_a_result_without_a_fingerprint_is_judged_by_its_age(repeat, recording, tmp_path):
    repeat("--end", 0.05)
    for folder in ("", "recording", "photo"):  # As version 0.1.0 left them.
        shutil.rmtree(tmp_path / "out" / folder / ".sal_ros")
    for file in tmp_path.glob("out/*/run.json"):
        run = read_json(file)
        del run["input_fingerprint"], run["warnings"]
        file.write_text(json.dumps(run))
    assert repeat("--end", 0.05).count("finished earlier") == 2
    (recording / "camera_info.yaml").touch()
    assert repeat("--end", 0.05).count("finished earlier") == 1


def test_input_that_was_damaged_since_does_not_cost_its_result(repeat, recording, tmp_path):
    repeat()
    before = contents(tmp_path / "out/recording")
    (recording / "depth/000003.png").write_bytes(b"")
    assert "earlier result of 6 is kept" in repeat(status=1)
    assert contents(tmp_path / "out/recording") == before
    index = (tmp_path / "out/index.html").read_text()
    assert "./recording/report.html" in index
    assert "The last attempt failed" in index


def test_a_second_batch_keeps_the_first_in_the_index(repeat, short_set, tmp_path):
    out, later = tmp_path / "out", tmp_path / "later.png"
    in_process("run", short_set, later, "--out", out, "--end", 0.05, status=1)
    repeat("--end", 0.05)
    index = (out / "index.html").read_text()
    assert all(f"./{name}/report.html" in index for name in ("short", "recording", "photo"))
    assert "later.png does not exist" in index

    shutil.copy(short_set / "color/000000.png", later)
    in_process("run", short_set, later, "--out", out, "--end", 0.05)
    assert "does not exist" not in (out / "index.html").read_text()
    (out / "index.html").write_text(index + "<p>My notes</p>")
    assert "was changed" in refused("run", short_set, later, "--out", out)


def test_no_job_harms_another_s_input(repeat, recording, tmp_path):
    repeat("--video", "--end", 0.25)
    video = tmp_path / "out/recording/overlay.mp4"
    options = ["--out", tmp_path / "out", "--overwrite", "--end", 0.05]
    assert "would be replaced" in in_process("run", recording, video, *options, status=1).stdout
    assert video.exists()


def test_a_killed_batch_takes_its_jobs_with_it(short_set, tmp_path):
    (long := tmp_path / "long").mkdir()
    for number in range(3000):
        (long / f"{number}.png").symlink_to(short_set / "color/000000.png")
    command = [*COMMAND, "run", long, short_set, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while not (tmp_path / "out/long/labels").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
        process.stdout.read()  # It ends when the jobs, which share it, have ended.
    assert not read_json(tmp_path / "out/long/run.json")["finished"]
    in_process("run", short_set, "--out", tmp_path / "out/long", "--overwrite", "--end", 0.05)
