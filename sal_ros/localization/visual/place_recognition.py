"""Recognises the places of keyframes from colour alone, and finds the camera's pose there."""

from collections import Counter, OrderedDict
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe, Picture
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.feature_tracking import solve_pnp
from sal_ros.geometry.features import Features
from sal_ros.geometry.poses import Pose
from sal_ros.localization.visual.bundle_adjustment import (
    FIXED,
    Landmarks,
    Observations,
    Priors,
    Solution,
    adjust,
)


class PlaceRules(NamedTuple):
    """Thresholds for recognising a keyframe's place."""

    unpacked: int = 40  # keyframes whose features are kept ready
    summarized_at_once: int = 8  # keyframes of an earlier visit, for each frame
    inlier_error: float = 4.0  # cells; generous, since a keyframe's depths are rough
    fewest_inliers: int = 20
    # These are as in the sliding window.
    depth_weight: float = 100.0
    pose_weight: float = 30.0
    rounds: int = 6


PLACES = PlaceRules()


class Place(NamedTuple):
    """An image's features, with their Nx3 points in the camera's frame."""

    features: Features
    points: np.ndarray

    @classmethod
    def of(cls, picture: Picture) -> "Place":
        """Find the features of a keyframe's picture, whether its depth is measured or rough."""
        scene = picture.scene()
        depth = scene.best_depth
        features = Features.of(scene.color, scene.hidden)
        x, y = features.cells.astype(int).T
        is_known = depth[y, x] > 0
        points = scene.camera.rays(features.cells) * depth[y, x, None]
        return cls(Features(*(each[is_known] for each in features)), points[is_known])


class Relocalization(NamedTuple):
    """Where the camera is, according to a keyframe."""

    keyframe: Keyframe
    pose: Pose
    scale: float  # the keyframe's unit of length, by which the camera's depths must be multiplied


class PlaceRecognizer:
    """Matches one camera's images with keyframes."""

    def __init__(self) -> None:
        # By keyframe id, the least recently used first. Each holds while the picture is the same.
        self._places: OrderedDict[int, tuple[Picture | None, Place]] = OrderedDict()
        self._summaries: dict[int, np.ndarray] = {}
        self._tries: Counter[int] = Counter()  # since the last success

    def remember(self, keyframe: Keyframe, place: Place) -> None:
        """Keep a keyframe's place ready."""
        self._places[keyframe.id] = keyframe.picture, place
        self._places.move_to_end(keyframe.id)
        if len(self._places) > PLACES.unpacked:
            self._places.popitem(last=False)
        if keyframe.id not in self._summaries:
            self._summaries[keyframe.id] = place.features.summary()

    def keep_only(self, ids: set[int]) -> None:
        """Forget the keyframes that the graph has dropped."""
        for id in self._summaries.keys() - ids:
            del self._summaries[id]

    def place_of(self, keyframe: Keyframe) -> Place | None:
        """Return a keyframe's place, or None if it has no picture and is no longer kept ready."""
        picture, place = self._places.get(keyframe.id, (None, None))
        if keyframe.picture is not picture:
            place = Place.of(keyframe.picture) if keyframe.picture else None
        if place:
            self.remember(keyframe, place)
        return place

    def likeliest(self, features: Features, keyframes: list[Keyframe]) -> list[Keyframe]:
        """Return at most one keyframe to try. Repeated calls work down the order of similarity."""
        unknown = [each for each in keyframes if each.picture and each.id not in self._summaries]
        for each in unknown[: PLACES.summarized_at_once]:
            self.place_of(each)
        known = [each for each in keyframes if each.id in self._summaries]
        if not known:
            return []
        summaries = np.array([self._summaries[each.id] for each in known], np.float32)
        similarities = summaries @ features.summary().astype(np.float32)
        ranks = np.argsort(np.argsort(-similarities))
        best = known[int(np.argmin(ranks + [self._tries[each.id] for each in known]))]
        self._tries = Counter({each.id: self._tries[each.id] for each in known})
        self._tries[best.id] += 1
        return [best]

    def relocalize(
        self, seen: Place, camera: Camera, keyframe: Keyframe, assumed: Pose
    ) -> Relocalization | None:
        """Return the pose from which `camera` has `seen` a keyframe's place, if it has.

        Where the image leaves the pose in doubt, it stays as `assumed`.
        """
        if not (known := self.place_of(keyframe)):
            return None
        ours, theirs = seen.features.matches(known.features)
        if len(ours) < PLACES.fewest_inliers:
            return None
        points, rays = known.points[theirs], camera.rays(seen.features.cells[ours])
        tolerance = PLACES.inlier_error / camera.fx
        motion, inliers = solve_pnp(points, rays, 2 * tolerance, 200, cv2.SOLVEPNP_AP3P)
        if 2 * len(inliers) < PLACES.fewest_inliers:
            return None
        starts = [np.linalg.inv(motion)]
        if assumed.world == keyframe.pose.world:
            starts.insert(0, keyframe.pose.inverse @ assumed.matrix)
        fits = [_refined(start, starts[0], points, rays, camera.fx) for start in starts]
        best = min(fits, key=lambda fit: np.minimum(fit.errors, PLACES.inlier_error).sum())
        points = points / (points[:, 2] * best.inverse_depths)[:, None]
        ratios = transform(np.linalg.inv(best.poses[1]), points)[:, 2] / seen.points[ours, 2]
        if len(ratios := ratios[best.errors < PLACES.inlier_error / 2]) < PLACES.fewest_inliers:
            return None
        self._tries.clear()
        pose = Pose(keyframe.pose.matrix @ best.poses[1], keyframe.pose.world)
        return Relocalization(keyframe, pose, float(np.median(ratios)))


def _refined(
    start: np.ndarray, prior: np.ndarray, points: np.ndarray, rays: np.ndarray, focal_length: float
) -> Solution:
    """Adjust a pose in a keyframe's frame, with the depths of its Nx3 points, to Nx3 rays."""
    count, inverse_depths = len(points), 1 / points[:, 2]
    weights, hosts = np.full(count, PLACES.depth_weight), np.zeros(count, int)
    return adjust(
        Solution(np.array([np.eye(4), start]), inverse_depths, 1.0),
        Landmarks(hosts, points[:, :2] / points[:, 2:], inverse_depths, weights),
        Observations(hosts + 1, np.arange(count), rays[:, :2].copy()),
        Priors(np.array([np.eye(4), prior]), np.array([FIXED, PLACES.pose_weight]), 1.0, FIXED),
        focal_length,
        PLACES.rounds,
    )


def agreeing_cells(seen: Features, camera: Camera, known: Place, motion: np.ndarray) -> np.ndarray:
    """Return the Nx2 cells of the features that lie where a known place has them, if many do.

    `motion` leads from the known place's camera to the one that has `seen` them.
    """
    ours, theirs = seen.matches(known.features)
    cells, expected = seen.cells[ours], camera.project(transform(motion, known.points[theirs]))
    cells = cells[np.linalg.norm(cells - expected, axis=1) < PLACES.inlier_error]
    return cells if len(cells) >= PLACES.fewest_inliers else cells[:0]
