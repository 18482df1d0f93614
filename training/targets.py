"""The training targets for an example's borders, bridges and proposals."""

import numpy as np

from sal_ros.config import Config, ProposalsConfig
from sal_ros.detection.proposals.bridges import bridge_features
from sal_ros.detection.proposals.merge_tree import MergeTree
from sal_ros.detection.proposals.pool import pool_proposals
from sal_ros.detection.ranking.measures import describe_pool, measure
from sal_ros.detection.selection import choose_objects, choose_proposals
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.runtime.group_sums import add_up
from training.boosting import Samples
from training.examples import Example

MIN_LABELLED = 0.5  # the share of a region that must have a label
# A proposal needs more, or an object with unlabelled clutter beside it would count as perfect.
MIN_LABELLED_PROPOSAL = 0.9
# A proposal's target rises from 0 to 1 between these IoUs, so that tighter masks rank higher.
IOU_RAMP = (0.4, 0.95)
POOR_SHARE = 0.3  # the share kept of proposals with a very low IoU, which are most of the data
OBJECT_QUALITY = 0.25  # about what the default `min_score` comes to


def border_samples(example: Example, tree: MergeTree, rng: np.random.Generator) -> Samples:
    """Return samples of the tree's borders, with target 1 if both sides are one true region."""
    regions, (first, second) = tree.graph.regions, tree.graph.ends.T
    owners, labelled = _owners(example, tree)
    same = owners[first] == owners[second]
    in_room = ~example.is_object[owners[first]] & ~example.is_object[owners[second]]
    # Whether a wall joins the floor is of no consequence, and would only blur the model.
    usable = labelled[first] & labelled[second] & ((same & example.has_room_parts) | ~in_room)
    # The inside of walls and tables is most of the data and teaches little, so thin it.
    share = np.where(in_room, 0.06, 0.3) if not tree.nodes else np.ones(len(same))
    kept = usable & (rng.random(len(same)) < share)
    smaller_area = np.minimum(regions["area"][first], regions["area"][second])
    weights = (
        np.minimum(smaller_area, 1500) ** 0.5 / share * np.where(in_room, 0.4, 1) * example.weight
    )
    features = tree.features(example.segmentation.graph)
    return Samples(features[kept], same[kept].astype(float), weights[kept])


def bridge_samples(example: Example, tree: MergeTree) -> Samples:
    """Return samples of the tree's possible bridges, with target 1 if both ends are one object."""
    ends, features = bridge_features(tree.graph, tree.shapes)
    owners, labelled = _owners(example, tree)
    first, second = owners[ends].T
    kept = labelled[ends].all(axis=1)
    same_object = (first == second) & example.is_object[first]
    weights = np.minimum(features["small_area"], 1500) ** 0.5 * example.weight
    return Samples(features[kept], same_object[kept].astype(float), weights[kept])


def ranking_samples(
    features: np.ndarray, ious: np.ndarray, weight: float, rng: np.random.Generator
) -> Samples:
    """Return samples of a frame's proposals, whose target rises with their best IoU."""
    share = np.where(ious < IOU_RAMP[0] / 2, POOR_SHARE, 1)
    kept = ~np.isnan(ious) & (rng.random(len(ious)) < share)
    return Samples(features[kept], np.interp(ious[kept], IOU_RAMP, (0, 1)), weight / share[kept])


def reported_proposals(
    members: np.ndarray, qualities: np.ndarray, areas: np.ndarray, ious: np.ndarray
) -> np.ndarray:
    """Return rows of (quality, 1 if right) for the proposals that a user would get to see."""
    objects, _ = choose_objects(members, qualities, areas, OBJECT_QUALITY)
    rows = choose_proposals(members, qualities, areas, objects, Config().max_proposals)
    rows = rows[~np.isnan(ious[rows])]
    return np.column_stack([qualities[rows], ious[rows] >= RIGHT_IOU])


def proposals_with_ious(
    example: Example, tree: MergeTree, config: ProposalsConfig
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the members, the measures and the `best_ious` of an example's proposals."""
    pool = pool_proposals(example.segmentation, example.blobs.astype(np.float32), tree, config)
    graph = example.segmentation.graph
    measures = measure(pool, describe_pool(pool, graph), graph, tree)
    ious = best_ious(pool.members, measures["area"], example.overlaps, example.is_object)
    return pool.members, measures, ious


def best_ious(
    members: np.ndarray, areas: np.ndarray, overlaps: np.ndarray, is_object: np.ndarray
) -> np.ndarray:
    """Return each proposal's best IoU with a true object, or NaN if too much is unlabelled."""
    shared = members @ overlaps
    labelled = shared.sum(axis=1)
    ious = shared / np.maximum(labelled[:, None] + overlaps.sum(axis=0) - shared, 1)
    best = ious[:, is_object].max(axis=1, initial=0)
    return np.where(labelled > MIN_LABELLED_PROPOSAL * areas, best, np.nan)


def _owners(example: Example, tree: MergeTree) -> tuple[np.ndarray, np.ndarray]:
    """Return each region's main true region, and whether enough of the region is labelled."""
    regions = tree.graph.regions
    overlaps = add_up(example.overlaps, tree.regions, len(regions))
    return overlaps.argmax(axis=1), overlaps.sum(axis=1) > MIN_LABELLED * regions["area"]
