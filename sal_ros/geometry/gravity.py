"""Estimates the up direction, from the poses' z axis or from the planes that objects stand on."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sal_ros.geometry.box import Planes, Supports
from sal_ros.geometry.poses import Pose
from sal_ros.runtime.kernel import kernel

# The frames to which REP 105 gives a z axis that points up. `world` is also any dataset's name.
_LEVEL_FRAME = re.compile(r"(?<![a-z])(map|odom|odometry|base_link|base_footprint)(?![a-z])[^/]*$")


class VoteRules(NamedTuple):
    """A plane gets a vote for each object that touches it and stands out from it.

    Each frame's votes for a direction are squared: any wall has a thing or two before it by chance,
    but only a support has many.
    """

    touching: float = 0.035  # metres between an object's foot and a plane
    flat: float = 0.02  # metres; what stands out less may as well be a picture on a wall
    # A plane that faces the image's top gets these votes with nothing on it, and this extra weight.
    upright: float = 1.0
    upright_bonus: float = 3.0
    facing: float = 0.02  # votes for a plane that faces the camera, as a table does from above
    z_bonus: float = 3.0  # extra weight of votes for the poses' z axis
    memory: float = 0.98  # share of the votes that is kept from frame to frame
    # Share that is kept when the camera's motion is unknown. The camera may have turned, but hardly
    # about its own axis.
    memory_if_lost: float = 0.3
    most_directions: int = 8


class LevelRules(NamedTuple):
    """Thresholds for comparing directions, all given as cosines."""

    same_direction: float = 0.9
    level: float = 0.85  # between a support plane's normal and up
    snap: float = 0.99  # between the voted up and the poses' z axis, from which z is taken for up
    overhanging: float = -0.25  # between a support's normal and z; nothing stands under a ceiling
    # Between the optical axis and z. More suggests that the world is a camera's own frame.
    skyward: float = 0.7


VOTES, LEVEL = VoteRules(), LevelRules()
STEEPEST_VIEW = 0.3  # length of up in the image plane, below which any side may be the top
TURN_ANGLE = math.radians(55)  # between up and the image's top, from which another side is the top


class SeenObject(Protocol):
    """The part of a detection that tells what the object stands on."""

    @property
    def points(self) -> np.ndarray:
        """The Nx3 points of its surface, in the camera's frame."""

    @property
    def quality(self) -> float:
        """The weight of its vote, from 0 to 1."""


class GravityEstimator:
    """Estimates one camera's up direction over time, so that facing a bare wall changes nothing."""

    def __init__(self) -> None:
        self.quarter_turns = 0  # anticlockwise turns that would set the images upright
        self._directions, self._votes = np.empty((0, 3)), np.empty(0)  # in the camera's frame
        self._pose: Pose | None = None
        self._votes_against_z = 0.0

    def supports(
        self, planes: Planes, detections: Sequence[SeenObject], pose: Pose | None
    ) -> Supports | None:
        """Update the estimate, and return up and the level planes in the camera's frame.

        The result is None while the up direction is unknown.
        """
        is_motion_known = self._follow(pose)
        votes = _object_votes(planes, detections)
        is_seen = self._count(planes, votes)
        z = pose.matrix[2, :3] if pose and not pose.world.is_estimated else None
        up = self._by_votes(z, is_seen | is_motion_known)
        if pose and z is not None:
            is_implausible = (planes.normals @ z < LEVEL.overhanging) | (z[2] > LEVEL.skyward)
            is_level = planes.normals @ z > LEVEL.level
            self._votes_against_z += votes @ is_implausible - votes @ is_level
            is_named = (
                bool(_LEVEL_FRAME.search(pose.world.name.lower())) and self._votes_against_z <= 0
            )
            if is_named or (up is not None and up @ z > LEVEL.snap):
                up = z / np.linalg.norm(z)
        if up is None:
            return None
        self.quarter_turns = quarter_turns_of(up, self.quarter_turns)
        return Supports(up, planes.centers[planes.normals @ up > LEVEL.level] @ up)

    def _follow(self, pose: Pose | None) -> bool:
        """Turn the known directions with the camera, and return whether its motion is known."""
        last, self._pose = self._pose, pose
        if last and pose and last.world == pose.world:
            self._directions = self._directions @ last.matrix[:3, :3].T @ pose.matrix[:3, :3]
            self._votes *= VOTES.memory
            return True
        self._votes *= VOTES.memory_if_lost
        return False

    def _count(self, planes: Planes, votes: np.ndarray) -> np.ndarray:
        """Add the planes' votes, and return a mask of the directions that this frame shows."""
        directions, totals = list(self._directions), self._votes.tolist()
        is_seen, counts = [False] * len(totals), np.zeros(len(totals) + len(votes))
        for normal, count in zip(planes.normals, votes.tolist(), strict=True):
            cosines = [normal @ each for each in directions]
            if max(cosines, default=0) < LEVEL.same_direction:
                directions, totals, is_seen = [*directions, normal], [*totals, 0], [*is_seen, False]
                cosines.append(1)
            index = int(np.argmax(cosines))
            if not is_seen[index]:  # The largest plane comes first.
                directions[index], is_seen[index] = normal, True
                totals[index] += VOTES.upright * _uprightness(normal) + VOTES.facing * max(
                    -normal[2], 0
                )
            counts[index] += count
        totals = (totals + counts[: len(totals)] ** 2).tolist()
        kept = np.argsort(totals)[::-1][: VOTES.most_directions]
        self._directions = np.reshape(directions, (-1, 3))[kept]
        self._votes = np.array(totals, float)[kept]
        return np.array(is_seen, bool)[kept]

    def _by_votes(self, z: np.ndarray | None, is_known: np.ndarray) -> np.ndarray | None:
        weights = 1 + VOTES.upright_bonus * _uprightness(self._directions)
        if z is not None:
            weights += VOTES.z_bonus * (self._directions @ z > LEVEL.snap)
        merits = weights * self._votes * is_known
        if not merits.any():
            return None
        best = self._directions[merits.argmax()]
        return best / np.linalg.norm(best)


def _uprightness(normals: np.ndarray) -> np.ndarray:
    """Return 1 for a normal that points to the image's top, and next to 0 for one of a wall."""
    return np.minimum(normals[..., 1], 0) ** 2


def _object_votes(planes: Planes, detections: Sequence[SeenObject]) -> np.ndarray:
    """Return each plane's votes. An object shares its vote among the planes that it touches."""
    votes = np.zeros(len(planes.normals))
    for detection in detections if len(votes) else []:
        _add_vote(votes, detection.points, detection.quality, planes.normals, planes.centers)
    return votes


@kernel
def _add_vote(
    votes: np.ndarray, points: np.ndarray, weight: float, normals: np.ndarray, centers: np.ndarray
) -> None:
    """Share `weight` among the `votes` of the planes that an object's Nx3 points stand on."""
    touches, count = np.zeros(len(votes)), 0
    for plane in range(len(votes)):
        below = near = above = 0
        for index in range(0, len(points), 4):
            height = 0.0
            for axis in range(3):
                height += (points[index, axis] - centers[plane, axis]) * normals[plane, axis]
            below += height < -VOTES.touching
            near += abs(height) <= VOTES.touching
            above += height > VOTES.flat
        if near > 1 and 20 * below < near + above and 4 * above > near:
            touches[plane], count = 1, count + 1
    for plane in range(len(votes)):
        votes[plane] += weight * touches[plane] / max(count, 1)


def quarter_turns_of(up: np.ndarray, before: int = 0) -> int:
    """Return how often `np.rot90` must turn an image so that `up` is at its top, or `before`."""
    if math.hypot(up[0], up[1]) < STEEPEST_VIEW:
        return before
    angle = math.atan2(up[0], -up[1])  # clockwise from the image's top
    off = abs(math.remainder(angle - before * math.pi / 2, math.tau))
    return round(angle / (math.pi / 2)) % 4 if off > TURN_ANGLE else before
