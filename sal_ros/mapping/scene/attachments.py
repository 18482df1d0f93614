"""Finds what moves along with a camera, such as the robot's own gripper or deck."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sal_ros.data.detection import SAMPLES, Detection
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.observation import Observation
from sal_ros.geometry.depth_noise import depth_noise
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.geometry.visibility import NOISE_MARGIN
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION
from sal_ros.mapping.scene.level_patches import SURFACES, coarse


class AttachmentRules(NamedTuple):
    """Thresholds for deciding that a thing is attached to the camera."""

    # Metres from the camera, for what reaches in from the image's rim. Anything else must be within
    # half of that, or else it may be a thing that the camera follows.
    reach: float = 1.0
    play: float = 0.25  # share of its radius by which it may shift in the camera's frame
    # The depth must change in less than this share of its mask, but in more than this share of the
    # image. Otherwise the camera may have stood still while its pose jumped or drifted.
    changed_share: float = 0.25
    most_contact: float = 0.1  # share of its outline beside a person, who may be carrying it


ATTACHMENT = AttachmentRules()


class Vetoes(NamedTuple):
    """The ids that one frame bars from the list, and those that it clears again."""

    barred: list[int]
    cleared: list[int]


class _Sighting(NamedTuple):
    """Where a detection lies, in metres. Lists are quicker than arrays at this size."""

    local: list[float]  # its centre in the camera's frame
    place: list[float]  # its centre in the world
    radius: float  # half the diagonal of its 2D box
    has_depth: bool


@dataclass(eq=False)
class _Chain:
    """Detections in successive frames that lie at one spot of the camera's frame."""

    first: _Sighting
    cells: np.ndarray  # the flat indices of the first sighting's samples
    depths: np.ndarray  # the depths in those cells
    scene: np.ndarray  # the coarse depth image at the first sighting
    rotation: np.ndarray  # the camera's 3x3 orientation at the first sighting
    ids: set[int] = field(default_factory=set)  # the ids that began here and are not yet barred
    lead: int = 0  # frames that showed it, less those whose depth contradicted it
    is_proven: bool = False


@dataclass
class _Suspect:
    """An id that began near the camera, and has not yet been seen to stay behind."""

    birth: _Sighting
    anchor: _Sighting  # its latest sighting at which it had moved or been left behind
    stays: int = 0  # how often in a row the camera has moved on without it
    is_barred: bool = False

    def follow(self, now: _Sighting, pose: Pose) -> None:
        """Note whether the thing has moved in the world, or the camera has left it in its place."""
        is_placed = now.has_depth and self.anchor.has_depth
        if not is_placed or math.dist(now.place, self.anchor.place) > now.radius:
            self.anchor, self.stays = now, 0
        elif _carried_shift(self.anchor, pose) > 2 * now.radius:
            self.anchor, self.stays = now, self.stays + 1


class Attachments:
    """Watches one camera's detections for those that stay put in its frame while it moves."""

    def __init__(self) -> None:
        self._chains: list[_Chain] = []
        self._suspects: dict[int, _Suspect] = {}
        self._last: tuple[CoordinateFrame, tuple[int, ...]] | None = None  # world and grid shape

    def update(self, seen: Observation, known: Container[int]) -> Vetoes:
        """Take in a frame and return its vetoes. `known` has the ids of the map before this frame.

        Only an id that began at an attached spot is barred, so a thing that was picked up is not.
        A barred id is cleared when it stays behind, as a load does that has been put down.
        """
        located, vetoes = seen.located, Vetoes([], [])
        if not (pose := located.depth_pose) or located.is_blocked:
            return vetoes
        if (pose.world, located.grid.measured.shape) != self._last:
            self._chains, self._last = [], (pose.world, located.grid.measured.shape)
        elif located.corrections:  # A corrected pose would look like travel.
            self._chains = [chain for chain in self._chains if chain.is_proven]
        self._drop_contradicted(located)

        shown = set()
        for index, now in self._sightings(seen, known):
            id, detection = seen.ids[index], seen.detections[index]
            suspect = self._suspects.setdefault(id, _Suspect(now, now))
            chain = next((each for each in self._chains if _is_same_spot(now, each.first)), None)
            is_at_birth = math.dist(now.local, suspect.birth.local) < suspect.birth.radius
            suspect.follow(now, pose)
            # At an attached spot once is not enough: one finger may come to where the other was.
            if suspect.stays > bool(chain):
                if self._suspects.pop(id).is_barred:
                    vetoes.cleared.append(id)
                for each in self._chains:
                    each.ids.discard(id)
            elif (chain or is_at_birth) and detection.contact <= ATTACHMENT.most_contact:
                if not chain:
                    self._chains.append(chain := _new_chain(now, detection, located))
                chain.lead += chain not in shown
                if is_at_birth and not suspect.is_barred:
                    chain.ids.add(id)
                shown.add(chain)

        for chain in self._chains:
            chain.is_proven = chain.is_proven or (chain in shown and _has_travelled(chain, located))
            if chain.is_proven:
                vetoes.barred.extend(sorted(chain.ids))
                chain.ids.clear()
        for id in self._suspects.keys() & vetoes.barred:
            self._suspects[id].is_barred = True
        tracked = set(seen.tracked_ids)
        self._suspects = {
            id: suspect
            for id, suspect in self._suspects.items()
            if id in tracked or (suspect.is_barred and id in known)
        }
        self._chains = [
            chain for chain in self._chains if chain.is_proven or chain.ids & self._suspects.keys()
        ]
        return vetoes

    def _drop_contradicted(self, located: LocatedFrame) -> None:
        """Drop the chains at whose spots the depth has changed, but proven ones only in time."""
        if not self._chains:
            return
        now = located.grid.points.reshape(-1, 3)[np.array([each.cells for each in self._chains]), 2]
        before = np.array([chain.depths for chain in self._chains])
        changes = np.count_nonzero(_has_changed(before, now, located), axis=1)
        for chain, count in zip(self._chains, changes.tolist(), strict=True):
            if count > ATTACHMENT.changed_share * SAMPLES:
                chain.lead = chain.lead - 1 if chain.is_proven else 0
        self._chains = [chain for chain in self._chains if chain.lead > 0]

    def _sightings(
        self, seen: Observation, known: Container[int]
    ) -> Iterator[tuple[int, _Sighting]]:
        """Yield the index and sighting of each detection that may be part of the robot."""
        located, places, camera = seen.located, seen.places, seen.located.camera
        assert located.pose
        eye, centers = located.pose.position.tolist(), places.centers.tolist()
        near = ATTACHMENT.reach / 2
        for index, (id, detection) in enumerate(zip(seen.ids, seen.detections, strict=True)):
            is_new = id not in self._suspects
            if is_new and id in known:
                continue
            has_depth, place = bool(places.is_placed[index]), centers[index]
            x, y, width, height = detection.cells.roi
            angle = math.hypot(width, height) / 2 / camera.fx
            if has_depth:
                distance = math.dist(place, eye)
            else:  # It may be too near for the sensor, but then it looks large.
                distance = near if angle * near > SURFACES.thickness else math.inf
            at_rim = distance < ATTACHMENT.reach and _touches_rim(detection, located)
            if is_new and not (distance < near or at_rim):
                continue
            if has_depth:
                local = (located.pose.inverse @ (*place, 1)).tolist()[:3]
            else:
                ray = camera.rays(np.array([[x + width / 2, y + height / 2]]))[0]
                local = (ray * near).tolist()
                place = (located.pose.matrix @ (*local, 1)).tolist()[:3]
            yield index, _Sighting(local, place, angle * local[2], has_depth)


def _new_chain(first: _Sighting, detection: Detection, located: LocatedFrame) -> _Chain:
    assert located.pose
    points = located.grid.points
    cells = detection.samples[:, 1] * points.shape[1] + detection.samples[:, 0]
    depths, scene = points.reshape(-1, 3)[cells, 2], coarse(points)[..., 2].copy()
    return _Chain(first, cells, depths, scene, located.pose.matrix[:3, :3])


def _touches_rim(detection: Detection, located: LocatedFrame) -> bool:
    (x, y, width, height), (rows, columns) = detection.cells.roi, located.grid.measured.shape
    return detection.is_truncated or 0 in (x, y, columns - x - width, rows - y - height)


def _is_same_spot(one: _Sighting, other: _Sighting) -> bool:
    misfit = math.dist(one.local, other.local) + abs(one.radius - other.radius)
    return misfit < ATTACHMENT.play * one.radius


def _carried_shift(sighting: _Sighting, pose: Pose) -> float:
    """Return how far an earlier sighting would have moved by now if it were attached."""
    return math.dist((pose.matrix @ (*sighting.local, 1)).tolist()[:3], sighting.place)


def _has_travelled(chain: _Chain, located: LocatedFrame) -> bool:
    """Return whether a chain's spot has moved farther than a thing in its place could seem to."""
    assert located.pose
    if chain.lead < CONFIRMATION.early_sightings:
        return False
    shift = _carried_shift(chain.first, located.pose)
    if not chain.first.has_depth:  # It may be too far for the sensor, so only turns count.
        turn = (located.pose.matrix[:3, :3] - chain.rotation) @ chain.first.local
        shift = min(shift, math.hypot(*turn))
    # To a camera that circles a thing, the visible side shifts by up to the thing's diameter.
    if shift < 2 * chain.first.radius + SURFACES.thickness:
        return False
    before, now = chain.scene, coarse(located.grid.points)[..., 2]
    is_known = (before > 0) & (now > 0)
    changes = _has_changed(before, now, located) & is_known
    return bool(changes.sum() > ATTACHMENT.changed_share * is_known.sum())


def _has_changed(before: np.ndarray, now: np.ndarray, located: LocatedFrame) -> np.ndarray:
    """Return a mask of the cells that now have a depth, and another one than before."""
    noise = depth_noise(now.ravel(), located.grid.noise).reshape(now.shape)
    return (now > 0) & (np.abs(now - before) > SURFACES.thickness + NOISE_MARGIN * noise)
