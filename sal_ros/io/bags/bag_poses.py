"""Looks up poses in a bag's TF, reading ahead to a slow link's next sample where needed."""

import contextlib
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.bags.container import Bag, deserialize
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.tf import PoseBuffer

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
LOOK_AHEAD = 30_000_000_000  # ns that may be read beyond the image that needs a pose
LOOK_STEP = 200_000_000  # ns that are read between two attempts at a lookup
SURVEY = 10_000_000_000  # ns of /tf that are read to learn which coordinate frames exist
DELAYS_KEPT = 1000


class BagPoses(PoseBuffer):
    """A TF buffer that reads its messages from a bag as they are needed.

    All of `/tf_static` is read at the start, because a bag may hold it later than its first images.
    """

    def __init__(self, bag: Bag) -> None:
        super().__init__(history=2 * LOOK_AHEAD)
        topics = sorted({topic.name for topic in bag.counts if topic.type in TF_TYPES})
        for topic in topics:
            if topic.endswith("tf_static"):
                for message in bag.messages(topic):
                    self.add_message(message, is_static=True)
        self._unread = _timed_messages(bag, [topic for topic in topics if topic.endswith("tf")])
        self._next = next(self._unread, None)
        self._now: int | None = None
        # ns from each transform's stamp to its receipt
        self.delays: deque[int] = deque(maxlen=DELAYS_KEPT)

    def advance_to(self, received_ns: int) -> None:
        """Read the TF that was received up to this time, and let `lookup` read ahead from there."""
        self._now = received_ns
        while self._next and self._next[0] <= received_ns:
            self._take()

    def survey(self) -> None:
        """Read the next `SURVEY` ns of TF, to learn which coordinate frames exist."""
        if self._next:
            self.advance_to(self._next[0] + SURVEY)

    def read_until_joined(self, target: str, source: str) -> bool:
        """Read TF until it connects two frames, and return False if it never does."""
        while self.known_until(target, source) is None:
            if not self._take():
                return False
        return True

    def first(self, target: str, source: str) -> np.ndarray | None:
        """Read TF until it gives a 4x4 transform from `source` to `target`, and return that."""
        while (pose := self.latest(target, source)) is None and self._take():
            pass
        return pose

    def lookup(self, target: str, source: str, stamp: int, hold: bool = True) -> np.ndarray | None:
        """Return the 4x4 transform from `source` to `target` at `stamp`, reading ahead for it."""
        while (pose := super().lookup(target, source, stamp, hold=False)) is None:
            if not self._read_ahead({*self.ancestry(target), *self.ancestry(source)}):
                return super().lookup(target, source, stamp, hold)
        return pose

    def _read_ahead(self, frames: set[str]) -> bool:
        """Read a little more TF, and return whether there was any.

        Reading stops at a jump back in time, because what follows it belongs to later images.
        """
        if self._now is None or not self._next:
            return False
        until, has_read = min(self._next[0] + LOOK_STEP, self._now + LOOK_AHEAD), False
        while self._next and self._next[0] <= until and not self.goes_back(self._next[1], frames):
            has_read = self._take()
        return has_read

    def _take(self) -> bool:
        if not self._next:
            return False
        received, message = self._next
        self.add_message(message, is_static=False)
        self.delays.extend(received - stamp_ns(entry) for entry in message.transforms)
        self._next = next(self._unread, None)
        return True


def _timed_messages(bag: Bag, topics: list[str]) -> Iterator[tuple[int, Any]]:
    for record in bag.records(topics) if topics else ():
        with contextlib.suppress(DamagedFrameError):
            yield record.received_ns, deserialize(record)
