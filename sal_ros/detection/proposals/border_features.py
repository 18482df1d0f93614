"""Computes the border models' features, which describe a border and its two regions."""

from typing import Any

import numpy as np

from sal_ros.detection.proposals.pair_features import PAIR_FEATURES, describe_pair
from sal_ros.detection.segmentation.graph import Graph
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

# Signed features are taken from the side of the smaller region.
BORDER_FEATURES = record(
    "length small_share large_share earlier_affinity",
    "light_step chroma_step sharp groove step_over_texture",
    "hole solid step gap oriented concave convex bend smooth ledge in_front above",
    "crease wide_bend wide_ledge edge",
    *PAIR_FEATURES,
    kind=np.float32,
)


def border_features(graph: Graph, shapes: np.ndarray, earlier_affinities: np.ndarray) -> np.ndarray:
    """Return a record of `BORDER_FEATURES` for each border of the graph."""
    features = np.zeros(len(graph.ends), BORDER_FEATURES)
    features["earlier_affinity"] = earlier_affinities
    _fill(features, graph, shapes)
    return features


@kernel
def _fill(features: np.ndarray, graph: Graph, shapes: np.ndarray) -> None:
    for index in range(len(features)):
        out, border = features[index], graph.borders[index]
        small, large, sign = graph.ends[index, 0], graph.ends[index, 1], 1
        if shapes[small].area > shapes[large].area:
            small, large, sign = large, small, -1
        out.small_share = border.length / graph.regions[small].perimeter
        out.large_share = border.length / graph.regions[large].perimeter
        _along_border(out, border, sign)
        describe_pair(out, small, large, graph.regions, graph.colors, shapes)
        texture = min(out.small_texture, out.large_texture)
        out.step_over_texture = (out.light_step + out.chroma_step) / (texture + 2)


@kernel
def _along_border(out: Any, border: Any, sign: int) -> None:
    length, solid, oriented = border.length, max(border.solid, 1), max(border.oriented, 1)
    out.length, out.edge = length, border.edge / length
    out.light_step, out.chroma_step = border.light_step / length, border.chroma_step / length
    out.sharp, out.hole = border.sharp / length, border.hole / length
    out.solid, out.oriented = border.solid / length, border.oriented / length
    out.step, out.gap = border.step / solid, border.gap / solid
    out.concave, out.convex = border.concave / oriented, border.convex / oriented
    out.crease, out.groove = border.crease / length, border.groove / length
    out.wide_bend, out.wide_ledge = border.wide_bend / oriented, border.wide_ledge / oriented
    out.bend = out.concave - out.convex
    out.smooth, out.ledge = border.smooth / length, border.ledge / oriented
    out.in_front, out.above = sign * border.in_front / solid, sign * border.above / oriented
