"""RGB-D odometry against keyframes, by the part of the scene that stands still."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.geometry.poses import CoordinateFrame, Pose, orthonormal
from sal_ros.localization.icp import MIN_OVERLAP, Alignment, align, find_dynamic_pixels, judge
from sal_ros.localization.keyframe import Keyframe, RgbdImage, relocalize, shows_same_place
from sal_ros.localization.keyframe_store import KeyframeStore, is_old


class OdometryRules(NamedTuple):
    # An image becomes a keyframe unless the nearest one passes both of these shares.
    overlap: float = 0.65
    agreement: float = 0.75
    most_patience: float = 0.3  # by which both are lowered while much has changed
    recovery_keyframes: int = 2
    calm: float = 0.1  # the share that may have changed, without other guesses being tried
    detail_share: float = 0.5  # of that with the last image, which a keyframe must keep
    sure_detail: float = 0.6  # with which a keyframe overrules the path since
    blind_step: float = 5.0  # metres on the odometer, for the drift that a guess may bring
    blocked_share: float = 0.5  # of the view, which newcomers fill
    longest_block: float = 2.0  # seconds, after which the camera may be anywhere
    shortest_run: int = 3  # frames; a world that is lost sooner was a few bad frames, not a place
    # After losing track or guessing, a known place is looked for in each of so many frames.
    eager_frames: int = 30
    eager_tries: int = 4  # keyframes a frame meanwhile, if an earlier visit's map is to be found
    search_every: int = 5  # frames, from then on


ODOMETRY = OdometryRules()


class Estimate(NamedTuple):
    """Where an image was taken, by an earlier one."""

    pose: Pose
    reference: Keyframe
    alignment: Alignment  # of the image with the reference
    closes_loop: bool = False  # The reference is old, and `pose` is still by the path since then.


class RgbdOdometry:
    """Each frame takes `estimate`, and then `accept` or `lose_track`.

    Losing track starts a new coordinate frame, whose origin is that camera. It is merged with an
    older one when a known place comes back.
    """

    def __init__(self, world_numbers: Iterator[int], earlier: Sequence[Keyframe] = ()) -> None:
        self.latest: Keyframe | None = None
        self.dynamic_pixels: np.ndarray | None = None  # a mask of the latest surface
        self._world_numbers = world_numbers
        self.keyframes = KeyframeStore(earlier)
        self._velocity = np.eye(4)
        self._run_length = 0  # frames since track was last lost
        self._eager_frames, self._latest_time = 0, 0.0
        self._has_flow = False
        self._was_blind = False  # since the last keyframe: a step was only a guess

    def estimate(self, image: RgbdImage, step: np.ndarray | None) -> Estimate | None:
        """`step` is the 4x4 motion from this image to the last, if optical flow tells."""
        if not (last := self.latest):
            return None
        self._has_flow = step is not None
        followed = self._follow(image, last.image, step)
        if followed is None:
            return self._recover(image, last)
        guess = Pose(orthonormal(last.pose.matrix @ followed.motion), last.pose.world)
        for keyframe in self.keyframes.nearest(guess, last.odometer):
            if clear := self.keyframes.clear_one(keyframe, last.odometer):
                tries = (_by_keyframe(image, clear, each.matrix) for each in (guess, clear.pose))
                estimate = max(tries, key=lambda each: each.alignment.merit)
                if estimate.alignment.holds and estimate.alignment.detail > ODOMETRY.sure_detail:
                    return estimate
            estimate = _by_keyframe(image, keyframe, guess.matrix)
            if estimate.alignment.changed > ODOMETRY.calm:  # The flow may have followed a shadow.
                others = (_by_keyframe(image, keyframe, each) for each in self._guesses(last))
                estimate = max([estimate, *others], key=lambda each: each.alignment.merit)
            if not is_old(keyframe, last.odometer):
                alignment = estimate.alignment
                if alignment.holds and alignment.detail >= ODOMETRY.detail_share * followed.detail:
                    return estimate
            elif shows_same_place(estimate.alignment):
                return estimate._replace(pose=guess, closes_loop=True)
        return Estimate(guess, last, followed)

    def is_blocked(self, image: RgbdImage, time: float) -> bool:
        """For an image without an estimate: whether something has come before the last view."""
        if not self.latest or time - self._latest_time > ODOMETRY.longest_block:
            return False
        before = [*self.keyframes.recent(self.latest.pose, self.latest.odometer), self.latest][0]
        motion = before.pose.inverse @ self.latest.pose.matrix
        hidden = find_dynamic_pixels(image.surface, before.image.surface, motion).mask
        is_filled = (hidden | (image.surface.points[..., 2] == 0)).mean() > ODOMETRY.blocked_share
        return is_filled and not self.keyframes.shows_other_world(image, self.latest.pose.world)

    def accept(self, image: RgbdImage, pose: Pose, estimate: Estimate | None, time: float) -> None:
        """`pose` is the estimate's, or a given one."""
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
            is_new = reference not in self.keyframes or _shows_more(alignment)
            self._was_blind |= (alignment.is_blind or not self._has_flow) and pose is estimate.pose
            if is_new and self._was_blind:
                odometer, self._eager_frames = odometer + ODOMETRY.blind_step, ODOMETRY.eager_frames
        elif last and pose.world == last.pose.world:
            odometer += last.pose.distance_to(pose)
        hidden = 0.0 if self.dynamic_pixels is None else float(self.dynamic_pixels.mean())
        self.latest, self._latest_time = Keyframe(image, pose, odometer, hidden), time
        self._run_length += 1
        if is_new:
            self.keyframes.add(dataclasses.replace(self.latest))
            self._was_blind = False
        elif estimate:
            self.keyframes.touch(estimate.reference)

    def lose_track(self, image: RgbdImage, time: float) -> None:
        lost = self.latest and self.latest.pose.world
        if lost and lost.is_estimated and self._run_length < ODOMETRY.shortest_run:
            self.keyframes.forget(lost)
        self._run_length, self._eager_frames = 0, ODOMETRY.eager_frames
        world = CoordinateFrame.estimated(next(self._world_numbers))
        self.accept(image, Pose(np.eye(4), world), None, time)

    def recognize_place(self) -> MapCorrection | None:
        assert self.latest
        self._eager_frames = max(self._eager_frames - 1, 0)
        is_due = self._eager_frames or self._run_length % ODOMETRY.search_every == 0
        tries = int(is_due)
        if self.keyframes.is_lost(self.latest.pose.world):
            tries = ODOMETRY.eager_tries if self._eager_frames else 1
        closures = (self.keyframes.recognize(self.latest) for _ in range(tries))
        return next(filter(None, closures), None)

    def correct(self, correction: MapCorrection) -> None:
        self.keyframes.correct(correction)
        if self.latest:
            self.latest.correct(correction)
        if correction.world != correction.target:
            self._run_length += ODOMETRY.shortest_run

    def _follow(
        self, image: RgbdImage, last: RgbdImage, step: np.ndarray | None
    ) -> Alignment | None:
        """Where things move, each guess may fit something: the largest part of the scene wins."""
        holding: list[Alignment] = []
        for guess in [*([] if step is None else [step]), self._velocity, np.eye(4)]:
            alignment = align(image.surface, last.surface, guess)
            is_plain = alignment.changed < ODOMETRY.calm and not alignment.is_blind
            if alignment.holds and is_plain and not holding:
                return alignment
            holding += [alignment] * alignment.holds
        if holding:
            return max(holding, key=lambda each: each.merit)
        if step is not None:
            unaided = judge(image.surface, last.surface, step)
            if unaided.overlap < MIN_OVERLAP:  # too little depth to bear it out or to refute it
                return unaided
        return None

    def _guesses(self, last: Keyframe) -> tuple[np.ndarray, np.ndarray]:
        return last.pose.matrix @ self._velocity, last.pose.matrix

    def _recover(self, image: RgbdImage, last: Keyframe) -> Estimate | None:
        """The last image may have shown little but a passer-by, or the camera may have leapt."""
        recent = self.keyframes.recent(last.pose, last.odometer)[: ODOMETRY.recovery_keyframes]
        guesses = self._guesses(last)
        tries = [_by_keyframe(image, keyframe, guess) for keyframe in recent for guess in guesses]
        for keyframe in [] if any(each.alignment.holds for each in tries) else [last, *recent[:1]]:
            if (motion := relocalize(image, keyframe.image)) is not None:
                tries.append(_by_keyframe(image, keyframe, keyframe.pose.matrix @ motion))
        holding = [each for each in tries if each.alignment.holds]
        return max(holding, key=lambda each: each.alignment.merit, default=None)


def _by_keyframe(image: RgbdImage, keyframe: Keyframe, guess: np.ndarray) -> Estimate:
    alignment = align(image.surface, keyframe.image.surface, keyframe.pose.inverse @ guess)
    matrix = orthonormal(keyframe.pose.matrix @ alignment.motion)
    return Estimate(Pose(matrix, keyframe.pose.world), keyframe, alignment)


def _shows_more(alignment: Alignment) -> bool:
    """While something passes, a keyframe with its hole had better wait."""
    patience = 1 - min(alignment.changed, ODOMETRY.most_patience)
    return (
        alignment.overlap < ODOMETRY.overlap * patience
        or alignment.agreement < ODOMETRY.agreement * patience
    )
