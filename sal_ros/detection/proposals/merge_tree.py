"""Builds the merge tree, which joins patches in the order of how surely they are one object.

The tree grows in rounds. Each round has its own border model, which scores the regions left by the
round before. So the hard decisions come late, when regions are large enough to have a shape.
"""

from typing import NamedTuple

import numpy as np

from sal_ros.config import ProposalsConfig
from sal_ros.detection.proposals.border_features import border_features
from sal_ros.detection.proposals.bridges import Bridges, find_bridges
from sal_ros.detection.proposals.linkage import average_linkage
from sal_ros.detection.segmentation.graph import Graph, contract
from sal_ros.detection.segmentation.shape import describe
from sal_ros.models.boosted_trees import Trees, load_trees
from sal_ros.runtime.kernel import kernel

# Each round merges down to this affinity: the probability that a border lies within one thing.
FLOORS = (0.93, 0.8, 0.6, 0.4, 0.04)
BORDER_MODELS = [f"border_{number}" for number in range(len(FLOORS))]
BRIDGE_MODEL = "bridge"
# Bridges are found before this round, when regions are about the visible parts of objects.
BRIDGE_ROUND = 4


class MergeTree(NamedTuple):
    """The merge tree after some rounds. The first round adds only its final regions as nodes."""

    graph: Graph  # the graph of the current regions
    shapes: np.ndarray  # a `SHAPE` record for each current region
    patch_shapes: np.ndarray  # a `SHAPE` record for each patch
    regions: np.ndarray  # each patch's region
    borders: np.ndarray  # for each patch border, the region border that contains it, or -1
    affinities: np.ndarray  # for each patch border, the affinity from the first round's model
    levels: np.ndarray  # for each patch border, the affinity at its merge, or else the latest
    nodes: list[np.ndarray]  # for each round, a nodes x patches mask
    bridges: Bridges

    @classmethod
    def of_patches(cls, graph: Graph) -> "MergeTree":
        """Return the tree before the first round, in which every patch is a region."""
        unknown, shapes = np.zeros(len(graph.ends), np.float32), describe(graph.regions)
        patches, borders = (np.arange(len(each), dtype=np.int32) for each in (shapes, graph.ends))
        bridges = Bridges.none(len(patches))
        return cls(graph, shapes, shapes, patches, borders, unknown, unknown, [], bridges)

    def features(self, patch_graph: Graph) -> np.ndarray:
        """Return the `BORDER_FEATURES` that the next round's model takes."""
        earlier = _mean_levels(self.levels, self.borders, patch_graph.borders, self.graph.borders)
        return border_features(self.graph, self.shapes, earlier)

    def grown(self, patch_graph: Graph, model: Trees, round_number: int) -> "MergeTree":
        """Return the tree after one more round of merging with the border model `model`."""
        affinities = model.predict(self.features(patch_graph))
        groups, merges, levels = average_linkage(self.graph, affinities, FLOORS[round_number])
        graph, renumbered = contract(self.graph, groups)
        first = round_number == 0
        if first:
            nodes = np.arange(len(graph.regions))[:, None] == groups
        else:
            nodes = _merged_sets(merges, self.regions)
        borders, patch_levels = _passed_down(self.borders, self.levels, renumbered, levels)
        return self._replace(
            graph=graph,
            shapes=describe(graph.regions),
            regions=groups[self.regions],
            borders=borders,
            affinities=affinities if first else self.affinities,
            levels=patch_levels,
            nodes=[*self.nodes, nodes],
        )

    def bridged(self, model: Trees) -> "MergeTree":
        """Return the tree with the bridges that `model` finds between its current regions."""
        return self._replace(bridges=find_bridges(self.graph, self.shapes, self.regions, model))


def grow_tree(graph: Graph, config: ProposalsConfig) -> MergeTree:
    """Run all rounds on a patch graph, or none if `proposals.merge_tree` is off."""
    tree = MergeTree.of_patches(graph)
    for number, name in enumerate(BORDER_MODELS if config.merge_tree else []):
        if number == BRIDGE_ROUND:
            tree = tree.bridged(load_trees(BRIDGE_MODEL, config.models, graph.has_depth))
        tree = tree.grown(graph, load_trees(name, config.models, graph.has_depth), number)
    return tree


@kernel
def _mean_levels(
    levels: np.ndarray, holders: np.ndarray, patch_borders: np.ndarray, borders: np.ndarray
) -> np.ndarray:
    """Return for each region border the length-weighted mean level of its patch borders."""
    means = np.zeros(len(borders))
    for index, holder in enumerate(holders):
        if holder >= 0:
            means[holder] += levels[index] * patch_borders[index].length / borders[holder].length
    return means


@kernel
def _passed_down(
    holders: np.ndarray, levels: np.ndarray, renumbered: np.ndarray, new_levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a tree's `borders` and `levels` after a round has scored and merged its regions."""
    holders, levels = holders.copy(), levels.copy()
    for index, holder in enumerate(holders):
        if holder >= 0:
            holders[index], levels[index] = renumbered[holder], new_levels[holder]
    return holders, levels


@kernel
def _merged_sets(merges: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Return the patches of each merge's result, as a merges x patches mask."""
    sets = np.zeros((len(merges), len(regions)), np.bool_)
    leaders = regions.copy()
    for index in range(len(merges)):
        kept, absorbed = merges[index, 0], merges[index, 1]
        for patch in range(len(regions)):
            leaders[patch] = kept if leaders[patch] == absorbed else leaders[patch]
            sets[index, patch] = leaders[patch] == kept
    return sets
