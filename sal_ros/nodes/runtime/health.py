"""Tracks a node's own state: its rates, its times and its current problems."""

import contextlib
import re
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sal_ros.errors import OUT_OF_MEMORY, InputError, is_out_of_memory

WINDOW = 3.0  # seconds for which an event or a problem counts as recent
REPEAT_PERIOD = 5.0  # seconds between two log lines about one problem
MOST_EVENTS = 1000  # The most events that a meter remembers.
MOST_PROBLEMS = 10


class Meter:
    """Counts events, each of which may carry a number. Any thread may read it."""

    def __init__(self) -> None:
        self.total = 0
        self._events: deque[tuple[float, float]] = deque(maxlen=MOST_EVENTS)

    def add(self, value: float = 0.0) -> None:
        """Count one event now, with an optional value."""
        self.total += 1
        self._events.append((time.monotonic(), value))

    @property
    def recent(self) -> list[float]:
        """The values of the events in the last `WINDOW` seconds."""
        start = time.monotonic() - WINDOW
        return [value for moment, value in self._events.copy() if moment > start]

    @property
    def rate(self) -> float:
        """The events per second over the last `WINDOW` seconds."""
        return len(self.recent) / WINDOW

    @property
    def has_lasted(self) -> bool:
        """True if events have occurred in both halves of the last `WINDOW` seconds."""
        now = time.monotonic()
        return {int(2 * (now - moment) / WINDOW) for moment, _ in self._events.copy()} >= {0, 1}

    def milliseconds(self, percentile: float) -> str:
        """Format a percentile of the recent values, which are seconds, in ms; empty if none."""
        recent = self.recent
        return f"{1000 * np.percentile(recent, percentile):.1f}" if recent else ""


class Problem(NamedTuple):
    """An error or a warning, with the monotonic times at which it was last noticed and logged."""

    text: str
    is_error: bool  # False for a warning, with which results still come but are worse.
    noticed_at: float
    logged_at: float


class Problems:
    """Logs each problem every few seconds, and remembers it until it stops recurring."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._known: dict[str, Problem] = {}
        self._lock = threading.Lock()

    def current(self) -> list[Problem]:
        """Return the problems noticed in the last `WINDOW` seconds, errors first."""
        with self._lock:
            start = time.monotonic() - WINDOW
            fresh = [problem for problem in self._known.values() if problem.noticed_at > start]
        return sorted(fresh, key=lambda problem: not problem.is_error)

    def error(self, text: str) -> None:
        """Record an error, and log it unless it was logged recently."""
        if self._note(text, is_error=True):
            self._logger.error(text)

    def warn(self, text: str) -> None:
        """Record a warning, and log it unless it was logged recently."""
        if self._note(text, is_error=False):
            self._logger.warning(text)

    @contextlib.contextmanager
    def caught(self) -> Iterator[None]:
        """Record any exception of the block as an error, so that the node survives it."""
        try:
            yield
        except InputError as error:
            self.error(str(error))
        except UnicodeDecodeError:
            self.error("A message holds text that is not UTF-8. Check its publisher.")
        except Exception as error:
            if is_out_of_memory(error):
                self.error(OUT_OF_MEMORY)
            else:
                self.error(f"Please report this fault in sal_ros.\n{traceback.format_exc()}")

    def _note(self, text: str, is_error: bool) -> bool:
        """Record a problem and return whether it is time to log it."""
        kind, now = re.sub(r"[-+\d.]+", "", text), time.monotonic()  # Its numbers may vary.
        with self._lock:
            self._known = {
                key: problem
                for key, problem in self._known.items()
                if now - problem.noticed_at < REPEAT_PERIOD
            }
            known = self._known.get(kind)
            if known is None and len(self._known) >= MOST_PROBLEMS:
                return False
            is_due = known is None or now - known.logged_at >= REPEAT_PERIOD
            logged_at = known.logged_at if known and not is_due else now
            self._known[kind] = Problem(text, is_error, now, logged_at)
        return is_due
