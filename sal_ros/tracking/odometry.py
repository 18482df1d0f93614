"""RGB-D odometry against keyframes, so that drift stops where the camera has been before."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sal_ros.tracking.icp import Surface, align

MOST_KEYFRAMES = 150
NEW_KEYFRAME_OVERLAP = 0.65
NEW_KEYFRAME_AGREEMENT = 0.75
MIN_AGREEMENT = 0.5
MIN_OVERLAP = 0.15
LOOK_AHEAD = 1.0  # metres; two views are alike if they start and end up near each other


@dataclass
class Keyframe:
    surface: Surface
    pose: np.ndarray
    last_used: int


class Odometry:
    """Poses in a map whose origin is the first camera. Losing track starts a new, numbered map."""

    def __init__(self, map_numbers: Iterator[int]) -> None:
        self._map_numbers = map_numbers
        self.map_number = 0
        self._keyframes: list[Keyframe] = []
        self._latest: Keyframe | None = None
        self._velocity = np.eye(4)
        self._ticks = itertools.count()

    def update(self, surface: Surface, step: np.ndarray | None) -> np.ndarray:
        """The camera-to-map pose. `step` leads from this camera to the last, if the images tell."""
        tick = next(self._ticks)
        located = self._locate(surface, step, tick) if self._latest else None
        if located is None:
            self.map_number = next(self._map_numbers)
            self._keyframes, self._latest, self._velocity = [], None, np.eye(4)
        pose, is_new_view = located or (np.eye(4), True)
        if self._latest:
            self._velocity = np.linalg.inv(self._latest.pose) @ pose
        self._latest = Keyframe(surface, pose, tick)
        if is_new_view:
            self._keyframes.append(self._latest)
        if len(self._keyframes) > MOST_KEYFRAMES:
            self._keyframes.pop(
                int(np.argmin([keyframe.last_used for keyframe in self._keyframes]))
            )
        return pose

    def _locate(
        self, surface: Surface, step: np.ndarray | None, tick: int
    ) -> tuple[np.ndarray, bool] | None:
        assert self._latest
        guesses = [self._velocity, np.eye(4)] if step is None else [step, self._velocity]
        for guess in guesses:
            recent = align(surface, self._latest.surface, guess)
            if recent.agreement > MIN_AGREEMENT and recent.overlap > MIN_OVERLAP:
                pose = self._latest.pose @ recent.motion
                break
        else:
            if step is None:
                return None
            pose = self._latest.pose @ step

        keyframe = self._nearest_keyframe(pose)
        keyframe.last_used = tick
        anchored = align(surface, keyframe.surface, np.linalg.inv(keyframe.pose) @ pose)
        if anchored.agreement < MIN_AGREEMENT or anchored.overlap < 2 * MIN_OVERLAP:
            return _rigid(pose), True
        is_new_view = (
            anchored.overlap < NEW_KEYFRAME_OVERLAP or anchored.agreement < NEW_KEYFRAME_AGREEMENT
        )
        return _rigid(keyframe.pose @ anchored.motion), is_new_view

    def _nearest_keyframe(self, pose: np.ndarray) -> Keyframe:
        offsets = np.array([keyframe.pose for keyframe in self._keyframes])[:, :3] - pose[:3]
        starts, ends = offsets[..., 3], offsets[..., 3] + LOOK_AHEAD * offsets[..., 2]
        distances = np.linalg.norm(starts, axis=1) / 2 + np.linalg.norm(ends, axis=1)
        return self._keyframes[distances.argmin()]


def _rigid(pose: np.ndarray) -> np.ndarray:
    """Undo the rounding that a long chain of products builds up."""
    left, _, right = np.linalg.svd(pose[:3, :3])
    pose[:3, :3] = left @ right
    return pose
