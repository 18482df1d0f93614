"""The commands' terminal output, signal handling and exit statuses."""

import contextlib
import gc
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from sal_ros.libraries import configure_libraries

DONE = 0
REFUSED = 1
INCOMPLETE = 3  # There is a result, but part of the input is not in it.
INTERRUPTED = 130
# Allocations between two garbage collections. Python's default slows the imports.
YOUNG_OBJECTS = 50_000
# Control characters, marks that reorder text, and bytes of a name that is not UTF-8. A line break
# passes only where an indented list item follows.
_UNPRINTABLE = re.compile("(?!\n  )[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ERASE_LINE = "\x1b[K"

_writing = threading.RLock()
_has_status = threading.Event()  # is set while the terminal shows a status line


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
    _write_line(sys.stderr, text)


def show_status(text: str) -> None:
    """Replace the terminal's status line, which gives way to other output. "" removes it."""
    with _writing:
        if text:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            sys.stderr.write(f"{text[: width - 1]}{_ERASE_LINE}\r")
            _has_status.set()
        elif _has_status.is_set():
            sys.stderr.write(_ERASE_LINE)
            _has_status.clear()
        sys.stderr.flush()


def _write_line(stream: TextIO, text: str) -> None:
    """Write a line with control characters escaped, so that no name can control the terminal."""
    shown = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    with _writing:
        if _has_status.is_set():
            show_status("")
        # The line is written in one call, since the jobs of a batch share the stream.
        stream.write(shown.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        stream.flush()


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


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
