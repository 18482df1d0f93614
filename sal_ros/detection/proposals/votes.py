"""Adds the U-Net's votes to the patch graph. Each cell votes for the box of its whole object.

Patches whose votes agree belong together, even if they do not touch or look alike.
"""

import numpy as np

from sal_ros.detection.segmentation.graph import Graph
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.detection.segmentation.shape import ImageBox, box_iou, voted_box
from sal_ros.detection.segmentation.sums import BORDER, REGION
from sal_ros.networks.unet import STRIDE
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import as_matrix, as_records

LEAST_WEIGHT = 1e-3  # the lowest weight of a vote, so that every patch has a box
GROUP_IOUS = (0.35, 0.55)  # the IoU with the group's box for loose and for tight groups
MOST_GROUPS = 60  # for each of the `GROUP_IOUS`
LIKELY = 0.4  # the objectness from which a patch joins a group
AGREEMENT_RAMP = (0.3, 0.6)  # IoUs of two voted boxes, from surely two things to surely one


def with_votes(segmentation: Segmentation, outputs: np.ndarray | None) -> Segmentation:
    """Return the segmentation with the outputs of `Network.run` summed into its graph."""
    if outputs is None:
        return segmentation
    graph = segmentation.graph
    graph = graph._replace(
        regions=as_records(as_matrix(graph.regions).copy(), REGION),
        borders=as_records(as_matrix(graph.borders).copy(), BORDER),
    )
    chances, log_spreads = 0.5 + np.tanh(outputs[:3] / 2) / 2, outputs[5:].clip(-2, 6)
    offsets = outputs[3:5] * np.exp(log_spreads)
    _add_votes(graph.regions, segmentation.patches, chances, offsets, log_spreads)
    _add_edges(graph, segmentation.patches, chances[2])
    return segmentation._replace(graph=graph)


def vote_groups(patch_shapes: np.ndarray) -> np.ndarray:
    """Return the sets of patches that vote for about the same box, as a groups x patches mask."""
    weights = patch_shapes["area"] * patch_shapes["objectness"]
    likely = np.flatnonzero(patch_shapes["objectness"] > LIKELY)
    heavy_first = likely[np.argsort(-weights[likely], kind="stable")]
    return np.vstack([_groups(patch_shapes, heavy_first, iou) for iou in GROUP_IOUS])


@kernel
def vote_agreement(
    members: np.ndarray, shapes: np.ndarray, patch_shapes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compare each set of patches with all the patches that vote for the same box as it does.

    Returns for each set its soft IoU with those voters, and the share of them that it leaves out.
    """
    voters = np.array([n for n in range(len(patch_shapes)) if patch_shapes[n].objectness > 0.1])
    ious, rests, (low, high) = np.zeros(len(shapes)), np.zeros(len(shapes)), AGREEMENT_RAMP
    for index, shape in enumerate(shapes):
        inside = outside = 0.0
        for voter in voters:
            patch = patch_shapes[voter]
            agreement = (box_iou(voted_box(shape), voted_box(patch)) - low) / (high - low)
            weight = patch.area * patch.objectness * min(max(agreement, 0.0), 1.0)
            inside += weight * members[index, voter]
            outside += weight * (not members[index, voter])
        ious[index], rests[index] = (
            inside / (shape.area + outside),
            outside / (inside + outside + 1),
        )
    return ious, rests


@kernel
def _add_votes(
    regions: np.ndarray,
    patches: np.ndarray,
    chances: np.ndarray,
    offsets: np.ndarray,
    log_spreads: np.ndarray,
) -> None:
    """Add each cell's vote to its patch. The last three arguments are in network pixels."""
    for y in range(patches.shape[0]):
        row = min(y // STRIDE, patches.shape[0] // STRIDE - 1)
        for x in range(patches.shape[1]):
            column = min(x // STRIDE, patches.shape[1] // STRIDE - 1)
            region = regions[np.uint32(patches[y, x])]
            objectness, person = chances[0, row, column], chances[1, row, column]
            region.objectness += objectness
            region.person += person
            weight = objectness + person + LEAST_WEIGHT
            u = STRIDE * (column + offsets[0, row, column])
            v = STRIDE * (row + offsets[1, row, column])
            region.votes += weight
            region.vote_u += weight * u
            region.vote_v += weight * v
            region.vote_uu += weight * u * u
            region.vote_vv += weight * v * v
            region.vote_log_width += weight * (log_spreads[0, row, column] + np.log(STRIDE))
            region.vote_log_height += weight * (log_spreads[1, row, column] + np.log(STRIDE))


@kernel
def _add_edges(graph: Graph, patches: np.ndarray, edges: np.ndarray) -> None:
    """Add the U-Net's edge probabilities, in network pixels, to the graph's borders."""
    starts, neighbours, borders = graph.adjacency
    height, width = patches.shape
    for down in range(2):
        for y in range(height - down):
            for x in range(width - 1 + down):
                here, there = patches[y, x], patches[y + down, x + 1 - down]
                if here == there:
                    continue
                edge = edges[min(y // STRIDE, height // STRIDE - 1), min(x, width - 2) // STRIDE]
                # Walls have hundreds of neighbours, so search the patch that has fewer.
                if starts[here + 1] - starts[here] > starts[there + 1] - starts[there]:
                    here, there = there, here
                for slot in range(starts[here], starts[here + 1]):
                    if neighbours[slot] == there:
                        graph.borders[borders[slot]].edge += edge
                        break


@kernel
def _groups(shapes: np.ndarray, voters: np.ndarray, least_iou: float) -> np.ndarray:
    """Return a groups x patches mask, by one mean-shift step from each voter not yet in a group."""
    groups, count = np.zeros((MOST_GROUPS, len(shapes)), np.bool_), 0
    is_taken = np.zeros(len(shapes), np.bool_)
    for seed in voters:
        if is_taken[seed] or count == MOST_GROUPS:
            continue
        box = _mean_box(shapes, voters, voted_box(shapes[seed]), least_iou)
        for voter in voters:
            groups[count, voter] = box_iou(box, voted_box(shapes[voter])) > least_iou
            is_taken[voter] |= groups[count, voter]
        count += 1
    return groups[:count]


@kernel
def _mean_box(shapes: np.ndarray, voters: np.ndarray, near: ImageBox, least_iou: float) -> ImageBox:
    total, u, v, half_width, half_height = 1e-9, 0.0, 0.0, 0.0, 0.0
    for voter in voters:
        shape = shapes[voter]
        if box_iou(near, voted_box(shape)) > least_iou:
            total += shape.area
            u, v = u + shape.area * shape.vote_u, v + shape.area * shape.vote_v
            half_width += shape.area * shape.vote_half_width
            half_height += shape.area * shape.vote_half_height
    return u / total, v / total, half_width / total, half_height / total
