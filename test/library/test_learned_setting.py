"""The setting `learned` where the weights are absent or unusable. `test/learned` has the rest."""

import json
import os
import subprocess
import sys

import pytest

from helpers.cli import in_process, read_json
from sal_ros import Config, Discovery, InputError
from sal_ros.io.settings import load_config, preset_names
from sal_ros.libraries import hidden_module
from sal_ros.networks import hub

WITHOUT = "without the pretrained networks"


@pytest.fixture
def cut_off_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delattr(hub, "_download")
    for name, pin in hub.PINS.items():
        folder = tmp_path / f"models--{name.replace('/', '--')}/snapshots/{pin.revision}"
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps({"model_type": "dinov2"}))
        (folder / "model.safetensors").write_bytes(b"cut off")
    return folder


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(each, True) for each in ("true", "TRUE", "tRue", "'true'", "on")],
        *[(each, False) for each in ("false", "False", '"FALSE"', "no")],
        *[(each, "auto") for each in ("auto", "Auto", "'AUTO'")],
    ],
)
def test_every_spelling_in_a_file_or_an_assignment(text, value, tmp_path):
    (file := tmp_path / "settings.yaml").write_text(f"learned: {text}")
    assert load_config(file=file).learned == value
    assert load_config("late-fusion", assignments=[f"learned={text}"]).learned == value


@pytest.mark.parametrize("value", ["maybe", "", None, 2])
def test_another_value_is_refused(value):
    with pytest.raises(InputError, match="must be true, false or auto"):
        Config(learned=value)


def test_the_papers_presets_never_use_the_networks_and_the_others_may():
    for config in map(load_config, preset_names()):
        assert config.learned == ("auto" if config.proposals.network else False)


def test_without_weights_nothing_of_the_extra_is_imported_and_no_socket_is_opened():
    program = """
import sys
from sal_ros import Discovery
from sal_ros.networks.hub import PACKAGES
events = []
sys.addaudithook(lambda event, _: events.append(event))
discovery = Discovery()
assert discovery.config.learned is False and not any("socket" in each for each in events)
assert sys.modules.keys().isdisjoint([*PACKAGES, "torch"])
print(discovery.detector_summary)
"""
    summary = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert WITHOUT in summary and "run: sal-ros download" in summary


def test_without_the_extra_the_remedy_installs_it_first():
    with hidden_module("tokenizers"):
        assert Discovery().detector_summary.endswith("pip install '.[learned]' && sal-ros download")


def test_a_damaged_cache_is_reported_and_left_alone(cut_off_cache, caplog):
    discovery = Discovery()
    assert discovery.config.learned is False
    for text in (discovery.detector_summary, caplog.text):
        assert "dinov2-small is damaged or incomplete" in text and "sal-ros download" in text


def test_auto_is_not_decided_again_when_another_setting_changes(cut_off_cache, caplog):
    discovery = Discovery()
    for config in (Config(min_score=0.5), discovery.config):
        discovery.configure(config)
        assert discovery.config.learned is False
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [("/absent/masks", "is no folder"), ("models/typo", "is no folder"), ("models", "is no sam2")],
)
def test_an_unusable_folder_is_refused_under_auto(name, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("models")
    with pytest.raises(InputError, match=words):
        Discovery(Config().updated({"networks.masks": name}))


def test_another_name_on_the_hub_is_not_downloaded(monkeypatch):
    monkeypatch.delattr(hub, "_download")
    discovery = Discovery(Config().updated({"networks.masks": "facebook/sam2.1-hiera-large"}))
    assert "hiera-large is no folder, and has not been downloaded" in discovery.detector_summary


@pytest.mark.parametrize(
    ("options", "has_remedy"),
    [([], True), (["--set", "learned=true", "--no-learned"], False)],
)
def test_a_run_says_and_records_what_it_used(frame_set, tmp_path, options, has_remedy):
    done = in_process("run", frame_set, "--out", tmp_path, "--end", 0.05, *options)
    opening = done.stdout.splitlines()[0]
    assert WITHOUT in opening and ("sal-ros download" in opening) == has_remedy
    assert read_json(tmp_path / "run.json")["settings"]["learned"] is False


@pytest.mark.parametrize(
    "variables",
    [{}, {"XDG_CACHE_HOME": "/a"}, {"HF_HOME": "~/b"}, {"HF_HOME": "/b", "HF_HUB_CACHE": "~/c"}],
)
def test_the_cache_is_where_the_hub_s_own_client_has_it(variables, monkeypatch):
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    program = "from huggingface_hub.constants import HF_HUB_CACHE; print(HF_HUB_CACHE)"
    theirs = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert str(hub.cache_folder()) == theirs.strip()
