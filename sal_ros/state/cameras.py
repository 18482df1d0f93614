"""The state that each camera keeps for itself, where several cameras share one map."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sal_ros.data.camera_names import MOST_CAMERAS
from sal_ros.data.stamps import Clock, Moment, has_stopped
from sal_ros.errors import InputError
from sal_ros.geometry.gravity import GravityEstimator
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.localizer import Localizer
from sal_ros.networks.prediction_scheduler import PredictionScheduler
from sal_ros.preprocessing.registration.registrar import DepthRegistrar
from sal_ros.propagation.propagator import Propagator
from sal_ros.propagation.scheduler import FrameScheduler
from sal_ros.tracking.tracker import Tracker

LARGEST_SKEW = 2.0  # seconds between two cameras' latest frames, beyond which their clocks differ


@dataclass
class CameraState:
    """One camera's clock, and its own instance of each stage that keeps state."""

    number: int  # from 1
    clock: Clock
    localizer: Localizer
    tracker: Tracker
    registrar: DepthRegistrar = field(default_factory=DepthRegistrar)
    gravity: GravityEstimator = field(default_factory=GravityEstimator)
    scheduler: FrameScheduler = field(default_factory=FrameScheduler)
    propagator: Propagator | None = None  # Without one, the next frame is detected.
    predictions: PredictionScheduler = field(default_factory=PredictionScheduler)
    is_paused: bool = False


class Cameras:
    """The states of all cameras, by name. They share one graph of keyframes."""

    def __init__(
        self, ids: Iterator[int], world_numbers: Iterator[int], graph: KeyframeGraph
    ) -> None:
        self.states: dict[str, CameraState] = {}
        self.latest = Moment(0, 0.0, 0.0)  # the latest moment of any camera
        self._ids, self._world_numbers = ids, world_numbers
        self._graph = graph

    def tick(self, name: str, stamp_ns: int, fps: float) -> tuple[CameraState, Moment]:
        """Return a camera's state, which is made if new, and the moment of its next frame.

        All cameras count their time from one start.
        """
        if name not in self.states:
            if len(self.states) == MOST_CAMERAS:
                raise InputError(f"There are more than {MOST_CAMERAS} cameras. Use fewer names.")
            self.states[name] = self._new_state(len(self.states) + 1)
        state = self.states[name]
        if not state.clock.has_begun and self.latest.step:
            lead = min(max((stamp_ns - self.latest.stamp_ns) / 1e9, 0), LARGEST_SKEW)
            state.clock = Clock(self.latest.time + max(lead, 1e-3))
        now = state.clock.tick(stamp_ns, fps, self.latest.time - LARGEST_SKEW)
        state.is_paused = False
        self.latest = max(now, self.latest, key=lambda moment: moment.time)
        return state, now

    def stopped(self) -> list[str]:
        """Return the names of the cameras whose last frame has grown old while others go on."""
        return [
            name
            for name, state in self.states.items()
            if has_stopped(self.latest.time - state.clock.time, state.clock.period)
        ]

    def restart(self, name: str) -> None:
        """Reset a camera's state, so that it has to relocalise against the keyframes so far."""
        state = self.states[name]
        self._graph.end_path(state.number)
        self.states[name] = self._new_state(state.number)

    def share(self, correction: MapCorrection, source: CameraState) -> None:
        """Tell the other cameras if the correction from `source` merges two coordinate frames."""
        if correction.is_merge:
            for state in self.states.values():
                if state is not source:
                    state.localizer.follow(correction)

    def rename(self, new_ids: dict[int, int]) -> None:
        """Pass the map's changes of ids on to every camera's tracker."""
        for state in self.states.values():
            state.tracker.rename(new_ids)
        if new_ids:
            self.interrupt()

    def interrupt(self) -> None:
        """Make every camera's next frame a detected frame."""
        for state in self.states.values():
            state.propagator = None

    def _new_state(self, number: int) -> CameraState:
        localizer = Localizer(self._world_numbers, self._graph, number)
        return CameraState(number, Clock(), localizer, Tracker(self._ids))
