"""The thread that does the work, so that the main one is always free to receive."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from sal_ros.nodes.runtime.health import Meter, Problems

Item = TypeVar("Item")
Value = TypeVar("Value")


class Worker:
    """A thread that runs jobs one after the other, so that what they share needs no lock."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._thread = ThreadPoolExecutor(1, "worker")

    def start(self, job: Callable[..., Any], *arguments: Any) -> None:
        """Queue a job without waiting. An exception of the job is reported as a problem."""
        self._thread.submit(self._guarded, job, *arguments)

    def call(self, job: Callable[..., Value], *arguments: Any) -> Value:
        """Wait for the job, and return or raise what it does."""
        return self._thread.submit(job, *arguments).result()

    def _guarded(self, job: Callable[..., Any], *arguments: Any) -> None:
        with self._problems.caught():
            job(*arguments)


class WorkQueue(Generic[Item]):
    """A queue of items for a worker that drops the oldest when it is full, which bounds the lag.

    The worker gets one item at a time, so other jobs and other queues get their turns. `work`
    receives a function that returns the item and keeps no reference, so a large item can be freed
    early.
    """

    def __init__(self, worker: Worker, work: Callable[[Callable[[], Item]], None]) -> None:
        self.dropped = Meter()
        self._worker, self._work = worker, work
        self._waiting: deque[Item] = deque()
        self._lock = threading.Lock()
        self._is_busy = False

    @property
    def waiting(self) -> int:
        """The number of items in the queue, without the one that is being worked on."""
        return len(self._waiting)

    def add(self, item: Item, backlog: int, is_awaited: Callable[[Item], bool]) -> None:
        """Queue an item, dropping the oldest so that at most `backlog` wait.

        The first item that `is_awaited` is not dropped, and waits besides those.
        """
        with self._lock:
            while len(self._waiting) >= backlog:
                oldest = int(is_awaited(self._waiting[0]))
                if len(self._waiting) - oldest < backlog:
                    break
                del self._waiting[oldest]
                self.dropped.add()
            self._waiting.append(item)
            if not self._is_busy:
                self._is_busy = True
                self._worker.start(self._take_one)

    def clear(self) -> None:
        """Drop the waiting items, and wait until the current one is finished."""
        with self._lock:
            while self._waiting:
                self._waiting.pop()
                self.dropped.add()
        self._worker.call(lambda: None)

    def _take_one(self) -> None:
        with self._lock:
            self._is_busy = bool(self._waiting)
            if not self._is_busy:
                return
            take = [self._waiting.popleft()].pop
        try:
            self._work(take)
        finally:
            with self._lock:
                self._is_busy = bool(self._waiting)
                if self._is_busy:
                    self._worker.start(self._take_one)
