"""One camera's place in the keyframe graph, and its searches for odometry and relocalisation."""

from collections import Counter, OrderedDict
from typing import NamedTuple

import numpy as np

from sal_ros.data.keyframe import ENDED_PATH, NO_KEYFRAME, Keyframe
from sal_ros.data.stamps import Moment
from sal_ros.geometry.map_correction import Discrepancy, Recognition
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.icp import MIN_COSINE, MIN_OVERLAP, Alignment, evaluate_motion
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.pruning import drop_crowded
from sal_ros.localization.rgbd_image import RgbdImage, relocalize


class KeyframeRules(NamedTuple):
    """Thresholds for searching keyframes."""

    unpacked: int = 100  # images that are kept ready for ICP; the others are decompressed on demand
    most_dynamic: float = 0.15  # share of dynamic pixels from which another keyframe is tried first
    loop: float = 1.0  # metres along the graph, after which returning to a keyframe closes a loop
    similarity_power: int = 4  # how strongly relocalisation prefers keyframes that look alike
    # A place that looks the same but is farther off than the possible drift is another place.
    drift_share: float = 0.1  # the possible drift, as a share of the loop's length
    drift_floor: float = 0.5  # metres of drift that are possible on any loop
    reach: float = 1.0  # metres beyond the drift, within which a view may show the same things
    witnesses: int = 3  # the nearest old keyframes, which are asked before given poses are doubted


KEYFRAMES = KeyframeRules()


class PosedImage(NamedTuple):
    """An image with its pose, and the keyframe that it belongs to, if any."""

    image: RgbdImage
    pose: Pose
    keyframe: Keyframe | None = None

    def fit(self, other: "PosedImage") -> Alignment:
        """Measure how well this image fits another, if both poses are right."""
        motion = other.pose.inverse @ self.pose.matrix
        return evaluate_motion(self.image.surface, other.image.surface, motion)


class KeyframeSearch:
    """The keyframes as one camera sees them. Its own are those whose `path` is its number.

    Attributes:
        current: The id of the keyframe on which the camera's latest pose hangs.
    """

    def __init__(self, graph: KeyframeGraph, path: int) -> None:
        self.graph, self.path = graph, path
        self.current = NO_KEYFRAME
        self._images: OrderedDict[int, RgbdImage] = OrderedDict()  # the least recently used first
        self._tries: Counter[int] = Counter()  # of relocalisation, since its last success

    @property
    def is_own(self) -> np.ndarray:
        """A row mask of the camera's own keyframes."""
        return self.graph.columns.paths == self.path

    @property
    def path_lengths(self) -> np.ndarray:
        """The metres along the graph from the current keyframe to each row."""
        return self.graph.path_lengths(self.current)

    def add(self, pose: Pose, now: Moment, camera_name: str, slack: float = 0.0) -> Keyframe:
        """Add a keyframe and make it the current one. `slack` metres are added to its edge."""
        before = self.graph.keyframes.get(self.current)
        keyframe = self.graph.add(now.stamp_ns, camera_name, pose, self.path)
        keyframe.time, self.current = now.time, keyframe.id
        if before and before.pose.world == pose.world:
            self.graph.link(before.id, keyframe.id, before.pose.distance_to(pose) + slack)
        drop_crowded(self.graph, keyframe, {*list(self._images)[1 - KEYFRAMES.witnesses :]})
        return keyframe

    def posed(self, keyframes: list[Keyframe]) -> list[PosedImage]:
        """Return the images of those keyframes that have one with measured depth."""
        found = []
        for each in keyframes:
            image = self._images.get(each.id) or _unpacked(each)
            if image:
                self.keep(each.id, image)
                found.append(PosedImage(image, each.pose, each))
        return found

    def is_old(self, keyframe: Keyframe | None) -> bool:
        """Return whether the camera has travelled so far since a keyframe that it closes a loop."""
        return bool(keyframe and self.graph.path_length(self.current, keyframe.id) > KEYFRAMES.loop)

    def nearest(self, pose: Pose) -> list[PosedImage]:
        """Return the nearest own keyframe and, if it would close a loop, the nearest recent one."""
        nearest = self.graph.columns.nearest(pose, self.is_own, 1)
        return self.posed(nearest) + (
            self.recent(pose, 1) if any(map(self.is_old, nearest)) else []
        )

    def recent(
        self, pose: Pose, count: int, is_eligible: np.ndarray | bool = True
    ) -> list[PosedImage]:
        """Return own keyframes that would not close a loop, the nearest to `pose` first."""
        among = self.is_own & (self.path_lengths <= KEYFRAMES.loop) & is_eligible
        return self.posed(self.graph.columns.nearest(pose, among, count))

    def replacement_for(self, nearest: PosedImage) -> PosedImage | None:
        """Return a recent keyframe with few dynamic pixels if `nearest` has many, or else None."""
        if not nearest.keyframe or nearest.keyframe.dynamic_share < KEYFRAMES.most_dynamic:
            return None
        shares = np.array([each.dynamic_share for each in self.graph.columns.keyframes])
        return next(iter(self.recent(nearest.pose, 1, shares < KEYFRAMES.most_dynamic)), None)

    def is_lost(self, world: CoordinateFrame) -> bool:
        """Return whether there are keyframes of ended paths, and none is known to be in reach."""
        columns = self.graph.columns
        worlds = columns.worlds[columns.paths == ENDED_PATH]
        return len(worlds) > 0 and (world.name not in worlds or world in self.graph.unchecked)

    def recognize(self, latest: PosedImage) -> Recognition | None:
        """Relocalise `latest` against one keyframe, from another world or from before a loop.

        Similar ones are tried first, and repeated calls reach all of them.
        """
        columns, pose = self.graph.columns, latest.pose
        most_drift = self._most_drift(pose.world)
        distances = np.linalg.norm(columns.poses[:, :3, 3] - pose.position, axis=1)
        distances += np.arccos(np.clip(columns.poses[:, :3, 2] @ pose.matrix[:3, 2], -1, 1))
        is_loop = self.path_lengths > distances + KEYFRAMES.loop
        may_show = is_loop & (distances < most_drift + KEYFRAMES.reach)
        is_here = columns.worlds == pose.world.name
        rows = np.flatnonzero(self.is_searchable & (may_show | ~is_here))
        # Two frames of given poses are never merged.
        rows = rows[[is_here[row] or self._may_merge(pose, columns.keyframes[row]) for row in rows]]
        if not len(rows):
            return None
        priorities = (1 + self._similarities(latest.image, rows)) ** KEYFRAMES.similarity_power
        priorities /= [1 + self._tries[id] for id in columns.ids[rows].tolist()]
        keyframe = columns.keyframes[row := rows[priorities.argmax()]]
        self._tries[keyframe.id] += 1
        for known in self.posed([keyframe]):
            if (motion := relocalize(latest.image, known.image)) is not None:
                self._tries.clear()
                found = Discrepancy(pose, Pose(known.pose.matrix @ motion, known.pose.world))
                is_possible = found.length < most_drift[row] and self._may_overrule(latest)
                return Recognition(found, keyframe.id) if is_possible or not is_here[row] else None
        return None

    def shows_other_world(self, image: RgbdImage, world: CoordinateFrame) -> bool:
        """Return whether the image relocalises against the likeliest keyframe outside `world`."""
        columns = self.graph.columns
        rows = np.flatnonzero(self.is_searchable & (columns.worlds != world.name))
        likeliest = rows[np.argsort(-self._similarities(image, rows))[:1]]
        known = self.posed([columns.keyframes[row] for row in likeliest])
        return any(relocalize(image, each.image) is not None for each in known)

    @property
    def is_searchable(self) -> np.ndarray:
        """A row mask of the keyframes that no other running camera owns."""
        return self.is_own | (self.graph.columns.paths == ENDED_PATH)

    @staticmethod
    def _may_merge(pose: Pose, keyframe: Keyframe) -> bool:
        return pose.world.is_estimated or keyframe.pose.world.is_estimated

    def _most_drift(self, world: CoordinateFrame) -> np.ndarray:
        """Return the metres by which each row may be misplaced, as seen from the camera."""
        lengths = np.nan_to_num(self.path_lengths, posinf=0)
        drifts = np.maximum(KEYFRAMES.drift_share * lengths, KEYFRAMES.drift_floor)
        return np.where(
            self.graph.earlier_in(world) & (world in self.graph.unchecked), np.inf, drifts
        )

    def _may_overrule(self, latest: PosedImage) -> bool:
        """Given poses stand, whatever looks alike, until an old keyframe contradicts them."""
        world = latest.pose.world
        if world.is_estimated or world in self.graph.unchecked:
            return True
        columns = self.graph.columns
        faces_alike = columns.poses[:, :3, 2] @ latest.pose.matrix[:3, 2] > MIN_COSINE
        among = self.is_searchable & faces_alike & (self.path_lengths > KEYFRAMES.loop)
        witnesses = self.posed(columns.nearest(latest.pose, among, KEYFRAMES.witnesses))
        fits = [fit for each in witnesses if (fit := latest.fit(each)).overlap > MIN_OVERLAP]
        return bool(fits) and not any(fit.is_valid and not fit.is_unconstrained for fit in fits)

    def _similarities(self, image: RgbdImage, rows: np.ndarray) -> np.ndarray:
        keyframes = (self.graph.columns.keyframes[row] for row in rows)
        sources = [self._images.get(each.id) or each.picture for each in keyframes]
        return np.array([each.thumbnail @ image.thumbnail if each else -1.0 for each in sources])

    def keep(self, id: int, image: RgbdImage) -> None:
        """Keep a keyframe's image ready for ICP."""
        self._images[id] = image
        self._images.move_to_end(id)
        if len(self._images) > KEYFRAMES.unpacked:
            self._images.popitem(last=False)


def _unpacked(keyframe: Keyframe) -> RgbdImage | None:
    picture = keyframe.picture
    return RgbdImage.of(picture) if picture and not picture.is_rough else None
