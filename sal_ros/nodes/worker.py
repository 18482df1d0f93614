"""The thread that does the work, so that the executor is always free to receive."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Worker(Generic[Item]):
    """When more than `backlog` items wait, the oldest is dropped, which bounds the lag."""

    def __init__(self, work: Callable[[Item], None], backlog: int) -> None:
        self.dropped = 0
        self._work = work
        self._waiting: deque[Item] = deque(maxlen=backlog)
        self._change = threading.Condition()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, item: Item) -> None:
        with self._change:
            self.dropped += len(self._waiting) == self._waiting.maxlen
            self._waiting.append(item)
            self._change.notify()

    def stop(self) -> None:
        with self._change:
            self._is_stopping = True
            self._change.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._waiting or self._is_stopping)
                if self._is_stopping:
                    return
                item = self._waiting.popleft()
            self._work(item)
