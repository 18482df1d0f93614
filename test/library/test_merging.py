"""What is never merged, and what is parted again."""

import pytest

from helpers.detections import Rig, Square, around
from sal_ros.data.candidate import State
from sal_ros.geometry.poses import CoordinateFrame


@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize("frames_side_by_side", [1, 8])
def test_two_that_were_seen_side_by_side_stay_two_when_one_hides_the_other(
    has_depth, frames_side_by_side
):
    rig = Rig(has_depth)
    rig.show(Square(), frames=6)
    pair = rig.show(Square(), Square(x=102, depth=0.97), frames=frames_side_by_side)
    for x in range(100, 79, -2):
        rig.show(Square(x=x, depth=0.97))
    rig.show(Square(depth=0.97), frames=300)
    assert all(not set(pair) <= {id, *merged} for id, merged in rig.ids.items())


def test_a_merge_adds_up_the_time_missed():
    def found_share(misses):
        rig = Rig()
        rig.show(Square(x=35), frames=5)
        rig.show(frames=5)
        rig.show(Square(x=125), frames=3)
        rig.show(undetected=[Square(x=125)], frames=misses)
        assert rig.show(Square(x=125), frames=8) == [1]
        return rig.map.evidence()[1]["found"]

    assert (found_share(1), found_share(4)) == pytest.approx((16 / 17, 16 / 20))


def mistaken_for_moved():
    """The depth misses the first for a while, and then a look-alike is seen elsewhere."""
    rig = Rig()
    rig.show(Square(x=65), frames=6)
    rig.pose = around(x=0.1)
    rig.show(frames=5)
    assert rig.show(Square(x=120), frames=7) == [1]
    assert rig.ids == {1: (2,)}
    return rig


def test_a_merge_is_undone_when_both_are_seen_at_once():
    rig = mistaken_for_moved()
    assert rig.show(Square(x=50), Square(x=120), frames=6) == [1, 2]
    assert (rig.ids, rig.withdrawn) == ({1: (), 2: ()}, [3])
    first, second = sorted(rig.map.candidates(), key=lambda each: each.id)
    assert (first.sightings, second.sightings) == (12, 13)
    assert (first.first_seen_ns, second.first_seen_ns) == (0, 1_100_000_000)
    assert [each.box.center[0] for each in (first, second)] == pytest.approx(
        [-0.1, 0.367], abs=0.01
    )
    assert all(view.roi.x > 100 for view in second.views)
    assert all(view.roi.x < 100 for view in first.views)
    assert rig.announced[-1].candidate_id == 2


def test_it_is_undone_when_they_are_seen_in_turn():
    rig = mistaken_for_moved()
    rig.pose = around(x=-0.4)
    assert rig.show(Square(x=125), frames=6) == [3]
    rig.pose = around(x=0.7)
    assert rig.show(Square(x=30), frames=9) == [2]
    assert rig.ids == {1: (3,), 2: ()}


def test_it_stands_if_the_object_has_only_moved_back():
    rig = mistaken_for_moved()
    assert rig.show(Square(x=50), frames=9) == [1]
    assert rig.ids == {1: (2, 3)}
    assert rig.map.candidates()[0].state is State.VISIBLE


def test_without_depth_it_is_undone_too():
    rig = Rig(has_depth=False)
    rig.show(Square(x=40), frames=5)
    rig.show(frames=35)
    assert rig.show(Square(x=110, shape=0.3), frames=6) == [1]
    assert rig.show(Square(x=40), Square(x=110, shape=0.3), frames=6) == [1, 2]


@pytest.mark.parametrize(
    ("other", "expected"),
    [("Bob's mug", {1: "Ann's mug", 2: "Bob's mug"}), ("ann's\u00a0MUG", {1: "Ann's mug"})],
)
def test_a_look_alike_with_another_label_is_not_taken_for_one_that_has_gone(other, expected):
    rig = Rig(return_time=60.0)
    rig.show(Square(x=35), frames=5)
    rig.show(Square(x=125), undetected=[Square(x=35)], frames=5)
    rig.map.edits.label(1, "Ann's mug", 1.0)
    rig.map.edits.label(2, other, 0.9)
    rig.show(Square(x=125), frames=20)
    assert {each.id: each.label for each in rig.map.candidates()} == expected


@pytest.mark.parametrize(("other", "count"), [("bolt", 1), ("nut", 2)])
def test_two_with_different_labels_stay_two_when_a_correction_brings_them_together(other, count):
    rig = Rig()
    rig.show(Square(), frames=6)
    rig.pose = around(world=CoordinateFrame("lost"))
    rig.show(frames=40)
    assert rig.show(Square(), frames=6) == [2]
    rig.map.edits.label(1, "bolt", 1.0)
    rig.map.edits.label(2, other, 1.0)
    rig.correct(around())
    rig.show(Square(), frames=40)
    assert len(rig.ids) == count
    assert {each.label for each in rig.map.candidates()} == {"bolt", other}
