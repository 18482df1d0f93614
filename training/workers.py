"""Runs one job for each seed or picture, on all cores."""

import multiprocessing
from collections.abc import Callable, Iterable
from typing import TypeVar

from sal_ros.libraries import configure_libraries

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def for_each(job: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """Run `job` on each item in worker processes, and return the results in order."""
    configure_libraries()  # The workers inherit its limit of one thread.
    with multiprocessing.get_context("spawn").Pool() as workers:
        return workers.map(job, items, chunksize=2)
