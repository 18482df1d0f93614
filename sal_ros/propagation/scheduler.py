"""Decides for each frame of a camera whether it is detected or propagated."""

from typing import NamedTuple

from sal_ros.config import Config
from sal_ros.data.frame import Frame
from sal_ros.data.stamps import LONGEST_STEP, Moment
from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.preprocessing.grid_images import color_grid
from sal_ros.propagation.propagator import Motion, Propagator
from sal_ros.propagation.stillness import is_unchanged


class ScheduleRules(NamedTuple):
    """How the time between two detected frames differs from the setting `detect_period`."""

    longest_step: float = 0.09  # seconds; a slower camera has every frame detected
    color_only_share: float = 0.6  # of the period; without depth the flow is less reliable
    hurry_factor: float = 2.5  # times both, for a caller who would otherwise drop frames
    settling_time: float = 2.0  # seconds after a change, which the map needs to take it in
    still_period: float = 0.5  # seconds between detected frames once a still scene has settled


SCHEDULE = ScheduleRules()


class FramePlan(NamedTuple):
    """What to do with one frame, and the optical flow that was measured to decide it."""

    motion: Motion | None  # since the last detected frame; None if this frame must be detected
    now: Moment  # The step of a detected frame includes the propagated frames before it.
    image: FlowImage
    flow: Flow | None  # from the last detected frame, if it was measured
    step_flow: Flow | None  # from the previous frame, if it was measured
    is_fast: bool  # The camera is so fast that some of its frames are propagated.


class FrameScheduler:
    """Follows one camera's frames with optical flow, and plans which of them are detected."""

    def __init__(self) -> None:
        self._image: FlowImage | None = None  # of the previous frame
        self._flow: Flow | None = None  # from the last detected frame to the previous frame
        self._propagated_time = 0.0  # seconds since the last detected frame
        self._changed_at = 0.0

    def plan(
        self, frame: Frame, now: Moment, last: Propagator | None, config: Config, hurry: bool
    ) -> FramePlan:
        """Plan the camera's next frame. `last` holds its last detected frame, if that is usable."""
        grid = color_grid(frame)
        previous, image = self._image, FlowImage.of(grid.color, grid.ignored)
        if not (previous and previous.shape == image.shape):
            previous = last = None
        if last and not _have_same_layout(last.frame, frame):
            last = None

        haste = SCHEDULE.hurry_factor if hurry else 1
        period = haste * config.detect_period
        period *= SCHEDULE.color_only_share if frame.depth is None else 1
        is_fast = now.step <= min(period / 2, haste * SCHEDULE.longest_step)
        is_still = bool(last and is_fast and is_unchanged(last.frame, last.image, frame, image))
        if now.time - self._changed_at > SCHEDULE.settling_time:
            # The first change in a settled scene is detected at once.
            period = max(period, SCHEDULE.still_period) if is_still else 0
        if not is_still:
            self._changed_at = now.time
        is_due = not (last and is_fast) or now.time + now.step > last.time + period

        step = None
        if previous and (config.learned is True or frame.depth is None or not is_due):
            is_rough = is_fast and frame.depth is not None
            measure = Flow.still if is_still else Flow.rough if is_rough else Flow.thorough
            step = measure(previous, image)
        flow = Flow.still(last.image, image) if last and is_still else self._extended_by(step)
        self._image, self._flow = image, flow

        self._propagated_time += now.step
        if last and flow and not is_due and (motion := last.motion_to(frame, grid, flow)):
            return FramePlan(motion, now, image, flow, step, is_fast)
        elapsed, self._propagated_time = min(self._propagated_time, LONGEST_STEP), 0.0
        return FramePlan(None, now._replace(step=elapsed), image, flow, step, is_fast)

    def _extended_by(self, step: Flow | None) -> Flow | None:
        return self._flow.then(step) if self._propagated_time and self._flow and step else step


def _have_same_layout(first: Frame, second: Frame) -> bool:
    """Tell whether two frames agree in size, coordinate frames, and having depth and a pose."""
    layouts = [
        (each.color.shape, each.depth is None, each.pose is None, each.frame_id, each.world_frame)
        for each in (first, second)
    ]
    return layouts[0] == layouts[1]
