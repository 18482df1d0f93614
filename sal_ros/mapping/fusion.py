"""An object's cloud: grown as the camera moves, carved by free space, begun anew if it moves."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.box import transform
from sal_ros.coordinates import CoordinateFrame, Pose
from sal_ros.detection import Detection
from sal_ros.kernel import kernel
from sal_ros.mapping.cloud import CLOUD, Cloud
from sal_ros.mapping.cloud_cleaning import own_points, shift_onto
from sal_ros.mapping.sighting import Sighting
from sal_ros.observation import Observation
from sal_ros.stamps import ROUNDING
from sal_ros.visibility import check_visibility


class FusionRules(NamedTuple):
    """Shifts are shares of the distance between camera and object."""

    still_shift: float = 0.012  # of the camera, turns included
    new_view_shift: float = 0.12  # of the camera; a smaller one shows nothing new
    suspect_shift: float = 0.02  # of the object's centre; beyond it the object may have moved
    on_surface: float = 0.008  # metres beyond the sensor's noise
    most_free: float = 0.2  # of a cloud; if depth sees through more, it is in the wrong place
    patience: float = 0.15  # seconds for which a change must last
    growth: float = 1.1  # of a mask, which may have taken in a hand,
    growth_patience: float = 1.0  # so that it has to last for so many seconds
    fewest_frames: int = 2  # likewise, if the camera moves: one may have a poor pose


FUSION = FusionRules()


class CloudFusion:
    def __init__(self) -> None:
        self.cloud: Cloud | None = None
        self._fused: Sighting | None = None  # the latest that went into the cloud
        self._recent: Sighting | None = None  # the first from where the camera is now
        self._has_one_side = True
        self._changed_time, self._changed_frames = 0.0, 0

    def update(self, seen: Observation, index: int, is_whole: bool) -> bool:
        """Take in the frame's detection `index`, which has a place. True if it has moved."""
        now, fused, recent = Sighting.of(seen, index), self._fused, self._recent
        if not (self.cloud and fused and fused.pose.world == now.pose.world):
            if is_whole:
                self._begin(now, seen.detections[index])
            return False
        if recent and recent.pose.distance_to(now.pose) < FUSION.still_shift * now.distance:
            return self._from_same_place(recent, now, seen, index, is_whole)

        is_new_view = math.dist(now.pose.position, fused.pose.position) > (
            FUSION.new_view_shift * now.distance
        )
        is_due = is_new_view or now.shift_from(fused) > FUSION.suspect_shift * now.distance
        earlier = [*([recent] if recent else []), *([fused] if is_due else [])]
        if any(each.differs_from(now) and each.is_refuted(seen, index) for each in earlier):
            has_moved = self._has_lasted(seen) and self._changed_frames >= FUSION.fewest_frames
            if has_moved:
                self._begin(now, seen.detections[index])
            return has_moved
        self._changed_time, self._changed_frames = 0.0, 0
        if is_whole:
            self._recent = now
            if is_due:
                self._extend(now, seen, index, is_new_view=True)
                self._has_one_side = False
        return False

    def move(self, motion: np.ndarray, world: CoordinateFrame) -> None:
        self.cloud = self.cloud and self.cloud.transformed(motion, world.name)
        self._fused = self._fused and self._fused.moved(motion, world)
        self._recent = self._recent and self._recent.moved(motion, world)

    def coarsen(self) -> None:
        self.cloud = self.cloud and self.cloud.coarsened()
        self._fused, self._recent = self._fused and self._fused.thinned(), None

    def _from_same_place(
        self, recent: Sighting, now: Sighting, seen: Observation, index: int, is_whole: bool
    ) -> bool:
        """The poses hardly err, so millimetres count."""
        if not recent.differs_from(now):
            self._changed_time, self._changed_frames = 0.0, 0
            return False
        if not self._has_lasted(seen):
            return False
        detection = seen.detections[index]
        is_clear = is_whole and not (detection.is_occluded or detection.is_truncated)
        has_moved = recent.is_refuted(seen, index)
        has_grown = now.radius > FUSION.growth * recent.radius
        if has_grown and not has_moved and self._changed_time < FUSION.growth_patience:
            return False
        if has_moved or (is_clear and self._has_one_side):
            self._begin(now, detection)
            return True
        if is_whole:  # Only its mask is another.
            self._extend(now, seen, index, is_new_view=False)
        return False

    def _has_lasted(self, seen: Observation) -> bool:
        """Counts one more frame of a change."""
        self._changed_time += seen.located.now.step
        self._changed_frames += 1
        return self._changed_time >= FUSION.patience - ROUNDING

    def _begin(self, now: Sighting, detection: Detection) -> None:
        self.cloud, self._has_one_side = _cloud_of(detection, now.pose, 1), True
        self._fused = self._recent = now

    def _extend(self, now: Sighting, seen: Observation, index: int, is_new_view: bool) -> None:
        assert self.cloud
        # Without a new view, none may come to bear this one out.
        weight = 1 if is_new_view else CLOUD.most_weight // 2
        old, new = self.cloud, _cloud_of(seen.detections[index], now.pose, weight)
        if is_new_view:
            old = old.transformed(shift_onto(old.points, new.points), old.frame_id)
        visibility = check_visibility(old.points, seen.located)
        is_free = visibility.gaps > FUSION.on_surface
        if np.average(is_free, weights=old.weights) > FUSION.most_free:
            self._begin(now, seen.detections[index])
            return
        self.cloud = old.extended(new, weight * _vote(*visibility, seen.labels.ravel(), index + 1))
        self._fused = self._recent = now


def _cloud_of(detection: Detection, pose: Pose, weight: int) -> Cloud:
    is_own = own_points(detection.points, detection.supports)
    return Cloud(
        pose.world.name,
        transform(pose.matrix, detection.points[is_own]),
        detection.colors[is_own],
        np.full(is_own.sum(), weight, np.int64),
        detection.supports and detection.supports.transformed(pose.matrix),
    )


@kernel
def _vote(cells: np.ndarray, gaps: np.ndarray, labels: np.ndarray, number: int) -> np.ndarray:
    """For or against each point of a cloud, by its visibility and the detection `number`."""
    votes = np.empty(len(cells), np.int64)
    for index, cell in enumerate(cells):
        is_own, is_free = cell >= 0 and labels[cell] == number, gaps[index] > FUSION.on_surface
        is_on_surface = (cell >= 0) & (abs(gaps[index]) <= FUSION.on_surface)
        votes[index] = is_on_surface * (2 * is_own - 1) - is_free
    return votes
