"""Computes the features of two regions that may be one object, whether they touch or not."""

from typing import Any

import numpy as np

from sal_ros.detection.segmentation.shape import alignment, box_iou, height_over, norm, voted_box
from sal_ros.runtime.kernel import kernel, leaf_kernel

# "Small" and "large" name the regions by area. Signed features are taken from the small one.
PAIR_FEATURES = (
    "light_change chroma_change hue_change saliency_change color_likeness color_inclusion",
    "depth alignment small_height large_height small_offset large_offset mutual_height distance",
    "small_area small_light small_texture small_measured small_fill small_slimness",
    "small_length small_width small_thickness small_flatness small_backdrop small_clearance",
    "small_cut_off small_saliency small_background",
    "large_area large_light large_texture large_measured large_fill large_slimness",
    "large_length large_width large_thickness large_flatness large_backdrop large_clearance",
    "large_cut_off large_saliency large_background",
    "joint_fill fill_gain image_distance",
    "small_objectness small_person small_vote_fit small_vote_size small_vote_scatter",
    "large_objectness large_person large_vote_fit large_vote_size large_vote_scatter",
    "objectness_change vote_overlap vote_distance",
)


@leaf_kernel
def describe_pair(
    out: Any, small: int, large: int, regions: np.ndarray, colors: np.ndarray, shapes: np.ndarray
) -> None:
    """Fill in the `PAIR_FEATURES` of a record."""
    _between_regions(out, shapes[small], shapes[large])
    _of_regions(out, shapes[small], shapes[large])
    _of_votes(out, shapes[small], shapes[large])
    out.joint_fill = _joint_fill(regions[small], regions[large])
    out.fill_gain = out.joint_fill - out.large_fill
    likeness = inclusion = 0.0
    for column in range(colors.shape[1]):
        likeness += np.sqrt(colors[small, column] * colors[large, column])
        inclusion += min(colors[small, column], colors[large, column])
    out.color_likeness = likeness / np.sqrt(regions[small].area * regions[large].area)
    out.color_inclusion = inclusion / regions[small].area


@kernel
def _between_regions(out: Any, small: Any, large: Any) -> None:
    out.light_change = (small.light - large.light) / (small.light + large.light + 20)
    out.chroma_change = norm(
        small.green_red - large.green_red, small.blue_yellow - large.blue_yellow
    )
    # A shadow scales chroma along with lightness, so their ratio is what stays.
    dim, bright = small.light + 40, large.light + 40
    out.hue_change = norm(
        small.green_red / dim - large.green_red / bright,
        small.blue_yellow / dim - large.blue_yellow / bright,
    )
    out.saliency_change = small.graph_saliency - large.graph_saliency
    out.image_distance = norm(small.u - large.u, small.v - large.v) / np.sqrt(large.area)
    out.depth = max(small.z, large.z) if small.z * large.z == 0 else min(small.z, large.z)
    if small.z * large.z > 0:
        out.alignment = alignment(small, large)
        out.small_height, out.large_height = height_over(large, small), height_over(small, large)
        out.small_offset = abs(out.small_height) / small.noise
        out.large_offset = abs(out.large_height) / large.noise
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
def _of_votes(out: Any, small: Any, large: Any) -> None:
    out.small_objectness, out.large_objectness = small.objectness, large.objectness
    out.small_person, out.large_person = small.person, large.person
    out.small_vote_fit, out.large_vote_fit = small.vote_fit, large.vote_fit
    out.small_vote_size, out.large_vote_size = small.vote_size, large.vote_size
    out.small_vote_scatter, out.large_vote_scatter = small.vote_scatter, large.vote_scatter
    out.objectness_change = abs(small.objectness - large.objectness)
    out.vote_overlap = box_iou(voted_box(small), voted_box(large))
    out.vote_distance = norm(
        (small.vote_u - large.vote_u) / (small.vote_half_width + large.vote_half_width + 1),
        (small.vote_v - large.vote_v) / (small.vote_half_height + large.vote_half_height + 1),
    )


@kernel
def _joint_fill(a: Any, b: Any) -> float:
    """Return the `fill` of `SHAPE` for the union of two `REGION` records."""
    area = a.area + b.area
    u, v = (a.u + b.u) / area, (a.v + b.v) / area
    uu, vv = (a.uu + b.uu) / area - u * u + 1 / 12, (a.vv + b.vv) / area - v * v + 1 / 12
    uv = (a.uv + b.uv) / area - u * v
    return area / (4 * np.pi * np.sqrt(max(uu * vv - uv * uv, 1e-6)))
