"""Fills an empty cache with all cores, where first calls would compile one kernel at a time."""

import contextlib
import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator

from sal_ros.libraries import start_module, usable_cores
from sal_ros.runtime.kernel_cache import claim, explain_the_wait, has_cache, is_cached
from sal_ros.runtime.kernel_list import listed_kernels, named, type_of

MOST_WORKERS = 4  # Each takes some 600 MB, and compiles NumPy's functions for itself.
POLL_PERIOD = 0.2  # seconds
SIMULATOR = "sal_ros.simulation."


def missing_kernels(with_simulator: bool = False) -> list[str]:
    names = [name for name in listed_kernels() if with_simulator or not name.startswith(SIMULATOR)]
    return [name for name in names if not is_cached(named(name))] if has_cache() else []


def compiled(names: list[str]) -> Iterator[str]:
    """Yields each when it is in the cache. If the workers fail, first calls still compile them."""
    if not names:
        return
    explain_the_wait()
    chosen = os.environ.get("NUMBA_CACHE_DIR")  # The workers run in another folder.
    variables = {"NUMBA_CACHE_DIR": os.path.abspath(chosen)} if chosen else {}
    with contextlib.ExitStack() as stack:
        workers = []
        for number in range(count := min(usable_cores(), MOST_WORKERS)):
            # Neighbours call the same functions, so each begins in a place of its own.
            start = number // 2 * 2 * len(names) // count
            order = (names[start:] + names[:start])[:: -1 if number % 2 else 1]
            worker = start_module(__name__, order, variables, stderr=subprocess.DEVNULL)
            workers.append(stack.enter_context(worker))
            stack.callback(workers[-1].kill)
        is_working = True
        while is_working:
            time.sleep(POLL_PERIOD)
            is_working = any(worker.poll() is None for worker in workers)
            done = [name for name in names if is_cached(named(name))]
            names = [name for name in names if name not in done]
            yield from done


def _work(names: list[str]) -> None:
    gc.disable()  # It would take an eighth of the time.
    signatures, parent = listed_kernels(), os.getppid()
    for waits in (False, True):  # First those that no other process is at.
        for name in names:
            with claim(name, waits) as is_ours:
                if os.getppid() != parent:
                    return
                if is_ours and not is_cached(kernel := named(name)):
                    for signature in signatures[name]:
                        kernel.compile(tuple(map(type_of, signature)))


if __name__ == "__main__":
    _work(sys.argv[1:])
    os._exit(0)  # Clearing up would take a second.
