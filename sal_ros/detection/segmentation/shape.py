"""Derives means, spreads and a fitted plane from a region's sums."""

from typing import Any

import numpy as np

from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import record

# Metric fields are zero for a region without depth.
SHAPE = record(
    "area",  # cells
    "u v",
    "light green_red blue_yellow light_spread chroma_spread",
    "measured",  # the share of cells with the sensor's own depth
    "fill",  # the area over that of the ellipse with the same moments
    "slimness",  # the ratio of the short to the long axis of the ellipse with the same moments
    "x y z",
    "noise",  # metres of error to expect at that depth
    "length width thickness",  # metres: standard deviations along the principal axes
    "nx ny nz",  # the fitted plane's normal, facing the camera
    "flatness",  # the length of the mean normal: 1 on a plane
    "cut_off",  # cell sides on the image border, over the square root of the area
    "contrast_saliency graph_saliency backdrop clearance",
    "objectness person",
    "half_width half_height",  # cells, of the upright box with the same moments
    "vote_u vote_v vote_half_width vote_half_height",  # the box that the cells vote for
    "vote_scatter",  # the spread of the votes for the box's centre, relative to the box's size
    "vote_fit",  # the IoU of the voted box and the region's own box
    "vote_size",  # the voted box's area over that of the region's own box
)

ImageBox = tuple[float, float, float, float]  # cells: the centre (u, v), half the width and height


def describe(regions: np.ndarray) -> np.ndarray:
    """Return a `SHAPE` record for each record of `sums.REGION`."""
    shapes = np.zeros(len(regions), SHAPE)
    _describe(regions, shapes)
    return shapes


@kernel
def height_over(plane: Any, shape: Any) -> float:
    """Return the metres by which the centre of `shape` lies on the camera's side of `plane`."""
    dx, dy, dz = shape.x - plane.x, shape.y - plane.y, shape.z - plane.z
    return dx * plane.nx + dy * plane.ny + dz * plane.nz


@kernel
def alignment(a: Any, b: Any) -> float:
    """Return the cosine between the normals of two `SHAPE` records."""
    return a.nx * b.nx + a.ny * b.ny + a.nz * b.nz


@kernel
def norm(x: float, y: float) -> float:
    """Return the length of (x, y), several times faster than the overflow-safe `hypot`."""
    return np.sqrt(x * x + y * y)


@kernel
def own_box(shape: Any) -> ImageBox:
    """Return the upright box that has the same moments as a `SHAPE` record's cells."""
    return shape.u, shape.v, shape.half_width, shape.half_height


@kernel
def voted_box(shape: Any) -> ImageBox:
    """Return the box that a `SHAPE` record's cells vote for."""
    return shape.vote_u, shape.vote_v, shape.vote_half_width, shape.vote_half_height


@kernel
def box_iou(a: ImageBox, b: ImageBox) -> float:
    """Return the intersection over union of two boxes."""
    width = max(min(a[0] + a[2], b[0] + b[2]) - max(a[0] - a[2], b[0] - b[2]), 0.0)
    height = max(min(a[1] + a[3], b[1] + b[3]) - max(a[1] - a[3], b[1] - b[3]), 0.0)
    return width * height / (4 * (a[2] * a[3] + b[2] * b[3]) - width * height + 1e-9)


@kernel
def _describe(regions: np.ndarray, shapes: np.ndarray) -> None:
    for index in range(len(regions)):
        region, shape = regions[index], shapes[index]
        _describe_in_image(region, shape)
        if region.votes > 0:
            _describe_votes(region, shape)
        if region.solid > 0:
            _describe_in_space(region, shape)


@kernel
def _describe_in_image(region: Any, shape: Any) -> None:
    area = shape.area = region.area
    shape.u, shape.v = region.u / area, region.v / area
    shape.light = region.light / area
    shape.green_red, shape.blue_yellow = region.green_red / area, region.blue_yellow / area
    chroma_squared = shape.green_red**2 + shape.blue_yellow**2
    shape.light_spread = np.sqrt(max(region.light_squared / area - shape.light**2, 0))
    shape.chroma_spread = np.sqrt(max(region.chroma_squared / area - chroma_squared, 0))
    shape.measured = region.measured / area
    shape.cut_off = region.cut_off / np.sqrt(area)
    shape.contrast_saliency = region.contrast_saliency / area
    shape.graph_saliency = region.graph_saliency / area
    shape.backdrop = region.backdrop / max(region.solid, 1)
    shape.clearance = region.clearance / max(region.solid, 1)

    cell_variance = 1 / 12
    uu = region.uu / area - shape.u**2 + cell_variance
    vv = region.vv / area - shape.v**2 + cell_variance
    uv = region.uv / area - shape.u * shape.v
    mean, half_gap = (uu + vv) / 2, norm((uu - vv) / 2, uv)
    long_axis, short_axis = np.sqrt(mean + half_gap), np.sqrt(max(mean - half_gap, 1e-6))
    shape.fill = area / (4 * np.pi * long_axis * short_axis)
    shape.slimness = short_axis / long_axis
    shape.half_width, shape.half_height = np.sqrt(3 * uu), np.sqrt(3 * vv)


@kernel
def _describe_votes(region: Any, shape: Any) -> None:
    shape.objectness, shape.person = region.objectness / shape.area, region.person / shape.area
    u, v = shape.vote_u, shape.vote_v = region.vote_u / region.votes, region.vote_v / region.votes
    width = shape.vote_half_width = np.sqrt(3) * np.exp(region.vote_log_width / region.votes)
    height = shape.vote_half_height = np.sqrt(3) * np.exp(region.vote_log_height / region.votes)
    uu, vv = region.vote_uu / region.votes - u * u, region.vote_vv / region.votes - v * v
    shape.vote_scatter = np.sqrt(max(uu / width**2 + vv / height**2, 0))
    shape.vote_fit = box_iou(own_box(shape), voted_box(shape))
    shape.vote_size = width * height / (shape.half_width * shape.half_height)


@kernel
def _describe_in_space(region: Any, shape: Any) -> None:
    count = region.solid
    x, y, z = region.x / count, region.y / count, region.z / count
    shape.x, shape.y, shape.z = x, y, z
    shape.noise = depth_noise(z, region.noise / count)
    xx, yy, zz = region.xx / count - x * x, region.yy / count - y * y, region.zz / count - z * z
    xy, xz, yz = region.xy / count - x * y, region.xz / count - x * z, region.yz / count - y * z
    shape.length, shape.width, shape.thickness = _principal_spreads(xx, yy, zz, xy, xz, yz)
    if region.oriented == 0:
        return
    shape.flatness = np.sqrt(region.nx**2 + region.ny**2 + region.nz**2) / region.oriented

    # One step of inverse iteration turns the mean normal into that of the least-squares plane.
    # The added noise leaves the mean normal as it is where the region is too small to fit.
    noise = (2 * shape.noise) ** 2
    xx, yy, zz = xx + noise, yy + noise, zz + noise
    cxx, cyy, czz = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    cxy, cxz, cyz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    nx = cxx * region.nx + cxy * region.ny + cxz * region.nz
    ny = cxy * region.nx + cyy * region.ny + cyz * region.nz
    nz = cxz * region.nx + cyz * region.ny + czz * region.nz
    size = max(np.sqrt(nx * nx + ny * ny + nz * nz), 1e-30)
    shape.nx, shape.ny, shape.nz = nx / size, ny / size, nz / size


@kernel
def _principal_spreads(
    xx: float, yy: float, zz: float, xy: float, xz: float, yz: float
) -> tuple[float, float, float]:
    """Return the square roots of a 3x3 covariance's eigenvalues, largest first."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    radius = max(np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6), 1e-12)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = np.arccos(min(max(determinant / (2 * radius**3), -1.0), 1.0)) / 3
    cosine = np.cos(angle)
    largest = mean + 2 * radius * cosine
    smallest = mean - radius * (cosine + np.sqrt(3 * (1 - cosine * cosine)))
    middle = 3 * mean - largest - smallest
    return np.sqrt(max(largest, 0)), np.sqrt(max(middle, 0)), np.sqrt(max(smallest, 0))
