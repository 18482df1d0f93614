"""Pairs colour images with depth images by their stamps."""

import statistics
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")

BACKLOG = 60  # messages that one stream may run ahead of the other
PERIOD_SHARE = 0.55  # the allowed gap in periods: half a period, and a little for jitter
WIDEST_GAP = 100_000_000  # ns; images further apart are not paired, however low the rate
SURE_GAP = 1_000_000  # ns; images this close are paired without waiting for a nearer one
JUMP_MESSAGES = 3  # So many old stamps in a row are a jump back in time, not late messages.


class _Stream(Generic[Item]):
    def __init__(self) -> None:
        self.queue: deque[tuple[int, Item]] = deque()
        self.late: list[tuple[int, Item]] = []
        self.latest: int | None = None
        self._periods: deque[int] = deque(maxlen=9)

    @property
    def period(self) -> float | None:
        return statistics.median_low(self._periods) if self._periods else None

    def add(self, stamp: int, item: Item) -> None:
        if self.latest is None or stamp > self.latest:
            if self.latest is not None:
                self._periods.append(stamp - self.latest)
            self.queue.append((stamp, item))
            self.latest, self.late = stamp, []
            if len(self.queue) > BACKLOG:
                self.queue.popleft()
        elif stamp < self.latest:
            continues = self.late and stamp > self.late[-1][0]
            self.late = [*self.late, (stamp, item)] if continues else [(stamp, item)]
            if len(self.late) == JUMP_MESSAGES:
                self.queue, self.latest, self.late = deque(self.late), stamp, []


class Pairer(Generic[Item]):
    """Pairs images that are each other's nearest in time, within half the faster stream's period.

    Add images to `color` and `depth`. After a jump back in time, pairing continues with the new
    stamps, so the stamps of the returned pairs jump back too.
    """

    def __init__(self, wants_depth: bool = True, tolerance: float = 0.0) -> None:
        """Start empty. `tolerance` is the widest gap in seconds; if 0, the rates decide it."""
        self._fixed_tolerance = tolerance * 1e9
        self._nearest_miss: int | None = None  # the smallest failed gap since the last pair, in ns
        self._wants_depth = wants_depth
        self.color: _Stream[Item] = _Stream()
        self.depth: _Stream[Item] = _Stream()

    @property
    def offset(self) -> float | None:
        """The seconds by which unpaired depth stamps are ahead of colour stamps, if known."""
        if self._nearest_miss is not None:
            return self._nearest_miss / 1e9
        if self.color.latest is None or self.depth.latest is None:
            return None
        return (self.depth.latest - self.color.latest) / 1e9

    def pairs(self, final: bool = False) -> list[tuple[Item, Item | None]]:
        """Remove and return the (colour, depth) pairs that no later image can change.

        Set `final` if no further image will come. The depth is None if none is wanted.
        """
        color, depth = self.color, self.depth
        settled: list[tuple[Item, Item | None]] = []
        while color.queue and not self._wants_depth:
            settled.append((color.queue.popleft()[1], None))
        # While a stream may be jumping, its queue cannot be compared with the other's.
        while color.queue and depth.queue and (final or not (color.late or depth.late)):
            early, other = (
                (color, depth) if color.queue[0][0] <= depth.queue[0][0] else (depth, color)
            )
            gap = other.queue[0][0] - early.queue[0][0]
            if len(early.queue) > 1:
                is_nearest = gap <= abs(early.queue[1][0] - other.queue[0][0])
            elif final or gap <= max(SURE_GAP, min((early.period or 0) / 4, WIDEST_GAP)):
                is_nearest = True
            else:
                break
            if is_nearest and gap <= self._tolerance():
                settled.append((color.queue.popleft()[1], depth.queue.popleft()[1]))
                self._nearest_miss = None
            else:
                miss = depth.queue[0][0] - color.queue[0][0]
                self._nearest_miss = min(miss, self._nearest_miss or miss, key=abs)
                early.queue.popleft()
        return settled

    def _tolerance(self) -> float:
        periods = [period for period in (self.color.period, self.depth.period) if period]
        return self._fixed_tolerance or min(
            [WIDEST_GAP, *(PERIOD_SHARE * period for period in periods)]
        )
