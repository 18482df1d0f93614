"""The whole method, one frame at a time."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sal_ros.cameras import Cameras, CameraState
from sal_ros.checks.camera_check import CameraCheck
from sal_ros.config import Config, Workspace
from sal_ros.detection import PredictedMasks
from sal_ros.errors import InputError
from sal_ros.frame import Frame
from sal_ros.grid.grid import make_grid
from sal_ros.learned.client import Networks
from sal_ros.libraries import single_threaded_libraries
from sal_ros.located_frame import LocatedFrame
from sal_ros.mapping.candidate import Candidate
from sal_ros.mapping.confirmation import CONFIRMATION_MODEL, TRACK_FEATURES
from sal_ros.mapping.labels import Label
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.pacing import PACING
from sal_ros.picture_guard import PictureGuard
from sal_ros.privacy import Privacy
from sal_ros.proposals.detector import Cues, Detector
from sal_ros.proposals.model_set import check_models
from sal_ros.registration.correction import NO_CORRECTION
from sal_ros.result import Result
from sal_ros.saliency.methods import check_names
from sal_ros.saved_map import Numbers, SavedMap
from sal_ros.scheduling import SpareThreads, Stopwatch, Tasks
from sal_ros.stamps import Moment
from sal_ros.trees import load_trees
from sal_ros.workspace import WorkspaceFilter

STALE_POSES = (
    "The given poses stand still while the camera moves, so its motion is estimated. "
    "Check their source."
)
LOST = (
    "The camera has not found its place in the earlier map, so known objects may be listed again. "
    "Show it a known place, with depth, or give poses in the same frame as before."
)
WITHOUT_NETWORKS = "Discovery goes on without them until they have restarted."


def check_config(config: Config) -> None:
    """Refuse now what would fail at the first frame: unknown names and unusable models."""
    check_names(config.saliency)
    check_models(config.proposals)
    for has_depth in (True, False):
        model = load_trees(CONFIRMATION_MODEL, config.proposals.models, has_depth)
        model.check_features(TRACK_FEATURES)


def _network_settings(config: Config) -> tuple[object, ...]:
    return config.learned, config.networks.features, config.networks.masks, config.proposals.models


class Discovery:
    """Finds objects in frames and tracks them into candidates. Use it from one thread at a time.

    With `tracking=False` the frames are unrelated: each object gets a new id, and none becomes
    a candidate. With a `workspace`, a box in the frame `workspace_frame` of the given poses,
    everything is tracked but only what stands in it is reported; it may be changed at any time.
    With a `map`, from `load_map` or `snapshot`, it goes on from there. With `live`, frames
    never wait for the networks of the setting `learned`, so results depend on their speed.
    Candidates beyond `tracking.max_candidates` keep compressed views for `save_map`. A program
    that saves `result.retired` itself frees that memory with `keep_stored_views=False`.
    """

    def __init__(
        self,
        config: Config | None = None,
        tracking: bool = True,
        *,
        workspace: Workspace | None = None,
        workspace_frame: str = "world",
        map: SavedMap | None = None,
        live: bool = False,
        keep_stored_views: bool = True,
    ) -> None:
        self.config = config or Config()
        check_config(self.config)
        if map and not tracking:
            raise InputError("Unrelated stills cannot go on from a map. Leave out one of the two.")
        self._privacy = Privacy(workspace or Workspace(), workspace_frame)
        self.spare_threads = SpareThreads(self.config.threads)
        self._tracking = tracking
        self._frame_numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self._detectors: dict[str, Detector] = defaultdict(Detector)
        self._checks: dict[str, CameraCheck] = defaultdict(CameraCheck)
        self._ids, self._world_numbers = Numbers(1), Numbers(1)
        self._is_live, self._keeps_stored_views = live and tracking, keep_stored_views
        self._networks = Networks(self.config, self._is_live) if self.config.learned else None
        self.is_lost = False  # It has yet to find its place in the earlier map.
        self.reset(map)

    @property
    def workspace(self) -> Workspace:
        """The box outside which nothing is reported or stored. It may be set at any time."""
        return self._privacy.workspace

    @workspace.setter
    def workspace(self, workspace: Workspace) -> None:
        self._privacy = self._privacy._replace(workspace=workspace)
        self._guard.change(self._privacy)

    def process(self, frame: Frame, hurry: bool = False) -> Result:
        """Say `hurry` while later frames are waiting: searches are then further apart."""
        if not self._tracking:
            self.reset()
        number = next(self._frame_numbers[frame.camera_name])
        frame = frame.completed(number, self.config.fps, self.config.use_depth)
        frame = self._checks[frame.camera_name].checked(frame, self.config, self._tracking)
        self._guard.before(frame)
        with single_threaded_libraries(), self.spare_threads.tasks() as tasks:
            result = self._discover(frame, hurry, tasks)
        result = self._filter.result(result, self.workspace, self._map.candidates)
        return self._guard.after(result, self.config.output.blank_people)

    def _discover(self, frame: Frame, hurry: bool, tasks: Tasks) -> Result:
        """In fast video, most frames only follow the last one that was searched."""
        config, watch = self.config, Stopwatch()
        camera, now = self._cameras.tick(frame.camera_name, frame.stamp_ns or 0, config.fps)
        for name in self._cameras.stopped():
            self.pause(name)
        pacer, calibration = camera.pacer, camera.registrar.calibration
        period = config.detect_period * (PACING.hurry if hurry else 1)
        camera.keyframes.follow(pacer.follow(frame, now, period, config.learned))
        if result := pacer.carried(now, calibration if config.correct_offset else NO_CORRECTION):
            watch.lap("carrying")
        else:
            result = self._search(frame, camera, pacer.begin_search(now), tasks, watch)
        warnings = result.warnings + self._lasting_warnings()
        warnings += self._checks[frame.camera_name].warnings
        return dataclasses.replace(result, timings=watch.laps, warnings=warnings)

    def _search(
        self, frame: Frame, camera: CameraState, now: Moment, tasks: Tasks, watch: Stopwatch
    ) -> Result:
        config, pacer = self.config, camera.pacer
        frame = camera.registrar.register(frame) if config.correct_offset else frame
        grid = make_grid(frame, tasks, config.depth_noise)
        flow = pacer.flow if frame.depth is None else None

        verdict = None
        if self._networks and pacer.glimpse:
            rate = config.networks.rate
            verdict = camera.keyframes.verdict(self._networks, frame, pacer.glimpse, now, rate)
            watch.lap("networks")

        # Locate the camera, by the objects last seen if it was lost or has drifted.
        camera.localizer.correct(self._map.relocalize(camera.number))
        located = camera.localizer.locate(frame, grid, now, tasks, flow)

        # Predict where the known objects are, and detect this frame's.
        predicted = located.then(functools.partial(self._predict, camera))
        detector = self._detectors[frame.camera_name]
        cues = Cues(camera.upright.quarter_turns, flow, verdict)
        found = detector.detect(frame, grid, predicted, config, tasks, cues)
        pose = located.result().pose
        found = found.standing_on(camera.upright.supports(found.planes, found.detections, pose))
        watch.lap("locating and detection")

        # Track them.
        seen = camera.tracker.update(found.detections, config.tracking)
        watch.lap("tracking")

        # Update the map.
        seen = seen._replace(located=seen.located._replace(privacy=self._privacy))
        changes = self._map.update(seen, config.tracking, config.proposals.models)
        self._cameras.rename(changes.new_ids)
        warnings = found.warnings + self._warnings(seen.located)
        pacer.end_search(seen.located, found, changes.ids, warnings)
        watch.lap("mapping")

        labels = found.labels(changes.ids)
        proposals = found.proposals(changes.ids)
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
            warnings=warnings,
            _grid_saliency=found.saliency.copy,
            _people=found.people.cells,
        )

    def _predict(self, camera: CameraState, located: LocatedFrame) -> PredictedMasks:
        for correction in located.corrections:
            self._map.correct(correction, camera.number)
            self._cameras.share(correction, camera)
        camera.tracker.advance(located)
        known = self._map.known_objects(camera.tracker.ids, located, self.config.tracking)
        return camera.tracker.predict(located, known)

    def _warnings(self, located: LocatedFrame) -> tuple[str, ...]:
        if self.is_lost and (pose := located.depth_pose):
            self.is_lost = not self._map.has_earlier_objects_in(pose.world)
        return (STALE_POSES,) * located.has_stale_pose

    def _lasting_warnings(self) -> tuple[str, ...]:
        failure = self._networks.failure if self._networks else ""
        return (LOST,) * self.is_lost + (f"{failure} {WITHOUT_NETWORKS}",) * bool(failure)

    def candidates(self) -> list[Candidate]:
        """Best first. Those that were stored away have no views and a coarse cloud."""
        return self._filter.candidates(self._map.candidates(), self.workspace)

    def candidate(self, id: int) -> Candidate:
        """Here and below, an id that was merged into another stands for that."""
        found = self._map.candidates([self._map.edits.resolve(id)])
        if not self._filter.candidates(found, self.workspace):
            raise InputError(f"The candidate {id} is outside the workspace. Choose another.")
        return found[0]

    def near(self, place: ArrayLike, radius: float, frame_id: str) -> list[Candidate]:
        """Those that are not gone and reach within `radius` of a place, the nearest first."""
        ids = self._map.edits.near(place, radius, frame_id)
        found = self._filter.candidates(self._map.candidates(ids), self.workspace)
        ranks = {id: rank for rank, id in enumerate(ids)}
        return sorted(found, key=lambda candidate: ranks[candidate.id])

    def label(self, id: int, text: str, score: float = 1.0) -> None:
        """It replaces the candidate's label. An empty text removes that."""
        self._map.edits.label(id, text, score)

    def suggest_label(self, id: int, text: str, score: float = 1.0) -> bool:
        """Likewise, unless `label` has given it one: then this returns False."""
        return self._map.edits.suggest_label(id, text, score)

    def label_of(self, id: int) -> Label | None:
        """Of one of the latest frame's objects; quicker than asking for its candidate."""
        return self._map.edits.label_of(id)

    def hold(self, id: int, is_held: bool = True) -> None:
        """While it is held, it does not count as gone, and keeps its id wherever it turns up."""
        self._map.edits.hold(id, is_held, self._cameras.latest.time)

    def forget(self, id: int) -> int:
        """Returns its own id, which ends. If the object is seen again, it gets a new one."""
        self._cameras.interrupt()
        return self._map.edits.forget(id)

    def pause(self, camera_name: str | None = None) -> None:
        """Say that frames have stopped, of one camera or all: until the next, it sees nothing."""
        for name, camera in self._cameras.states.items():
            if camera_name in (name, None) and not camera.is_paused:
                camera.is_paused = True
                camera.pacer.interrupt()
                self._map.lose_sight(camera.number)

    def restart(self, camera_name: str = "") -> None:
        """Say that a camera's next frame does not follow on its last. The map is kept."""
        if camera := self._cameras.states.get(camera_name):
            self._map.release(camera.number)
            self._cameras.restart(camera_name)

    @property
    def next_id(self) -> int:
        return self._ids.upcoming

    def snapshot(self) -> SavedMap:
        """The map as it is now, for `save_map` or another `Discovery`."""
        numbers = self._ids.upcoming, self._world_numbers.upcoming
        has_keyframes = self._tracking and self.config.output.whole_frames
        keyframes = self._guard.storable_keyframes() if has_keyframes else ()
        return SavedMap(self._map.snapshot(), keyframes, *numbers, self.origin, self._guard.widest)

    def evidence(self, ids: list[int]) -> np.ndarray:
        """What the confirmation model sees of some of the latest frame's objects, as records."""
        return self._map.evidence(ids)

    def configure(self, config: Config) -> None:
        """Use other settings from the next frame on, and keep the tracks."""
        check_config(config)
        if _network_settings(config) != _network_settings(self.config):
            self._networks = Networks(config, self._is_live) if config.learned else None
        if config.threads != self.config.threads:
            self.spare_threads = SpareThreads(config.threads)
        self.config = config
        self._cameras.interrupt()

    def reset(self, map: SavedMap | None = None) -> None:
        """Forget all tracks, candidates and paths, or go on from a `map`. Ids go on counting."""
        saved = map or SavedMap()
        if not isinstance(saved, SavedMap):
            raise InputError(f"{map!r} is no map. Pass map=sal_ros.load_map(folder).")
        self._ids.upcoming = max(self._ids.upcoming, saved.next_id)
        self._world_numbers.upcoming = max(self._world_numbers.upcoming, saved.next_world)
        self._cameras = Cameras(self._ids, self._world_numbers, saved.keyframes)
        self._map = ObjectMap(saved.objects, self._keeps_stored_views)
        self._filter = WorkspaceFilter(self._privacy.world_frame)
        self._guard = PictureGuard(self._cameras, self._map, saved, self._privacy)
        self.origin = saved.origin and saved.origin._replace(redactions=self._guard.redactions)
        self.is_lost = bool(saved.objects.table.records["world"].any())
