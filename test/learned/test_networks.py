"""With the real models, which the first of these tests downloads."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.first_person import clips
from helpers.cli import read_json, read_labels, refusal, refused, sal_ros
from helpers.masks import covering_id, iou
from helpers.networks import servers_of
from sal_ros import Config, Discovery, Frame, InputError, load_map
from sal_ros.libraries import hidden_module
from sal_ros.networks import client

LEARNED = Config(learned=True, use_depth=False)
PATIENCE = 300  # seconds


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    """Into an empty cache, and from there into a folder."""
    folder = tmp_path_factory.mktemp("models")
    environment = os.environ | {"HF_HUB_CACHE": str(folder / "cache")}
    return (
        folder,
        environment,
        sal_ros("download", "features", "masks", "--out", folder / "copy", env=environment),
    )


def test_the_first_use_says_what_it_downloads_and_the_next_needs_no_network(downloaded):
    _, environment, first = downloaded
    assert "Downloading facebook/dinov2-small (88 MB)" in first.stderr
    assert "Downloading facebook/sam2.1-hiera-tiny (156 MB)" in first.stderr
    again = sal_ros("download", "features", "masks", env=environment | {"HF_HUB_OFFLINE": "1"})
    assert not again.stderr and "need no network" in again.stdout


def test_without_a_network_or_a_copy_the_remedy_is_named(frame_set, tmp_path):
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    line = refusal("run", frame_set, "--out", tmp_path / "out", "--learned", env=environment)
    assert "facebook/dinov2-small" in line and "sal-ros download" in line


def test_without_the_extra_one_line_says_what_to_install(frame_set, tmp_path):
    with hidden_module("transformers"):
        assert "pip install '.[learned]'" in refused(
            "run", frame_set, "--out", tmp_path / "out", "--learned"
        )
    assert not (tmp_path / "out/run.json").exists()


def test_another_kind_of_model_and_damaged_weights_are_refused(downloaded, shots, tmp_path):
    copy = downloaded[0] / "copy"
    with pytest.raises(InputError, match="is no dinov2 model"):
        Discovery(LEARNED.updated({"networks.features": copy / "masks"}))
    shutil.copy(copy / "features/config.json", tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="The networks have failed"):
        Discovery(LEARNED.updated({"networks.features": tmp_path})).process(shots[0].frame)


def test_from_folders_it_gives_what_the_library_does_with_the_cache(
    downloaded, frame_set, shots, tmp_path
):
    folders = [
        f"--set=networks.{role}={downloaded[0]}/copy/{role}" for role in ("features", "masks")
    ]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"}
    out = tmp_path / "out"
    done = sal_ros(
        "run",
        frame_set,
        "--out",
        out,
        "--learned",
        "--no-depth",
        "--no-poses",
        *folders,
        env=offline,
    )
    assert "Downloading" not in done.stderr

    discovery = Discovery(LEARNED)
    labels = [discovery.process(shot.frame).labels for shot in shots]
    assert all(
        (ours == theirs).all() for ours, theirs in zip(labels, read_labels(out), strict=True)
    )
    truths = [shots[0].labels == number for number in range(1, 7)]
    ids = [covering_id(truth, labels[0]) for truth in truths]
    assert min(iou(truth, labels[0] == id) for truth, id in zip(truths, ids, strict=True)) > 0.8
    assert sorted(
        each["id"] for each in read_json(out / "candidates.json")["candidates"]
    ) == sorted(ids)
    embeddings = [each.embedding for each in load_map(out).objects.details.values()]
    assert len(embeddings) == 6 and all(np.linalg.norm(each) > 0 for each in embeddings)


def test_live_no_frame_waits_for_them_and_they_come_back_after_a_kill(shots, monkeypatch):
    monkeypatch.setattr(client, "RESTART_PAUSE", 0.0)
    others = servers_of(os.getpid())
    discovery = Discovery(LEARNED.updated({"networks.rate": 10}), live=True)
    (server,) = {*servers_of(os.getpid())} - {*others}
    frame = dataclasses.replace(shots[0].frame, depth=None)

    def process_until(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(result := discovery.process(frame)):
            assert time.monotonic() < deadline
            time.sleep(0.2)  # The networks have the lower priority.
        return result

    os.kill(server, signal.SIGSTOP)
    process_until(lambda _: len(discovery.candidates()) >= 5)
    os.kill(server, signal.SIGKILL)
    assert "goes on without them" in process_until(lambda result: result.warnings).warnings[0]
    process_until(lambda result: not result.warnings)
    process_until(
        lambda _: any(
            own.embedding is not None for own in discovery.snapshot().objects.details.values()
        )
    )


def test_the_program_imports_no_runtime_and_leaves_no_process():
    program = """
import os, sys
from helpers.networks import servers_of
from sal_ros import Config, Discovery
discovery = Discovery(Config(learned=True))
while not (servers := servers_of(os.getpid())):
    pass
print(servers[0], "torch" in sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program]
    server, has_torch = subprocess.check_output(
        command, text=True, env=environment, timeout=PATIENCE
    ).split()
    assert has_torch == "False" and not os.path.exists(f"/proc/{server}")


def test_blank_and_tiny_stills_have_no_objects():
    discovery = Discovery(LEARNED, tracking=False)
    for shape in [(16, 16), (480, 640), (20, 900)]:
        assert not discovery.process(Frame(np.full((*shape, 3), 128, np.uint8))).objects


def test_accuracy_on_first_person_video(data):
    scores = clips(data, "--learned")
    assert scores["recall"] >= 66 and scores["precision"] >= 68
    assert scores["on_people"] == 0
