"""What each camera has for itself, where several share one map."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sal_ros.corrections import Correction
from sal_ros.errors import InputError
from sal_ros.frame import MOST_CAMERAS
from sal_ros.learned.keyframes import Keyframes
from sal_ros.odometry.keyframe import Keyframe
from sal_ros.odometry.keyframe_store import thinned
from sal_ros.odometry.localizer import Localizer
from sal_ros.pacing import Pacer
from sal_ros.registration.registrar import Registrar
from sal_ros.stamps import Clock, Moment, has_stopped
from sal_ros.tracking.tracker import Tracker
from sal_ros.upright import Upright

LARGEST_SKEW = 2.0  # seconds between two cameras' latest frames, beyond which their clocks differ


@dataclass
class CameraState:
    number: int  # from 1
    clock: Clock
    localizer: Localizer
    tracker: Tracker
    registrar: Registrar = field(default_factory=Registrar)
    upright: Upright = field(default_factory=Upright)
    pacer: Pacer = field(default_factory=Pacer)
    keyframes: Keyframes = field(default_factory=Keyframes)  # of the pretrained networks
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

    def share(self, correction: Correction, source: CameraState) -> None:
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
            state.pacer.interrupt()

    def keyframes(self) -> list[Keyframe]:
        """Return the keyframes of all cameras and of earlier visits, the oldest first."""
        own = (each for state in self.states.values() for each in state.localizer.keyframes)
        return [*self._earlier, *own]

    def _new_state(self, number: int) -> CameraState:
        localizer = Localizer(self._world_numbers, number, self._earlier)
        return CameraState(number, Clock(), localizer, Tracker(self._ids))
