"""What hands do: picking things up, carrying and leaving them."""

import pytest

from helpers.detections import GREEN, Rig, Square


@pytest.mark.parametrize(
    ("contact", "own_motion", "expected"), [(0.3, 4, True), (0.3, 0, False), (0, 4, False)]
)
def test_what_moves_while_a_person_touches_it_is_handled(contact, own_motion, expected):
    rig = Rig(has_depth=False)
    rig.show(Square(contact=contact, own_motion=own_motion), frames=8)
    assert [each.was_handled for each in rig.map.candidates()] == [expected]


def test_with_depth_it_is_the_place_that_has_to_move():
    rig = Rig()
    for x in range(50, 90, 4):
        ids = rig.show(Square(x=x, contact=0.3), Square(x=130, color=GREEN, contact=0.3))
    assert [each.id for each in rig.map.candidates() if each.was_handled] == ids[:1]
