"""RGB-D odometry against keyframes, so that drift stops where the camera has been before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.tracking.icp import Alignment, align
from sal_ros.tracking.keyframe import Keyframe, recognise

ODOMETRY_FRAME = "sal_ros_odometry"  # with the map's number appended
MOST_KEYFRAMES = 120
NEW_KEYFRAME_OVERLAP = 0.65
NEW_KEYFRAME_AGREEMENT = 0.75
LOOK_AHEAD = 1.0  # metres; two views are alike if they start and end up near each other
SHORTEST_MAP = 3  # frames; a map that is lost sooner was a few bad frames, not a place


class Join(NamedTuple):
    """Two maps turn out to be one, and the younger's name goes out of use."""

    younger: str
    older: str
    motion: np.ndarray  # 4x4, from the younger's coordinates to the older's


class Odometry:
    """Poses in a map whose origin is its first camera.

    Losing track starts a new map, which is joined to an older one when a known place comes back.
    """

    def __init__(self, map_numbers: Iterator[int]) -> None:
        self._map_numbers = map_numbers
        self._keyframes: list[Keyframe] = []  # the least recently used first
        self._latest: Keyframe | None = None
        self._velocity = np.eye(4)
        self._map_age = 0  # frames

    def locate(self, view: Keyframe, step: np.ndarray | None) -> Join | None:
        """Fill in the view's pose and map. `step` leads from it to the last, if the images tell."""
        last = self._latest
        motion = self._follow(view, last, step) if last else None
        if last is None or motion is None:
            self._begin_map(view)
        else:
            view.pose, view.map, self._velocity = last.pose @ motion, last.map, motion
            self._anchor(view)
        self._latest = view
        self._map_age += 1
        join = self._find_older_map(view)
        if join:
            self.apply(join)
        return join

    def apply(self, join: Join) -> None:
        for keyframe in [*self._keyframes, self._latest]:
            if keyframe and keyframe.map == join.younger:
                keyframe.pose, keyframe.map = join.motion @ keyframe.pose, join.older
        self._map_age += SHORTEST_MAP

    def _follow(self, view: Keyframe, last: Keyframe, step: np.ndarray | None) -> np.ndarray | None:
        for guess in [self._velocity, np.eye(4)] if step is None else [step, self._velocity]:
            alignment = align(view.surface, last.surface, guess)
            if alignment.holds:
                return alignment.motion
        return step

    def _begin_map(self, view: Keyframe) -> None:
        if self._latest and self._map_age < SHORTEST_MAP:
            self._keyframes = [each for each in self._keyframes if each.map != self._latest.map]
        view.pose, view.map = np.eye(4), f"{ODOMETRY_FRAME}_{next(self._map_numbers)}"
        self._velocity, self._map_age = np.eye(4), 0
        self._remember(view)

    def _anchor(self, view: Keyframe) -> None:
        """Correct the pose by the most similar keyframe, and become one if that is too unlike."""
        own = [keyframe for keyframe in self._keyframes if keyframe.map == view.map]
        offsets = np.array([keyframe.pose for keyframe in own])[:, :3] - view.pose[:3]
        starts, ends = offsets[..., 3], offsets[..., 3] + LOOK_AHEAD * offsets[..., 2]
        nearest = own[np.argmin(np.linalg.norm(starts, axis=1) / 2 + np.linalg.norm(ends, axis=1))]
        self._keyframes.remove(nearest)
        self._keyframes.append(nearest)
        alignment = align(view.surface, nearest.surface, np.linalg.inv(nearest.pose) @ view.pose)
        if alignment.holds:
            view.pose = nearest.pose @ alignment.motion
        # Undo the rounding that a long chain of products builds up.
        left, _, right = np.linalg.svd(view.pose[:3, :3])
        view.pose[:3, :3] = left @ right
        if _shows_something_new(alignment):
            self._remember(view)

    def _remember(self, view: Keyframe) -> None:
        self._keyframes = [*self._keyframes, view][-MOST_KEYFRAMES:]

    def _find_older_map(self, view: Keyframe) -> Join | None:
        """Tries one keyframe a frame: likely ones first, but in time all of them."""
        others = [keyframe for keyframe in self._keyframes if keyframe.map != view.map]
        if not others:
            return None
        keyframe = max(others, key=lambda each: (1 + each.gist @ view.gist) ** 4 / (1 + each.tries))
        keyframe.tries += 1
        motion = recognise(view, keyframe)
        if motion is None:
            return None
        for each in others:
            each.tries = 0
        return join_by_age(
            view.map, keyframe.map, keyframe.pose @ motion @ np.linalg.inv(view.pose)
        )


def join_by_age(first: str, second: str, motion: np.ndarray) -> Join:
    """`motion` leads from the first map to the second."""
    first_number, second_number = (int(name.rpartition("_")[2]) for name in (first, second))
    is_younger = first_number > second_number
    return Join(first, second, motion) if is_younger else Join(second, first, np.linalg.inv(motion))


def _shows_something_new(alignment: Alignment) -> bool:
    is_known = (
        alignment.overlap > NEW_KEYFRAME_OVERLAP and alignment.agreement > NEW_KEYFRAME_AGREEMENT
    )
    return not (alignment.holds and is_known)
