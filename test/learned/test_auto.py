"""`learned: auto` on a machine that has the weights."""

import shutil

import pytest

from helpers.cli import in_process, read_json
from sal_ros import Config, Discovery, InputError
from sal_ros.libraries import hidden_module
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks import hub


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """A cache of links to the real one's files, by role. Nothing can be downloaded into it."""
    real = {role: hub.model_folder(Config(), role) for role in ("features", "masks")}
    folders = {role: tmp_path / each.relative_to(hub.cache_folder()) for role, each in real.items()}
    for role, folder in folders.items():
        folder.mkdir(parents=True)
        for name in hub.ROLES[role].files:
            (folder / name).symlink_to(real[role] / name)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delattr(hub, "_download")
    return folders


def test_the_library_uses_them_until_it_is_told_not_to(shots):
    discovery = Discovery()
    discovery.configure(Config(min_score=0.4))
    assert discovery.config.learned is True
    assert "networks" in discovery.process(shots[0].frame).timings
    discovery.configure(Config(learned=False))
    assert "networks" not in discovery.process(shots[5].frame).timings


@pytest.mark.parametrize(
    ("options", "is_used"),
    [([], True), (["--no-learned"], False), (["--preset", "late-fusion"], False)],
)
def test_a_run_says_and_records_what_it_used(frame_set, tmp_path, options, is_used):
    done = in_process("run", frame_set, "--out", tmp_path / "out", "--end", 0.05, *options)
    assert ("with the pretrained networks" in done.stdout.splitlines()[0]) == is_used
    run = read_json(tmp_path / "out/run.json")
    assert run["settings"]["learned"] is is_used
    assert ("networks" in run["seconds_per_stage"]) == is_used


def test_weights_with_wrong_bytes_are_left_out(cache):
    file = cache["features"] / "model.safetensors"
    content = bytearray(file.read_bytes())
    content[10**7 : 10**7 + 100] = bytes(100)
    file.unlink()
    file.write_bytes(content)
    discovery = Discovery()
    assert discovery.config.learned is False and "damaged" in discovery.detector_summary


def test_an_interrupted_download_is_left_out(cache):
    (cache["masks"] / "model.safetensors").unlink()
    assert "hiera-tiny is damaged or incomplete" in Discovery().detector_summary


def test_named_folders_are_used_without_a_cache_and_refused_if_damaged(cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(cache["masks"] / "absent"))
    config = Config().updated({f"networks.{role}": folder for role, folder in cache.items()})
    assert Discovery(config).config.learned is True
    (file := cache["features"] / "model.safetensors").unlink()
    file.write_bytes(b"cut off")
    with pytest.raises(InputError, match="Cannot load"):
        Discovery(config)


def test_without_the_extra_only_that_is_asked_for():
    with hidden_module("safetensors"):
        discovery = Discovery()
    assert not discovery.config.learned and discovery.detector_summary.endswith("'.[learned]'")


def test_refitted_models_without_a_head_still_run(tmp_path):
    models = shutil.copytree(MODELS, tmp_path / "own", ignore=shutil.ignore_patterns("learned"))
    discovery = Discovery(Config().updated({"proposals.models": models}))
    assert not discovery.config.learned and "head.safetensors" in discovery.detector_summary
