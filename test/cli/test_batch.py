import shutil

import pytest
from distributed import LocalCluster

from helpers.cli import read_json, refusal, sal_ros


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
