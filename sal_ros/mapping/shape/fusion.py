"""Fuses sightings into an object's cloud, carves it by free space, and restarts it on motion."""

from typing import NamedTuple

import numpy as np

from sal_ros.data.cloud import CLOUD, Cloud
from sal_ros.data.detection import Detection
from sal_ros.data.observation import Observation
from sal_ros.data.stamps import ROUNDING
from sal_ros.geometry.box import transform
from sal_ros.geometry.cloud_filters import own_points, shift_onto
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.mapping.shape.motion_check import MOTION, Sighting
from sal_ros.runtime.kernel import kernel


class FusionRules(NamedTuple):
    """Thresholds for fusing sightings."""

    # Two views of an object in one place may disagree by this share of the camera's distance.
    disagreement: float = 0.02
    most_free: float = 0.2  # share of an aligned cloud; if depth sees through more, it starts again
    least_change_time: float = 0.15  # seconds for which a change must last
    least_growth_time: float = 1.0  # the same for a mask that grows, as it may have taken in a hand


FUSION = FusionRules()


class _History(NamedTuple):
    """One camera's reference sightings of an object, and how long they have been contradicted."""

    fused: Sighting  # the latest sighting that went into the cloud
    recent: Sighting | None  # the first sighting from where the camera is now
    changed_time: float = 0.0

    @property
    def has_lasted(self) -> bool:
        return self.changed_time >= FUSION.least_change_time - ROUNDING

    def changed(self, step: float) -> "_History":
        return _History(self.fused, self.recent, self.changed_time + step)


class CloudFusion:
    """Builds one object's cloud from the sightings of all cameras, and notices if it moves."""

    __slots__ = ("_has_one_side", "_histories", "cloud", "restarts")

    def __init__(self, cloud: Cloud | None = None) -> None:
        self.cloud, self._has_one_side = cloud, False
        self._histories: dict[int, _History] = {}  # by camera
        self.restarts = 0  # how often the cloud was given up for a new one

    def update(self, seen: Observation, index: int, is_whole: bool, is_leading: bool) -> bool:
        """Fuse the frame's placed detection `index`, and return whether the object has moved.

        `is_whole` and `is_leading` are the sighting's values from `Reliability`.
        """
        now, camera = Sighting.of(seen, index), seen.located.camera_number
        if not (self.cloud and self.cloud.frame_id == now.pose.world.name):
            if is_whole:
                self._begin(now, seen, index)
            return False
        if camera not in self._histories:
            return self._from_new_camera(now, seen, index, is_whole, is_leading)
        fused, recent, changed_time = history = self._histories[camera]
        if recent and now.has_pose_of(recent):
            return self._from_same_place(recent, now, seen, index, is_whole)

        is_displaced = now.shift_from(fused) > FUSION.disagreement * now.distance
        is_due = is_displaced or not now.shows_side_of(fused)
        earlier = [*([recent] if recent else []), *([fused] if is_due else [])]
        if any(each.differs_from(now) and each.is_refuted(now, seen, index) for each in earlier):
            history = self._histories[camera] = history.changed(seen.located.now.step)
            # The frame before must have shown the change too, since a single pose may be poor.
            has_moved = history.has_lasted and changed_time > 0
            if has_moved:
                self._begin(now, seen, index)
            return has_moved
        self._histories[camera] = _History(fused, now if is_whole else recent)
        if is_whole and is_due:
            self._has_one_side = False
            self._extend(now, seen, index, is_new_view=True)
        return False

    def move(self, motion: np.ndarray, world: CoordinateFrame) -> None:
        """Apply a 4x4 motion to the cloud and the sightings, which then lie in `world`."""
        self.cloud = self.cloud and self.cloud.transformed(motion, world.name)
        self._histories = {
            camera: _History(fused.moved(motion, world), recent and recent.moved(motion, world))
            for camera, (fused, recent, _) in self._histories.items()
        }

    def coarsen(self) -> None:
        """Free memory by keeping only a few points of the cloud and of the sightings."""
        self.cloud = self.cloud and self.cloud.coarsened()
        self._histories = {
            camera: _History(history.fused.thinned(), None)
            for camera, history in self._histories.items()
        }

    def forget_cameras(self) -> None:
        """Drop all cameras' sightings and keep the cloud, as at the start of a visit."""
        self._histories, self._has_one_side = {}, False

    def copy(self) -> "CloudFusion":
        """Return an independent copy that shares the immutable cloud."""
        twin = CloudFusion(self.cloud)
        twin._histories, twin._has_one_side = {**self._histories}, self._has_one_side
        return twin

    def _from_new_camera(
        self, now: Sighting, seen: Observation, index: int, is_whole: bool, is_leading: bool
    ) -> bool:
        """Handle a camera's first sighting of a cloud from another camera or an earlier visit."""
        assert self.cloud
        box, points = self.cloud.box, transform(now.pose.matrix, now.points)
        if box and 1 - box.share_of(points, FUSION.disagreement * now.distance) > MOTION.most_share:
            # Of two cameras that disagree, each would undo the other's cloud in turn.
            if self._histories and not is_leading:
                return False
            self._begin(now, seen, index)
            return True
        if is_whole:
            self._has_one_side = False
            self._extend(now, seen, index, is_new_view=True)
        return False

    def _from_same_place(
        self, recent: Sighting, now: Sighting, seen: Observation, index: int, is_whole: bool
    ) -> bool:
        """Handle a sighting from a still camera, whose pose is exact enough to show millimetres."""
        camera = seen.located.camera_number
        history = self._histories[camera]
        if not recent.differs_from(now):
            self._histories[camera] = _History(history.fused, recent)
            return False
        history = self._histories[camera] = history.changed(seen.located.now.step)
        if not history.has_lasted:
            return False
        detection = seen.detections[index]
        is_clear = is_whole and not (detection.is_occluded or detection.is_truncated)
        has_moved = recent.is_refuted(now, seen, index)
        growth = now.radius - recent.radius
        if growth > now.noise and not has_moved and history.changed_time < FUSION.least_growth_time:
            return False
        if has_moved or (is_clear and self._has_one_side):
            self._begin(now, seen, index)
            return True
        if is_clear and abs(growth) <= now.noise:
            assert self.cloud  # It has slid along itself, which depth hardly refutes.
            self.cloud = self.cloud.transformed(now.shift_since(recent), self.cloud.frame_id)
        if is_whole:  # The object is in place, and only its mask has changed.
            self._extend(now, seen, index, is_new_view=False)
        return False

    def _begin(self, now: Sighting, seen: Observation, index: int) -> None:
        self.restarts += bool(self.cloud and self.cloud.frame_id == now.pose.world.name)
        self.cloud, self._has_one_side = _cloud_of(seen.detections[index], now.pose, 1), True
        self._histories = {seen.located.camera_number: self._history_from(now, seen)}

    def _history_from(self, now: Sighting, seen: Observation) -> _History:
        """Return the camera's state from this sighting on, keeping the duration of any change.

        An object that keeps moving is then followed in every frame, without a new wait.
        """
        history = self._histories.get(seen.located.camera_number)
        return history._replace(fused=now, recent=now) if history else _History(now, now)

    def _extend(self, now: Sighting, seen: Observation, index: int, is_new_view: bool) -> None:
        assert self.cloud
        camera = seen.located.camera_number
        # Without a new viewpoint, no later sighting may confirm these points, so they weigh more.
        weight = 1 if is_new_view else CLOUD.most_weight // 2
        old, new = self.cloud, _cloud_of(seen.detections[index], now.pose, weight)
        is_shared = bool(self._histories.keys() - {camera})
        if is_new_view and not is_shared:  # ICP would pull two cameras' sides onto each other.
            old = old.transformed(shift_onto(old.points, new.points), old.frame_id)
        visibility = seen.located.visibility(old.points)
        is_free = visibility.gaps > MOTION.on_surface
        if is_shared and camera != next(iter(self._histories)):  # Only the first camera carves.
            self.cloud = old.extended(new)
        elif is_free @ old.weights > FUSION.most_free * old.weights.sum():
            self._begin(now, seen, index)
        else:
            votes = weight * _vote(*visibility, seen.labels.ravel(), index + 1)
            self.cloud = old.extended(new, votes)
        self._histories[camera] = self._history_from(now, seen)


def _cloud_of(detection: Detection, pose: Pose, weight: int) -> Cloud:
    is_own = own_points(detection.points, detection.supports)
    points, colors = (each.compress(is_own, 0) for each in (detection.points, detection.colors))
    return Cloud(
        pose.world.name,
        transform(pose.matrix, points),
        colors,
        np.full(len(points), weight, np.int64),
        detection.supports and detection.supports.transformed(pose.matrix),
    )


@kernel
def _vote(cells: np.ndarray, gaps: np.ndarray, labels: np.ndarray, number: int) -> np.ndarray:
    """Return a vote for each cloud point: 1 if on detection `number`, and 0 if it is hidden.

    A point gets -1 if it is in free space or on a surface outside that detection.
    """
    votes = np.empty(len(cells), np.int64)
    for index, cell in enumerate(cells):
        is_own, is_free = cell >= 0 and labels[cell] == number, gaps[index] > MOTION.on_surface
        is_on_surface = (cell >= 0) & (abs(gaps[index]) <= MOTION.on_surface)
        votes[index] = is_on_surface * (2 * is_own - 1) - is_free
    return votes
