"""Shows on stderr what a command is doing, once it has run for a moment.

A thread of its own does this, so the display goes on during a step that cannot count its work.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from sal_ros.cli.terminal import show_status, warn
from sal_ros.runtime.progress import Activity, current_activity

SWITCH = "SAL_ROS_PROGRESS"  # With this variable set to 0, nothing is shown.
DELAY = 1.5  # seconds for which a command may stay silent
PERIOD, LOG_PERIOD = 0.2, 5.0  # seconds between two updates on a terminal, and in a log
BAR_WIDTH = 20


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress during the block: as one changing line, or in a log as occasional lines."""
    has_ended = threading.Event()
    display = threading.Thread(target=_show_until, args=[has_ended], daemon=True)
    if is_on := os.environ.get(SWITCH) != "0":
        with contextlib.suppress(RuntimeError):  # A limit on memory may allow no further thread.
            display.start()
    try:
        yield
    finally:
        has_ended.set()
        if is_on and display.is_alive():
            display.join()


def _show_until(has_ended: threading.Event) -> None:
    whole, pause = Activity("Working"), DELAY
    with contextlib.suppress(OSError, ValueError, AttributeError):  # stderr may have been closed.
        is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        while not has_ended.wait(pause):
            current, pause = current_activity() or whole, PERIOD
            if is_terminal:
                show_status(describe(current, BAR_WIDTH) if current.name else "")
            # A slow start is not logged, so that a refusal stays one line on a busy machine.
            elif current.name and (current is not whole or _seconds_in(whole) > LOG_PERIOD):
                warn(describe(current))
                pause = LOG_PERIOD
        show_status("")


def describe(activity: Activity, bar_width: int = 0) -> str:
    """Return a line such as "Discovering: 120 of 200, 0:08 left"."""
    name, done, total, seconds = activity.name, activity.done, activity.total, _seconds_in(activity)
    if not (total and 0 < done <= total):
        return f"{name}: {f'{done} in ' * bool(done)}{_clock(seconds)}"
    bar = f"[{'#' * (bar_width * done // total):-<{bar_width}}] " * bool(bar_width)
    return f"{name}: {bar}{done} of {total}, {_clock(seconds * (total - done) / done)} left"


def _seconds_in(activity: Activity) -> float:
    return time.monotonic() - activity.started


def _clock(seconds: float) -> str:
    return "{}:{:02d}".format(*divmod(round(seconds), 60))
