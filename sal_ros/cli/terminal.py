"""Progress, signals and exit statuses."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

DONE = 0
INCOMPLETE = 3  # There is a result, but part of the input is not in it.
LOG_INTERVAL = 5.0  # seconds between lines where no bar can be drawn


def with_progress(items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
    console = Console(stderr=True)
    if console.is_terminal:
        columns = (
            progress.TextColumn(task),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
        )
        with progress.Progress(*columns, console=console, transient=True) as bar:
            yield from bar.track(items, total)
        return
    said_at = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said_at > LOG_INTERVAL:
            said_at = time.monotonic()
            print(f"{task}: {count}" + (f" of {total}" if total else ""), file=sys.stderr)


@contextlib.contextmanager
def stop_requests(on_stop: Callable[[], None] = lambda: None) -> Iterator[threading.Event]:
    """Turn SIGINT and SIGTERM into an event, so that work ends between two frames."""
    stop = threading.Event()

    def request_stop(*_: Any) -> None:
        stop.set()
        on_stop()

    # A cluster's worker runs us in a thread, where signals are not ours to handle.
    signals = (
        [signal.SIGINT, signal.SIGTERM]
        if threading.current_thread() is threading.main_thread()
        else []
    )
    before = {number: signal.signal(number, request_stop) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
