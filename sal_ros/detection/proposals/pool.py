"""Pools the proposals from colour, depth, the merge tree and the votes (late fusion)."""

from typing import NamedTuple

import numpy as np

from sal_ros.config import ProposalsConfig
from sal_ros.detection.proposals.completion import complete
from sal_ros.detection.proposals.merge_tree import MergeTree
from sal_ros.detection.proposals.votes import vote_groups
from sal_ros.detection.segmentation.planes import ROOM_PLANE_SIZE
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.runtime.kernel import kernel

MIN_CELLS = 45  # about 180 pixels at 640x480
MAX_IMAGE_SHARE = 0.6
# Large stretches of background never rank well, and would take the most time to measure.
ROOM_IMAGE_SHARE = 0.05
LEAST_OBJECTNESS = 0.05  # below which a patch is background, even outside the room's planes
SOURCES = ("from_tree", "from_bridges", "from_color", "from_surfaces", "from_votes")


class Pool(NamedTuple):
    """A frame's distinct proposals, with the sources that proposed them."""

    members: np.ndarray  # proposals x patches mask
    sources: np.ndarray  # proposals x SOURCES: how often each source proposed it


def pool_proposals(
    segmentation: Segmentation,
    blobs: np.ndarray,
    tree: MergeTree,
    config: ProposalsConfig,
    propagated: np.ndarray | None = None,
) -> Pool:
    """Collect the enabled sources' proposals, without duplicates, unfit sizes and room planes.

    `propagated` is a sets x patches mask from the last frame and the pretrained networks. Its sets
    count as nodes of the merge tree.
    """
    regions = segmentation.graph.regions
    areas = regions["area"].copy()
    nothing = np.empty((0, len(areas)), bool)
    has_votes = config.network and config.votes
    proposed = [
        np.vstack([nothing, *tree.nodes]),
        tree.bridges.sets,
        complete(blobs, segmentation.color_segments, areas) if config.color_segments else nothing,
        complete(blobs, segmentation.surface_clusters, areas)
        if config.surface_clusters
        else nothing,
        vote_groups(tree.patch_shapes) if has_votes else nothing,
    ]
    if propagated is not None and config.suggested:
        proposed[0] = np.vstack([proposed[0], propagated])
    members = np.vstack(proposed) & (regions["ignored"] == 0)
    sources = np.repeat(np.arange(len(SOURCES)), [len(sets) for sets in proposed])
    sizes, fingerprints = _sizes_and_fingerprints(members, areas.astype(np.int32))
    is_background = regions["backdrop"] > ROOM_PLANE_SIZE * regions["area"]
    if has_votes:  # A television is as flat and large as a door.
        is_background &= regions["objectness"] < areas / 2
        is_background |= regions["objectness"] < LEAST_OBJECTNESS * areas
    room_sizes, _ = _sizes_and_fingerprints(members, (areas * is_background).astype(np.int32))
    is_room = room_sizes > np.maximum(sizes / 2, ROOM_IMAGE_SHARE * areas.sum())
    if propagated is not None and config.suggested:  # These have been taken for objects already.
        is_room[len(proposed[0]) - len(propagated) : len(proposed[0])] = False
    sized = np.flatnonzero(
        (sizes >= MIN_CELLS) & (sizes <= MAX_IMAGE_SHARE * areas.sum()) & ~is_room
    )
    _, firsts, copies = np.unique(fingerprints[sized], return_index=True, return_inverse=True)
    counts = np.zeros((len(firsts), len(SOURCES)))
    np.add.at(counts, (copies, sources[sized]), 1)
    counts[:, 0] = np.minimum(counts[:, 0], 1)
    return Pool(members[sized[firsts]], counts)


@kernel
def _sizes_and_fingerprints(
    members: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each set's area in cells, and a 64-bit hash by which duplicates are found."""
    keys = np.empty(len(areas), np.uint64)
    key = np.uint64(0x9E3779B97F4A7C15)
    for patch in range(len(areas)):  # Marsaglia's xorshift
        key ^= key << np.uint64(13)
        key ^= key >> np.uint64(7)
        key ^= key << np.uint64(17)
        keys[patch] = key
    sizes, fingerprints = np.empty(len(members), np.int64), np.empty(len(members), np.uint64)
    for index in range(len(members)):
        size, fingerprint = 0, np.uint64(0)
        for patch in range(len(areas)):
            size += areas[patch] * members[index, patch]
            fingerprint += keys[patch] * np.uint64(members[index, patch])
        sizes[index], fingerprints[index] = size, fingerprint
    return sizes, fingerprints
