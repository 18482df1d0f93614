"""Lists where the robot should look next.

Following the list ends. A look leaves it once the place is checked, or else once the robot has
stopped at its goal, and a building has only so many places and headings to stop at.
"""

import enum
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from sal_ros.data.candidate import SURE_SCORE, Candidate, State
from sal_ros.data.footprint import VOXEL
from sal_ros.data.frame import checked_pose
from sal_ros.data.surface import Surface
from sal_ros.errors import InputError
from sal_ros.mapping.patrol.goals import Goal, Sight, bases_under, sight_of
from sal_ros.mapping.patrol.survey import Stop, Survey
from sal_ros.mapping.scene.level_patches import level_axes


class LookRules(NamedTuple):
    """Thresholds for listing looks. Lengths are metres."""

    # The robot is at a goal within an ellipse of these radii, which holds Nav2's usual tolerances.
    at_place: float = 0.5
    at_heading: float = 0.35  # radians
    seen: float = 1.25 * VOXEL  # from a point of a surface to a spot that has been looked at
    tile: int = 4  # voxels along the side of a surface's part that gets one look
    least_unseen: int = 3  # voxels of a tile; fewer are the shadow of a thing
    witnesses: int = 32  # the nearest spots, whose keyframes are tried as a part's viewpoint
    witness_reach: float = 1.5
    aside_cost: float = 3.0  # times the distance, for each metre that a keyframe's view misses by


LOOKS = LookRules()


class Reason(enum.Enum):
    """Why the robot should look at a place."""

    STALE = "stale"  # A candidate's place has not been checked lately.
    DOUBTFUL = "doubtful"  # A candidate may be a part of something, or no object.
    UNSEEN = "unseen"  # A part of a surface has not been looked at lately.


class Look(NamedTuple):
    """A place that the robot should look at."""

    reason: Reason
    id: int  # the candidate's or, for `Reason.UNSEEN`, the surface's
    last_checked_ns: int | None  # None if the place never was
    goal: Goal


_Wish = tuple[Reason, int, int | None, Sight]  # a look that has no goal yet


def list_looks(
    survey: Survey,
    candidates: Sequence[Candidate],
    max_age: float | None = None,
    with_floors: bool = False,
    unreachable: Sequence[ArrayLike] = (),
) -> list[Look]:
    """Return the looks, the nearest first. The arguments are those of `Discovery.look_next`."""
    if max_age is not None and not max_age > 0:
        raise InputError(
            f"max_age is {max_age}. Give a positive number of seconds, or leave it out."
        )
    avoided = [checked_pose(np.asarray(each)) for each in unreachable]
    surfaces = [
        each
        for each in survey.layout.surfaces()
        if each.frame_id == survey.frame_id and (with_floors or each.height_above_floor != 0)
    ]
    wishes = [
        *_at_candidates(survey, candidates, max_age),
        *_at_surfaces(survey, surfaces, max_age),
    ]
    goals = survey.goals([wish[-1] for wish in wishes])
    places = _places([goal.pose for goal in goals])
    stamps = np.array([stop.stamp_ns for stop in survey.stops], np.int64)
    is_recent = _are_recent(survey, stamps, np.ones(len(stamps), bool), max_age)
    done = np.vstack([_places(_bases(survey, survey.stops))[is_recent], _places(avoided)])
    rows = np.flatnonzero(cKDTree(done).query(places, distance_upper_bound=1)[0] > 1)
    if (here := survey.latest) and here.pose.world.name == survey.frame_id:
        distances = np.linalg.norm(places[rows] - _places(_bases(survey, [here])), axis=1)
        rows = rows[np.argsort(distances, kind="stable")]
    return [Look(*wishes[row][:3], goals[row]) for row in rows.tolist()]


def _at_candidates(
    survey: Survey, candidates: Sequence[Candidate], max_age: float | None
) -> Iterator[_Wish]:
    present = [each for each in candidates if each.state is not State.GONE and not each.is_held]
    stamps = np.array([each.last_checked_ns for each in present], np.int64)
    is_checked = np.array([each.is_checked for each in present], bool)
    for each, is_recent in zip(
        present, _are_recent(survey, stamps, is_checked, max_age), strict=True
    ):
        is_sure = each.score >= SURE_SCORE or (each.label and not each.is_label_suggested)
        if not (is_recent and is_sure) and (sight := sight_of(each, survey.frame_id)):
            reason = Reason.DOUBTFUL if is_recent else Reason.STALE
            yield reason, each.id, each.last_checked_ns, sight


def _at_surfaces(
    survey: Survey, surfaces: Sequence[Surface], max_age: float | None
) -> Iterator[_Wish]:
    spots = survey.spots
    if not (surfaces and len(spots.points)):
        return
    samples = [_samples(each) for each in surfaces]
    points, tiles = (np.vstack(each) for each in zip(*samples, strict=True))
    recent = spots.points[_are_recent(survey, spots.stamps, spots.is_of_this_round, max_age)]
    is_unseen = np.isinf(_tree(recent).query(points, distance_upper_bound=LOOKS.seen)[0])
    tiles, numbers, counts = np.unique(
        tiles[is_unseen], axis=0, return_inverse=True, return_counts=True
    )
    sums = np.column_stack([np.bincount(numbers.ravel(), axis) for axis in points[is_unseen].T])
    is_large = counts >= LOOKS.least_unseen
    if not is_large.any():
        return
    ids, targets = tiles[is_large, 0].tolist(), (sums / counts[:, None])[is_large]

    gaps, rows = _tree(spots.points).query(
        targets, LOOKS.witnesses, distance_upper_bound=LOOKS.witness_reach
    )
    rows = np.minimum(rows, len(spots.points) - 1)  # A missing neighbour has an infinite gap.
    witnesses = spots.keyframes[rows]
    poses = np.array([each.pose.matrix for each in survey.keyframes])
    offsets, axes = targets[:, None] - poses[witnesses, :3, 3], poses[witnesses, :3, 2]
    distances = np.linalg.norm(offsets, axis=2)
    asides = np.linalg.norm(offsets - distances[..., None] * axes, axis=2)
    best = (distances + LOOKS.aside_cost * (asides + gaps)).argmin(axis=1)
    for row in np.flatnonzero(np.isfinite(gaps[:, 0])).tolist():
        keyframe = survey.keyframes[witnesses[row, best[row]]]
        near = spots.stamps[rows[row, gaps[row] < LOOKS.seen]].tolist()
        sight = Sight(keyframe.camera_name, keyframe.pose.matrix, keyframe.mount, targets[row])
        yield Reason.UNSEEN, ids[row], max(near, default=None), sight


def _samples(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """Return Nx3 points within a surface's outline, and for each its id and its tile's x and y."""
    axes = level_axes(surface.up)
    corners = (surface.outline - surface.outline[0]) @ axes.T / VOXEL
    first = corners.min(axis=0)
    # The outline is drawn finely, so that no sample lies outside it.
    fine = np.rint(4 * (corners - first)).astype(np.int32)
    image = cv2.fillPoly(np.zeros(fine.max(axis=0)[::-1] + 1, np.uint8), [fine], (1,))
    cells = np.argwhere(image[2::4, 2::4])[:, ::-1]
    points = surface.outline[0] + VOXEL * (first + cells + 0.5) @ axes
    return points, np.column_stack([np.full(len(cells), surface.id), cells // LOOKS.tile])


def _are_recent(
    survey: Survey, stamps: np.ndarray, is_of_this_round: np.ndarray, max_age: float | None
) -> np.ndarray:
    return is_of_this_round if max_age is None else survey.ages(stamps, is_of_this_round) < max_age


def _bases(survey: Survey, stops: Sequence[Stop]) -> np.ndarray:
    """Return the Nx4x4 poses of the base at some stops."""
    bases = bases_under(np.reshape([each.pose.matrix for each in stops], (-1, 4, 4)), survey.up)
    for row, (pose, mount, _) in enumerate(stops):
        if mount is not None:
            bases[row] = pose.matrix @ np.linalg.inv(mount)
    return bases


def _places(bases: ArrayLike) -> np.ndarray:
    """Return the positions and headings of Nx4x4 poses as Nx6, where 1 is the tolerance."""
    bases = np.reshape(bases, (-1, 4, 4))
    return np.hstack([bases[:, :3, 3] / LOOKS.at_place, bases[:, :3, 0] / LOOKS.at_heading])


def _tree(points: np.ndarray) -> cKDTree:
    return cKDTree(points, 64, balanced_tree=False, compact_nodes=False)  # It is asked only once.
