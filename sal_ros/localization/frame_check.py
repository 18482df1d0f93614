"""Checks today's coordinate frame against the keyframes of earlier visits."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.keyframe import ENDED_PATH
from sal_ros.geometry.box import transform
from sal_ros.geometry.map_correction import Discrepancy, Recognition
from sal_ros.geometry.poses import Pose, orthonormal
from sal_ros.geometry.visibility import NOISE_MARGIN
from sal_ros.localization.icp import CHANGE_GAP, CHANGE_SHARE, GATES, MIN_OVERLAP, align
from sal_ros.localization.keyframe_search import KeyframeSearch, PosedImage
from sal_ros.localization.rgbd_image import count_inliers, relocalize, shows_same_place


class FrameCheckRules(NamedTuple):
    """Thresholds for comparing an image with the earlier keyframes around its pose."""

    witnesses: int = 2  # the nearest keyframes that are tried
    # These are shares of a keyframe's points in sight.
    unchanged: float = 0.5  # that must be as they were, however much has been rearranged
    seen_through: float = 0.3  # that must have given way to free space, for another place
    misaligned: float = 0.15  # that may lie off the surface in free space, for the same place
    shade_error: float = 0.15  # share of a point's lightness, after undoing the exposure


FRAME_CHECK = FrameCheckRules()


class _Shares(NamedTuple):
    """What has become of a keyframe's points that are in sight."""

    unchanged: float = 0.0
    misaligned: float = 0.0  # in free space
    seen_through: float = 0.0  # far in free space


def earlier_keyframes(search: KeyframeSearch, pose: Pose) -> list[PosedImage]:
    """Return the keyframes of ended paths that should show most nearly what that pose does."""
    columns = search.graph.columns
    return search.posed(columns.nearest(pose, columns.paths == ENDED_PATH, FRAME_CHECK.witnesses))


def align_with_earlier(
    latest: PosedImage, earlier: list[PosedImage], is_first: bool
) -> Recognition | None:
    """Return the camera's pose by the first of those keyframes that fits the image, or None.

    If this `is_first` in its coordinate frame, the pose may be far off, and ICP be misled.
    """
    for known in earlier:
        if known.keyframe and (motion := _motion_to(known, latest, is_first)) is not None:
            actual = Pose(orthonormal(known.pose.matrix @ motion), known.pose.world)
            return Recognition(Discrepancy(latest.pose, actual), known.keyframe.id)
    return None


def _motion_to(known: PosedImage, latest: PosedImage, is_first: bool) -> np.ndarray | None:
    as_it_is = latest.fit(known)
    if as_it_is.overlap < MIN_OVERLAP:
        return None
    aligned = align(latest.image.surface, known.image.surface, as_it_is.motion)
    motions = [aligned.motion] if shows_same_place(aligned) else []
    if motions and not is_first:
        return aligned.motion if aligned.score > as_it_is.score else as_it_is.motion
    # Too much may have changed for ICP, or too little be there.
    if as_it_is.is_valid or _shares(latest, known).unchanged > FRAME_CHECK.unchanged:
        motions.insert(0, as_it_is.motion)
    if (by_features := relocalize(latest.image, known.image)) is not None and motions:
        motions.append(by_features)
    # Any table fits itself when shifted, and so does a thing that has slid. Features tell more.
    counts = count_inliers(latest.image, known.image, motions)
    return motions[int(np.argmax(counts))] if motions else None


def contradicts(latest: PosedImage, known: PosedImage) -> bool:
    """Return whether the image has free space where much of what a keyframe shows should be."""
    return _shares(latest, known).seen_through > FRAME_CHECK.seen_through


def is_misaligned(first: PosedImage, second: PosedImage) -> bool:
    """Return whether either image has free space where a good part of the other lies."""
    shares = _shares(first, second), _shares(second, first)
    return max(each.misaligned for each in shares) > FRAME_CHECK.misaligned


def _shares(latest: PosedImage, known: PosedImage) -> _Shares:
    then, now = known.image.surface, latest.image.surface
    is_usable = then.normals[..., 2] != 0
    x, y, z = transform(latest.pose.inverse @ known.pose.matrix, then.points[is_usable]).T
    (fx, fy, cx, cy), (height, width) = now.intrinsics, now.shades.shape
    u, v = (np.rint(each / np.maximum(z, 1e-6)) for each in (fx * x + cx * z, fy * y + cy * z))
    rows = np.flatnonzero((z > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height))
    cells = (v[rows] * width + u[rows]).astype(int)
    depths = now.points[..., 2].ravel()[cells]
    rows, cells, depths = (each[depths > 0] for each in (rows, cells, depths))
    if len(rows) <= MIN_OVERLAP * len(z):
        return _Shares()
    gaps = depths - z[rows]
    gains = np.log((now.shades.ravel()[cells] + 1.0) / (then.shades[is_usable][rows] + 1.0))
    is_unchanged = np.abs(gains - np.median(gains)) < FRAME_CHECK.shade_error
    tolerances = GATES[-1] + NOISE_MARGIN * (now.noise + then.noise) * depths**2
    is_unchanged &= np.abs(gaps) < tolerances
    masks = is_unchanged, gaps > tolerances, gaps > CHANGE_GAP + CHANGE_SHARE * depths
    return _Shares(*(float(each.mean()) for each in masks))
