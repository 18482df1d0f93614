"""RGB-D odometry against keyframes, so that drift stops where the camera has been before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.coordinates import CoordinateFrame, FrameMerge, Pose
from sal_ros.odometry.icp import Alignment, align
from sal_ros.odometry.keyframe import Keyframe, RgbdImage, relocalize


class KeyframeRules(NamedTuple):
    most: int = 120  # bounds the memory; the least recently used goes first
    # An image becomes a keyframe unless the nearest one passes both of these shares.
    overlap: float = 0.65
    agreement: float = 0.75
    look_ahead: float = 1.0  # metres; two views are alike if they start and end near each other
    shortest_run: int = 3  # frames; a world that is lost sooner was a few bad frames, not a place
    similarity_power: int = 4  # how strongly relocalisation prefers keyframes that look alike


KEYFRAMES = KeyframeRules()


class RgbdOdometry:
    """Poses in a coordinate frame whose origin is its first camera.

    Losing track starts a new one, which is merged with an older when a known place comes back.
    """

    def __init__(self, world_numbers: Iterator[int]) -> None:
        self._world_numbers = world_numbers
        self._keyframes: list[Keyframe] = []  # the least recently used first
        self._latest: Keyframe | None = None
        self._velocity = np.eye(4)
        self._run_length = 0  # frames since track was last lost

    def locate(self, image: RgbdImage, step: np.ndarray | None) -> tuple[Pose, FrameMerge | None]:
        """`step` is the 4x4 motion from this image to the last, if optical flow tells."""
        last = self._latest
        motion = self._follow(image, last.image, step) if last else None
        if last is None or motion is None:
            self._latest = self._begin_world(image)
        else:
            self._velocity = motion
            self._latest = self._refine(image, Pose(last.pose.matrix @ motion, last.pose.world))
        self._run_length += 1
        if merge := self._relocalize(self._latest):
            self.merge_frames(merge)
        return self._latest.pose, merge

    def merge_frames(self, merge: FrameMerge) -> None:
        for keyframe in [*self._keyframes, self._latest]:
            if keyframe:
                keyframe.pose = merge.applied_to(keyframe.pose)
        self._run_length += KEYFRAMES.shortest_run

    def _follow(
        self, image: RgbdImage, last: RgbdImage, step: np.ndarray | None
    ) -> np.ndarray | None:
        for guess in [self._velocity, np.eye(4)] if step is None else [step, self._velocity]:
            alignment = align(image.surface, last.surface, guess)
            if alignment.holds:
                return alignment.motion
        return step

    def _begin_world(self, image: RgbdImage) -> Keyframe:
        if self._latest and self._run_length < KEYFRAMES.shortest_run:
            lost = self._latest.pose.world
            self._keyframes = [each for each in self._keyframes if each.pose.world != lost]
        self._velocity, self._run_length = np.eye(4), 0
        world = CoordinateFrame.estimated(next(self._world_numbers))
        return self._remember(Keyframe(image, Pose(np.eye(4), world)))

    def _refine(self, image: RgbdImage, guess: Pose) -> Keyframe:
        """Correct the pose by the nearest keyframe, and add a keyframe if that is too unlike."""
        nearest = self._nearest_keyframe(guess)
        self._keyframes.remove(nearest)
        self._keyframes.append(nearest)
        alignment = align(image.surface, nearest.image.surface, nearest.pose.inverse @ guess.matrix)
        matrix = nearest.pose.matrix @ alignment.motion if alignment.holds else guess.matrix.copy()
        # Undo the rounding that a long chain of products builds up.
        left, _, right = np.linalg.svd(matrix[:3, :3])
        matrix[:3, :3] = left @ right
        located = Keyframe(image, Pose(matrix, guess.world))
        return located if _shows_nothing_new(alignment) else self._remember(located)

    def _nearest_keyframe(self, pose: Pose) -> Keyframe:
        own = [keyframe for keyframe in self._keyframes if keyframe.pose.world == pose.world]
        offsets = np.array([keyframe.pose.matrix for keyframe in own])[:, :3] - pose.matrix[:3]
        starts, ends = offsets[..., 3], offsets[..., 3] + KEYFRAMES.look_ahead * offsets[..., 2]
        return own[np.argmin(np.linalg.norm(starts, axis=1) / 2 + np.linalg.norm(ends, axis=1))]

    def _remember(self, keyframe: Keyframe) -> Keyframe:
        self._keyframes = [*self._keyframes, keyframe][-KEYFRAMES.most :]
        return keyframe

    def _relocalize(self, latest: Keyframe) -> FrameMerge | None:
        """Tries one keyframe of another world a frame: likely ones first, but in time all."""
        others = [each for each in self._keyframes if each.pose.world != latest.pose.world]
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
        between_worlds = keyframe.pose.matrix @ motion @ latest.pose.inverse
        return FrameMerge.of(latest.pose.world, keyframe.pose.world, between_worlds)


def _shows_nothing_new(alignment: Alignment) -> bool:
    return (
        alignment.holds
        and alignment.overlap > KEYFRAMES.overlap
        and alignment.agreement > KEYFRAMES.agreement
    )
