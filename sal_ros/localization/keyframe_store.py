"""The keyframes of one camera, and the searches among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.keyframe import Keyframe, RgbdImage, relocalize


class KeyframeRules(NamedTuple):
    most: int = 120  # bounds the memory
    most_earlier: int = 240  # likewise, of earlier visits
    look_ahead: float = 1.0  # metres; two views are alike if they start and end near each other
    spoilt: float = 0.15  # the share of an image that newcomers take up
    loop: float = 1.0  # metres on the odometer, from which coming back to one closes a loop
    similarity_power: int = 4  # how strongly relocalisation prefers keyframes that look alike
    # Farther off than this, a place that looks the same is taken for another one.
    drift_share: float = 0.1  # of the loop
    drift_floor: float = 0.5  # metres
    reach: float = 1.0  # metres beyond the drift, within which a view may show the same things


KEYFRAMES = KeyframeRules()


class KeyframeStore:
    """`earlier` holds those of earlier visits, which all cameras share."""

    def __init__(self, earlier: Sequence[Keyframe] = ()) -> None:
        self.own: list[Keyframe] = []  # the least recently used first
        self.given_world: CoordinateFrame | None = None  # There the poses say where the camera is.
        self._earlier = earlier

    def __contains__(self, keyframe: Keyframe) -> bool:
        return keyframe.is_earlier or keyframe in self.own

    @property
    def _all(self) -> list[Keyframe]:
        return [each for each in self._earlier if each.pose.world != self.given_world] + self.own

    def add(self, keyframe: Keyframe) -> None:
        self.own.append(keyframe)
        if len(self.own) > KEYFRAMES.most:
            self.own.remove(self._most_redundant())

    def forget(self, world: CoordinateFrame) -> None:
        self.own = [each for each in self.own if each.pose.world != world]

    def correct(self, correction: MapCorrection) -> None:
        for keyframe in (*self._earlier, *self.own):
            keyframe.correct(correction)

    def nearest(self, pose: Pose, odometer: float) -> list[Keyframe]:
        """The nearest; and if that one would close a loop, the nearest recent one too."""
        ranked = self._ranked(pose)
        recent = next((each for each in ranked if not is_old(each, odometer)), None)
        return [each for each in dict.fromkeys([*ranked[:1], recent]) if each]

    def clear_one(self, nearest: Keyframe, odometer: float) -> Keyframe | None:
        """To stand in for one that a passer-by and its shadow have spoilt."""
        if nearest.hidden < KEYFRAMES.spoilt:
            return None
        others = self.recent(nearest.pose, odometer)
        return next((each for each in others if each.hidden < KEYFRAMES.spoilt), None)

    def recent(self, pose: Pose, odometer: float) -> list[Keyframe]:
        """The nearest first."""
        return [each for each in self._ranked(pose) if not is_old(each, odometer)]

    def touch(self, keyframe: Keyframe) -> None:
        if not keyframe.is_earlier:
            self.own.remove(keyframe)
            self.own.append(keyframe)

    def is_lost(self, world: CoordinateFrame) -> bool:
        """Whether an earlier visit's places are known, and none of them in this world."""
        return bool(self._earlier) and all(each.pose.world != world for each in self._earlier)

    def recognize(self, latest: Keyframe) -> MapCorrection | None:
        """Tries one of another world, or from before a loop: likely ones first, in time all."""
        others = [each for each in self._all if _may_show(each, latest)]
        if not others:
            return None

        def promise(keyframe: Keyframe) -> float:
            similarity = 1 + keyframe.image.thumbnail @ latest.image.thumbnail
            return similarity**KEYFRAMES.similarity_power / (1 + keyframe.tries)

        keyframe = max(others, key=promise)
        keyframe.tries += 1
        motion = relocalize(latest.image, keyframe.image)
        if motion is None:
            return None
        for each in others:
            each.tries = 0
        known = Pose(keyframe.pose.matrix @ motion, keyframe.pose.world)
        if known.world != latest.pose.world:
            return MapCorrection.merging(latest.pose, known)
        closure = closing(latest, known, keyframe)
        return closure if closure.length < _most_drift(keyframe, latest) else None

    def shows_other_world(self, image: RgbdImage, world: CoordinateFrame) -> bool:
        others = [each.image for each in self._all if each.pose.world != world]
        likeliest = max(others, key=lambda each: each.thumbnail @ image.thumbnail, default=None)
        return bool(likeliest and relocalize(image, likeliest) is not None)

    def _ranked(self, pose: Pose) -> list[Keyframe]:
        own = [keyframe for keyframe in self._all if keyframe.pose.world == pose.world]
        return [own[index] for index in np.argsort(_view_distances(own, pose), kind="stable")]

    def _most_redundant(self) -> Keyframe:
        """Of a world that is long lost, or else where they lie densest: long loops still close."""
        older = self.own[: KEYFRAMES.most // 2]
        if older[0].pose.world != self.own[-1].pose.world and older[0].pose.world.is_estimated:
            return older[0]
        return min(older, key=lambda each: np.partition(_view_distances(self.own, each.pose), 1)[1])


def closing(latest: Keyframe, known: Pose, old: Keyframe) -> MapCorrection:
    """The latest image has the pose `known` by an old one."""
    moves_past = not (known.world.is_estimated or old.is_earlier)
    return MapCorrection.closing(latest.pose, known, old.odometer, latest.odometer, moves_past)


def thinned(keyframes: list[Keyframe]) -> list[Keyframe]:
    """Of the two that are most alike the older goes, until few enough are left."""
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
