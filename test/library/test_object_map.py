"""Confirmation, re-identification and view selection, on hand-made detections."""

import numpy as np
import pytest

from helpers.detections import BLUE, CAMERA, GREEN, Rig, Square, around
from sal_ros.data.candidate import State
from sal_ros.geometry.poses import CoordinateFrame


def frames_until_confirmed(rig, square):
    for count in range(1, 21):
        rig.show(square)
        if rig.ids:
            return count
    return None


@pytest.mark.parametrize(("confirm_time", "frames"), [(0.5, 5), (1.0, 10), (0.0, 3)])
def test_confirmation_takes_its_time_and_three_sightings(confirm_time, frames):
    assert frames_until_confirmed(Rig(confirm_time=confirm_time), Square()) == frames


@pytest.mark.parametrize("has_depth", [True, False])
@pytest.mark.parametrize(("quality", "frames"), [(0.9, 5), (0.15, None)])
def test_confirmation_takes_good_masks(has_depth, quality, frames):
    assert frames_until_confirmed(Rig(has_depth), Square(quality=quality)) == frames


def test_one_setting_trades_recall_for_precision():
    squares = [Square(x=20 + 24 * n, quality=0.15 * (n + 1), color=n) for n in range(6)]
    found = []
    for min_score in (0.02, 0.5, 0.999):
        rig = Rig(min_score=min_score)
        rig.show(*squares, frames=10)
        found.append(set(rig.ids))
    assert set(range(1, 7)) == found[0] > found[1] > found[2]


def score_after(between):
    rig = Rig(min_score=0)
    for _ in range(6):
        rig.show(Square(quality=0.5))
        rig.show(undetected=[between], frames=3)
    return rig.map.candidates()[0].score


def test_misses_count_against_what_is_in_sight_but_not_what_is_occluded():
    assert score_after(Square()) < score_after(Square(side=40, depth=0.5))


def test_a_candidate_whose_masks_turn_poor_is_withdrawn_and_may_return_under_its_id():
    rig = Rig()
    rig.show(Square(quality=0.6), frames=5)
    assert (rig.ids, rig.withdrawn) == ({1: ()}, [])
    for _ in range(40):
        rig.show(Square(quality=0.1))
        rig.show(undetected=[Square()], frames=2)
    assert (rig.ids, rig.withdrawn) == ({}, [1])
    rig.show(Square(), frames=60)
    assert rig.ids == {1: ()}


def test_a_well_known_object_outlasts_any_time_in_the_dark():
    rig = Rig()
    rig.show(Square(), frames=10)
    rig.show(undetected=[Square()], frames=600)
    assert (rig.ids, rig.withdrawn) == ({1: ()}, [])


def test_brief_sightings_far_apart_add_up():
    rig = Rig()
    for _ in range(2):
        rig.pose = around()
        ids = rig.show(Square(), frames=3)
        rig.pose = around(x=5)
        rig.show(frames=100)
    assert (ids, rig.ids) == ([1], {1: ()})
    (candidate,) = rig.map.candidates()
    assert (candidate.first_seen_ns, candidate.last_seen_ns) == (0, 10_500_000_000)


PARTS = [Square(x=70, y=y, quality=0.6, color=n) for n, y in enumerate((50, 70))]
WHOLE = Square(side=42, quality=0.6, color=BLUE)


@pytest.mark.parametrize(("first", "mostly"), [(PARTS, [WHOLE]), ([WHOLE], PARTS)])
def test_of_a_whole_and_its_parts_what_keeps_being_found_remains(first, mostly):
    rig = Rig()
    early = rig.show(*first, undetected=[WHOLE], frames=8)
    assert set(rig.ids) == set(early)
    late = rig.show(*mostly, undetected=[WHOLE], frames=40)
    assert set(rig.ids) == set(late)


def test_two_that_were_seen_side_by_side_are_not_merged_by_a_mask_over_both():
    rig, pair = Rig(), [Square(x=74, side=12), Square(x=86, side=12)]
    rig.show(*pair, frames=20)
    rig.show(Square(side=20), frames=12)
    assert sorted(rig.show(*pair, frames=3)) == [1, 2]
    assert {1, 2} <= set(rig.ids)


def test_a_last_sighting_with_hardly_any_depth_does_not_move_an_object():
    rig = Rig()
    rig.show(Square(), frames=8)
    assert rig.show(Square(depth=1.2, measured=0.1)) == [1]
    known = rig.map.known_objects([1], rig._located([], 0), rig.config)
    assert known.places.centers[0] == pytest.approx([0, 0, 1], abs=0.01)


def test_a_candidate_that_turns_up_within_one_never_seen_beside_it_is_merged():
    rig = Rig()
    rig.show(Square(x=62, y=42, side=10), undetected=[Square(side=60)], frames=6)
    rig.show(Square(side=60), frames=6)
    assert rig.ids == {1: (2,)}


def test_a_candidate_is_gone_once_depth_has_seen_through_its_place_for_a_while():
    rig, states = Rig(), []
    rig.show(Square(), frames=4)
    for squares in [[Square()], [], [], [], [], [Square()]]:
        rig.show(*squares)
        states.append(rig.map.candidates()[0].state)
    assert states == [State.VISIBLE, *[State.OUT_OF_VIEW] * 3, State.GONE, State.VISIBLE]


def test_what_is_gone_keeps_its_id_where_it_turns_up():
    rig = Rig()
    rig.show(Square(x=35), frames=5)
    rig.show(frames=5)
    assert rig.show(Square(x=125), frames=4) == [2]
    assert rig.show(Square(x=125)) == [1]
    (candidate,) = rig.map.candidates()
    assert (candidate.merged, candidate.sightings, candidate.state) == ((2,), 10, State.VISIBLE)
    assert candidate.box.center == pytest.approx([0.3, 0, 1], abs=0.005)


@pytest.mark.parametrize(
    ("left_behind", "new_object"),
    [
        ([], Square(x=125, color=GREEN)),
        ([], Square(x=125, side=32)),
        ([Square(x=35, side=40, depth=0.5)], Square(x=125)),  # The first may still be there.
    ],
)
def test_another_colour_or_size_or_a_second_of_a_kind_is_not_re_identified(left_behind, new_object):
    rig = Rig()
    rig.show(Square(x=35), frames=5)
    rig.show(undetected=left_behind, frames=5)
    rig.show(new_object, undetected=left_behind, frames=10)
    assert rig.ids == {1: (), 2: ()}


@pytest.mark.parametrize(
    ("later", "ids"),
    [
        (Square(), {1: (2,)}),
        (Square(shape=2), {1: (), 2: ()}),
        (Square(color=BLUE), {1: (), 2: ()}),
    ],
)
def test_without_depth_appearance_alone_re_identifies(later, ids):
    rig = Rig(has_depth=False)
    rig.show(Square(), frames=5)
    for frames, pan in [(2, 60), (35, 0), (2, -60)]:  # away for longer than a track lasts
        rig.show(frames=frames, pan=pan)
    rig.show(later, frames=5)
    assert rig.ids == ids


def test_without_depth_look_alikes_that_were_seen_together_stay_two():
    rig = Rig(has_depth=False)
    rig.show(Square(x=60), Square(x=100), frames=5)
    rig.show(Square(x=100), frames=12)
    assert rig.ids == {1: (), 2: ()}


def test_three_known_objects_show_that_two_coordinate_frames_are_one():
    first, second = CoordinateFrame.estimated(1), CoordinateFrame.estimated(2)
    layout = [(60, 40), (120, 50), (90, 90)]
    rig = Rig()
    for world, shift in [(first, 0), (second, 30)]:
        rig.pose = around(world=world)
        rig.show(frames=35, pan=30)
        rig.show(*(Square(x - shift, y, color=n) for n, (x, y) in enumerate(layout)), frames=5)
    found = rig.map.relocalize(1, np.zeros_like).discrepancy
    assert (found.assumed.world, found.actual.world) == (second, first)
    assert found.motion == pytest.approx(around(x=0.2).matrix, abs=1e-3)

    rig.correct(found.actual)
    latest = max(rig.map.candidates(), key=lambda candidate: candidate.id)
    assert latest.box.frame_id == latest.views[0].world_frame == first.name
    assert latest.views[0].pose == pytest.approx(found.motion)


def test_the_longest_unseen_are_stored_and_then_dropped():
    rig = Rig(max_candidates=1, max_stored=1)
    for color in range(3):
        rig.pose = around(x=5 * color)
        rig.show(Square(color=color), frames=35)
    assert [(candidate.id, len(candidate.views)) for candidate in rig.retired] == [(1, 1), (2, 1)]
    assert {c.id: len(c.views) for c in rig.map.candidates()} == {2: 0, 3: 1}


def test_the_best_view_so_far_is_announced_once_on_confirmation():
    rig = Rig()
    for clarity in (0.3, 0.3, 0.6, 0.3):
        rig.show(Square(clarity=clarity))
    assert rig.announced == []
    rig.show(Square(clarity=0.3), frames=5)
    (view,) = rig.announced
    assert (view.candidate_id, view.frame_name) == (1, "000002")
    assert (view.roi, view.mask.sum()) == ((67, 47, 26, 26), 400)


def test_a_better_view_is_kept_but_only_a_far_better_one_is_announced():
    rig = Rig()
    rig.show(Square(clarity=0.3), frames=5)
    rig.show(Square(clarity=0.45))
    assert [view.frame_name for view in rig.map.candidates()[0].views] == ["000005"]
    assert len(rig.announced) == 1
    rig.show(Square(clarity=0.9))
    assert [view.frame_name for view in rig.announced[1:]] == ["000006"]


def test_views_are_the_best_from_different_sides_and_the_back_is_announced():
    rig = Rig(max_views=2)
    for degrees, clarity in [(0, 0.5), (10, 0.5), (60, 0.4), (120, 0.6)]:
        rig.pose = around(degrees)
        rig.show(Square(clarity=clarity), frames=5)
    for views, sides in [(rig.map.candidates()[0].views, (120, 0)), (rig.announced, (0, 120))]:
        assert np.allclose([view.pose for view in views], [around(side).matrix for side in sides])


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_view_knows_its_camera_and_pose(has_depth):
    rig = Rig(has_depth)
    rig.pose = around(30)
    rig.show(Square(), frames=5)
    (view,) = rig.announced
    assert (view.camera, view.world_frame) == (CAMERA, "map")
    assert np.array_equal(view.pose, rig.pose.matrix)
