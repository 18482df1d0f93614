"""Runs stages in parallel on spare threads, and times them."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from sal_ros.libraries import usable_cores

Value = TypeVar("Value")
Next = TypeVar("Next")


class Task(Generic[Value]):
    """Work offered to a spare thread. The caller runs it if no thread has started it in time."""

    def __init__(self, work: Callable[[], Value], tasks: "Tasks") -> None:
        self._work, self._tasks, self._lock = work, tasks, threading.Lock()
        self._outcome: list[Value] = []
        self._offer = tasks.pool.submit(self._run) if tasks.pool else None

    def then(self, function: Callable[[Value], Next]) -> "Task[Next]":
        """Start a task that applies `function` to this task's result."""
        return self._tasks.start(lambda: function(self.result()))

    def result(self) -> Value:
        """Return the result, after waiting for it or computing it on the calling thread."""
        if self._offer and not self._offer.cancel():
            return self._offer.result()
        return self._run()

    def abandon(self) -> None:
        """Cancel the task if no thread has started it, and otherwise wait until it ends."""
        if self._offer and not self._offer.cancel():
            self._offer.exception()

    def _run(self) -> Value:
        with self._lock:
            if not self._outcome:
                self._outcome.append(self._work())
            return self._outcome[0]


class SpareThreads:
    """A pool of the threads that the setting `threads` allows in addition to the caller's own."""

    def __init__(self, threads: int) -> None:
        spare = min(threads, usable_cores()) - 1  # More threads than cores only add overhead.
        self._pool = ThreadPoolExecutor(spare, "sal_ros") if spare else None

    def tasks(self) -> "Tasks":
        """Return a new context in which tasks can be started on these threads."""
        return Tasks(self._pool)


class Tasks(contextlib.ExitStack):
    """A context manager that starts tasks, and lets none outlive its block, even on an error."""

    def __init__(self, pool: ThreadPoolExecutor | None) -> None:
        super().__init__()
        self.pool = pool

    def start(self, function: Callable[..., Value], *arguments: Any) -> Task[Value]:
        """Offer `function(*arguments)` to a spare thread, and return its task."""
        task = Task(functools.partial(function, *arguments), self)
        if self.pool:
            self.callback(task.abandon)
        return task

    def side_by_side(
        self, first: Callable[[], Value], second: Callable[[], Next]
    ) -> tuple[Value, Next]:
        """Run two independent functions, at once if a thread is spare, and return their results."""
        task = self.start(first)
        second_result = second()
        return task.result(), second_result


SEQUENTIAL = Tasks(None)  # runs every task on the calling thread


class Stopwatch:
    """Measures the seconds spent in each named stage, and keeps them in `laps`."""

    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to `stage`."""
        now = time.perf_counter()
        self.laps[stage] = self.laps.get(stage, 0) + now - self._last
        self._last = now
