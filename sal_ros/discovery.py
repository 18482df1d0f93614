"""The `Discovery` class, which runs the whole method one frame at a time."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from sal_ros.config import Config, Workspace
from sal_ros.data.frame import Frame
from sal_ros.data.located_frame import LocatedFrame
from sal_ros.data.privacy import Privacy
from sal_ros.data.result import Result
from sal_ros.detection.detector import Cues, Detector
from sal_ros.detection.model_check import check_models
from sal_ros.errors import InputError
from sal_ros.libraries import single_threaded_libraries
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.pruning import drop_superseded
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION_MODEL, TRACK_FEATURES
from sal_ros.mapping.object_map import ObjectMap
from sal_ros.mapping.patrol.logbook import Logbook
from sal_ros.mapping.patrol.rounds import Round
from sal_ros.models.boosted_trees import load_trees
from sal_ros.networks.choice import choose_networks
from sal_ros.preprocessing.checks.camera_check import CameraCheck
from sal_ros.preprocessing.grid_images import make_grid
from sal_ros.preprocessing.registration.depth_warp import NO_WARP
from sal_ros.propagation.propagator import Propagator
from sal_ros.propagation.scheduler import FramePlan
from sal_ros.runtime.threads import SpareThreads, Stopwatch, Tasks
from sal_ros.saliency.methods import check_names
from sal_ros.state.cameras import Cameras, CameraState
from sal_ros.state.patrol_access import PatrolAccess
from sal_ros.state.picture_guard import PictureGuard
from sal_ros.state.saved_map import Numbers, SavedMap
from sal_ros.state.workspace_filter import WorkspaceFilter

STALE_POSES = (
    "The given poses stand still while the camera moves, so its motion is estimated. "
    "Check their source."
)
LOST = (
    "The camera has not found its place in the earlier map, so known objects may be listed again. "
    "Show it a known place, or give poses in the same frame as before."
)
WITHOUT_NETWORKS = "Discovery goes on without them until they work again."


def check_config(config: Config) -> None:
    """Raise InputError for unknown names and unusable models, before a frame needs them."""
    check_names(config.saliency)
    check_models(config.proposals)
    for has_depth in (True, False):
        model = load_trees(CONFIRMATION_MODEL, config.proposals.models, has_depth)
        model.check_features(TRACK_FEATURES)


def _network_settings(config: Config) -> tuple[object, ...]:
    return config.learned, config.networks.features, config.networks.masks, config.proposals.models


class Discovery(PatrolAccess):
    """Finds objects in camera frames, and builds a map that lists each once as a `Candidate`.

    Call `process` for each frame, and `candidates` for the objects so far. Use an instance from one
    thread at a time. The methods that look up and correct candidates come from `MapAccess`, and
    those that guide a robot from `PatrolAccess`.

    Args:
        config: The settings; by default `Config()`.
        tracking: If false, the frames are unrelated stills: each object gets a new id, and none
            becomes a candidate.
        workspace: A box outside which objects are tracked, but not reported.
        workspace_frame: The coordinate frame of `workspace`, which the given poses must lead to.
        map: An earlier map to continue, from `load_map` or `snapshot`.
        live: If true, frames never wait for the pretrained networks of the setting `learned`, so
            results depend on their speed.
        keep_stored_views: Whether candidates beyond `tracking.max_candidates` keep compressed views
            for `save_map`. A program that saves `result.retired` itself can turn this off to free
            that memory.

    Attributes:
        config: The current settings. Change them with `configure`. Here `learned` is true or false,
            even if it was given as "auto".
        detector_summary: A line that says whether the pretrained networks are in use and, if
            "auto" has left them out, how to get them.
        is_lost: True until the camera has found its place in the earlier map.
        origin: The result folder that the earlier map was loaded from, with its details, or None.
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
        self._choose_networks(self.config)
        self.config = self.config.updated({"learned": bool(self._networks)})
        self.is_lost, self._logbook = False, Logbook()
        self.reset(map)

    @property
    def workspace(self) -> Workspace:
        """The box outside which nothing is reported or stored. It may be set at any time."""
        return self._privacy.workspace

    @workspace.setter
    def workspace(self, workspace: Workspace) -> None:
        self._privacy = self._privacy._replace(workspace=workspace)
        self._guard.change(self._privacy)

    def process(self, frame: Frame, hurry: bool = False, detect: bool = False) -> Result:
        """Find the objects in a camera's next frame, and add what it shows to the map.

        Pass `hurry=True` while later frames are waiting. Fewer frames are then detected, and more
        are propagated. With `detect=True` this frame is never propagated, as for picking.
        """
        if not self._tracking:
            self.reset()
        config, watch = self.config, Stopwatch()
        number = next(self._frame_numbers[frame.camera_name])
        frame = frame.completed(number, config.fps, config.use_depth)
        frame = self._checks[frame.camera_name].checked(frame, config, self._tracking)
        self._guard.before(frame)
        camera, now = self._cameras.tick(frame.camera_name, frame.stamp_ns or 0, config.fps)
        for name in self._cameras.stopped():
            self.pause(name)

        with single_threaded_libraries(), self.spare_threads.tasks() as tasks:
            camera.propagator = None if detect else camera.propagator
            plan = camera.scheduler.plan(frame, now, camera.propagator, config, hurry)
            camera.predictions.follow(plan.step_flow)
            if camera.propagator and plan.motion:
                result, located = camera.propagator.propagate(plan.motion), None
                watch.lap("propagation")
            else:
                camera.propagator = None  # Frees its images, whose memory this frame can reuse.
                result, located = self._detect(frame, camera, plan, tasks, watch)

        warnings = result.warnings + self._lasting_warnings()
        warnings += self._checks[frame.camera_name].warnings
        corrected = self._map.edits.corrected_ids(result.objects)
        result = dataclasses.replace(
            result, timings=watch.laps, warnings=warnings, _corrected_ids=corrected
        )
        result = self._filter.result(result, self.workspace, self._map.candidates)
        result = self._guard.after(result, config.output)
        if located and located.new_keyframe and self._tracking:
            located.new_keyframe.picture = self._guard.take_picture(located, result.hidden)
        if located and self._tracking:
            keyframe = self._graph.keyframes.get(located.keyframe)
            self._logbook.note(located, result, keyframe, self._graph.visit)
        return result

    def _detect(
        self, original: Frame, camera: CameraState, plan: FramePlan, tasks: Tasks, watch: Stopwatch
    ) -> tuple[Result, LocatedFrame]:
        """Run every stage of the method on one frame."""
        config, detector = self.config, self._detectors[original.camera_name]

        # Move the depth onto the colour, and reduce both to the grid.
        frame = camera.registrar.register(original) if config.correct_offset else original
        grid = make_grid(frame, tasks, config.depth_noise, plan.image.color)
        flow = plan.flow if frame.depth is None else None

        # Ask the pretrained networks, if they are in use.
        prediction = None
        if self._networks:
            rate, has_time = config.networks.rate, not plan.is_fast
            prediction = camera.predictions.predict(
                self._networks, frame, plan.image, plan.now, rate, has_time
            )
            watch.lap("networks")

        # Locate the camera, and meanwhile segment the frame and compute its saliency.
        camera.localizer.recognize(
            self._map.relocalize(camera.number, camera.localizer.possible_drift)
        )
        cues = Cues(camera.gravity.quarter_turns, flow, prediction)
        located, analysis = tasks.side_by_side(
            lambda: camera.localizer.locate(frame, grid, plan.now, flow),
            lambda: detector.analyze(frame, grid, config, tasks, cues),
        )
        located = located._replace(people=analysis.people.cells)

        # Correct the map if a loop has closed, the poses have jumped, or a place is known again.
        self._map.rehang(self._graph.take_successors())
        for correction in located.corrections:
            self._map.correct(correction)
            self._cameras.share(correction, camera)

        # Predict where the known objects appear.
        camera.tracker.advance(located)
        known = self._map.known_objects(camera.tracker.ids, located, config.tracking)
        predicted = camera.tracker.predict(located, known)

        # Detect this frame's objects, and find what they stand on.
        found = detector.detect(analysis, predicted, config, tasks)
        supports = camera.gravity.supports(found.planes, found.detections, located.pose)
        found = found.standing_on(supports)
        watch.lap("locating and detection")

        # Associate them with the known objects.
        observation = camera.tracker.update(found.detections, config.tracking)
        watch.lap("tracking")

        # Update the map, whose views leave out what is private.
        observation = observation._replace(located=located._replace(privacy=self._privacy))
        self._check_if_lost(located)
        keyframes, models = self._graph.keyframes.values(), config.proposals.models
        update = self._map.update(observation, config.tracking, models, keyframes, self.is_lost)
        self._map.add_surfaces(observation.located, supports if self._tracking else None)
        self._cameras.rename(update.new_ids)
        watch.lap("mapping")

        # Keep the frame for propagation, and report it.
        warnings = found.warnings + (STALE_POSES,) * located.has_stale_pose
        warp = camera.registrar.calibration if config.correct_offset else NO_WARP
        camera.propagator = Propagator(
            original, plan.image, warp, located, found, update.ids, warnings
        )
        pose = located.pose if self._tracking else None
        is_rough = located.rough_depth is not None and frame.pose is None
        result = Result(
            frame=frame,
            labels=found.labels(update.ids),
            proposals=found.proposals(update.ids),
            is_pose_given=frame.pose is not None and not located.has_stale_pose,
            warnings=warnings,
            views=update.views,
            retired=update.retired,
            withdrawn=update.withdrawn,
            correction=max((each.length for each in located.corrections), default=0.0),
            estimated_camera=None if frame.camera else located.camera_in_pixels,
            _pose=None if is_rough else pose,
            _rough_pose=pose if is_rough else None,
            _supports=supports,
            _grid_saliency=found.saliency.copy,
            _people=found.people.cells,
        )
        watch.lap("masks")
        return result, located

    def _check_if_lost(self, located: LocatedFrame) -> None:
        """The camera has found its place once a keyframe or an object is seen again there."""
        if self.is_lost and (pose := located.pose):
            is_unchecked = pose.world in self._graph.unchecked
            self.is_lost = not self._map.has_earlier_objects_in(pose.world, is_unchecked)

    def _lasting_warnings(self) -> tuple[str, ...]:
        failure = self._networks.failure if self._networks else ""
        return (LOST,) * self.is_lost + (f"{failure} {WITHOUT_NETWORKS}",) * bool(failure)

    def pause(self, camera_name: str | None = None) -> None:
        """Declare that the frames of one camera, or by default of all, have stopped.

        Until a paused camera's next frame, no candidate counts as visible to it.
        """
        for name, camera in self._cameras.states.items():
            if camera_name in (name, None) and not camera.is_paused:
                camera.is_paused, camera.propagator = True, None
                self._map.lose_sight(camera.number)

    def restart(self, camera_name: str = "") -> None:
        """Declare that a camera's next frame does not follow its last one, as after a cut.

        The camera's tracks and odometry start again, and the map is kept.
        """
        if camera := self._cameras.states.get(camera_name):
            self._map.release(camera.number)
            self._cameras.restart(camera_name)

    @property
    def next_id(self) -> int:
        """The id that the next new object will get."""
        return self._ids.upcoming

    def snapshot(self) -> SavedMap:
        """Return a copy of the map as it is now, from which another `Discovery` can continue."""
        numbers = self._ids.upcoming, self._world_numbers.upcoming
        keyframes = tuple(each.copy() for each in self._graph.keyframes.values() if self._tracking)
        for keyframe in () if self.config.output.whole_frames else keyframes:
            keyframe.picture = None
        edges, visit = tuple(self._graph.edges) * self._tracking, self._graph.visit
        objects, privacy = self._map.snapshot(), self._guard.widest
        return SavedMap(objects, keyframes, *numbers, self.origin, privacy, edges, visit)

    def evidence(self) -> dict[int, np.void]:
        """Return a `TRACK_FEATURES` record by id for each object, whether confirmed or not.

        These records serve to fit the confirmation model.
        """
        return self._map.evidence()

    def configure(self, config: Config) -> None:
        """Use other settings from the next frame on, and keep the tracks and the map."""
        check_config(config)
        if _network_settings(config) not in (self._chosen_for, _network_settings(self.config)):
            self._choose_networks(config)
        if config.threads != self.config.threads:
            self.spare_threads = SpareThreads(config.threads)
        self.config = config.updated({"learned": bool(self._networks)})
        self._guard.configure(config.output)
        self._cameras.interrupt()

    def _choose_networks(self, config: Config) -> None:
        self._networks, self.detector_summary = choose_networks(config, self._is_live)
        self._chosen_for = _network_settings(config)  # "auto" is decided only when these change.

    def end_round(self, map: SavedMap | None = None) -> Round:
        """Return what has changed in this visit, and begin the next from the map as it is now.

        To keep the round as a result, call `save_map` first and pass `load_map` of that folder.
        """
        candidates = self.candidates()
        ended = Round.of(candidates, self.is_lost)
        self.reset(map or self.snapshot())
        for held in (each for each in candidates if each.is_held):
            self.hold(held.id)
        return ended

    def reset(self, map: SavedMap | None = None) -> None:
        """Forget all tracks, candidates and camera paths, and continue from `map` if given.

        Ids keep counting upwards, so none is used twice.
        """
        saved = map or SavedMap()
        if not isinstance(saved, SavedMap):
            raise InputError(f"{map!r} is no map. Pass map=sal_ros.load_map(folder).")
        self._ids.upcoming = max(self._ids.upcoming, saved.next_id)
        self._world_numbers.upcoming = max(self._world_numbers.upcoming, saved.next_world)
        self._graph = KeyframeGraph(saved.keyframes, saved.edges, saved.visit + 1)
        drop_superseded(self._graph)
        self._logbook.begin_round()
        self._cameras = Cameras(self._ids, self._world_numbers, self._graph)
        self._map = ObjectMap(saved.objects, self._graph.visit, self._keeps_stored_views)
        self._map.rehang(self._graph.take_successors())
        self._filter = WorkspaceFilter(self._privacy.world_frame)
        self._guard = PictureGuard(self._graph, self._map, saved, self._privacy)
        self._guard.configure(self.config.output)
        self.origin = saved.origin and saved.origin._replace(redactions=self._guard.redactions)
        self.is_lost = saved.objects.has_places
