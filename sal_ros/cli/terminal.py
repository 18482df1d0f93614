"""The commands' terminal output, signal handling and exit statuses."""

import contextlib
import gc
import logging
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, TypeVar

from sal_ros.libraries import configure_libraries

Item = TypeVar("Item")

DONE = 0
REFUSED = 1
INCOMPLETE = 3  # There is a result, but part of the input is not in it.
INTERRUPTED = 130
# Allocations between two garbage collections. Python's default slows the imports.
YOUNG_OBJECTS = 50_000
LOG_INTERVAL = 5.0  # seconds between progress lines where no bar can be drawn
# Control characters, marks that reorder text, and bytes of a name that is not UTF-8. A line break
# passes only where an indented list item follows.
_UNPRINTABLE = re.compile("(?!\n  )[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def prepare_process() -> None:
    """Configure the libraries and the garbage collector, and send the package's log to stderr."""
    configure_libraries()
    gc.set_threshold(YOUNG_OBJECTS)
    logger = logging.getLogger("sal_ros")
    logger.handlers, logger.propagate = [_StderrHandler()], False


def say(*parts: object) -> None:
    """Print the parts as one line on stdout, with control characters escaped."""
    _write_line(sys.stdout, " ".join(map(str, parts)))


def warn(text: str) -> None:
    """Print a line on stderr, with control characters escaped."""
    _write_line(sys.stderr, text)  # Looked up each time: a progress bar redirects the stream.


def _write_line(stream: TextIO, text: str) -> None:
    """Write a line with control characters escaped, so that no name can control the terminal."""
    shown = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    # The line is written in one call, since the jobs of a batch share the stream.
    stream.write(shown.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def with_progress(items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
    """Yield the items while showing progress on stderr, as a bar or as occasional lines."""
    from rich import progress  # Imported late, so that `main` can report if it is missing.
    from rich.console import Console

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
            warn(f"{task}: {count}" + (f" of {total}" if total else ""))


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
