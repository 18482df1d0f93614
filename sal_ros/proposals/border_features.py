"""What the border models see of a border and of the two regions that it parts."""

from typing import Any

import numpy as np

from sal_ros.kernel import kernel
from sal_ros.segmentation.graph import Graph
from sal_ros.segmentation.normals import depth_noise
from sal_ros.segmentation.shape import alignment, describe, height_over
from sal_ros.segmentation.sums import record

# "Small" and "large" are the regions by area. Signed features are the small one's view.
BORDER_FEATURES = record(
    "length small_share large_share earlier_affinity",
    "light_step chroma_step sharp step_over_texture",
    "hole solid step gap oriented concave convex bend smooth ledge in_front above",
    "light_change chroma_change hue_change saliency_change",
    "depth alignment small_height large_height small_offset mutual_height distance",
    "small_area small_light small_texture small_measured small_fill small_slimness",
    "small_length small_width small_thickness small_flatness small_backdrop small_clearance",
    "small_cut_off small_saliency small_background",
    "large_area large_light large_texture large_measured large_fill large_slimness",
    "large_length large_width large_thickness large_flatness large_backdrop large_clearance",
    "large_cut_off large_saliency large_background",
    "joint_fill fill_gain",
    kind=np.float32,
)


def border_features(graph: Graph, earlier_affinities: np.ndarray) -> np.ndarray:
    features = np.zeros(len(graph.ends), BORDER_FEATURES)
    features["earlier_affinity"] = earlier_affinities
    _fill(features, graph, describe(graph.regions))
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
        _between_regions(out, shapes[small], shapes[large])
        _of_regions(out, shapes[small], shapes[large])
        out.joint_fill = _joint_fill(graph.regions[small], graph.regions[large])
        out.fill_gain = out.joint_fill - out.large_fill


@kernel
def _along_border(out: Any, border: Any, sign: int) -> None:
    length, solid, oriented = border.length, max(border.solid, 1), max(border.oriented, 1)
    out.length = length
    out.light_step, out.chroma_step = border.light_step / length, border.chroma_step / length
    out.sharp, out.hole = border.sharp / length, border.hole / length
    out.solid, out.oriented = border.solid / length, border.oriented / length
    out.step, out.gap = border.step / solid, border.gap / solid
    out.concave, out.convex = border.concave / oriented, border.convex / oriented
    out.bend = out.concave - out.convex
    out.smooth, out.ledge = border.smooth / length, border.ledge / oriented
    out.in_front, out.above = sign * border.in_front / solid, sign * border.above / oriented


@kernel
def _between_regions(out: Any, small: Any, large: Any) -> None:
    out.light_change = (small.light - large.light) / (small.light + large.light + 20)
    out.chroma_change = np.hypot(
        small.green_red - large.green_red, small.blue_yellow - large.blue_yellow
    )
    # A shadow scales chroma along with lightness, so their ratio is what stays.
    dim, bright = small.light + 40, large.light + 40
    out.hue_change = np.hypot(
        small.green_red / dim - large.green_red / bright,
        small.blue_yellow / dim - large.blue_yellow / bright,
    )
    out.saliency_change = small.graph_saliency - large.graph_saliency
    texture = min(
        small.light_spread + small.chroma_spread, large.light_spread + large.chroma_spread
    )
    out.step_over_texture = (out.light_step + out.chroma_step) / (texture + 2)
    out.depth = max(small.z, large.z) if small.z * large.z == 0 else min(small.z, large.z)
    if small.z * large.z > 0:
        out.alignment = alignment(small, large)
        out.small_height, out.large_height = height_over(large, small), height_over(small, large)
        out.small_offset = abs(out.small_height) / depth_noise(small.z)
        dx, dy, dz = small.x - large.x, small.y - large.y, small.z - large.z
        out.distance = np.sqrt(dx * dx + dy * dy + dz * dz)
        out.mutual_height = (out.small_height + out.large_height) / (out.distance + 1e-3)


@kernel
def _of_regions(out: Any, small: Any, large: Any) -> None:
    out.small_area, out.large_area = small.area, large.area
    out.small_light, out.large_light = small.light, large.light
    out.small_texture = small.light_spread + small.chroma_spread
    out.large_texture = large.light_spread + large.chroma_spread
    out.small_measured, out.large_measured = small.measured, large.measured
    out.small_fill, out.large_fill = small.fill, large.fill
    out.small_slimness, out.large_slimness = small.slimness, large.slimness
    out.small_length, out.large_length = small.length, large.length
    out.small_width, out.large_width = small.width, large.width
    out.small_thickness, out.large_thickness = small.thickness, large.thickness
    out.small_flatness, out.large_flatness = small.flatness, large.flatness
    out.small_backdrop, out.large_backdrop = small.backdrop, large.backdrop
    out.small_clearance, out.large_clearance = small.clearance, large.clearance
    out.small_cut_off, out.large_cut_off = small.cut_off, large.cut_off
    out.small_saliency, out.large_saliency = small.contrast_saliency, large.contrast_saliency
    out.small_background, out.large_background = 1 - small.graph_saliency, 1 - large.graph_saliency


@kernel
def _joint_fill(a: Any, b: Any) -> float:
    """`SHAPE`'s fill for the union of two regions."""
    area = a.area + b.area
    u, v = (a.u + b.u) / area, (a.v + b.v) / area
    uu, vv = (a.uu + b.uu) / area - u * u + 1 / 12, (a.vv + b.vv) / area - v * v + 1 / 12
    uv = (a.uv + b.uv) / area - u * v
    return area / (4 * np.pi * np.sqrt(max(uu * vv - uv * uv, 1e-6)))
