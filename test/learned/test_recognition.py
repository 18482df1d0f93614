"""With the real SigLIP, on the demo's table: a red and a blue box, two cans and two bowls."""

import json
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks import questions
from helpers.cli import in_process, read_json, refused, sal_ros
from sal_ros import Config, Discovery, load_map
from sal_ros.libraries import hidden_module
from sal_ros.networks.siglip import Siglip
from sal_ros.report.page import snapshots_in
from sal_ros.semantics.recogniser import load_network
from sal_ros.semantics.vocabulary import (
    EMBEDDINGS,
    built_in_words,
    caption,
    subject_of,
)

RELEASED = Path(__file__).parents[1] / "released/0.1.0/result"
WHITE_BOWL, BLUE_BOWL = 5, 6  # as the simulator numbers them


@pytest.fixture(scope="module")
def asked(frame_set, shots, tmp_path_factory):
    """A result that has had its first question, and the ids of the true objects in it."""
    out = tmp_path_factory.mktemp("asked")
    in_process("run", frame_set, "--out", out, "--end", 0.65, "--no-learned")
    assert find(out, "giraffe") == []
    labels = cv2.imread(str(out / "labels/000005.png"), cv2.IMREAD_UNCHANGED)
    return out, {n: int(np.median(labels[shots[5].labels == n])) for n in range(1, 7)}


@pytest.fixture
def result(asked, tmp_path):
    return shutil.copytree(asked[0], tmp_path / "result")


def find(result, text):
    return json.loads(in_process("find", result, text, "--json").stdout)


def entries(result):
    return {each["id"]: each for each in read_json(result / "candidates.json")["candidates"]}


def test_words_find_the_thing_and_a_second_question_looks_at_no_view(asked, result, monkeypatch):
    monkeypatch.delattr(Siglip, "of_picture")
    first, white = find(result, "Where is the WHITE bowl?")[0], asked[1][WHITE_BOWL]
    assert first["id"] == white and first["box"] == entries(result)[white]["box"]
    row = in_process("find", result, "blue", "bowl").stdout.splitlines()[1]
    assert row.startswith(f"{asked[1][BLUE_BOWL]} ") and "visible" in row and "0.6 s into" in row
    assert "Nothing fits 'a hammer'" in in_process("find", result, "a hammer").stdout


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("find RESULT bowl", {"numba", "scipy", "huggingface_hub"}),
        ("name RESULT", set()),
        ("run FRAMES --out OUT --end 0.05 --learned", set()),
    ],
)
def test_no_command_imports_pytorch_and_find_only_what_it_needs(
    result, frame_set, command, unwanted
):
    paths = {"RESULT": result, "FRAMES": frame_set, "OUT": result.parent / "out"}
    words = [paths.get(word, word) for word in command.split()]
    listing = sal_ros(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = set(re.findall(r"\| +(\w+)", listing))
    assert "onnxruntime" in imported and not imported & {"torch", "transformers", *unwanted}


def test_a_photo_from_another_side_finds_it_and_one_of_the_wall_nothing(asked, result, shots):
    x, y, width, height = cv2.boundingRect(np.uint8(shots[-1].labels == BLUE_BOWL))
    bgr, photo = shots[-1].frame.color[..., ::-1], result.parent / "photo.JPG"
    cv2.imwrite(str(photo), bgr[y - 15 : y + height + 15, x - 15 : x + width + 15])
    assert find(result, photo)[0]["id"] == asked[1][BLUE_BOWL]
    cv2.imwrite(str(photo), bgr[:60, :80])
    assert find(result, photo) == []


def test_names_are_ours_to_change_until_somebody_sets_one(asked, result, frame_set, tmp_path):
    white, blue = asked[1][WHITE_BOWL], asked[1][BLUE_BOWL]
    frames = snapshots_in(result / "report.html")
    in_process("name", result)
    assert (
        entries(result)[white]["label"] == "bowl" and entries(result)[white]["label_score"] >= 0.5
    )
    assert 'data-name="bowl"' in (result / "report.html").read_text()
    assert snapshots_in(result / "report.html") == frames

    edited = entries(result)
    edited[blue] |= {"label": "Grandma's heirloom", "note": "mine"}
    listing = {"format": 1, "candidates": [*edited.values()]}
    (result / "candidates.json").write_text(json.dumps(listing))
    (tmp_path / "names.csv").write_text("name\nwhite bowl\nviolin\n")
    in_process("name", result, "--vocabulary", tmp_path / "names.csv")
    assert entries(result)[blue] == edited[blue]
    labels = {id: each["label"] for id, each in entries(result).items() if each["label"]}
    assert labels == {white: "white bowl", blue: "Grandma's heirloom"}
    assert [each["id"] for each in find(result, "heirloom")][:1] == [blue]
    assert "was changed" in refused("run", frame_set, "--out", result, "--overwrite")

    later = Discovery(Config(learned=False), map=load_map(result))
    assert later.suggest_label(white, "dish") and not later.suggest_label(blue, "dish")
    assert [later.candidate(id).label for id in (white, blue)] == ["dish", "Grandma's heirloom"]


def test_a_released_result_is_searched_and_named_despite_a_lost_view(tmp_path):
    result = shutil.copytree(RELEASED, tmp_path / "released")
    found = find(result, "bowl")
    assert found[0]["box"]["size"][2] < 0.09
    other = next(each for id, each in entries(result).items() if id != found[0]["id"])
    (result / other["views"][0]["image"]).unlink()
    (result / ".sal_ros/embeddings.npz").write_bytes(b"cut off")
    assert "is left out" in in_process("name", result).stderr
    assert entries(result)[found[0]["id"]]["label"] == "bowl"


def test_mistakes_are_named(result, tmp_path):
    assert "Say what to find" in refused("find", result, " ? ")
    assert "Cannot read" in refused("find", result, tmp_path / "absent.png")
    assert "no result folder" in refused("name", tmp_path / "absent")
    with hidden_module("tokenizers"):
        assert "pip install '.[learned]'" in refused("find", result, "mug")
    (result / "candidates.json").write_text('{"format": 1, "candidates": [{"id": 1}]}')
    assert "is damaged" in refused("find", result, "mug")


def test_a_question_loses_only_its_asking():
    asked = ["Where's my red mug?", "finder", "an apple", "anvil", "the"]
    assert [*map(subject_of, asked)] == ["red mug", "finder", "apple", "anvil", "the"]


def test_the_packaged_embeddings_are_those_of_the_words():
    (things, background), packaged = built_in_words(), np.load(EMBEDDINGS)
    words = things + background
    assert len(words) == len({*words}) == len(packaged) and len(things) > 300
    fresh = load_network(Config()).of_texts([*map(caption, words[::-25])])
    assert (fresh * packaged[::-25]).sum(axis=1).min() > 0.99


def test_the_kitchen_s_six_kinds_and_what_is_not_there(data):
    scene = questions.Scene(data, "kitchen")
    assert all(scene.is_right(*question) for question in questions.KINDS.items())
    assert sum(bool(scene.ask(text)) for text in questions.ABSENT) <= 1


def test_nothing_is_found_in_an_empty_result(result):
    (result / "candidates.json").write_text('{"format": 1, "candidates": []}')
    assert find(result, "bowl") == []
