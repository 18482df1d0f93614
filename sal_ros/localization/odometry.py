"""Estimates camera poses by RGB-D odometry against keyframes, using the static scene."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.data.stamps import Moment
from sal_ros.geometry.map_correction import Discrepancy, Recognition
from sal_ros.geometry.poses import CoordinateFrame, Pose, orthonormal
from sal_ros.localization.icp import (
    MIN_OVERLAP,
    UNCONSTRAINED_DEGENERACY,
    Alignment,
    align,
    evaluate_motion,
    find_dynamic_pixels,
)
from sal_ros.localization.keyframe_search import KeyframeSearch, PosedImage
from sal_ros.localization.pruning import drop_surplus_world, drop_world
from sal_ros.localization.rgbd_image import RgbdImage, relocalize, shows_same_place


class OdometryRules(NamedTuple):
    """Thresholds for RGB-D odometry."""

    # An image becomes a keyframe unless the nearest one passes both of these shares.
    overlap: float = 0.65
    agreement: float = 0.75
    # It also becomes one this share of its depth away, as all may stay in view on the way ahead.
    most_shift: float = 0.3
    most_leniency: float = 0.3  # the largest share by which change lowers `overlap` and `agreement`
    # The recent keyframes that are tried when the last image does not align.
    recovery_keyframes: int = 2
    most_changed: float = 0.1  # the changed share above which other initial guesses are tried
    # The share of the detail with the last image that a keyframe must reach.
    detail_share: float = 0.5
    sure_detail: float = 0.6  # the detail from which an alignment is accepted without a rival
    # ICP's damping keeps a share of a guess's error, so it runs again after a larger correction.
    close_guess: float = 0.02  # metres plus radians
    most_runs: int = 3
    # Metres added to an edge for the drift that a guessed step may bring.
    guessed_step: float = 5.0
    blocked_share: float = 0.5  # the share of dynamic or missing pixels that makes a view blocked
    longest_block: float = 2.0  # seconds, after which the camera may be anywhere
    # A coordinate frame that is lost within fewer frames than this is discarded.
    shortest_run: int = 3
    # After losing track or guessing a step, place recognition runs in each of this many frames.
    eager_frames: int = 30
    # Keyframes tried in each eager frame while an earlier visit's map is not yet found.
    eager_tries: int = 4
    search_every: int = 5  # frames between attempts at place recognition after the eager frames


ODOMETRY = OdometryRules()


class Estimate(NamedTuple):
    """An image's pose, estimated by aligning it with a reference keyframe."""

    pose: Pose
    reference: PosedImage
    alignment: Alignment  # the alignment of the image with the reference
    # True if the reference is old. `pose` then still includes the drift since.
    closes_loop: bool = False


class RgbdOdometry:
    """Tracks one camera. A frame takes `predict` or `estimate`, then `accept` or `lose_track`.

    Losing track starts a new coordinate frame, whose origin is the camera at that moment. It is
    merged with an older one when a known place is recognised.
    """

    def __init__(self, world_numbers: Iterator[int], keyframes: KeyframeSearch) -> None:
        self.latest: PosedImage | None = None  # Its `keyframe` is set if it has become one.
        self.dynamic_pixels: np.ndarray | None = None  # a mask over the latest surface
        self.keyframes, self._world_numbers = keyframes, world_numbers
        self.speed = 0.0  # metres per second in the last step, turns included
        self._velocity = np.eye(4)
        self._run_length = 0  # frames since track was last lost
        self._eager_frames, self.latest_time = 0, 0.0
        self._is_step_measured = False
        self._has_guessed = False  # True if a step since the last keyframe was only a guess.

    def predict(self, image: RgbdImage) -> Estimate | None:
        """Return the pose that constant velocity and ICP give, if the image clearly fits there.

        That holds for most frames, and spares them the tracking of corners that `estimate` needs.
        """
        if not (last := self.latest):
            return None
        guess = Pose(last.pose.matrix @ self._velocity, last.pose.world)
        keyframe = next(iter(self.keyframes.nearest(guess)), None)
        if not keyframe or self.keyframes.is_old(keyframe.keyframe):
            return None
        degeneracy = max(image.surface.degeneracy, keyframe.image.surface.degeneracy)
        if degeneracy > UNCONSTRAINED_DEGENERACY:
            return None  # Along a wall, ICP would keep the guess's error.
        for _ in range(ODOMETRY.most_runs):
            estimate = _by_keyframe(image, keyframe, guess.matrix)
            if estimate.pose.distance_to(guess) <= ODOMETRY.close_guess:
                break
            guess = estimate.pose
        fit, self._is_step_measured = estimate.alignment, True
        is_sure = fit.detail > ODOMETRY.sure_detail and fit.changed < ODOMETRY.most_changed
        return estimate if is_sure and fit.is_valid else None

    def estimate(self, image: RgbdImage, step: np.ndarray | None) -> Estimate | None:
        """Return the image's estimated pose, or None if it aligns with nothing known.

        `step` is the 4x4 motion from this image to the last by optical flow, or None if unknown.
        """
        if not (last := self.latest):
            return None
        self._is_step_measured = step is not None
        followed = self._follow(image, last.image, step)
        if followed is None:
            return self._recover(image, last)
        guess = Pose(orthonormal(last.pose.matrix @ followed.motion), last.pose.world)
        for keyframe in self.keyframes.nearest(guess):
            if other := self.keyframes.replacement_for(keyframe):
                tries = (_by_keyframe(image, other, each.matrix) for each in (guess, other.pose))
                estimate = max(tries, key=lambda each: each.alignment.score)
                if estimate.alignment.is_valid and estimate.alignment.detail > ODOMETRY.sure_detail:
                    return estimate
            estimate = _by_keyframe(image, keyframe, guess.matrix)
            if estimate.alignment.changed > ODOMETRY.most_changed:
                # The flow may have followed a shadow.
                others = (_by_keyframe(image, keyframe, each) for each in self._guesses(last))
                estimate = max([estimate, *others], key=lambda each: each.alignment.score)
            if not self.keyframes.is_old(keyframe.keyframe):
                alignment = estimate.alignment
                if (
                    alignment.is_valid
                    and alignment.detail >= ODOMETRY.detail_share * followed.detail
                ):
                    return estimate
            elif shows_same_place(estimate.alignment):
                return estimate._replace(pose=guess, closes_loop=True)
        return Estimate(guess, last._replace(keyframe=None), followed)

    def is_blocked(self, image: RgbdImage, time: float) -> bool:
        """Return whether an image has no estimate because something briefly blocks the view."""
        if not self.latest or time - self.latest_time > ODOMETRY.longest_block:
            return False
        before = [*self.keyframes.recent(self.latest.pose, 1), self.latest][0]
        motion = before.pose.inverse @ self.latest.pose.matrix
        hidden = find_dynamic_pixels(image.surface, before.image.surface, motion).mask
        is_filled = (hidden | (image.surface.points[..., 2] == 0)).mean() > ODOMETRY.blocked_share
        return is_filled and not self.keyframes.shows_other_world(image, self.latest.pose.world)

    def accept(
        self, image: RgbdImage, pose: Pose, estimate: Estimate | None, now: Moment, camera_name: str
    ) -> None:
        """Make the image the latest, at an estimated or given pose, and a keyframe if it is new."""
        last, reference, is_new = self.latest, None, True
        self.dynamic_pixels, self._velocity, self.speed = None, np.eye(4), 0.0
        if last and pose.world == last.pose.world:
            self.speed = last.pose.distance_to(pose) / max(now.time - self.latest_time, 1e-3)
        if last and estimate and pose.world == last.pose.world:
            reference, alignment = estimate.reference.keyframe, estimate.alignment
            dynamic_pixels = find_dynamic_pixels(
                image.surface, estimate.reference.image.surface, alignment.motion
            )
            if dynamic_pixels.mask.any():
                image = dataclasses.replace(image, surface=image.surface.without(dynamic_pixels))
            self.dynamic_pixels = dynamic_pixels.mask
            self._velocity = last.pose.inverse @ pose.matrix
            is_new = not reference or _needs_keyframe(alignment, image)
            is_guess = alignment.is_unconstrained or not self._is_step_measured
            self._has_guessed |= is_guess and pose is estimate.pose
            if reference and not estimate.closes_loop:
                self.keyframes.current = reference.id
        self.latest, self.latest_time = PosedImage(image, pose), now.time
        self._run_length += 1
        if is_new:
            self.latest = self.latest._replace(keyframe=self._add_keyframe(now, camera_name))

    def lose_track(self, image: RgbdImage, now: Moment, camera_name: str) -> None:
        """Start a new coordinate frame whose origin is this image's camera."""
        lost, graph = self.latest and self.latest.pose.world, self.keyframes.graph
        if lost and lost.is_estimated and self._run_length < ODOMETRY.shortest_run:
            drop_world(graph, lost)
        drop_surplus_world(graph, self.keyframes.path)
        self._run_length, self._eager_frames = 0, ODOMETRY.eager_frames
        world = CoordinateFrame.estimated(next(self._world_numbers))
        self.accept(image, Pose(np.eye(4), world), None, now, camera_name)

    @property
    def is_search_due(self) -> bool:
        """True if this frame should look for known places."""
        return bool(self._eager_frames) or self._run_length % ODOMETRY.search_every == 0

    def recognize_place(self) -> Recognition | None:
        """Run place recognition if it is due, and return a known place that the image shows."""
        assert self.latest
        self._eager_frames = max(self._eager_frames - 1, 0)
        tries = int(self.is_search_due)
        if self.keyframes.is_lost(self.latest.pose.world):
            is_eager = self._eager_frames or self._run_length < ODOMETRY.eager_frames
            tries = ODOMETRY.eager_tries if is_eager else 1
        found = (self.keyframes.recognize(self.latest) for _ in range(tries))
        return next(filter(None, found), None)

    def move(self, discrepancy: Discrepancy) -> None:
        """Correct the latest pose, if it is in the coordinate frame of the assumed one."""
        assumed, actual, _ = discrepancy
        if self.latest and self.latest.pose.world == assumed.world:
            pose = Pose(discrepancy.motion @ self.latest.pose.matrix, actual.world)
            self.latest = self.latest._replace(pose=pose)
        if assumed.world != actual.world:
            self._run_length += ODOMETRY.shortest_run

    def _add_keyframe(self, now: Moment, camera_name: str) -> Keyframe:
        assert self.latest
        slack = ODOMETRY.guessed_step * self._has_guessed
        keyframe = self.keyframes.add(self.latest.pose, now, camera_name, slack)
        self.keyframes.keep(keyframe.id, self.latest.image)
        if self.dynamic_pixels is not None:
            keyframe.dynamic_share = float(self.dynamic_pixels.mean())
        if self._has_guessed:
            self._has_guessed, self._eager_frames = False, ODOMETRY.eager_frames
        return keyframe

    def _follow(
        self, image: RgbdImage, last: RgbdImage, step: np.ndarray | None
    ) -> Alignment | None:
        """Align with the last image from several guesses. The largest part of the scene wins."""
        valid: list[Alignment] = []
        for guess in [*([] if step is None else [step]), self._velocity, np.eye(4)]:
            alignment = align(image.surface, last.surface, guess)
            is_reliable = (
                alignment.changed < ODOMETRY.most_changed and not alignment.is_unconstrained
            )
            if alignment.is_valid and is_reliable and not valid:
                return alignment
            valid += [alignment] * alignment.is_valid
        if valid:
            return max(valid, key=lambda each: each.score)
        if step is not None:
            by_flow = evaluate_motion(image.surface, last.surface, step)
            # The depth is too scarce to confirm or refute the flow.
            if by_flow.overlap < MIN_OVERLAP:
                return by_flow
        return None

    def _guesses(self, last: PosedImage) -> tuple[np.ndarray, np.ndarray]:
        return last.pose.matrix @ self._velocity, last.pose.matrix

    def _recover(self, image: RgbdImage, last: PosedImage) -> Estimate | None:
        """Align with recent keyframes, in case the last view was blocked or the camera leapt."""
        recent = self.keyframes.recent(last.pose, ODOMETRY.recovery_keyframes)
        guesses = self._guesses(last)
        tries = [_by_keyframe(image, keyframe, guess) for keyframe in recent for guess in guesses]
        for keyframe in (
            []
            if any(each.alignment.is_valid for each in tries)
            else [last._replace(keyframe=None), *recent[:1]]
        ):
            if (motion := relocalize(image, keyframe.image)) is not None:
                tries.append(_by_keyframe(image, keyframe, keyframe.pose.matrix @ motion))
        valid = [each for each in tries if each.alignment.is_valid]
        return max(valid, key=lambda each: each.alignment.score, default=None)


def _by_keyframe(image: RgbdImage, keyframe: PosedImage, guess: np.ndarray) -> Estimate:
    alignment = align(image.surface, keyframe.image.surface, keyframe.pose.inverse @ guess)
    matrix = orthonormal(keyframe.pose.matrix @ alignment.motion)
    return Estimate(Pose(matrix, keyframe.pose.world), keyframe, alignment)


def _needs_keyframe(alignment: Alignment, image: RgbdImage) -> bool:
    """Return whether an image should become a keyframe, which is rarer while something passes."""
    strictness = 1 - min(alignment.changed, ODOMETRY.most_leniency)
    depths = image.surface.points[..., 2]
    mean_depth = depths.sum() / max(np.count_nonzero(depths), 1)
    return bool(
        np.linalg.norm(alignment.motion[:3, 3]) > ODOMETRY.most_shift * mean_depth
        or alignment.overlap < ODOMETRY.overlap * strictness
        or alignment.agreement < ODOMETRY.agreement * strictness
    )
