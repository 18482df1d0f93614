"""With the real SigLIP, on the demo's table: a red and a blue box, two cans and two bowls."""

import json
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sal_ros as library
from benchmarks import questions
from helpers.cli import in_process, read_json, read_lines, refused, sal_ros
from helpers.manual import blocks
from sal_ros import Config, Discovery, InputError, load_map
from sal_ros.libraries import hidden_module
from sal_ros.networks.siglip import Siglip
from sal_ros.report.page import snapshots_in
from sal_ros.semantics.recogniser import load_network
from sal_ros.semantics.vocabulary import built_in_words, caption, embeddings_file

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
    assert "Nothing fits 'hammer'" in in_process("find", result, "a hammer").stdout


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("find RESULT porringer", {"numba", "huggingface_hub"}),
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
    assert entries(result)[blue] | {"where": None} == edited[blue] | {"where": None}
    labels = {id: each["label"] for id, each in entries(result).items() if each["label"]}
    assert labels == {white: "white bowl", blue: "Grandma's heirloom"}
    assert [each["id"] for each in find(result, "heirloom")][:1] == [blue]
    assert [each["id"] for each in find(result, "blue bowl")] == [blue]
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


def test_find_and_count_agree_with_the_names(asked, result):
    bowls = {asked[1][WHITE_BOWL], asked[1][BLUE_BOWL]}
    unnamed = library.find(result, "bowl")
    assert {each["id"] for each in unnamed.matches} == bowls
    assert library.count(result, "bowls") == {"bowl": [], "unnamed": []}
    assert {e["id"] for e in library.name(result) if e["label"] == "bowl"} == bowls
    assert {*library.count(result)["bowl"]} == bowls
    assert library.count(result, "How many blue bowls?")["bowl"] == [asked[1][BLUE_BOWL]]
    assert library.find(result, "a red bowl").matches == []
    on_table = library.find(result, "What is on the table?").matches
    assert {each["id"] for each in on_table} == {*asked[1].values()}
    assert all(each["where"].startswith("on the ") and each["viewpoint"] for each in on_table)
    assert all(Path(each["last_seen_image"]).is_file() for each in on_table)

    with library.edit(result) as editor:
        editor.label(asked[1][WHITE_BOWL], "")
    library.name(result)
    assert [each["id"] for each in library.find(result, "bowls").matches] == [asked[1][BLUE_BOWL]]
    with pytest.raises(InputError, match="RGB array"):
        library.find(result, np.zeros((4, 4)))


def test_a_label_teaches_its_look_even_to_a_twin_that_was_seen_on_its_side(asked, result):
    listing, id = read_json(result / "candidates.json"), asked[1][WHITE_BOWL]
    twin = json.loads(
        json.dumps(entries(result)[id]).replace(f"candidates/{id}/", "candidates/99/")
    )
    twin |= {"id": 99, "merged": []}
    shutil.copytree(result / f"candidates/{id}", result / "candidates/99")
    for path in (result / "candidates/99").glob("view_*.png"):
        cv2.imwrite(str(path), np.rot90(cv2.imread(str(path))[:, ::-1], -1))
    lines = read_lines(result / "frames.jsonl")
    for line in lines:
        for each in [each for each in line["objects"] if each["id"] == id]:
            turn = Rotation.from_euler("z", 90, degrees=True)
            turned = (turn * Rotation.from_quat(each["box"]["orientation"])).as_quat().tolist()
            line["objects"].append(each | {"id": 99, "box": each["box"] | {"orientation": turned}})
    (result / "frames.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    listing["candidates"].append(twin)
    (result / "candidates.json").write_text(json.dumps(listing))
    (result / "map.sqlite").unlink()

    for given, suggested in [("Part X7", "Part X7"), ("Ann's salad bowl", "bowl")]:
        with library.edit(result) as editor:
            editor.label(id, given)
        labels = {each["id"]: each["label"] for each in library.name(result)}
        assert labels[99] == suggested == entries(result)[99]["suggested_label"]
        assert labels[asked[1][BLUE_BOWL]] == "bowl" and [*labels.values()].count(given) <= 2


@pytest.mark.parametrize("model", ["siglip", "siglip2"])
def test_the_packaged_embeddings_are_those_of_the_words(model):
    name = f"google/{model}-base-patch16-224"
    network = load_network(Config().updated({"networks.language": name}))
    words, packaged = built_in_words(), np.load(embeddings_file(network.version))
    assert len(words) == len(packaged)
    fresh = network.of_texts([*map(caption, words[::-60])])
    assert (fresh * packaged[::-60]).sum(axis=1).min() > 0.999


def test_most_questions_about_the_kitchen_are_answered_rightly(data, tmp_path):
    recording, truth = (data / each for each in questions.SCENES["kitchen"])
    in_process("run", recording, "--out", tmp_path, "--no-learned")
    scene = questions.Scene(tmp_path, truth)
    asked = [each[1:] for each in questions.QUESTIONS["tuning"] if each[0] == "kitchen"]
    wrong = [each for each in asked if not scene.is_right(*each)]
    assert len(wrong) <= 2 and "absent" not in [expected for _, expected in wrong], wrong


@pytest.mark.parametrize("text", [each for each in blocks("python") if each.id == "finding.md"])
def test_the_manual_s_example_runs(text, asked, result, monkeypatch, capsys):
    monkeypatch.chdir(result.parent)
    exec(text.replace("mug", "white bowl"), {})
    assert capsys.readouterr().out.startswith(f"{asked[1][WHITE_BOWL]} on the ")


def test_nothing_is_found_in_an_empty_result(result):
    (result / "candidates.json").write_text('{"format": 1, "candidates": []}')
    assert find(result, "bowl") == []
