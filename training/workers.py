"""Runs one job for each seed, on all cores."""

import multiprocessing
from collections.abc import Callable, Iterable
from typing import TypeVar

from sal_ros.libraries import configure_libraries

Outcome = TypeVar("Outcome")


def for_each(job: Callable[[int], Outcome], seeds: Iterable[int]) -> list[Outcome]:
    """Run `job` on each seed in worker processes, and return the results in order."""
    configure_libraries()  # The workers inherit its limit of one thread.
    with multiprocessing.get_context("spawn").Pool() as workers:
        return workers.map(job, seeds, chunksize=4)
