"""Whatever happens, and in whatever order."""

import hypothesis
from hypothesis import strategies

from benchmarks.missions.events import EVENTS, film
from benchmarks.missions.judging import judge
from benchmarks.missions.world import World


@hypothesis.settings(max_examples=8, phases=[hypothesis.Phase.generate])
@hypothesis.given(
    strategies.integers(0, 10**6),
    strategies.lists(strategies.sampled_from(EVENTS), min_size=2, max_size=3),
)
def test_no_frame_has_a_candidate_twice_and_visible_boxes_are_upright_and_in_place(seed, events):
    assert judge(film(World(seed), events)).broken_invariants == []
