"""Relocalisation with objects as landmarks, which works from sides that no keyframe shows."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import transform
from sal_ros.geometry.map_correction import Discrepancy, Recognition
from sal_ros.geometry.poses import Pose
from sal_ros.mapping.identity.comparison import appearance_cues
from sal_ros.mapping.objects import Objects
from sal_ros.mapping.table import has_measured_place
from sal_ros.matching.identity import SAME, resemblance


class LandmarkRules(NamedTuple):
    """Thresholds for matching the visible objects to objects that were seen earlier."""

    most_pairs: int = 12  # Every triple of pairs is tried.
    tolerance: float = 0.04  # metres; the centre of an object's visible part depends on the side
    crowd: int = 7  # up to this many visible objects count, since any three may fit by chance


LANDMARKS = LandmarkRules()
TRIPLE = 3  # points that fix a rigid motion


def relocalize_by_objects(
    objects: Objects,
    ids: list[int],
    located: LocatedFrame,
    possible_drift: Callable[[np.ndarray], np.ndarray],
) -> Recognition | None:
    """Return the camera's pose if the visible `ids` are arranged as their look-alikes once were.

    The look-alikes are in another coordinate frame, or in this one from before a long loop.
    `possible_drift` gives the metres by which keyframes may be misplaced.
    """
    table, pose = objects.table, located.depth_pose
    records = table.records
    if not (pose and pose.world.is_estimated):
        return None
    worlds, here = records["world"], table.world_code(pose.world)
    most_drift = possible_drift(records["keyframe"])
    # A drift within an object's size is for association to cope with.
    is_earlier = (worlds != here) | (
        most_drift > 2 * (records["mean_radius"] + LANDMARKS.tolerance)
    )
    earlier = np.flatnonzero(is_earlier & records["is_confirmed"] & has_measured_place(records))
    visible = table.rows([id for id in ids if id in table])
    visible = visible[(worlds[visible] == here) & ~records["is_rough"][visible]]
    if len(earlier) < TRIPLE:
        return None

    pairs_by_world: dict[int, list[tuple[float, int, int]]] = {}
    for row in visible:
        others = table.most_similar(row, TRIPLE, earlier[earlier != row])
        distances = np.linalg.norm(records["center"][others] - records["center"][row], axis=1)
        others = others[(worlds[others] != here) | (distances < most_drift[others])]
        for other in others.tolist():
            # From another side sizes mislead, and the arrangement has the last word anyway.
            cues = appearance_cues(objects, row, other)._replace(size=0.0)
            if not cues.is_vetoed and (alike := float(resemblance(cues))) > SAME:
                pairs_by_world.setdefault(int(worlds[other]), []).append((-alike, row, other))
    for there, pairs in pairs_by_world.items():
        ours, theirs = np.transpose([pair[1:] for pair in sorted(pairs)[: LANDMARKS.most_pairs]])
        # In this world, the objects that were found in their places speak against any drift.
        voters = len(visible) if there == here else len(set(ours))
        voters = max(voters, min(len(visible), LANDMARKS.crowd))
        motion = _consensus(records["center"][ours], records["center"][theirs], voters)
        if motion is not None:
            known = Pose(motion @ pose.matrix, table.worlds.by_code()[there])
            return Recognition(Discrepancy(pose, known), int(records["keyframe"][theirs[0]]))
    return None


def _consensus(here: np.ndarray, there: np.ndarray, object_count: int) -> np.ndarray | None:
    """Return the rigid motion that most pairs of Nx3 points agree on, or None if too few do."""
    best = np.zeros(len(here), bool)
    for triple in map(list, itertools.combinations(range(len(here)), 3)):
        sides = pdist(here[triple])
        twice_area = np.linalg.norm(np.cross(*(here[triple[1:]] - here[triple[0]])))
        is_congruent = np.abs(sides - pdist(there[triple])).max() < LANDMARKS.tolerance
        # Points on a straight line leave the rotation unknown.
        if is_congruent and twice_area > LANDMARKS.tolerance * sides.max():
            moved = transform(_kabsch(here[triple], there[triple]), here)
            inliers = np.linalg.norm(moved - there, axis=1) < LANDMARKS.tolerance
            best = max(best, inliers, key=np.count_nonzero)
    needed = max(TRIPLE, object_count / 2)
    return _kabsch(here[best], there[best]) if best.sum() >= needed else None


def _kabsch(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    rotation, *_ = Rotation.align_vectors(there - there.mean(axis=0), here - here.mean(axis=0))
    motion = np.eye(4)
    motion[:3, :3] = rotation.as_matrix()
    motion[:3, 3] = there.mean(axis=0) - rotation.apply(here.mean(axis=0))
    return motion
