"""The whole method, one frame at a time."""

import itertools

import numpy as np

from sal_ros.config import Config, Workspace
from sal_ros.detection import PredictedMasks
from sal_ros.frame import Frame
from sal_ros.grid.grid import make_grid
from sal_ros.libraries import single_threaded_libraries
from sal_ros.located_frame import LocatedFrame
from sal_ros.mapping.candidate import Candidate
from sal_ros.mapping.confirmation import CONFIRMATION_MODEL, TRACK_FEATURES
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.odometry.localizer import Localizer
from sal_ros.proposals.detector import Detector
from sal_ros.proposals.model_set import check_models
from sal_ros.registration.registrar import Registrar
from sal_ros.result import Result
from sal_ros.saliency.methods import check_names
from sal_ros.scheduling import SpareThreads, Stopwatch, Tasks
from sal_ros.stamps import Clock
from sal_ros.tracking.tracker import Tracker
from sal_ros.trees import load_trees
from sal_ros.upright import Upright
from sal_ros.workspace import WorkspaceFilter

STALE_POSES = (
    "The given poses stand still while the camera moves, so its motion is estimated. "
    "Check their source."
)


def check_config(config: Config) -> None:
    """Refuse now what would fail at the first frame: unknown names and unusable models."""
    check_names(config.saliency)
    check_models(config.proposals)
    for has_depth in (True, False):
        model = load_trees(CONFIRMATION_MODEL, config.proposals.models, has_depth)
        model.check_features(TRACK_FEATURES)


class Discovery:
    """Finds objects in frames and tracks them into candidates. Use it from one thread at a time.

    With `tracking=False` the frames are unrelated: each object gets a new id, and none becomes
    a candidate. With a `workspace`, a box in the frame `workspace_frame` of the given poses,
    everything is tracked but only what stands in it is reported; it may be changed at any time.
    """

    def __init__(
        self,
        config: Config | None = None,
        tracking: bool = True,
        *,
        workspace: Workspace | None = None,
        workspace_frame: str = "world",
    ) -> None:
        self.config = config or Config()
        check_config(self.config)
        self.workspace = workspace or Workspace()
        self.spare_threads = SpareThreads(self.config.threads)
        self._tracking, self._workspace_frame = tracking, workspace_frame
        self._ids, self._world_numbers = itertools.count(1), itertools.count(1)
        self._frame_numbers = itertools.count()
        self._detector = Detector()
        self.reset()

    def process(self, frame: Frame) -> Result:
        if not self._tracking:
            self.reset()
        frame = frame.completed(next(self._frame_numbers), self.config.fps, self.config.use_depth)
        with single_threaded_libraries(), self.spare_threads.tasks() as tasks:
            result = self._discover(frame, tasks)
        return self._filter.result(result, self.workspace, self._map.candidates)

    def _discover(self, frame: Frame, tasks: Tasks) -> Result:
        config, watch = self.config, Stopwatch()
        now = self._clock.tick(frame.stamp_ns or 0, config.fps)
        frame = self._registrar.register(frame) if config.correct_offset else frame
        grid = make_grid(frame, tasks, config.depth_noise)

        # Locate the camera, by the objects last seen if it was lost or has drifted.
        self._localizer.correct(self._map.relocalize())
        located = self._localizer.locate(frame, grid, now, tasks)

        # Predict where the known objects are, and detect this frame's.
        predicted = located.then(self._predict)
        turns = self._upright.quarter_turns
        found = self._detector.detect(frame, grid, predicted, config, tasks, turns)
        pose = located.result().pose
        found = found.standing_on(self._upright.supports(found.planes, found.detections, pose))
        watch.lap("locating and detection")

        # Track them.
        seen = self._tracker.update(found.detections, config.tracking)
        watch.lap("tracking")

        # Update the map.
        changes = self._map.update(seen, config.tracking, config.proposals.models)
        self._tracker.rename(changes.new_ids)
        watch.lap("mapping")

        labels = found.labels(changes.ids)
        proposals = found.proposals(changes.ids, config.max_proposals)
        pose = pose if self._tracking else None
        watch.lap("masks")
        return Result(
            frame=frame,
            labels=labels,
            proposals=proposals,
            views=changes.views,
            retired=changes.retired,
            withdrawn=changes.withdrawn,
            pose=pose.matrix.copy() if pose else None,
            world_frame=pose.world.name if pose else None,
            is_pose_given=frame.pose is not None and not seen.located.has_stale_pose,
            correction=max((each.length for each in seen.located.corrections), default=0.0),
            timings=watch.laps,
            warnings=found.warnings + (STALE_POSES,) * seen.located.has_stale_pose,
            _grid_saliency=found.saliency,
        )

    def _predict(self, located: LocatedFrame) -> PredictedMasks:
        for correction in located.corrections:
            self._map.correct(correction)
        known = self._map.known_objects(self._tracker.ids, located, self.config.tracking)
        return self._tracker.predict(located, known)

    def pause(self) -> None:
        """Say that frames have stopped coming: until the next one, no candidate is visible."""
        self._map.lose_sight()

    def candidates(self) -> list[Candidate]:
        """Best first. Those that were stored away have no views and a coarse cloud."""
        return self._filter.candidates(self._map.candidates(), self.workspace)

    def evidence(self, ids: list[int]) -> np.ndarray:
        """What the confirmation model sees of some of the latest frame's objects, as records."""
        return self._map.evidence(ids)

    def configure(self, config: Config) -> None:
        """Use other settings from the next frame on, and keep the tracks."""
        check_config(config)
        if config.threads != self.config.threads:
            self.spare_threads = SpareThreads(config.threads)
        self.config = config

    def reset(self) -> None:
        """Forget all tracks and candidates, and the camera's path. Ids go on counting."""
        self._clock = Clock()
        self._registrar = Registrar()
        self._localizer = Localizer(self._world_numbers)
        self._upright = Upright()
        self._tracker = Tracker(self._ids)
        self._map = ObjectMap()
        self._filter = WorkspaceFilter(self._workspace_frame)
