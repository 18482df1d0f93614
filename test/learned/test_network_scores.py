"""What the tracker and the map make of made-up scores of the pretrained networks."""

import numpy as np
import pytest

from helpers.detections import Rig, Square


@pytest.mark.parametrize("has_depth", [False, True])
def test_the_networks_add_an_entry_and_remove_one(has_depth):
    def is_listed(quality, **prediction):
        rig = Rig(has_depth)
        rig.show(Square(quality=quality, **prediction), frames=20)
        return bool(rig.ids)

    qualities = np.arange(0.1, 0.9, 0.02)
    denied, alone, supported = (
        sum(is_listed(quality, **prediction) for quality in qualities)
        for prediction in ({"network_score": 0.0, "background": 1.0}, {}, {"network_score": 0.7})
    )
    assert denied <= alone < supported
    assert denied < alone or not has_depth  # Without depth, the ranking removes it.


def test_what_a_depth_camera_cannot_place_is_judged_like_all_else():
    def score(measured):
        rig = Rig(min_score=0.0)
        rig.show(Square(quality=0.5, is_truncated=True, measured=measured), frames=8)
        (candidate,) = rig.map.candidates()
        return candidate.score, candidate.cloud is not None

    (placed, has_cloud), (unplaced, has_none) = score(1.0), score(0.0)
    assert has_cloud and not has_none
    assert unplaced == pytest.approx(placed, abs=0.05)


@pytest.mark.parametrize(("kind", "shape", "count"), [(0, 5.0, 1), (1, 0.0, 2)])
def test_embeddings_decide_whether_a_thing_of_the_same_colour_is_known(kind, shape, count):
    rig = Rig(has_depth=False)
    rig.show(Square(x=30, network_score=0.9, kind=0), frames=10)
    rig.show(frames=35, pan=10)
    rig.show(Square(x=130, network_score=0.9, kind=kind, shape=shape), frames=10)
    assert len(rig.ids) == count


def test_look_alikes_that_were_seen_together_stay_apart():
    rig = Rig(has_depth=False)
    twins = Square(x=30, network_score=0.9, kind=0), Square(x=130, network_score=0.9, kind=0)
    ids = rig.show(*twins, frames=10)
    rig.show(twins[0], frames=20)
    assert rig.ids == dict.fromkeys(ids, ())
