"""Adds the U-Net's votes to the patch graph. Each cell votes for the box of its whole object.

Patches whose votes agree belong together, even if they do not touch or look alike.
"""

from typing import Any

import numpy as np

from sal_ros.detection.segmentation.patch_graph import Contacts
from sal_ros.detection.segmentation.segment import Segmentation
from sal_ros.detection.segmentation.shape import ImageBox, box_iou, voted_box
from sal_ros.detection.segmentation.sums import BORDER, REGION
from sal_ros.networks.unet import STRIDE
from sal_ros.runtime.group_sums import listed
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
    _add_edges(graph.borders, segmentation.contacts, chances[2], *segmentation.patches.shape)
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
    count, buffer = len(shapes), np.empty(len(patch_shapes), np.uint32)
    voters = listed(patch_shapes["objectness"] > 0.1, buffer)
    # With a row for each quantity, the loop over the voters is vectorised.
    u, v, half_width, half_height, weights, is_member = np.empty((6, len(voters)))
    for n, voter in enumerate(voters):
        u[n], v[n], half_width[n], half_height[n] = voted_box(patch_shapes[voter])
        weights[n] = patch_shapes[voter].area * patch_shapes[voter].objectness
    ious, rests, (low, high) = np.zeros(count), np.zeros(count), AGREEMENT_RAMP
    for index, shape in enumerate(shapes):
        for n, voter in enumerate(voters):
            is_member[n] = members[index, voter]
        box, inside, outside = voted_box(shape), 0.0, 0.0
        for n in range(len(voters)):
            iou = box_iou(box, (u[n], v[n], half_width[n], half_height[n]))
            weight = weights[n] * min(max((iou - low) / (high - low), 0.0), 1.0)
            inside += weight * is_member[n]
            outside += weight * (1 - is_member[n])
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
    height, width = patches.shape
    rows, columns = height // STRIDE, width // STRIDE
    for row in range(rows):
        bottom = height if row == rows - 1 else STRIDE * (row + 1)
        for column in range(columns):
            right = width if column == columns - 1 else STRIDE * (column + 1)
            vote = (
                *(chances[0, row, column], chances[1, row, column]),
                *(column + offsets[0, row, column], row + offsets[1, row, column]),
                *(log_spreads[0, row, column], log_spreads[1, row, column]),
            )
            # Most pixels lie within one patch, whose cells then vote together.
            first, cells = patches[STRIDE * row, STRIDE * column], 0
            for y in range(np.uint32(STRIDE * row), np.uint32(bottom)):
                for x in range(np.uint32(STRIDE * column), np.uint32(right)):
                    if patches[y, x] == first:
                        cells += 1
                    else:
                        _add_vote(regions[np.uint32(patches[y, x])], vote, 1)
            _add_vote(regions[np.uint32(first)], vote, cells)


@kernel
def _add_vote(region: Any, vote: tuple[Any, ...], cells: int) -> None:
    objectness, person, x, y, log_width, log_height = vote
    weight, u, v = cells * (objectness + person + LEAST_WEIGHT), STRIDE * x, STRIDE * y
    region.objectness += cells * objectness
    region.person += cells * person
    region.votes += weight
    region.vote_u += weight * u
    region.vote_v += weight * v
    region.vote_uu += weight * u * u
    region.vote_vv += weight * v * v
    region.vote_log_width += weight * (log_width + np.log(STRIDE))
    region.vote_log_height += weight * (log_height + np.log(STRIDE))


@kernel
def _add_edges(
    borders: np.ndarray, contacts: Contacts, edges: np.ndarray, height: int, width: int
) -> None:
    """Add the U-Net's edge probabilities, in network pixels, to the borders on a grid."""
    for index, border in enumerate(contacts.borders):
        y, x = contacts.places[index, 0], contacts.places[index, 1]
        row, column = min(y // STRIDE, height // STRIDE - 1), min(x, width - 2) // STRIDE
        borders[np.uint32(border)].edge += edges[np.uint32(row), np.uint32(column)]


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
