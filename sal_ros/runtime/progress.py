"""Notes which long task is under way. The library prints nothing; the command shows these notes."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(eq=False)
class Activity:
    """A task that is under way, with the number of its items that are done."""

    name: str  # such as "Reading the map"; empty while the program only waits for its user
    total: int | None = None
    done: int = 0
    started: float = field(default_factory=time.monotonic)


_under_way: list[Activity] = []


def current_activity() -> Activity | None:
    """Return the latest task that has begun on any thread and has not ended, or None."""
    return next(iter(_under_way[-1:]), None)


@contextlib.contextmanager
def activity(name: str, total: int | None = None) -> Iterator[Activity]:
    """Note a task for the length of a block, or of each call to a decorated function."""
    _under_way.append(own := Activity(name, total))
    try:
        yield own
    finally:
        _under_way.remove(own)


def tracked(items: Iterable[Item], name: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, and count them as the progress of a task. `total` defaults to `len`."""
    with activity(name, len(items) if isinstance(items, Sized) else total) as own:
        for item in items:
            yield item
            own.done += 1
