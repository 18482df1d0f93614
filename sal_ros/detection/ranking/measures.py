"""Computes the ranking model's features from a proposal's shape, interior and outline."""

from typing import Any

import numpy as np

from sal_ros.detection.proposals.merge_tree import MergeTree
from sal_ros.detection.proposals.pool import SOURCES, Pool
from sal_ros.detection.proposals.votes import vote_agreement
from sal_ros.detection.ranking.convexity import convexity
from sal_ros.detection.segmentation.graph import Graph
from sal_ros.detection.segmentation.shape import SHAPE, describe
from sal_ros.detection.segmentation.sums import REGION
from sal_ros.runtime.group_sums import add_up_members, listed, sum_rows
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import as_matrix, as_records, record

_FROM_SHAPE = (
    "area light light_spread chroma_spread measured fill slimness z length width thickness "
    "flatness cut_off contrast_saliency graph_saliency backdrop clearance "
    "objectness person vote_scatter vote_fit vote_size"
)
# These are means along the outline. "In front" and "above" describe the proposal's side.
_OUTER = (
    "outer_affinity outer_level outer_doubt outer_light outer_chroma outer_sharp outer_hole "
    "outer_solid outer_in_front outer_behind outer_concave outer_convex outer_smooth outer_gap "
    "outer_crease outer_groove outer_edge outer_objectness outer_person "
    "outer_above outer_backdrop outer_clearance outer_saliency outer_graph_saliency"
)
# These are means along the borders between the proposal's own patches.
_INNER = (
    "inner_affinity inner_level inner_doubt inner_step inner_concave inner_convex inner_sharp "
    "inner_crease inner_groove inner_edge"
)

MEASURES = record(
    _FROM_SHAPE,
    _OUTER,
    _INNER,
    "weakest_join strongest_outside margin outer_length inner_length raggedness",
    "convexity dent lowest_clearance highest_clearance saliency_contrast graph_saliency_contrast",
    "inner_bridge outer_bridge weakest_length vote_iou vote_rest",
    *SOURCES,
    kind=np.float32,
)
# What one border adds to a proposal that it bounds, or that it lies in. The length comes last.
_OUTER_SUMS = record(_OUTER, "outer_length", kind=np.float32)
_INNER_SUMS = record(_INNER, "inner_length", kind=np.float32)
_SHAPE_COLUMNS = [(SHAPE.names or ()).index(name) for name in _FROM_SHAPE.split()]


def describe_pool(pool: Pool, graph: Graph) -> np.ndarray:
    """Return a `SHAPE` record for each proposal."""
    return describe(as_records(add_up_members(as_matrix(graph.regions), pool.members), REGION))


def measure(pool: Pool, shapes: np.ndarray, graph: Graph, tree: MergeTree) -> np.ndarray:
    """Return a record of `MEASURES` for each proposal."""
    out = np.zeros(len(pool.members), MEASURES)
    outer, inner = np.empty(graph.ends.size, _OUTER_SUMS), np.empty(len(graph.ends), _INNER_SUMS)
    _describe_borders(outer, inner, graph, tree.patch_shapes, tree.affinities, tree.levels)
    terms = as_matrix(outer), as_matrix(inner)
    sums = _add_up(out, pool.members, graph, tree.patch_shapes, tree.levels, *terms)
    for names, totals in zip((_OUTER, _INNER), sums, strict=True):
        _columns(out, names)[:] = totals[:, :-1] / np.maximum(totals[:, -1:], 1)
    out["outer_length"], out["inner_length"] = (totals[:, -1] for totals in sums)
    _columns(out, _FROM_SHAPE)[:] = as_matrix(shapes)[:, _SHAPE_COLUMNS]
    _columns(out, " ".join(SOURCES))[:] = pool.sources
    sides, strengths = pool.members[:, tree.bridges.ends].sum(axis=2), tree.bridges.affinities
    out["inner_bridge"] = np.where(sides == 2, strengths, 1).min(axis=1, initial=1)
    out["outer_bridge"] = np.where(sides == 1, strengths, 0).max(axis=1, initial=0)
    out["vote_iou"], out["vote_rest"] = vote_agreement(pool.members, shapes, tree.patch_shapes)
    out["weakest_length"] /= np.sqrt(out["area"])
    out["margin"] = out["weakest_join"] - out["strongest_outside"]
    out["raggedness"] = out["outer_length"] / np.sqrt(out["area"])
    out["saliency_contrast"] = out["contrast_saliency"] - out["outer_saliency"]
    out["graph_saliency_contrast"] = out["graph_saliency"] - out["outer_graph_saliency"]
    return out


def _columns(measures: np.ndarray, names: str) -> np.ndarray:
    """Return a view of adjacent fields as a matrix."""
    first = (MEASURES.names or ()).index(names.split()[0])
    return as_matrix(measures)[:, first : first + len(names.split())]


@kernel
def _add_up(
    measures: np.ndarray,
    members: np.ndarray,
    graph: Graph,
    shapes: np.ndarray,
    levels: np.ndarray,
    outer: np.ndarray,
    inner: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each proposal's sums of `outer` and `inner`, and fill in its extremes and convexity.

    `outer` has a row for each slot of the adjacency lists, and `inner` one for each border.
    """
    starts, neighbours, numbers = graph.adjacency
    outer_sums = np.empty((len(members), outer.shape[1]))
    inner_sums = np.empty((len(members), inner.shape[1]))
    buffer = np.empty(len(shapes), np.uint32)
    outline, interior = np.empty(len(outer) + 1, np.uint32), np.empty(len(inner) + 1, np.uint32)
    for index in range(len(members)):
        out, own, outside, inside = measures[index], members[index], 0, 0
        patches, lowest, highest = listed(own, buffer), 1.0, 0.0
        for patch in patches:
            clearance = shapes[patch].clearance
            lowest, highest = min(lowest, clearance), max(highest, clearance)
            for slot in range(np.uint32(starts[patch]), np.uint32(starts[patch + 1])):
                other = np.uint32(neighbours[slot])
                outline[np.uint32(outside)], interior[np.uint32(inside)] = slot, numbers[slot]
                outside += not own[other]
                inside += own[other] & (patch < other)
        sum_rows(outer, outline[:outside], outer_sums[index])
        sum_rows(inner, interior[:inside], inner_sums[index])
        strongest, weakest, length = np.float32(0), np.float32(1), 0.0
        for slot in outline[:outside]:
            strongest = max(strongest, levels[np.uint32(numbers[slot])])
        for border in interior[:inside]:
            weakest = min(weakest, levels[border])
        for border in interior[:inside]:
            length += inner[border, -1] * (levels[border] == weakest)
        out.strongest_outside, out.weakest_join, out.weakest_length = strongest, weakest, length
        out.lowest_clearance, out.highest_clearance = lowest, highest
        out.convexity, out.dent = convexity(patches, shapes)
    return outer_sums, inner_sums


@kernel
def _describe_borders(
    outer: np.ndarray,
    inner: np.ndarray,
    graph: Graph,
    shapes: np.ndarray,
    affinities: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Fill in `_OUTER_SUMS` for each adjacency slot, and `_INNER_SUMS` for each border."""
    starts, neighbours, numbers = graph.adjacency
    for number, border in enumerate(graph.borders):
        _as_inner(inner[number], border, affinities[number], levels[number])
    for patch in range(len(shapes)):
        for slot in range(starts[patch], starts[patch + 1]):
            other, number = neighbours[slot], numbers[slot]
            border, sign = graph.borders[number], 1 if patch < other else -1
            _as_outer(outer[slot], border, affinities[number], levels[number], sign)
            _as_neighbour(outer[slot], shapes[other], border.length)


@kernel
def _as_outer(out: Any, border: Any, affinity: float, level: float, sign: int) -> None:
    out.outer_length = border.length
    out.outer_affinity = affinity * border.length
    out.outer_level = level * border.length
    out.outer_doubt = (level > 0.3) * border.length
    out.outer_light = border.light_step
    out.outer_chroma = border.chroma_step
    out.outer_sharp = border.sharp
    out.outer_hole = border.hole
    out.outer_solid = border.solid
    out.outer_in_front = (border.step + sign * border.in_front) / 2
    out.outer_behind = (border.step - sign * border.in_front) / 2
    out.outer_concave = border.concave
    out.outer_convex = border.convex
    out.outer_smooth = border.smooth
    out.outer_crease = border.crease
    out.outer_groove = border.groove
    out.outer_edge = border.edge
    out.outer_gap = border.gap
    out.outer_above = sign * border.above


@kernel
def _as_neighbour(out: Any, shape: Any, length: float) -> None:
    out.outer_backdrop = length * min(shape.backdrop, 0.6)  # Larger planes all count the same.
    out.outer_objectness = length * shape.objectness
    out.outer_person = length * shape.person
    out.outer_clearance = length * shape.clearance
    out.outer_saliency = length * shape.contrast_saliency
    out.outer_graph_saliency = length * shape.graph_saliency


@kernel
def _as_inner(out: Any, border: Any, affinity: float, level: float) -> None:
    out.inner_length = border.length
    out.inner_affinity = affinity * border.length
    out.inner_level = level * border.length
    out.inner_doubt = (level < 0.5) * border.length
    out.inner_crease = border.crease
    out.inner_groove = border.groove
    out.inner_edge = border.edge
    out.inner_step = border.step
    out.inner_concave = border.concave
    out.inner_convex = border.convex
    out.inner_sharp = border.sharp
