"""An object's cloud: grown as the camera moves, carved by free space, begun anew if it moves."""

import math
from typing import NamedTuple

import numpy as np

from sal_ros.box import transform
from sal_ros.coordinates import FrameMerge, Pose
from sal_ros.detection import SAMPLES, Detection
from sal_ros.kernel import kernel
from sal_ros.mapping.cloud import Cloud
from sal_ros.observation import Observation
from sal_ros.visibility import check_visibility


class FusionRules(NamedTuple):
    """Shifts are shares of the distance between camera and object."""

    new_view_shift: float = 0.12  # of the camera; a smaller one shows nothing new
    same_side_shift: float = 0.24  # of the camera, within which old samples should still be seen
    suspect_shift: float = 0.02  # of the object's centre; beyond it the object may have moved
    on_surface: float = 0.008  # metres beyond the sensor's noise
    moved_share: float = 0.4  # of the last samples, which the depth must contradict
    patience: int = 2  # such frames in a row that are put down to a poor pose


FUSION = FusionRules()


class _Anchor(NamedTuple):
    """The latest sighting that was fused."""

    pose: Pose
    samples: np.ndarray
    center: np.ndarray


class CloudFusion:
    def __init__(self) -> None:
        self.cloud: Cloud | None = None
        self._anchor: _Anchor | None = None
        self._contradictions = 0

    def update(self, seen: Observation, index: int) -> None:
        """Take in the frame's detection `index`, which has a place."""
        pose, detection, anchor = seen.located.pose, seen.detections[index], self._anchor
        assert pose
        center = seen.places.centers[index]
        if not (self.cloud and anchor and anchor.pose.world == pose.world):
            self._take(_cloud_of(detection, pose), seen, index)
            return
        distance = math.dist(pose.position, center)
        camera_shift = math.dist(pose.position, anchor.pose.position) / distance
        object_shift = math.dist(center, anchor.center) / distance
        if camera_shift < FUSION.new_view_shift and object_shift < FUSION.suspect_shift:
            return

        points = np.concatenate([anchor.samples, self.cloud.points])
        votes, seen_through, buried = _vote(
            *check_visibility(points, seen.located), seen.labels.ravel(), index + 1
        )
        # From the same side, samples buried in the object's own mask mean that it came nearer.
        contradicted = seen_through + buried * (camera_shift < FUSION.same_side_shift)
        has_moved = contradicted > FUSION.moved_share * SAMPLES
        self._contradictions = self._contradictions + 1 if has_moved else 0
        if not has_moved:
            self._take(self.cloud.extended(_cloud_of(detection, pose), votes), seen, index)
        elif self._contradictions > FUSION.patience:
            self._take(_cloud_of(detection, pose), seen, index)

    def merge_frames(self, merge: FrameMerge) -> None:
        if self.cloud and self._anchor and self._anchor.pose.world == merge.younger:
            pose, samples, center = self._anchor
            self.cloud = self.cloud.transformed(merge.motion, merge.older.name)
            self._anchor = _Anchor(
                merge.applied_to(pose),
                *(transform(merge.motion, each) for each in (samples, center)),
            )

    def coarsen(self) -> None:
        self.cloud = self.cloud and self.cloud.coarsened()

    def _take(self, cloud: Cloud, seen: Observation, index: int) -> None:
        assert seen.located.pose
        # Copies, or each object would keep the arrays of a whole frame alive.
        samples, center = seen.places.samples[index].copy(), seen.places.centers[index].copy()
        self.cloud, self._anchor = cloud, _Anchor(seen.located.pose, samples, center)


def _cloud_of(detection: Detection, pose: Pose) -> Cloud:
    return Cloud(
        pose.world.name,
        transform(pose.matrix, detection.points),
        detection.colors,
        np.ones(len(detection.points), np.int64),
        detection.supports and detection.supports.transformed(pose.matrix),
    )


@kernel
def _vote(
    cells: np.ndarray, gaps: np.ndarray, labels: np.ndarray, number: int
) -> tuple[np.ndarray, int, int]:
    """The visibility of SAMPLES samples and then a cloud, against the detection `number`.

    Returns a vote for each point of the cloud, the samples seen through, and those buried in it.
    """
    votes, seen_through, buried = np.empty(len(cells) - SAMPLES, np.int64), 0, 0
    for index, cell in enumerate(cells):
        is_own, is_free = cell >= 0 and labels[cell] == number, gaps[index] > FUSION.on_surface
        if index < SAMPLES:
            seen_through += is_free
            buried += is_own & (gaps[index] < -FUSION.on_surface)
        else:
            is_on_surface = (cell >= 0) & (abs(gaps[index]) <= FUSION.on_surface)
            votes[index - SAMPLES] = is_on_surface * (2 * is_own - 1) - is_free
    return votes, seen_through, buried
