"""Association and merging, on hand-made detections."""

import numpy as np
import pytest

from helpers.detections import BLUE, GREEN, Rig, Square, around
from sal_ros.tracking.association import assign

with_and_without_depth = pytest.mark.parametrize("has_depth", [True, False])


@with_and_without_depth
def test_look_alikes_keep_their_ids_in_whatever_order_they_come(has_depth):
    rig = Rig(has_depth)
    assert rig.show(Square(x=50), Square(x=80)) == [1, 2]
    assert rig.show(Square(x=84), Square(x=54)) == [2, 1]


@with_and_without_depth
@pytest.mark.parametrize("other", [Square(color=GREEN), Square(x=130), Square(side=100)])
def test_another_colour_place_or_size_is_another_object(has_depth, other):
    rig = Rig(has_depth)
    rig.show(Square())
    assert rig.show(other) == [2]


def test_what_overlaps_in_the_image_but_lies_far_behind_is_another_object():
    rig = Rig()
    rig.show(Square())
    assert rig.show(Square(depth=1.8)) == [2]


@with_and_without_depth
def test_a_small_thing_is_followed_although_its_masks_do_not_overlap(has_depth):
    rig = Rig(has_depth)
    rig.show(Square(x=80, side=6))
    assert rig.show(Square(x=86, side=6)) == [1]


def test_the_camera_s_pose_tells_which_look_alike_is_which():
    rig = Rig()
    rig.show(Square(x=80), Square(x=110))
    rig.pose = around(x=0.2)  # The second is now where the first was in the image.
    assert rig.show(Square(x=80), Square(x=50)) == [2, 1]


def test_without_depth_the_image_s_motion_does():
    rig = Rig(has_depth=False)
    rig.show(Square(x=80), Square(x=110))
    assert rig.show(Square(x=80), Square(x=50), pan=30) == [2, 1]


def test_the_assignment_is_the_best_overall_and_not_greedy():
    assert assign(np.array([[0.9, 0.8], [0.8, 0.1]]), np.array([True, True])) == {1: 0, 0: 1}


def test_a_candidate_outranks_a_tentative_track_that_fits_a_little_better():
    assert assign(np.array([[0.8], [0.7]]), np.array([False, True])) == {0: 1}


@pytest.mark.parametrize(("frames_unseen", "id"), [(4, 1), (7, 2)])
def test_a_tentative_track_lasts_for_forget_time(frames_unseen, id):
    rig = Rig(forget_time=0.55)
    rig.show(Square())
    rig.show(undetected=[Square()], frames=frames_unseen)
    assert rig.show(Square()) == [id]


def test_a_candidate_is_found_by_its_place_long_after_its_track_has_ended():
    rig = Rig()
    rig.show(Square(), frames=5)
    rig.pose = around(x=5)
    rig.show(frames=35)
    assert rig.tracker.ids == []
    rig.pose = around(x=0.2)
    assert rig.show(Square(x=50)) == [1]


HALVES, WHOLE = (Square(x=75, side=10), Square(x=85, side=10)), Square(side=14)


@with_and_without_depth
def test_two_tracks_that_keep_claiming_one_detection_become_one(has_depth):
    rig = Rig(has_depth)
    assert [rig.show(Square(x=x, side=12)) for x in (73, 87)] == [[1], [2]]
    assert rig.show(WHOLE, frames=8) == [1]
    assert rig.ids == {1: (2,)}
    assert rig.tracker.ids == [1]
    assert rig.map.candidates()[0].sightings == 10


def test_two_that_were_long_seen_side_by_side_survive_a_few_frames_as_one():
    rig = Rig()
    rig.show(*HALVES, frames=12)
    rig.show(WHOLE, frames=5)
    assert rig.show(*HALVES) == [1, 2]
    assert rig.ids == {1: (), 2: ()}


def test_neighbours_of_different_colours_are_never_merged():
    rig = Rig()
    pair = Square(x=75, side=10), Square(x=85, side=10, color=BLUE)
    rig.show(*pair, frames=5)
    rig.show(WHOLE, frames=20)
    assert rig.show(*pair, frames=30) == [1, 2]
    assert rig.ids == {1: (), 2: ()}
