"""Lets the editors of one result take turns, where a second run would be refused."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from sal_ros.io.results.claim import reading_result, writing_result
from sal_ros.io.results.locks import InUseError
from sal_ros.io.results.reading import read_run, refusing_damage
from sal_ros.runtime.progress import activity

EDITOR_PATIENCE = 60.0  # seconds for which an editor waits for other editors
RUN_PATIENCE = 3.0  # seconds for which it waits for any other command, which may take hours
PAUSE = 0.02  # seconds between two attempts

T = TypeVar("T")


@contextlib.contextmanager
def exclusive_turn(folder: Path) -> Iterator[None]:
    """Wait for other editors, and then lock a result for writing."""
    with shared_turn(folder) as held:
        with refusing_damage(folder):
            read_run(folder)  # Nothing may be tidied up in a folder that holds no result.
        held.close()
        _patiently(lambda: held.enter_context(writing_result(folder)), RUN_PATIENCE, _busy(folder))
        yield


@contextlib.contextmanager
def shared_turn(folder: Path) -> Iterator[contextlib.ExitStack]:
    """Wait for other editors, and then lock a result for reading. Yield what holds that lock."""
    with _queueing(folder), contextlib.ExitStack() as held:
        reading = lambda: held.enter_context(reading_result(folder, untouched=True))  # noqa: E731
        _patiently(reading, RUN_PATIENCE, _busy(folder))
        yield held


@contextlib.contextmanager
def _queueing(folder: Path) -> Iterator[None]:
    """Lock the folder's own descriptor, which needs no file and which only editors ask for."""
    with contextlib.ExitStack() as held:
        # Without this lock, as on some network file systems, the result's own lock still protects.
        with contextlib.suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, handle)
            _patiently(
                lambda: fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB),
                EDITOR_PATIENCE,
                f"Another editor keeps {folder} open. Try again when it has finished.",
            )
        yield


@activity("Waiting for another command")
def _patiently(attempt: Callable[[], T], seconds: float, refusal: str) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except (BlockingIOError, InUseError) as error:
            if time.monotonic() > deadline:
                raise InUseError(refusal) from error
        time.sleep(PAUSE)


def _busy(folder: Path) -> str:
    return (
        f"{folder} is being written by a run, or is in use by another command. "
        "Try again when that has ended."
    )
