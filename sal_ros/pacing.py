"""Which of a camera's frames are searched for objects. The others get their masks by the flow."""

import functools
from typing import NamedTuple

import numpy as np

from sal_ros.coordinates import CoordinateFrame, Pose
from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid, color_grid
from sal_ros.located_frame import LocatedFrame
from sal_ros.odometry.carried_motion import motion_by_flow
from sal_ros.optical_flow import Flow, Glimpse
from sal_ros.proposals.carrying import Carrier
from sal_ros.proposals.detector import Findings
from sal_ros.registration.correction import Correction
from sal_ros.result import Result
from sal_ros.stamps import LONGEST_STEP, Moment
from sal_ros.stillness import is_unchanged


class PacingRules(NamedTuple):
    most_unexplained: float = 0.2  # of the image, beyond which a frame is searched before its time
    flat_share: float = 0.8  # of the period, without depth, where the flow alone has to do
    hurry: float = 2.5  # times the period, for a caller who would otherwise drop frames
    settling_time: float = 2.0  # seconds after a change, in which the map draws its conclusions
    still_period: float = 0.5  # seconds between two searches from then on


PACING = PacingRules()


class _Search(NamedTuple):
    frame: Frame  # as it came, before its depth was registered
    located: LocatedFrame
    glimpse: Glimpse
    carrier: Carrier
    warnings: tuple[str, ...]


class Pacer:
    """Each frame takes `follow` and `carried`; if that gives nothing, a search and its two ends."""

    def __init__(self) -> None:
        self.glimpse: Glimpse | None = None  # of the latest frame
        self.flow: Flow | None = None  # to that one, from the last that was searched
        self._latest: tuple[Frame, Grid] | None = None
        self._search: _Search | None = None
        self._is_due = True
        self._unsearched_time = self._changed_at = 0.0

    def follow(self, frame: Frame, now: Moment, period: float, needs_flow: bool) -> Flow | None:
        """Returns the flow from the frame before, if there is one and anything needs it."""
        self._latest = frame, (grid := color_grid(frame))
        last, self.glimpse = self.glimpse, Glimpse.of(grid.color)
        search, is_flat = self._search, frame.depth is None
        period *= PACING.flat_share if is_flat else 1
        if not (last and last.shape == self.glimpse.shape):
            search = last = None
        if search and not _is_alike(search.frame, frame):
            search = None
        is_fast = 2 * now.step <= period
        is_still = bool(
            search and is_fast and is_unchanged(search.frame, search.glimpse, frame, self.glimpse)
        )
        if not is_still:
            self._changed_at = now.time
        elif now.time - self._changed_at > PACING.settling_time:
            period = max(period, PACING.still_period)
        self._is_due = not search or now.time + now.step > search.located.now.time + period

        step = None
        if last and (needs_flow or is_flat or not self._is_due):
            measure = Flow.still if is_still else Flow if needs_flow or is_flat else Flow.rough
            step = measure(last, self.glimpse)
        if search and is_still:
            self.flow = Flow.still(search.glimpse, self.glimpse)
        else:
            self.flow = (
                self.flow.then(step) if self._unsearched_time and self.flow and step else step
            )
        return step

    def carried(self, now: Moment, calibration: Correction) -> Result | None:
        """None if the frame has to be searched. `calibration` moves its depth onto its colour."""
        search, flow = self._search, self.flow
        if self._is_due or not (search and flow and self._latest):
            return None
        frame, grid = self._latest
        if not flow.is_still and flow.new_share > PACING.most_unexplained:
            return None
        frame = calibration.applied_to(frame)
        located, motion, pose = search.located, np.eye(4), search.located.pose
        if is_given := frame.pose is not None and not located.has_stale_pose:
            assert frame.pose is not None and located.frame.pose is not None
            pose = Pose(frame.pose.copy(), CoordinateFrame(frame.world_frame))
            motion = pose.inverse @ located.frame.pose
        elif pose and not flow.is_still:
            if (estimate := motion_by_flow(flow, located.grid, frame)) is None:
                return None
            motion, pose = estimate, Pose(pose.matrix @ np.linalg.inv(estimate), pose.world)
        self._unsearched_time, self._latest = self._unsearched_time + now.step, None
        labels, proposals = search.carrier.carry(flow, motion, frame, grid)
        return Result(
            frame=frame,
            labels=labels,
            proposals=proposals,
            views=[],
            retired=[],
            withdrawn=[],
            pose=pose.matrix.copy() if pose else None,
            world_frame=pose.world.name if pose else None,
            is_pose_given=is_given,
            correction=0.0,
            timings={},
            warnings=search.warnings,
            _grid_saliency=functools.partial(flow.carry, search.carrier.saliency),
            _people=functools.partial(search.carrier.found.people.cells, flow),
        )

    def begin_search(self, now: Moment) -> Moment:
        """The frame counts as evidence for the unsearched ones too."""
        self._search = None  # Its images' memory can serve this one.
        step, self._unsearched_time = min(now.step + self._unsearched_time, LONGEST_STEP), 0.0
        return now._replace(step=step)

    def end_search(
        self, located: LocatedFrame, found: Findings, ids: list[int], warnings: tuple[str, ...]
    ) -> None:
        assert self._latest and self.glimpse
        self._search = _Search(
            self._latest[0], located, self.glimpse, Carrier(found, ids), warnings
        )

    def interrupt(self) -> None:
        """The next frame has to be searched."""
        self._search = None


def _is_alike(searched: Frame, frame: Frame) -> bool:
    """In what kinds of things they tell."""
    kinds = [
        (each.color.shape, each.depth is None, each.pose is None, each.frame_id, each.world_frame)
        for each in (searched, frame)
    ]
    return kinds[0] == kinds[1]
