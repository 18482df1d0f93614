"""Finds bridges, which link the parts of an object that an occluder cuts in two."""

from typing import Any, NamedTuple

import numpy as np

from sal_ros.detection.proposals.pair_features import PAIR_FEATURES, describe_pair
from sal_ros.detection.segmentation.graph import Graph, number_pairs
from sal_ros.detection.segmentation.planes import ROOM_PLANE_SIZE
from sal_ros.models.boosted_trees import Trees
from sal_ros.runtime.group_sums import add_up_members
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

MIN_CELLS = 25
MOST_SIDES = 16  # An occluder with more neighbours than this is taken for background.
FLOOR = 0.12  # the affinity from which a bridge makes a proposal
LIKELY = 0.2  # the affinity from which a bridge lowers the quality of its single sides
MOSTLY = 0.85  # the share of one set that must lie in another to count as contained

# The cover is the occluder that both regions touch. "Covered" says how much of the border has the
# cover in front, and "under" how far the cover stands above the region.
BRIDGE_FEATURES = record(
    "small_contact large_contact small_covered large_covered small_under large_under",
    "small_crease large_crease cover_area cover_width cover_offset",
    *PAIR_FEATURES,
    kind=np.float32,
)


class Bridges(NamedTuple):
    """The B bridges of a frame, strongest first."""

    ends: np.ndarray  # Bx2: a patch on each side
    affinities: np.ndarray  # the probability that both sides belong to one object
    sets: np.ndarray  # B x patches mask of what each bridge and the stronger ones join

    @classmethod
    def none(cls, patch_count: int) -> "Bridges":
        """Return an empty set of bridges."""
        ends, sets = np.empty((0, 2), np.int64), np.empty((0, patch_count), bool)
        return cls(ends, np.empty(0, np.float32), sets)

    def wholeness(self, members: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """Return a factor for each set of patches, below 1 if it is one side of a likely bridge.

        Half of an occluded box looks like a whole box, so a model that sees only the half cannot
        tell them apart.
        """
        likely = self.affinities > LIKELY
        if not likely.any():
            return np.ones(len(members), np.float32)
        joined = self.sets[likely] * areas
        totals = add_up_members(np.vstack([areas, joined]).T.copy(), members)
        shared, sizes = totals[:, 1:], totals[:, 0]
        is_side = (shared > MOSTLY * sizes[:, None]) & (shared < MOSTLY * joined.sum(axis=1))
        return 1 - (is_side * self.affinities[likely]).max(axis=1) / 2


def bridge_features(graph: Graph, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the Px2 pairs of regions that only share a neighbour, and their `BRIDGE_FEATURES`."""
    usable = (shapes["area"] >= MIN_CELLS) & (shapes["backdrop"] < ROOM_PLANE_SIZE)
    slots = _slots_across_covers(graph, usable)
    # The touching pairs come first, so that they get lower numbers than any new pair.
    pairs = np.vstack([graph.ends, graph.adjacency.neighbours[slots[:, 1:]]])
    ends, numbers = number_pairs(pairs, len(shapes))
    touching = len(graph.ends)
    features = np.zeros(len(ends) - touching, BRIDGE_FEATURES)
    _fill(features, numbers[touching:] - touching, slots, graph, shapes)
    return ends[touching:], features


def find_bridges(graph: Graph, shapes: np.ndarray, regions: np.ndarray, model: Trees) -> Bridges:
    """Return the bridges that `model` finds. `regions` gives each patch's region in `graph`."""
    ends, features = bridge_features(graph, shapes)
    affinities = model.predict(features)
    strong = np.argsort(-affinities, kind="stable")[: np.count_nonzero(affinities > FLOOR)]
    a_patch_of = np.empty(len(graph.regions), np.int64)
    a_patch_of[regions] = np.arange(len(regions))
    groups, sets = regions.copy(), np.empty((len(strong), len(regions)), bool)
    for joined, (first, second) in zip(sets, a_patch_of[ends[strong]], strict=True):
        joined[:] = (groups == groups[first]) | (groups == groups[second])
        groups[joined] = groups[first]
    return Bridges(a_patch_of[ends[strong]], affinities[strong], sets)


@kernel
def _slots_across_covers(graph: Graph, usable: np.ndarray) -> np.ndarray:
    """Return Nx3 rows: a cover, and the adjacency slots of two of its neighbours."""
    starts, neighbours, _ = graph.adjacency
    rows = np.empty((len(neighbours) * MOST_SIDES // 2, 3), np.int64)
    count = 0
    for cover in np.flatnonzero(usable):
        sides = starts[cover] + np.flatnonzero(
            usable[neighbours[starts[cover] : starts[cover + 1]]]
        )
        for first in range(len(sides) if len(sides) <= MOST_SIDES else 0):
            for second in range(first):
                rows[count, 0], rows[count, 1], rows[count, 2] = cover, sides[first], sides[second]
                count += 1
    return rows[:count]


@kernel
def _fill(
    features: np.ndarray, numbers: np.ndarray, slots: np.ndarray, graph: Graph, shapes: np.ndarray
) -> None:
    """Fill in each pair's features, using the cover that has the longest contact with both."""
    _, neighbours, borders = graph.adjacency
    longest = np.zeros(len(features))
    for index, number in enumerate(numbers):
        cover, small_slot, large_slot = slots[index, 0], slots[index, 1], slots[index, 2]
        if shapes[neighbours[small_slot]].area > shapes[neighbours[large_slot]].area:
            small_slot, large_slot = large_slot, small_slot
        small, large = neighbours[small_slot], neighbours[large_slot]
        near, far = graph.borders[borders[small_slot]], graph.borders[borders[large_slot]]
        if number < 0 or min(near.length, far.length) <= longest[number]:
            continue
        longest[number] = min(near.length, far.length)
        out = features[number]
        describe_pair(out, small, large, graph.regions, graph.colors, shapes)
        out.small_contact = near.length / graph.regions[small].perimeter
        out.large_contact = far.length / graph.regions[large].perimeter
        out.small_covered, out.small_under, out.small_crease = _covering(near, cover < small)
        out.large_covered, out.large_under, out.large_crease = _covering(far, cover < large)
        out.cover_area, out.cover_width = shapes[cover].area, shapes[cover].width
        out.cover_offset = shapes[cover].z - (shapes[small].z + shapes[large].z) / 2


@kernel
def _covering(border: Any, cover_is_first: bool) -> tuple[float, float, float]:
    sign = 1 if cover_is_first else -1
    in_front = sign * border.in_front / max(border.solid, 1)
    return in_front, sign * border.above / max(border.oriented, 1), border.crease / border.length
