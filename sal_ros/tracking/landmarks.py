"""Finding a lost map again by its objects, which works from sides that no keyframe shows."""

import itertools

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from sal_ros.box import transform
from sal_ros.tracking.odometry import ODOMETRY_FRAME, Join, join_by_age
from sal_ros.tracking.returns import resembles
from sal_ros.tracking.roster import Roster
from sal_ros.tracking.track import Track

MOST_PAIRS = 12
TOLERANCE = 0.04  # metres; the middle of what is visible depends on the side
MIN_SPREAD = 0.04  # metres off a straight line, without which the turn is unknown
FEWEST_AGREEING = 3


def join_by_objects(visible: list[Track], roster: Roster, world_frame: str) -> Join | None:
    """Look for three or more visible objects that stand as their look-alikes in another map do."""
    if not (world_frame.startswith(ODOMETRY_FRAME) and roster.has_any_outside(world_frame)):
        return None
    by_map: dict[str, list[tuple[Track, Track]]] = {}
    for track in (
        track for track in visible if track.place and track.place.world_frame == world_frame
    ):
        for other in roster.most_alike(track, 3):
            known_in = other.place.world_frame if other.place else ""
            if (
                known_in != world_frame
                and known_in.startswith(ODOMETRY_FRAME)
                and resembles(track, other)
            ):
                by_map.setdefault(known_in, []).append((track, other))
    for name, pairs in by_map.items():
        if (motion := _best_motion(pairs[:MOST_PAIRS])) is not None:
            return join_by_age(world_frame, name, motion)
    return None


def _best_motion(pairs: list[tuple[Track, Track]]) -> np.ndarray | None:
    here, there = (
        np.array([_center(track) for track in side]) for side in zip(*pairs, strict=True)
    )
    best = np.zeros(len(pairs), bool)
    for triple in map(list, itertools.combinations(range(len(pairs)), 3)):
        sides = pdist(here[triple])
        area = np.linalg.norm(np.cross(*(here[triple[1:]] - here[triple[0]]))) / 2
        if (
            np.abs(sides - pdist(there[triple])).max() < TOLERANCE
            and 2 * area > MIN_SPREAD * sides.max()
        ):
            errors = np.linalg.norm(
                transform(_fit(here[triple], there[triple]), here) - there, axis=1
            )
            best = max(best, errors < TOLERANCE, key=np.count_nonzero)
    is_convincing = best.sum() >= max(FEWEST_AGREEING, len({track for track, _ in pairs}) / 2)
    return _fit(here[best], there[best]) if is_convincing else None


def _center(track: Track) -> np.ndarray:
    assert track.place
    return track.place.center


def _fit(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    turn, *_ = Rotation.align_vectors(there - there.mean(axis=0), here - here.mean(axis=0))
    motion = np.eye(4)
    motion[:3, :3] = turn.as_matrix()
    motion[:3, 3] = there.mean(axis=0) - turn.apply(here.mean(axis=0))
    return motion
