"""Visual odometry from colour alone: a sliding window of views that are adjusted together."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.feature_tracking import solve_pnp
from sal_ros.geometry.features import Features
from sal_ros.geometry.poses import moved_poses, orthonormal, scale_of
from sal_ros.localization.visual.bundle_adjustment import (
    FIXED,
    Landmarks,
    Observations,
    Priors,
    Solution,
    adjust,
)


class WindowRules(NamedTuple):
    """Parameters of the sliding window. A weight is one over a variance."""

    views: int = 10
    matched_views: int = 3  # the newest, with which a new image is matched
    spacing: float = 0.08  # radians by which features move between two views that are kept
    rounds: int = 4  # of bundle adjustment for each image
    inlier_error: float = 3.0  # cells
    fewest_inliers: int = 15
    # With this share of the matches explained by the known depths, no other start is tried.
    sure_share: float = 0.7
    measured_weight: float = 30.0  # from which a depth counts as measured, to about a fifth
    most_prior_weight: float = 1000.0  # of a depth from views that have left, whose poses erred
    given_weight: float = 1e5  # of a given pose, which errs by some millimetres and milliradians
    zoom_weight: float = 100.0  # of the usual focal length
    zoom_learning: float = 0.02  # the share of a window's knowledge of it that one view passes on


WINDOW = WindowRules()
USUAL_DEPTH = 2.0  # The first image's scene is taken to be so far away, which sets the unit.


@dataclass(eq=False)
class View:
    """One image in the window. Its arrays have a row for each feature."""

    features: Features
    rays: np.ndarray  # Nx2, as in `Observations`
    pose: np.ndarray
    given: np.ndarray | None  # the device's own pose
    ids: np.ndarray  # of the landmarks
    inverse_depths: np.ndarray
    priors: np.ndarray
    prior_weights: np.ndarray
    weights: np.ndarray  # of the inverse depths; 0 for a feature that no other view has
    keyframe: Keyframe | None = None

    @property
    def is_measured(self) -> np.ndarray:
        """A mask of the features whose depths parallax has shown."""
        return self.weights >= WINDOW.measured_weight

    @property
    def is_telling(self) -> np.ndarray:
        """A mask of the features with the best known depths: the measured ones, if they suffice."""
        for mask in (self.is_measured, self.weights > 0):
            if mask.sum() >= WINDOW.fewest_inliers:
                return mask
        return np.ones(len(self.ids), bool)

    @property
    def depth(self) -> float:
        """The scene's median depth."""
        known = self.inverse_depths[self.is_telling]
        return 1 / float(np.median(known)) if len(known) else USUAL_DEPTH


class _Bundle(NamedTuple):
    """The window as a problem for `adjust`, and the way back to the views' features."""

    landmarks: Landmarks
    seen: Observations
    inverse_depths: np.ndarray
    rows: np.ndarray  # each observation's row among the features of all views
    host_rows: np.ndarray  # each landmark's


class SlidingWindow:
    """Follows one camera. `camera` has the intrinsics in cells, which may be only a guess."""

    def __init__(self, camera: Camera, is_calibrated: bool) -> None:
        self.views: list[View] = []
        self._camera, self._zoom, self._prior_zoom = camera, 1.0, 1.0
        self._zoom_weight = FIXED if is_calibrated else WINDOW.zoom_weight
        self._next_id = 0

    @property
    def camera(self) -> Camera:
        """The intrinsics, with the focal length as it is estimated by now."""
        camera, zoom = self._camera, self._zoom
        return dataclasses.replace(camera, fx=zoom * camera.fx, fy=zoom * camera.fy)

    def points(self, view: View) -> np.ndarray:
        """Return a view's Nx3 landmarks in its own frame."""
        rays = np.column_stack([view.rays / self._zoom, np.ones(len(view.rays))])
        return rays / view.inverse_depths[:, None]

    def begin(self, features: Features, given: np.ndarray | None) -> None:
        """Start afresh, at the given pose or at the origin."""
        self.views = [self._new_view(features, given)]

    def add(self, features: Features, given: np.ndarray | None) -> list[View] | None:
        """Add the next image, and return the views that have left; None if it fits nothing."""
        new = self._new_view(features, given)
        points, is_linked = self._link(new)
        if is_linked.sum() < WINDOW.fewest_inliers:
            return None
        views = [*self.views, new]
        bundle, fits = _bundle_of(views), []
        is_new = bundle.seen.views == len(self.views)
        for pose in self._guesses(new, points, is_linked):
            fit = self._adjusted(views, pose, bundle)
            fits.append((np.minimum(fit.errors[is_new] / WINDOW.inlier_error, 1).sum(), fit))
        best = min(fits, key=lambda each: each[0])[1] if fits else None
        if not best or (best.errors[is_new] < WINDOW.inlier_error).sum() < WINDOW.fewest_inliers:
            return None
        self._accept(views, bundle, best)
        return self._slide(best)

    def move(self, similarity: np.ndarray) -> None:
        """Move and scale the whole window by a 4x4 similarity of the world."""
        scale = scale_of(similarity)
        for view in self.views:
            view.pose = orthonormal(moved_poses(similarity, view.pose))
            view.inverse_depths, view.priors = view.inverse_depths / scale, view.priors / scale

    def _new_view(self, features: Features, given: np.ndarray | None) -> View:
        count, rays = len(features.cells), self._camera.rays(features.cells)[:, :2].copy()
        pose, usual = np.eye(4) if given is None else given, np.full(count, 1 / USUAL_DEPTH)
        weights = np.ones(count), np.zeros(count)
        return View(features, rays, pose, given, self._new_ids(count), usual, usual, *weights)

    def _new_ids(self, count: int) -> np.ndarray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def _link(self, new: View) -> tuple[np.ndarray, np.ndarray]:
        """Give a view's features the ids that they match. Return their world points and a mask."""
        points, is_linked = np.zeros((len(new.ids), 3)), np.zeros(len(new.ids), bool)
        for view in itertools.islice(reversed(self.views), WINDOW.matched_views):
            ours, theirs = new.features.matches(view.features)
            is_free = ~is_linked[ours] & ~np.isin(view.ids[theirs], new.ids)
            ours, theirs = ours[is_free], theirs[is_free]
            new.ids[ours], is_linked[ours] = view.ids[theirs], True
            points[ours] = transform(view.pose, self.points(view)[theirs])
        return points, is_linked

    def _guesses(
        self, new: View, points: np.ndarray, is_linked: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Yield poses to start from: by the known depths, and if those fit poorly, without them."""
        if new.given is not None:
            yield new.given
            return
        last, tolerance = self.views[-1], WINDOW.inlier_error / self.camera.fx
        rays, local = new.rays / self._zoom, transform(np.linalg.inv(last.pose), points[is_linked])
        motion, inliers = solve_pnp(local, rays[is_linked], tolerance, 100, cv2.SOLVEPNP_AP3P)
        if len(inliers):
            yield last.pose @ np.linalg.inv(motion)
        _, ours, theirs = np.intersect1d(new.ids, last.ids, return_indices=True)
        if len(inliers) < WINDOW.sure_share * is_linked.sum():
            for motion in _by_epipoles(self.points(last)[theirs], rays[ours], tolerance / 2):
                yield last.pose @ np.linalg.inv(motion)

    def _adjusted(self, views: list[View], pose: np.ndarray, bundle: _Bundle) -> Solution:
        poses = np.array([*(each.pose for each in views[:-1]), pose])
        givens = np.array([each.pose if each.given is None else each.given for each in views])
        weights = np.array([WINDOW.given_weight * (each.given is not None) for each in views])
        weights[0] = weights[0] or FIXED
        priors = Priors(givens, weights, self._prior_zoom, self._zoom_weight)
        start = Solution(poses, bundle.inverse_depths, self._zoom)
        return adjust(start, bundle.landmarks, bundle.seen, priors, self._camera.fx, WINDOW.rounds)

    def _accept(self, views: list[View], bundle: _Bundle, fit: Solution) -> None:
        """Write a solution into the views. A feature that misses its landmark becomes a new one."""
        self.views, self._zoom = views, fit.zoom
        landmarks, is_inlier = bundle.landmarks, fit.errors < WINDOW.inlier_error
        ids = np.concatenate([each.ids for each in views])
        ids[bundle.rows[~is_inlier]] = self._new_ids(int((~is_inlier).sum()))
        hosts = fit.poses[landmarks.hosts]
        rays = np.column_stack([landmarks.rays / fit.zoom, np.ones(len(hosts))])
        offsets = np.einsum("nij,nj->ni", hosts[:, :3, :3], rays / fit.inverse_depths[:, None])
        owners = np.full(len(ids), -1)
        owners[bundle.rows[is_inlier]] = kept = bundle.seen.landmarks[is_inlier]
        owners[bundle.host_rows[kept]] = kept
        points, weights = hosts[:, :3, 3] + offsets, fit.weights + landmarks.prior_weights - 1
        ends = np.cumsum([len(each.ids) for each in views])[:-1]
        parts = zip(views, fit.poses, np.split(ids, ends), np.split(owners, ends), strict=True)
        for view, pose, own_ids, owner in parts:
            view.pose, view.ids, is_shared = pose, own_ids, owner >= 0
            depths = (points[owner] - pose[:3, 3]) @ pose[:3, 2]
            view.inverse_depths = np.where(is_shared, 1 / depths.clip(1e-3), view.inverse_depths)
            view.weights = np.where(is_shared, weights[owner] + 1e-6, view.weights)
        new = views[-1]
        new.priors = np.full(len(new.ids), 1 / new.depth)
        new.inverse_depths = np.where(new.weights > 0, new.inverse_depths, new.priors)
        for view in views:  # A guess that parallax has outdated would bias the scale.
            is_outdated = view.is_measured & (view.prior_weights == 1)
            view.priors = np.where(is_outdated, view.inverse_depths, view.priors)

    def _slide(self, fit: Solution) -> list[View]:
        """Drop the last view but one if it adds little to the one before it, or else the oldest."""
        if len(self.views) < 3:
            return []
        before, last = self.views[-3:-1]
        _, ours, theirs = np.intersect1d(last.ids, before.ids, return_indices=True)
        shifts = np.linalg.norm(last.rays[ours] - before.rays[theirs], axis=1)
        is_alike = 3 * len(ours) > len(last.ids) and np.median(shifts) < WINDOW.spacing * self._zoom
        if is_alike and not last.keyframe:
            return [self.views.pop(-2)]
        self._zoom_weight += WINDOW.zoom_learning * max(fit.zoom_weight - self._zoom_weight, 0)
        self._prior_zoom = self._zoom
        if len(self.views) <= WINDOW.views:
            return []
        oldest = self.views.pop(0)
        # What the oldest view has helped to measure lives on as a prior, which keeps the scale.
        for view in self.views:
            is_known = np.isin(view.ids, oldest.ids) & view.is_measured
            view.priors = np.where(is_known, view.inverse_depths, view.priors)
            view.prior_weights[is_known] = view.weights[is_known].clip(1, WINDOW.most_prior_weight)
        return [oldest]


def _bundle_of(views: list[View]) -> _Bundle:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(each, name) for each in views])

    owners = np.repeat(np.arange(len(views)), [len(each.ids) for each in views])
    _, firsts, which = np.unique(joined("ids"), return_index=True, return_inverse=True)
    rows = np.flatnonzero(firsts[which] != np.arange(len(which)))
    host_rows, numbers = np.unique(firsts[which[rows]], return_inverse=True)
    rays = joined("rays")
    fixed = owners, rays, joined("priors"), joined("prior_weights")
    return _Bundle(
        Landmarks(*(each[host_rows] for each in fixed)),
        Observations(owners[rows], numbers, rays[rows]),
        joined("inverse_depths")[host_rows],
        rows,
        host_rows,
    )


def _by_epipoles(points: np.ndarray, rays: np.ndarray, tolerance: float) -> Iterator[np.ndarray]:
    """Yield the 4x4 motion of the essential matrix, at the scale of the Nx3 points' depths."""
    before = points[:, :2] / points[:, 2:]
    with contextlib.suppress(cv2.error):  # It refuses too few points, and degenerate ones.
        essential, mask = cv2.findEssentialMat(
            before, rays, np.eye(3), cv2.USAC_FAST, 0.99, tolerance
        )
        _, turn, shift, mask, found = cv2.recoverPose(
            essential, before, rays, np.eye(3), distanceThresh=1e3, mask=mask
        )
        if (is_ahead := mask.ravel() > 0).any():
            scale = np.median(points[is_ahead, 2] * found[3, is_ahead] / found[2, is_ahead])
            yield np.block([[turn, scale * shift], [np.zeros(3), 1]])
