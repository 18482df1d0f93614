"""Relocalisation with objects as landmarks, which works from sides that no keyframe shows."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from sal_ros.box import transform
from sal_ros.coordinates import CoordinateFrame, FrameMerge
from sal_ros.mapping.reidentification import resembles
from sal_ros.mapping.table import ObjectTable


class LandmarkRules(NamedTuple):
    shortlist: int = 3  # look-alikes of each visible object
    most_pairs: int = 12  # Every triple of pairs is tried.
    tolerance: float = 0.04  # metres; the middle of what is visible depends on the side
    least_spread: float = 0.04  # metres off a straight line, without which the rotation is unknown
    fewest_inliers: int = 3
    inlier_share: float = 0.5  # of the visible objects that have a look-alike there


LANDMARKS = LandmarkRules()


def relocalize_by_objects(
    table: ObjectTable, visible: np.ndarray, world: CoordinateFrame
) -> FrameMerge | None:
    """Look among the `visible` rows for objects that stand as their look-alikes elsewhere do."""
    worlds, here = table.records["world"], table.world_code(world)
    # Only estimated frames can be merged, and only those have positive codes.
    is_elsewhere = table.records["is_confirmed"] & (worlds > 0) & (worlds != here)
    if not (world.is_estimated and is_elsewhere.any()):
        return None
    pairs_by_world: dict[int, list[tuple[int, int]]] = {}
    for row in visible[worlds[visible] == here]:
        for other in table.most_similar(row, LANDMARKS.shortlist):
            if is_elsewhere[other] and resembles(table, row, other):
                pairs_by_world.setdefault(int(worlds[other]), []).append((row, other))
    for there, pairs in pairs_by_world.items():
        ours, theirs = np.transpose(pairs[: LANDMARKS.most_pairs])
        centers = table.records["center"]
        motion = _consensus(centers[ours], centers[theirs], len(set(ours)))
        if motion is not None:
            return FrameMerge.of(world, CoordinateFrame.estimated(there), motion)
    return None


def _consensus(here: np.ndarray, there: np.ndarray, object_count: int) -> np.ndarray | None:
    """The rigid motion that most pairs of Nx3 points agree on, if enough do."""
    best = np.zeros(len(here), bool)
    for triple in map(list, itertools.combinations(range(len(here)), 3)):
        sides = pdist(here[triple])
        twice_area = np.linalg.norm(np.cross(*(here[triple[1:]] - here[triple[0]])))
        is_congruent = np.abs(sides - pdist(there[triple])).max() < LANDMARKS.tolerance
        if is_congruent and twice_area > LANDMARKS.least_spread * sides.max():
            moved = transform(_kabsch(here[triple], there[triple]), here)
            inliers = np.linalg.norm(moved - there, axis=1) < LANDMARKS.tolerance
            best = max(best, inliers, key=np.count_nonzero)
    needed = max(LANDMARKS.fewest_inliers, LANDMARKS.inlier_share * object_count)
    return _kabsch(here[best], there[best]) if best.sum() >= needed else None


def _kabsch(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    rotation, *_ = Rotation.align_vectors(there - there.mean(axis=0), here - here.mean(axis=0))
    motion = np.eye(4)
    motion[:3, :3] = rotation.as_matrix()
    motion[:3, 3] = there.mean(axis=0) - rotation.apply(here.mean(axis=0))
    return motion
