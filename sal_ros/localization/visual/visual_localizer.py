"""Locates frames without depth, and enters their keyframes into the graph."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.keyframe import Keyframe
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.geometry.box import transform
from sal_ros.geometry.camera import Camera
from sal_ros.geometry.features import Features
from sal_ros.geometry.map_correction import Discrepancy, MapCorrection, Recognition
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.localization.corrector import Corrector
from sal_ros.localization.keyframe_search import KEYFRAMES, KeyframeSearch
from sal_ros.localization.pruning import drop_surplus_world, drop_world
from sal_ros.localization.visual.place_recognition import (
    Place,
    PlaceRecognizer,
    Relocalization,
    agreeing_cells,
)
from sal_ros.localization.visual.rough_depth import rough_depth
from sal_ros.localization.visual.window import USUAL_DEPTH, WINDOW, SlidingWindow, View


class VisualRules(NamedTuple):
    """Thresholds for keyframes without depth.

    Two views lie apart by their turn in radians, plus their shift over the scene's depth.
    """

    spacing: float = 0.3  # from which a view becomes a keyframe
    reach: float = 0.8  # within which two views may show the same things
    # A camera that sees a given pose's place within this is taken to have that pose.
    given_error: float = 0.1
    drift_share: float = 0.25  # of the path; more than with depth, since the scale drifts too
    surroundings: float = 1.5  # an object's lengths, within which features vouch for its place
    most_scale_drift: float = 6.0  # factor on the usual depth, beyond which the unit is reset


VISUAL = VisualRules()
USUAL_FOCAL_LENGTH = 0.8  # over the image's longer side, which makes it 64 degrees wide


class VisualLocalizer:
    """Follows one camera by its colour images, with or without given poses and intrinsics.

    Without given poses, each coordinate frame that it begins has a unit of length of its own.
    """

    def __init__(
        self, world_numbers: Iterator[int], keyframes: KeyframeSearch, corrector: Corrector
    ) -> None:
        self._world_numbers, self._keyframes, self._corrector = world_numbers, keyframes, corrector
        self._graph, self._places = keyframes.graph, PlaceRecognizer()
        self._window = SlidingWindow(Camera(1, 1, 0, 0), is_calibrated=True)
        self._layout: tuple[tuple[int, ...], Camera | None] = (), None  # the grid and intrinsics
        self._world = CoordinateFrame("")

    def locate(self, located: LocatedFrame) -> tuple[LocatedFrame, MapCorrection | None]:
        """Add the pose and the rough depth to a frame. Return any correction of the map too."""
        grid, flow = located.grid, located.flow
        features = flow.later.features if flow else Features.of(grid.color, grid.ignored)
        if len(features.cells) < WINDOW.fewest_inliers:
            return located, None
        self._follow(located, features)
        correction = self._recognize(is_given=located.pose is not None)
        pose, view = located.pose or self._pose, self._view
        located = located._replace(
            pose=pose,
            estimated_camera=self._window.camera,
            rough_depth=self._rough_depth(view),
            tells_distances=bool(view.is_measured.sum() >= WINDOW.fewest_inliers),
            new_keyframe=self._choose_keyframe(pose, located),
            is_aligned_with=self._alignment_test(pose),
        )
        return located, correction

    def move(self, discrepancy: Discrepancy) -> None:
        """Correct the latest pose, if it is in the coordinate frame of the assumed one."""
        if discrepancy.assumed.world == self._world:
            self._window.move(discrepancy.motion)
            self._world = discrepancy.actual.world

    @property
    def _view(self) -> View:
        return self._window.views[-1]

    @property
    def _pose(self) -> Pose:
        return Pose(self._view.pose.copy(), self._world)

    def _follow(self, located: LocatedFrame, features: Features) -> None:
        """Add a frame to the window or, if it does not follow the last, begin again."""
        given, shape = located.pose, located.grid.ignored.shape
        layout, matrix = (shape, located.frame.camera), given.matrix if given else None
        may_follow = layout == self._layout and (not given or given.world == self._world)
        if may_follow and (left := self._window.add(features, matrix)) is not None:
            self._settle(left)
            self._bound_scale()
            return
        if len(self._window.views) == 1 and not self._world.is_metric:
            drop_world(self._graph, self._world)  # Nothing has followed its only frame.
        self._settle(self._window.views)
        drop_surplus_world(self._graph, self._keyframes.path)
        self._places.keep_only(set(self._graph.keyframes))
        if layout != self._layout:
            camera = located.camera if located.frame.camera else _usual_camera(shape)
            self._layout, self._window = layout, SlidingWindow(camera, bool(located.frame.camera))
        self._window.begin(features, matrix)
        number = 0 if given else next(self._world_numbers)
        self._world = given.world if given else CoordinateFrame.estimated(number, is_metric=False)

    def _bound_scale(self) -> None:
        depth, most = self._view.depth, VISUAL.most_scale_drift
        bounded = min(max(depth, USUAL_DEPTH / most), USUAL_DEPTH * most)
        if bounded != depth and self._view.given is None:
            self.move(Discrepancy(self._pose, self._pose, bounded / depth))

    def _settle(self, left: list[View]) -> None:
        """Give the keyframes of views that leave the window their final depths."""
        for view in left:
            if (keyframe := view.keyframe) and keyframe.id in self._graph.keyframes:
                if view.given is None:
                    self._graph.set_pose(keyframe.id, Pose(view.pose.copy(), self._world))
                if keyframe.picture:
                    depth, camera = self._rough_depth(view), self._window.camera
                    keyframe.picture = keyframe.picture.with_rough_depth(depth, camera)
                self._places.remember(keyframe, self._place(view))

    def _rough_depth(self, view: View) -> np.ndarray:
        rows = view.is_telling
        return rough_depth(
            view.features.cells[rows], 1 / view.inverse_depths[rows], self._layout[0]
        )

    def _place(self, view: View) -> Place:
        x, y = view.features.cells.astype(int).T
        rays = self._window.camera.rays(view.features.cells)
        return Place(view.features, rays * self._rough_depth(view)[y, x, None])

    def _view_distances(self, pose: Pose) -> np.ndarray:
        """Return how far each keyframe's view lies from a pose's; infinite in other worlds."""
        columns = self._graph.columns
        shifts = np.linalg.norm(columns.poses[:, :3, 3] - pose.position, axis=1)
        turns = np.arccos(np.clip(columns.poses[:, :3, 2] @ pose.matrix[:3, 2], -1, 1))
        return np.where(
            columns.worlds == pose.world.name, turns + shifts / self._view.depth, np.inf
        )

    def _path_lengths(self) -> np.ndarray:
        if self._keyframes.current in self._graph.keyframes:
            return self._keyframes.path_lengths
        return np.full(len(self._graph.keyframes), np.inf)

    def _choose_keyframe(self, pose: Pose, located: LocatedFrame) -> Keyframe | None:
        """Hang the camera on a recent keyframe of this view, or else return a new one."""
        is_recent = self._keyframes.is_own & (self._path_lengths() <= 2 * KEYFRAMES.loop)
        distances = np.where(is_recent, self._view_distances(pose), np.inf)
        if distances.min(initial=np.inf) < VISUAL.spacing:
            self._keyframes.current = int(self._graph.columns.ids[distances.argmin()])
            return None
        self._view.keyframe = self._keyframes.add(pose, located.now, located.frame.camera_name)
        return self._view.keyframe

    def _recognize(self, is_given: bool) -> MapCorrection | None:
        """Correct the camera, or the map, by a keyframe that has left the window."""
        pose, camera, seen = self._pose, self._window.camera, self._place(self._view)
        tries = (
            self._places.relocalize(seen, camera, each, pose) for each in self._suspects(is_given)
        )
        found = next((each for each in tries if each and self._is_possible(each)), None)
        if not found:
            return None
        discrepancy = Discrepancy(pose, found.pose, found.scale)
        is_here = found.pose.world == pose.world
        is_linked = self._graph.are_linked(self._keyframes.current, found.keyframe.id)
        if is_here and not is_given and (is_linked or not self._keyframes.is_old(found.keyframe)):
            self.move(discrepancy)
            return None
        if is_here:  # A loop moves the keyframes rigidly, and only the camera takes the old scale.
            is_close = is_given and self._apart(found) < VISUAL.given_error
            discrepancy = Discrepancy(pose, pose if is_close else found.pose)
        corrected = self._corrector.recognize(Recognition(discrepancy, found.keyframe.id), is_given)
        if corrected.camera:
            self.move(corrected.camera._replace(scale=found.scale) if is_here else corrected.camera)
        return corrected.map

    def _suspects(self, is_given: bool) -> Iterator[Keyframe]:
        """Yield the keyframe that should show this view, and then one that looks like it."""
        columns, world = self._graph.columns, self._world
        distances = self._view_distances(self._pose)
        in_window = [each.keyframe.id for each in self._window.views if each.keyframe]
        is_here = columns.worlds == world.name
        is_usable = self._keyframes.is_searchable & ~np.isin(columns.ids, in_window)
        if is_given:  # Within a visit, given poses are better than anything that colour tells.
            is_usable &= ~is_here | (
                self._graph.earlier_in(world) & (world in self._graph.unchecked)
            )
        if (is_near := is_usable & (distances < VISUAL.reach)).any():
            yield columns.keyframes[np.where(is_near, distances, np.inf).argmin()]
        may_show = distances <= VISUAL.reach + self._most_drift() / self._view.depth
        rows = np.flatnonzero(is_usable & (may_show | ~is_here))
        # Two frames of given poses are never merged, and one lends its scale only once it is known.
        may_merge = world.is_estimated or self._view.is_measured.any()
        others = [
            each
            for each in (columns.keyframes[row] for row in rows)
            if each.pose.world == world
            or (may_merge and (world.is_estimated or each.pose.world.is_estimated))
        ]
        yield from self._places.likeliest(self._view.features, others)

    def _most_drift(self) -> np.ndarray:
        """Return the length by which each keyframe may be misplaced; infinite without a path."""
        return VISUAL.drift_share * self._path_lengths()

    def _apart(self, found: Relocalization) -> float:
        shift = float(np.linalg.norm(found.pose.position - self._pose.position))
        return self._pose.distance_to(found.pose) - shift + shift / self._view.depth

    def _is_possible(self, found: Relocalization) -> bool:
        """A place that looks the same, but is farther off than drift explains, is another place."""
        row = np.searchsorted(self._graph.columns.ids, found.keyframe.id)
        return bool(
            found.pose.world != self._world
            or self._apart(found) < VISUAL.given_error + self._most_drift()[row] / self._view.depth
        )

    def _alignment_test(self, pose: Pose) -> Callable[[int, np.ndarray], bool]:
        """Return a test of whether the features around Nx3 points are where a keyframe has them."""
        features, camera = self._view.features, self._window.camera

        @functools.cache
        def agreeing(id: int) -> np.ndarray:
            keyframe = self._graph.keyframes.get(id)
            views = [each for each in self._window.views if each.keyframe is keyframe]
            place = keyframe and (
                self._place(views[0]) if views else self._places.place_of(keyframe)
            )
            if not (keyframe and place and keyframe.pose.world == pose.world):
                return np.empty((0, 2))
            then = views[0].pose if views else keyframe.pose.matrix
            return agreeing_cells(features, camera, place, pose.inverse @ then)

        def is_aligned_with(id: int, points: np.ndarray) -> bool:
            # Only features close by show that no door or box has come in front of the place.
            cells = camera.project(transform(pose.inverse, points))
            middle, reach = cells.mean(axis=0), VISUAL.surroundings * np.ptp(cells, axis=0).max()
            near = agreeing(id)[np.linalg.norm(agreeing(id) - middle, axis=1) < reach]
            hull = cv2.convexHull(near.astype(np.float32)) if len(near) else None
            return hull is not None and cv2.pointPolygonTest(hull, middle.tolist(), False) > 0

        return is_aligned_with


def _usual_camera(shape: tuple[int, ...]) -> Camera:
    focal_length = USUAL_FOCAL_LENGTH * max(shape)
    return Camera(focal_length, focal_length, (shape[1] - 1) / 2, (shape[0] - 1) / 2)
