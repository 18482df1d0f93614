"""What each camera has for itself, where several share one map."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sal_ros.data.camera_names import MOST_CAMERAS
from sal_ros.data.stamps import Clock, Moment, has_stopped
from sal_ros.errors import InputError
from sal_ros.geometry.gravity import GravityEstimator
from sal_ros.geometry.map_correction import MapCorrection
from sal_ros.localization.keyframe import Keyframe
from sal_ros.localization.keyframe_store import thinned
from sal_ros.localization.localizer import Localizer
from sal_ros.networks.prediction_scheduler import PredictionScheduler
from sal_ros.preprocessing.registration.registrar import DepthRegistrar
from sal_ros.propagation.propagator import Propagator
from sal_ros.propagation.scheduler import FrameScheduler
from sal_ros.tracking.tracker import Tracker

LARGEST_SKEW = 2.0  # seconds between two cameras' latest frames, beyond which their clocks differ


@dataclass
class CameraState:
    number: int  # from 1
    clock: Clock
    localizer: Localizer
    tracker: Tracker
    registrar: DepthRegistrar = field(default_factory=DepthRegistrar)
    gravity: GravityEstimator = field(default_factory=GravityEstimator)
    scheduler: FrameScheduler = field(default_factory=FrameScheduler)
    propagator: Propagator | None = None  # Without one, the next frame is detected.
    predictions: PredictionScheduler = field(
        default_factory=PredictionScheduler
    )  # of the pretrained networks
    is_paused: bool = False


class Cameras:
    """By their names. `keyframes` are those of an earlier visit."""

    def __init__(
        self, ids: Iterator[int], world_numbers: Iterator[int], keyframes: tuple[Keyframe, ...]
    ) -> None:
        self.states: dict[str, CameraState] = {}
        self.latest = Moment(0, 0.0, 0.0)  # of any of them
        self._ids, self._world_numbers = ids, world_numbers
        self._earlier = thinned([each.of_earlier_visit() for each in keyframes])

    def tick(self, name: str, stamp_ns: int, fps: float) -> tuple[CameraState, Moment]:
        """For a frame of that camera. All count their time from one start."""
        if name not in self.states:
            if len(self.states) == MOST_CAMERAS:
                raise InputError(f"There are more than {MOST_CAMERAS} cameras. Use fewer names.")
            self.states[name] = self._new_state(len(self.states) + 1)
        state = self.states[name]
        if not state.clock.has_begun and self.latest.step:
            lead = min(max((stamp_ns - self.latest.stamp_ns) / 1e9, 0), LARGEST_SKEW)
            state.clock = Clock(self.latest.time + max(lead, 1e-3))
        now, state.is_paused = (
            state.clock.tick(stamp_ns, fps, self.latest.time - LARGEST_SKEW),
            False,
        )
        self.latest = max(now, self.latest, key=lambda moment: moment.time)
        return state, now

    def stopped(self) -> list[str]:
        """Those whose last frame has grown old while others go on."""
        return [
            name
            for name, state in self.states.items()
            if has_stopped(self.latest.time - state.clock.time, state.clock.period)
        ]

    def restart(self, name: str) -> None:
        """It has to find its place again, among the keyframes so far."""
        state = self.states[name]
        self._earlier += [each.of_earlier_visit() for each in state.localizer.keyframes]
        self._earlier[:] = thinned(self._earlier)
        self.states[name] = self._new_state(state.number)

    def share(self, correction: MapCorrection, source: CameraState) -> None:
        """Two coordinate frames that one camera has joined are one for all."""
        if correction.world != correction.target:
            for state in self.states.values():
                if state is not source:
                    state.localizer.follow(correction)

    def rename(self, new_ids: dict[int, int]) -> None:
        for state in self.states.values():
            state.tracker.rename(new_ids)
        if new_ids:
            self.interrupt()

    def interrupt(self) -> None:
        """Each one's next frame has to be searched."""
        for state in self.states.values():
            state.propagator = None

    def keyframes(self) -> list[Keyframe]:
        """Return the keyframes of all cameras and of earlier visits, the oldest first."""
        own = (each for state in self.states.values() for each in state.localizer.keyframes)
        return [*self._earlier, *own]

    def _new_state(self, number: int) -> CameraState:
        localizer = Localizer(self._world_numbers, number, self._earlier)
        return CameraState(number, Clock(), localizer, Tracker(self._ids))
