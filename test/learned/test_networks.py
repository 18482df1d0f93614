"""With the real models, which the first of these tests downloads."""

import dataclasses
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from benchmarks.color_only import first_person
from helpers.cli import read_json, read_labels, refusal, refused, sal_ros
from helpers.masks import covering_id, iou
from helpers.networks import failing_features
from sal_ros import Config, Discovery, Frame, InputError, load_map
from sal_ros.libraries import hidden_module
from sal_ros.networks import hub, worker
from sal_ros.networks.segmenter import Segmenter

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
    with hidden_module("safetensors"):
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
    with pytest.raises(InputError, match=r"Cannot load .*sal-ros download"):
        Discovery(LEARNED.updated({"networks.features": tmp_path}))
    discovery = Discovery(LEARNED.updated({"networks.features": failing_features(tmp_path)}))
    with pytest.raises(InputError, match=r"The networks have failed.*weights are damaged"):
        discovery.process(shots[0].frame)


def test_the_pinned_revision_is_used_and_damage_to_the_cache_is_mended(downloaded):
    folder, environment, _ = downloaded
    pin = hub.PINS["facebook/dinov2-small"]
    (snapshot,) = folder.glob("cache/*dinov2-small/snapshots/*")
    assert snapshot.name == pin.revision and not any(folder.glob("cache/*/refs/main"))
    (snapshot / "config.json").write_text('{"cut')
    with open(snapshot / "model.safetensors", "r+b") as weights:
        weights.seek(10**7)
        weights.write(bytes(100))
    assert "Downloading" in sal_ros("download", "features", env=environment).stderr
    for name in ("config.json", "model.safetensors"):
        assert (snapshot / name).read_bytes() == (folder / "copy/features" / name).read_bytes()


def test_siglip_that_another_program_cached_without_its_tokenizer_is_completed(tmp_path):
    whole = hub.model_folder(Config(), "language")
    partial = tmp_path / whole.relative_to(whole.parents[2])
    partial.mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        (partial / name).symlink_to(whole / name)
    with pytest.raises(InputError, match=r"Give a folder with .*tokenizer\.json"):
        hub.model_folder(Config().updated({"networks.language": partial}), "language")
    done = sal_ros("download", "language", env=os.environ | {"HF_HUB_CACHE": str(tmp_path)})
    assert "(34 MB)" in done.stderr
    assert (partial / "tokenizer.json").read_bytes() == (whole / "tokenizer.json").read_bytes()


def test_the_remedy_under_colcon_is_a_plain_build(monkeypatch):
    monkeypatch.setattr("sal_ros.runtime.missing_packages.is_colcon_install", lambda: True)
    with hidden_module("tokenizers"), pytest.raises(InputError, match=r"colcon build$"):
        Discovery(LEARNED)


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


def test_live_no_frame_waits_for_them_and_they_come_back_after_a_failure(shots, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_PAUSE", 0.0)
    may_fail, priorities = threading.Event(), []

    def hang_and_fail(*_):
        priorities.append(os.getpriority(os.PRIO_PROCESS, threading.get_native_id()))
        may_fail.wait(PATIENCE)
        raise MemoryError

    own_priority = os.getpriority(os.PRIO_PROCESS, 0)
    discovery = Discovery(LEARNED.updated({"networks.rate": 10}), live=True)
    frame = dataclasses.replace(shots[0].frame, depth=None)

    def process_until(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(result := discovery.process(frame)):
            assert time.monotonic() < deadline
            time.sleep(0.2)  # The networks have the lower priority.
        return result

    with monkeypatch.context() as patch:
        patch.setattr(Segmenter, "predict", hang_and_fail)
        assert not process_until(lambda _: len(discovery.candidates()) >= 5).warnings
        patch.setattr(worker, "LONGEST_WAIT", 0.0)
        assert "have not answered" in discovery.process(frame).warnings[0]
        patch.setattr(worker, "LONGEST_WAIT", PATIENCE)
        may_fail.set()
        (warning,) = process_until(lambda result: result.warnings).warnings
    assert "MemoryError" in warning and "goes on without them" in warning
    assert priorities[0] >= 10 and os.getpriority(os.PRIO_PROCESS, 0) == own_priority
    process_until(lambda result: not result.warnings)
    process_until(
        lambda _: any(
            own.embedding is not None for own in discovery.snapshot().objects.details.values()
        )
    )


def test_the_host_keeps_its_environment_gets_no_pytorch_and_ends_while_they_work():
    program = """
import os, sys
import numpy as np
from sal_ros import Config
from sal_ros.networks.worker import Networks

def note_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime.capi.onnxruntime_pybind11_state":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
        imports.append(arguments[0])

os.environ.pop("ORT_DISABLE_TELEMETRY", None)
before, imports = dict(os.environ), []
sys.addaudithook(note_import)
networks = Networks(Config(threads=3), is_live=True)
networks.ask(np.zeros((48, 64, 3), np.uint8), (48, 64), False, False)
print(bool(imports), os.environ == before, "torch" in sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", program],
        text=True,
        env=environment,
        capture_output=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "True True False\n", "")


def test_blank_and_tiny_stills_have_no_objects():
    discovery = Discovery(LEARNED, tracking=False)
    for shape in [(16, 16), (480, 640), (20, 900)]:
        assert not discovery.process(Frame(np.full((*shape, 3), 128, np.uint8))).objects


def test_accuracy_on_first_person_video(data):
    scores = first_person(data, Config(learned=True), 0)
    assert scores["recall"] >= 66 and scores["strict_precision"] >= 62
    assert scores["on_people"] == 0
