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
    """Jobs run one after the other, so what they share needs no lock."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._thread = ThreadPoolExecutor(1, "worker")

    def start(self, job: Callable[..., Any], *arguments: Any) -> None:
        self._thread.submit(self._guarded, job, *arguments)

    def call(self, job: Callable[..., Value], *arguments: Any) -> Value:
        """Wait for the job, and return or raise what it does."""
        return self._thread.submit(job, *arguments).result()

    def _guarded(self, job: Callable[..., Any], *arguments: Any) -> None:
        with self._problems.caught():
            job(*arguments)


class WorkQueue(Generic[Item]):
    """When more items wait than `add` allows, the oldest are dropped, which bounds the lag.

    It hands the worker one item at a time, so other jobs and other queues get their turns.
    `work` gets a function that gives the item away, so that it can let go of a large one early.
    """

    def __init__(self, worker: Worker, work: Callable[[Callable[[], Item]], None]) -> None:
        self.dropped = Meter()
        self._worker, self._work = worker, work
        self._waiting: deque[Item] = deque()
        self._lock = threading.Lock()
        self._is_busy = False

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def add(self, item: Item, backlog: int) -> None:
        with self._lock:
            while len(self._waiting) >= backlog:
                self._waiting.popleft()
                self.dropped.add()
            self._waiting.append(item)
            if not self._is_busy:
                self._is_busy = True
                self._worker.start(self._take_one)

    def clear(self) -> None:
        """Drop what waits, and let the item in hand be finished."""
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
