"""Stores one camera's keyframes, and searches them for odometry and place recognition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.keyframe import Keyframe, RgbdImage, relocalize


class KeyframeRules(NamedTuple):
    """Limits and thresholds for storing and searching keyframes."""

    most: int = 120  # the most keyframes of this visit, which bounds the memory
    most_earlier: int = 240  # the most keyframes of earlier visits
    # Metres; views are compared by their positions and by the points this far ahead.
    look_ahead: float = 1.0
    most_dynamic: float = (
        0.15  # the share of dynamic pixels from which another keyframe is tried first
    )
    loop: float = 1.0  # metres on the odometer after which returning to a keyframe closes a loop
    similarity_power: int = 4  # how strongly relocalisation prefers keyframes that look alike
    # A place that looks the same but is farther off than the possible drift is another place.
    drift_share: float = 0.1  # the possible drift, as a share of the loop's length
    drift_floor: float = 0.5  # metres of drift that are possible on any loop
    reach: float = 1.0  # metres beyond the drift, within which a view may show the same things


KEYFRAMES = KeyframeRules()


class KeyframeStore:
    """One camera's keyframes, and those of `earlier` visits, which all cameras share."""

    def __init__(self, earlier: Sequence[Keyframe] = ()) -> None:
        self.own: list[Keyframe] = []  # the least recently used first
        # Earlier visits' keyframes are not used in the world of the given poses.
        self.given_world: CoordinateFrame | None = None
        self._earlier = earlier

    def __contains__(self, keyframe: Keyframe) -> bool:
        return keyframe.is_earlier or keyframe in self.own

    @property
    def _all(self) -> list[Keyframe]:
        return [each for each in self._earlier if each.pose.world != self.given_world] + self.own

    def add(self, keyframe: Keyframe) -> None:
        """Add a keyframe, and drop the most redundant one if there are too many."""
        self.own.append(keyframe)
        if len(self.own) > KEYFRAMES.most:
            self.own.remove(self._most_redundant())

    def forget(self, world: CoordinateFrame) -> None:
        """Drop this visit's keyframes in one coordinate frame."""
        self.own = [each for each in self.own if each.pose.world != world]

    def correct(self, correction: MapCorrection) -> None:
        """Apply a map correction to all keyframes."""
        for keyframe in (*self._earlier, *self.own):
            keyframe.correct(correction)

    def nearest(self, pose: Pose, odometer: float) -> list[Keyframe]:
        """Return the nearest keyframe and, if it would close a loop, the nearest recent one."""
        ranked = self._ranked(pose)
        recent = next((each for each in ranked if not is_old(each, odometer)), None)
        return [each for each in dict.fromkeys([*ranked[:1], recent]) if each]

    def replacement_for(self, nearest: Keyframe, odometer: float) -> Keyframe | None:
        """Return a recent keyframe with few dynamic pixels if `nearest` has many, or else None."""
        if nearest.hidden < KEYFRAMES.most_dynamic:
            return None
        others = self.recent(nearest.pose, odometer)
        return next((each for each in others if each.hidden < KEYFRAMES.most_dynamic), None)

    def recent(self, pose: Pose, odometer: float) -> list[Keyframe]:
        """Return the keyframes that would not close a loop, the nearest to `pose` first."""
        return [each for each in self._ranked(pose) if not is_old(each, odometer)]

    def touch(self, keyframe: Keyframe) -> None:
        """Mark a keyframe as the most recently used."""
        if not keyframe.is_earlier:
            self.own.remove(keyframe)
            self.own.append(keyframe)

    def is_lost(self, world: CoordinateFrame) -> bool:
        """Return whether earlier visits left keyframes, but none in this coordinate frame."""
        return bool(self._earlier) and all(each.pose.world != world for each in self._earlier)

    def recognize(self, latest: Keyframe) -> MapCorrection | None:
        """Relocalise `latest` against one keyframe, and return the correction on success.

        The keyframe is from another coordinate frame or from before a loop. Similar ones are tried
        first, and repeated calls reach all of them.
        """
        others = [each for each in self._all if _may_show(each, latest)]
        if not others:
            return None

        def priority(keyframe: Keyframe) -> float:
            similarity = 1 + keyframe.image.thumbnail @ latest.image.thumbnail
            return similarity**KEYFRAMES.similarity_power / (1 + keyframe.tries)

        keyframe = max(others, key=priority)
        keyframe.tries += 1
        motion = relocalize(latest.image, keyframe.image)
        if motion is None:
            return None
        for each in others:
            each.tries = 0
        known = Pose(keyframe.pose.matrix @ motion, keyframe.pose.world)
        if known.world != latest.pose.world:
            return MapCorrection.merging(latest.pose, known)
        closure = loop_closure(latest, known, keyframe)
        return closure if closure.length < _most_drift(keyframe, latest) else None

    def shows_other_world(self, image: RgbdImage, world: CoordinateFrame) -> bool:
        """Return whether the image relocalises against the likeliest keyframe outside `world`."""
        others = [each.image for each in self._all if each.pose.world != world]
        likeliest = max(others, key=lambda each: each.thumbnail @ image.thumbnail, default=None)
        return bool(likeliest and relocalize(image, likeliest) is not None)

    def _ranked(self, pose: Pose) -> list[Keyframe]:
        own = [keyframe for keyframe in self._all if keyframe.pose.world == pose.world]
        return [own[index] for index in np.argsort(_view_distances(own, pose), kind="stable")]

    def _most_redundant(self) -> Keyframe:
        """Return the keyframe to drop: one of a long-lost world, or else one where they are dense.

        Dropping by density, not by age, keeps those that close long loops.
        """
        older = self.own[: KEYFRAMES.most // 2]
        if older[0].pose.world != self.own[-1].pose.world and older[0].pose.world.is_estimated:
            return older[0]
        return min(older, key=lambda each: np.partition(_view_distances(self.own, each.pose), 1)[1])


def loop_closure(latest: Keyframe, known: Pose, old: Keyframe) -> MapCorrection:
    """Return the loop closure for `latest`, whose pose by the keyframe `old` is `known`."""
    moves_past = not (known.world.is_estimated or old.is_earlier)
    return MapCorrection.closing(latest.pose, known, old.odometer, latest.odometer, moves_past)


def thinned(keyframes: list[Keyframe]) -> list[Keyframe]:
    """Limit earlier visits' keyframes, by repeatedly dropping the older of the two nearest."""
    if len(keyframes) <= KEYFRAMES.most_earlier:
        return keyframes
    worlds = np.array([each.pose.world.name for each in keyframes])
    distances = np.array([_view_distances(keyframes, each.pose) for each in keyframes])
    distances[(worlds[:, None] != worlds) | np.tri(len(worlds), dtype=bool)] = 1e9
    dropped = []
    for _ in range(len(keyframes) - KEYFRAMES.most_earlier):
        dropped.append(older := distances.min(axis=1).argmin())
        distances[:, older], distances[older] = np.maximum(distances[:, older], 1e9), np.inf
    return [each for index, each in enumerate(keyframes) if index not in dropped]


def is_old(keyframe: Keyframe, odometer: float) -> bool:
    """Return whether the camera has travelled so far since a keyframe that it closes a loop."""
    return odometer - keyframe.odometer > KEYFRAMES.loop


def _may_show(keyframe: Keyframe, latest: Keyframe) -> bool:
    here, there = latest.pose, keyframe.pose
    if here.world != there.world:
        return here.world.is_estimated or there.world.is_estimated
    if not is_old(keyframe, latest.odometer):
        return False
    distance = here.distance_to(there)
    is_loop = latest.odometer - keyframe.odometer > distance + KEYFRAMES.loop
    return is_loop and distance < _most_drift(keyframe, latest) + KEYFRAMES.reach


def _most_drift(keyframe: Keyframe, latest: Keyframe) -> float:
    return max(KEYFRAMES.drift_share * (latest.odometer - keyframe.odometer), KEYFRAMES.drift_floor)


def _view_distances(keyframes: list[Keyframe], pose: Pose) -> np.ndarray:
    matrices = np.array([keyframe.pose.matrix for keyframe in keyframes]).reshape(-1, 4, 4)
    offsets = matrices[:, :3] - pose.matrix[:3]
    starts, ends = offsets[..., 3], offsets[..., 3] + KEYFRAMES.look_ahead * offsets[..., 2]
    return np.linalg.norm(starts, axis=1) / 2 + np.linalg.norm(ends, axis=1)
