"""What the tracker and the map make of made-up scores of the pretrained networks."""

import pytest

from helpers.detections import GREEN, Rig, Square


@pytest.mark.parametrize("has_depth", [False, True])
def test_the_networks_confirm_what_our_own_models_doubt(has_depth):
    rig = Rig(has_depth)
    doubtful = Square(x=40, quality=0.1), Square(x=120, quality=0.1, color=GREEN, network_score=0.9)
    ids = rig.show(*doubtful, frames=10)
    assert [*rig.ids] == ids[1:]


@pytest.mark.parametrize(("has_depth", "count"), [(False, 0), (True, 1)])
def test_they_overrule_our_own_models_only_without_depth(has_depth, count):
    rig = Rig(has_depth)
    rig.show(Square(network_score=0.0), frames=10)
    assert len(rig.ids) == count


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
