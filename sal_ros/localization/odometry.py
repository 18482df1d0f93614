"""Estimates camera poses by RGB-D odometry against keyframes, using the static scene."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose, orthonormal
from sal_ros.localization.icp import (
    MIN_OVERLAP,
    Alignment,
    align,
    evaluate_motion,
    find_dynamic_pixels,
)
from sal_ros.localization.keyframe import Keyframe, RgbdImage, relocalize, shows_same_place
from sal_ros.localization.keyframe_store import KeyframeStore, is_old


class OdometryRules(NamedTuple):
    """Thresholds for RGB-D odometry."""

    # An image becomes a keyframe unless the nearest one passes both of these shares.
    overlap: float = 0.65
    agreement: float = 0.75
    most_leniency: float = 0.3  # the largest share by which change lowers `overlap` and `agreement`
    # The recent keyframes that are tried when the last image does not align.
    recovery_keyframes: int = 2
    most_changed: float = 0.1  # the changed share above which other initial guesses are tried
    # The share of the detail with the last image that a keyframe must reach.
    detail_share: float = 0.5
    sure_detail: float = 0.6  # the detail from which a replacement keyframe is accepted at once
    # Metres added to the odometer for the drift that a guessed step may bring.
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
    reference: Keyframe
    alignment: Alignment  # the alignment of the image with the reference
    # True if the reference is old. `pose` then still includes the drift since.
    closes_loop: bool = False


class RgbdOdometry:
    """Tracks one camera. Call `estimate` for each frame, and then `accept` or `lose_track`.

    Losing track starts a new coordinate frame, whose origin is the camera at that moment. It is
    merged with an older one when a known place is recognised.
    """

    def __init__(self, world_numbers: Iterator[int], earlier: Sequence[Keyframe] = ()) -> None:
        self.latest: Keyframe | None = None
        self.dynamic_pixels: np.ndarray | None = None  # a mask over the latest surface
        self._world_numbers = world_numbers
        self.keyframes = KeyframeStore(earlier)
        self._velocity = np.eye(4)
        self._run_length = 0  # frames since track was last lost
        self._eager_frames, self._latest_time = 0, 0.0
        self._has_flow = False
        self._has_guessed = False  # True if a step since the last keyframe was only a guess.

    def estimate(self, image: RgbdImage, step: np.ndarray | None) -> Estimate | None:
        """Return the image's estimated pose, or None if it aligns with nothing known.

        `step` is the 4x4 motion from this image to the last by optical flow, or None if unknown.
        """
        if not (last := self.latest):
            return None
        self._has_flow = step is not None
        followed = self._follow(image, last.image, step)
        if followed is None:
            return self._recover(image, last)
        guess = Pose(orthonormal(last.pose.matrix @ followed.motion), last.pose.world)
        for keyframe in self.keyframes.nearest(guess, last.odometer):
            if other := self.keyframes.replacement_for(keyframe, last.odometer):
                tries = (_by_keyframe(image, other, each.matrix) for each in (guess, other.pose))
                estimate = max(tries, key=lambda each: each.alignment.score)
                if estimate.alignment.is_valid and estimate.alignment.detail > ODOMETRY.sure_detail:
                    return estimate
            estimate = _by_keyframe(image, keyframe, guess.matrix)
            if (
                estimate.alignment.changed > ODOMETRY.most_changed
            ):  # The flow may have followed a shadow.
                others = (_by_keyframe(image, keyframe, each) for each in self._guesses(last))
                estimate = max([estimate, *others], key=lambda each: each.alignment.score)
            if not is_old(keyframe, last.odometer):
                alignment = estimate.alignment
                if (
                    alignment.is_valid
                    and alignment.detail >= ODOMETRY.detail_share * followed.detail
                ):
                    return estimate
            elif shows_same_place(estimate.alignment):
                return estimate._replace(pose=guess, closes_loop=True)
        return Estimate(guess, last, followed)

    def is_blocked(self, image: RgbdImage, time: float) -> bool:
        """Return whether an image has no estimate because something briefly blocks the view."""
        if not self.latest or time - self._latest_time > ODOMETRY.longest_block:
            return False
        before = [*self.keyframes.recent(self.latest.pose, self.latest.odometer), self.latest][0]
        motion = before.pose.inverse @ self.latest.pose.matrix
        hidden = find_dynamic_pixels(image.surface, before.image.surface, motion).mask
        is_filled = (hidden | (image.surface.points[..., 2] == 0)).mean() > ODOMETRY.blocked_share
        return is_filled and not self.keyframes.shows_other_world(image, self.latest.pose.world)

    def accept(self, image: RgbdImage, pose: Pose, estimate: Estimate | None, time: float) -> None:
        """Make the image the latest, at an estimated or given pose, and a keyframe if it is new."""
        last, odometer, is_new = self.latest, self.latest.odometer if self.latest else 0.0, True
        self.dynamic_pixels, self._velocity = None, np.eye(4)
        if last and estimate and pose.world == last.pose.world:
            reference, alignment = estimate.reference, estimate.alignment
            dynamic_pixels = find_dynamic_pixels(
                image.surface, reference.image.surface, alignment.motion
            )
            if dynamic_pixels.mask.any():
                image = dataclasses.replace(image, surface=image.surface.without(dynamic_pixels))
            self.dynamic_pixels = dynamic_pixels.mask
            self._velocity = last.pose.inverse @ pose.matrix
            odometer = max(odometer, reference.odometer + reference.pose.distance_to(pose))
            is_new = reference not in self.keyframes or _needs_keyframe(alignment)
            self._has_guessed |= (
                alignment.is_unconstrained or not self._has_flow
            ) and pose is estimate.pose
            if is_new and self._has_guessed:
                odometer, self._eager_frames = (
                    odometer + ODOMETRY.guessed_step,
                    ODOMETRY.eager_frames,
                )
        elif last and pose.world == last.pose.world:
            odometer += last.pose.distance_to(pose)
        hidden = 0.0 if self.dynamic_pixels is None else float(self.dynamic_pixels.mean())
        self.latest, self._latest_time = Keyframe(image, pose, odometer, hidden), time
        self._run_length += 1
        if is_new:
            self.keyframes.add(dataclasses.replace(self.latest))
            self._has_guessed = False
        elif estimate:
            self.keyframes.touch(estimate.reference)

    def lose_track(self, image: RgbdImage, time: float) -> None:
        """Start a new coordinate frame whose origin is this image's camera."""
        lost = self.latest and self.latest.pose.world
        if lost and lost.is_estimated and self._run_length < ODOMETRY.shortest_run:
            self.keyframes.forget(lost)
        self._run_length, self._eager_frames = 0, ODOMETRY.eager_frames
        world = CoordinateFrame.estimated(next(self._world_numbers))
        self.accept(image, Pose(np.eye(4), world), None, time)

    def recognize_place(self) -> MapCorrection | None:
        """Run place recognition if it is due, and return the correction for a known place."""
        assert self.latest
        self._eager_frames = max(self._eager_frames - 1, 0)
        is_due = self._eager_frames or self._run_length % ODOMETRY.search_every == 0
        tries = int(is_due)
        if self.keyframes.is_lost(self.latest.pose.world):
            tries = ODOMETRY.eager_tries if self._eager_frames else 1
        closures = (self.keyframes.recognize(self.latest) for _ in range(tries))
        return next(filter(None, closures), None)

    def correct(self, correction: MapCorrection) -> None:
        """Apply a map correction to the keyframes and the latest pose."""
        self.keyframes.correct(correction)
        if self.latest:
            self.latest.correct(correction)
        if correction.world != correction.target:
            self._run_length += ODOMETRY.shortest_run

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

    def _guesses(self, last: Keyframe) -> tuple[np.ndarray, np.ndarray]:
        return last.pose.matrix @ self._velocity, last.pose.matrix

    def _recover(self, image: RgbdImage, last: Keyframe) -> Estimate | None:
        """Align with recent keyframes, in case the last view was blocked or the camera leapt."""
        recent = self.keyframes.recent(last.pose, last.odometer)[: ODOMETRY.recovery_keyframes]
        guesses = self._guesses(last)
        tries = [_by_keyframe(image, keyframe, guess) for keyframe in recent for guess in guesses]
        for keyframe in (
            [] if any(each.alignment.is_valid for each in tries) else [last, *recent[:1]]
        ):
            if (motion := relocalize(image, keyframe.image)) is not None:
                tries.append(_by_keyframe(image, keyframe, keyframe.pose.matrix @ motion))
        valid = [each for each in tries if each.alignment.is_valid]
        return max(valid, key=lambda each: each.alignment.score, default=None)


def _by_keyframe(image: RgbdImage, keyframe: Keyframe, guess: np.ndarray) -> Estimate:
    alignment = align(image.surface, keyframe.image.surface, keyframe.pose.inverse @ guess)
    matrix = orthonormal(keyframe.pose.matrix @ alignment.motion)
    return Estimate(Pose(matrix, keyframe.pose.world), keyframe, alignment)


def _needs_keyframe(alignment: Alignment) -> bool:
    """Return whether an image should become a keyframe, which is rarer while something passes."""
    strictness = 1 - min(alignment.changed, ODOMETRY.most_leniency)
    return (
        alignment.overlap < ODOMETRY.overlap * strictness
        or alignment.agreement < ODOMETRY.agreement * strictness
    )
