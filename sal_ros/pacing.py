"""Which of a camera's frames are searched for objects. The others get their masks by the flow."""

from typing import NamedTuple

from sal_ros.frame import Frame
from sal_ros.grid.grid import Grid
from sal_ros.optical_flow import Flow, Glimpse
from sal_ros.proposals.carrying import Carried, carry
from sal_ros.proposals.detector import Findings
from sal_ros.stamps import LONGEST_STEP, Moment

MOST_UNEXPLAINED = 0.2  # of the image, beyond which a frame is searched before its time


class _Search(NamedTuple):
    found: Findings
    ids: list[int]
    time: float


class Pacer:
    def __init__(self) -> None:
        self.glimpse: Glimpse | None = None  # of the latest frame
        self.flow: Flow | None = None  # to that one, from the last that was searched
        self._search: _Search | None = None
        self._unsearched_time = 0.0

    def follow(self, grid: Grid | None) -> Flow | None:
        """Returns the flow from the frame before. Without a grid, this frame needs none."""
        last, self.glimpse = self.glimpse, grid and Glimpse.of(grid.color)
        fits = last and self.glimpse and last.shape == self.glimpse.shape
        step = Flow(last, self.glimpse) if last and self.glimpse and fits else None
        self.flow = self.flow.then(step) if self._unsearched_time and self.flow and step else step
        if not step:
            self._search = None
        return step

    def carried(self, frame: Frame, grid: Grid, now: Moment, period: float) -> Carried | None:
        """None if the frame has to be searched, as the next would come later than `period`."""
        search, flow = self._search, self.flow
        if not (search and flow) or frame.depth is not None or search.found.frame.depth is not None:
            return None
        is_due = now.time + now.step > search.time + period
        if is_due or flow.new_share > MOST_UNEXPLAINED:
            return None
        self._unsearched_time += now.step
        return carry(search.found, search.ids, flow, frame, grid)

    def begin_search(self, now: Moment) -> Moment:
        """The frame counts as evidence for the unsearched ones too."""
        step, self._unsearched_time = min(now.step + self._unsearched_time, LONGEST_STEP), 0.0
        return now._replace(step=step)

    def end_search(self, found: Findings, ids: list[int], now: Moment) -> None:
        self._search = _Search(found, ids, now.time)

    def interrupt(self) -> None:
        """The next frame has to be searched."""
        self._search = None
