"""Questions about a made-up room whose things all have names, so that no model is needed."""

import json
import shutil
import time
from pathlib import Path

import pytest

import sal_ros
from helpers.cli import in_process, read_json, refused
from sal_ros.io.results.where import set_where
from sal_ros.semantics.answers import Oracle
from sal_ros.semantics.kinds import built_in, kind_of
from sal_ros.semantics.matching import Matcher
from sal_ros.semantics.questions import parse

RELEASED = Path(__file__).parents[1] / "released/0.2.0/result"
FLOOR, DESK = 1, 2
SURFACES = [
    {
        "id": id,
        "label": label,
        "frame_id": "map",
        "height_above_floor": z,
        "up": [0, 0, 1],
        "outline": [[-r, -r, z], [r, -r, z], [r, r, z], [-r, r, z]],
    }
    for id, label, z, r in [(FLOOR, "floor", 0, 5), (DESK, "desk", 0.75, 1)]
]


def thing(id, label, x, surface, is_given=False, **fields):
    center = [x, 0, 0.05 + 0.75 * (surface != FLOOR)]
    return {
        "id": id,
        "label": label,
        "label_score": 0.8,
        "suggested_label": None if is_given else label,
        "state": "visible",
        "surface": surface,
        "box": {
            "frame_id": "map",
            "center": center,
            "orientation": [0, 0, 0, 1],
            "size": [0.1] * 3,
        },
        "sightings": 5,
        "last_seen_ns": id,
        "views": [],
    } | fields


class NoGuesses(Matcher):
    def guesses(self, phrase):
        return {}


def oracle_of(entries):
    set_where(entries, SURFACES)
    matcher = NoGuesses(entries, lambda: pytest.fail("The model was asked."), False)
    return Oracle(entries, SURFACES, matcher, lambda _: "at noon")


ROOM = oracle_of(
    [
        thing(1, "mug", -0.9, DESK),
        thing(2, "Ann's mug", 0.9, DESK, is_given=True),
        thing(3, "laptop", -0.7, DESK),
        thing(4, "milk jug", 0.1, DESK),
        thing(5, "office chair", 2, FLOOR),
        thing(6, "armchair", 4, FLOOR),
        thing(7, "trash can", 0, FLOOR),
        thing(8, "knife", 0.7, DESK, state="gone"),
        thing(9, "the one on the left", 3, FLOOR, is_given=True),
        thing(10, "glass", -0.7, None, rests_on=3),
        thing(11, None, -3, FLOOR),
    ]
)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Where is the milk?", [4]),
        ("Sorry, could you tell me where I might have put my laptops this morning?", [3]),
        ("BIN", [7]),
        ("Can you see a can?", []),
        ("my glasses", []),
        ("any furniture?", [5, 6]),
        ("cups", [2, 1]),
        ("I spilled the milk, where's the computer?", [3]),
        ("the bin or the laptop", [3, 7]),
        ("Go to Ann\u2019s mug now", [2]),
        ("Please look at the one on the left.", [9]),
        ("the mug next to the laptop", [1]),
        ("what is beside Ann's mug?", [4]),
        ("What is on the table?", [1, 2, 3, 4, 10]),
        ("what's on the laptop", [10]),
        ("what is under the desk", [7]),
        ("Is there a mug on the floor?", []),
        ("How many chairs, and where?", [5, 6]),
        ("how many knives", []),
    ],
)
def test_answers(text, ids):
    reply = ROOM.answer(text)
    assert reply.is_answered and [*reply.scores] == ids
    assert all(0.5 <= score <= 1 for score in reply.scores.values())


@pytest.mark.parametrize(
    "text",
    [
        "what is behind the laptop",
        "Who moved my mug?",
        "the nearest chair",
        "is the bin full?",
        "mugs that are not on the desk",
        "what is on the bed?",
        "what is the weather",
        "hello",
    ],
)
def test_a_question_beyond_the_map_is_told_so(text):
    reply = ROOM.answer(text)
    assert not (reply.is_answered or reply.scores) and "cannot be answered" in reply.message


def test_gone_is_not_never_seen():
    gone, never = ROOM.answer("Where's my knife?"), ROOM.answer("Where's my fork?")
    assert gone.message == "It is gone, and was last seen at noon, on the desk, next to Ann's mug."
    assert [*gone.scores] == [8] and not never.scores and "never seen" in never.message


def test_each_word_of_the_vocabulary_survives_a_sentence_and_means_its_thing():
    objects = built_in().objects
    words = [word for each in objects.things for word in each.words]
    assert len(words) == len({*words})
    for each in objects.things:
        assert each.name in objects.meaning(kind_of(each.name))
        for word in each.words:
            (subject,) = parse(f"Please tell me where the {word} is.").subjects
            assert subject.text == subject.head and each.name in objects.meaning(subject.head)


def test_labels_are_counted_under_their_plain_kind():
    kinds = {"Ann's Armchair": "chair", "box of screws": "box", "Mug 2": "mug", "TVs": "television"}
    kinds |= {each: each for each in ("mug rack", "trash can", "glasses", "水杯")}
    assert {label: kind_of(label) for label in kinds} == kinds


def test_ten_thousand_labels_take_seconds():
    oracle = oracle_of([thing(id, f"part {id}", id / 2, FLOOR, True) for id in range(10_000)])
    start = time.process_time()
    assert [*oracle.answer("What is next to part 77?").scores] == [76, 78]
    assert time.process_time() - start < 20


def test_count_needs_no_model(tmp_path):
    result = shutil.copytree(RELEASED, tmp_path / "result")
    a, b, c, *rest = (each["id"] for each in read_json(result / "candidates.json")["candidates"])
    with sal_ros.edit(result) as editor:
        for id in rest:
            editor.label(id, "")
        for id, label in {a: "armchair", b: "Ann's chair", c: "Heirloom"}.items():
            editor.label(id, label)
    counted = json.loads(in_process("count", result, "--json").stdout)
    assert counted == {"chair": [a, b], "heirloom": [c], "unnamed": rest} == sal_ros.count(result)
    assert sal_ros.count(result, "How many seats?") == {"chair": [a, b], "unnamed": []}
    table = in_process("count", result, "plants")
    assert table.stdout.splitlines()[1].split() == ["plant", "0"] and "name" in table.stderr
    assert "cannot be answered" in refused("count", result, "chairs behind the door")
