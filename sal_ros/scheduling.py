"""Running stages side by side, and timing them."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Value = TypeVar("Value")


class SideThread:
    """Runs work on a second thread, or at once where only one is allowed."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(1, "sal_ros") if threads > 1 else None

    def start(self, work: Callable[..., Value], *arguments: Any) -> "Future[Value]":
        if self._pool:
            return self._pool.submit(work, *arguments)
        done: Future[Value] = Future()
        done.set_result(work(*arguments))
        return done


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Credit the time since the last lap to `stage`."""
        now = time.perf_counter()
        self.laps[stage] = self.laps.get(stage, 0) + now - self._last
        self._last = now
