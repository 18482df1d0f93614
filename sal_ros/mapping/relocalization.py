"""Relocalisation with objects as landmarks, which works from sides that no keyframe shows."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import transform
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import Pose
from sal_ros.mapping.identity.reidentification import resembles
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.world_codes import NOWHERE


class LandmarkRules(NamedTuple):
    """Thresholds for matching the visible objects to objects that were seen earlier."""

    shortlist: int = 3  # look-alikes that are considered for each visible object
    most_pairs: int = 12  # Every triple of pairs is tried.
    tolerance: float = 0.04  # metres; the centre of an object's visible part depends on the side
    least_spread: float = 0.04  # metres off a straight line, without which the rotation is unknown
    fewest_inliers: int = 3
    inlier_share: float = 0.5  # share of the visible objects that have a look-alike there
    crowd: int = 7  # up to this many visible objects count, since any three may fit by chance
    shortest_loop: float = 2.0  # metres on the odometer
    drift_share: float = 0.12  # share of a loop's length by which an object may seem to have moved


LANDMARKS = LandmarkRules()


def relocalize_by_objects(
    objects: Objects, ids: list[int], located: LocatedFrame
) -> MapCorrection | None:
    """Return a correction if the visible `ids` are arranged as their look-alikes once were.

    The look-alikes are in another coordinate frame, or in this one from before a long loop.
    """
    table, pose = objects.table, located.depth_pose
    records = table.records
    if not (pose and pose.world.is_estimated):
        return None
    worlds, here = records["world"], table.world_code(pose.world)
    loops = located.odometer - records["odometer"]
    is_earlier = records["is_confirmed"] & (worlds != NOWHERE)
    is_earlier &= (worlds != here) | (loops > LANDMARKS.shortest_loop)
    visible = table.rows([id for id in ids if id in table])
    visible = visible[worlds[visible] == here]
    if is_earlier.sum() < LANDMARKS.fewest_inliers:
        return None

    pairs_by_world: dict[int, list[tuple[int, int]]] = {}
    for row in visible:
        for other in table.most_similar(row, LANDMARKS.shortlist - 1, np.flatnonzero(is_earlier)):
            is_too_far = worlds[other] == here and (
                math.dist(*records["center"][[row, other]]) > LANDMARKS.drift_share * loops[other]
            )
            if is_too_far or objects.are_distinct(*table.ids([row, other])):
                continue
            if resembles(table, row, other):
                pairs_by_world.setdefault(int(worlds[other]), []).append((row, other))
    for there, pairs in pairs_by_world.items():
        pairs.sort(key=lambda pair: -table.similarity(*pair))
        ours, theirs = np.transpose(pairs[: LANDMARKS.most_pairs])
        # In this world, the objects that were found in their places speak against any drift.
        voters = len(visible) if there == here else len(set(ours))
        voters = max(voters, min(len(visible), LANDMARKS.crowd))
        motion = _consensus(records["center"][ours], records["center"][theirs], voters)
        if motion is not None:
            known = Pose(motion @ pose.matrix, table.worlds.by_code()[there])
            if there != here:
                return MapCorrection.merging(pose, known)
            start = float(records["odometer"][theirs].max())
            return MapCorrection.closing(pose, known, start, located.odometer)
    return None


def _consensus(here: np.ndarray, there: np.ndarray, object_count: int) -> np.ndarray | None:
    """Return the rigid motion that most pairs of Nx3 points agree on, or None if too few do."""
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
