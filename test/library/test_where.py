"""Places in words, on made-up entries of a room whose z axis points up."""

import numpy as np
import pytest

from sal_ros.data.event import LOST_IN_HAND, PUT_DOWN
from sal_ros.io.results.where import set_where


def surface(id, height, half, label=None, origin=0.0):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * half + [0, 0, height]
    return {
        "id": id,
        "frame_id": "map",
        "up": [0, 0, 1],
        "outline": (corners + origin).tolist(),
        "height_above_floor": height,
        "label": label,
    }


ROOM = [surface(1, 0, 5), surface(2, 0.75, 0.8, "table")]


def thing(id, label, x, foot=0.75, size=(0.1, 0.1, 0.1), frame_id="map", **fields):
    center = [x, 0, foot + size[2] / 2]
    box = {"frame_id": frame_id, "center": center, "orientation": [0, 0, 0, 1], "size": size}
    usual = {"state": "visible", "sightings": 9, "views": [], "last_seen_ns": 5, "merged": []}
    return {"id": id, "label": label, "box": box, **usual, **fields}


def places(*entries, surfaces=ROOM):
    set_where(entries, surfaces)
    return [entry["where"] for entry in entries]


def test_a_place_has_the_surface_and_the_most_telling_neighbour():
    assert places(
        thing(1, "mug", 0, surface=2),
        thing(2, None, -0.12, surface=2),
        thing(3, "laptop", 0.5, size=(0.4, 0.3, 0.2), surface=2),
        thing(4, "mug", -0.7, surface=2),
    ) == [
        "on the table, next to the laptop",
        "on the table, next to the mug",
        "on the table, next to the mug",
        "on the table, near the laptop",
    ]


@pytest.mark.parametrize("origin", [0.0, 5e6])
def test_without_names_a_place_has_heights_and_ids(origin):
    entries = [thing(1, None, 0, surface=2), thing(2, None, 0.2, surface=2), thing(3, None, 4, 1.5)]
    for each in entries:
        each["box"]["center"] = [part + origin for part in each["box"]["center"]]
    room = [surface(1, 0, 5, origin=origin), surface(2, 0.75, 0.8, origin=origin)]
    assert places(*entries, surfaces=room) == [
        "on a surface 75 cm high, next to object 2",
        "on a surface 75 cm high, next to object 1",
        "about 1.5 m above the floor",
    ]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (thing(1, "bin", 0, 0, surface=1), "on the floor, under the table"),
        (thing(1, "box", 7, 0), "on the floor"),
        (thing(1, "chair", 0.9, 0.5, (0.1, 0.4, 0.4)), "by the table"),
        (thing(1, "lamp", 0, 1.4), "above the table"),
        (thing(1, "mug", 0, state="gone"), "on the table"),
        (thing(1, "mug", 0, surface=2, held=True), "held by the robot"),
        (thing(1, "mug", 0, frame_id="sal_ros_odometry_2"), None),
        (thing(1, "mug", 0, box=None), None),
    ],
)
def test_one_thing(entry, words):
    assert places(entry) == [words]


def test_stacks_and_containers():
    bowl = thing(1, "bowl", 0, size=(0.2, 0.2, 0.1), surface=2)
    assert places(bowl, thing(2, "egg", 0, 0.77, rests_on=1)) == [
        "on the table",
        "in the bowl, on the table",
    ]
    box = thing(1, "box", 0, surface=2)
    assert places(box, thing(2, "box", 0, 0.85, rests_on=1))[1] == "on another box, on the table"
    assert (
        places(thing(1, "a", 3, 0.3, rests_on=2), thing(2, "b", 3, 0.3, rests_on=1))[0]
        == "on the b"
    )


@pytest.mark.parametrize("label", ["Anna's mug", "James\u2019 mug", "my mug", "the old mug"])
def test_a_label_gets_no_second_article(label):
    entries = thing(1, None, 0, surface=2), thing(2, label, 0.2, surface=2)
    assert places(*entries)[0] == f"on the table, next to {label}"


def test_what_is_gone_or_in_a_hand_is_no_landmark():
    left = {"kind": "left", "reason": LOST_IN_HAND, "stamp_ns": 5}
    assert places(
        thing(1, "mug", 0, surface=2),
        thing(2, "jug", 0.2, state="gone"),
        thing(3, "pen", -0.2, handling=[left]),
    ) == ["on the table", "on the table, next to the mug", "in somebody's hand"]
    for changes in ({"reason": PUT_DOWN}, {"stamp_ns": 4}):
        assert places(thing(1, "pen", 0, surface=2, handling=[left | changes])) == ["on the table"]


@pytest.mark.parametrize("unit", [0.01, 100])
def test_colour_alone_gives_neighbours_at_any_scale_and_no_metres(unit):
    entries = [
        thing(id, label, x * unit, 0, (0.2 * unit,) * 3, "sal_ros_unscaled_1")
        for id, (label, x) in enumerate([("jug", 0), ("pot", 0.4), ("mug", 9)], 1)
    ]
    entries = [each | {"box": None, "unscaled_box": each["box"]} for each in entries]
    assert places(*entries, surfaces=[]) == ["near the pot", "near the jug", None]


def test_without_a_place_the_last_picture_gives_a_neighbour():
    entries = thing(1, "jug", 0, box=None, last_seen={"beside": [7, 2, 5]}), thing(2, None, 0)
    assert places(*entries, thing(3, "pot", 3, merged=[5]))[0] == "seen beside the pot"


def test_a_lone_thing_has_its_distance_from_the_nearest():
    assert places(thing(1, "bag", 0), thing(2, "plant", 3), surfaces=[])[0] == (
        "about 3 m from the plant"
    )


def test_objects_of_different_stills_are_no_neighbours():
    entries = [
        thing(id, None, 0.2 * id, sightings=1, views=[{"frame": frame}])
        for id, frame in enumerate("aab", 1)
    ]
    assert places(*entries, surfaces=[]) == ["next to object 2", "next to object 1", None]
