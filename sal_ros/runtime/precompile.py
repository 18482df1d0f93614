"""Compiles missing kernels in parallel processes. First calls would compile them one by one."""

import contextlib
import gc
import os
import subprocess
import sys
import time
from collections.abc import Iterator

from sal_ros.libraries import start_module, usable_cores
from sal_ros.runtime.kernel_cache import claim, has_cache, is_cached, warn_of_compiling
from sal_ros.runtime.kernel_list import listed_kernels, named, type_of

MOST_WORKERS = 4  # Each worker compiles NumPy's functions for itself.
MEMORY_PER_WORKER = 2**30  # bytes; a worker takes about 600 MB
POLL_PERIOD = 0.2  # seconds
SIMULATOR = "sal_ros.simulation."


def missing_kernels(with_simulator: bool = False) -> list[str]:
    """Return the names of the listed kernels that are not cached, or none if there is no cache."""
    names = [name for name in listed_kernels() if with_simulator or not name.startswith(SIMULATOR)]
    return [name for name in names if not is_cached(named(name))] if has_cache() else []


def compiled(names: list[str]) -> Iterator[str]:
    """Compile kernels in worker processes, and yield each name once it is in the cache.

    If the workers fail, the kernels are still compiled at their first call.
    """
    if not names:
        return
    warn_of_compiling()
    chosen = os.environ.get("NUMBA_CACHE_DIR")  # The workers run in another folder.
    variables = {"NUMBA_CACHE_DIR": os.path.abspath(chosen)} if chosen else {}
    with contextlib.ExitStack() as stack:
        workers = []
        for number in range(count := worker_count(usable_cores(), _memory())):
            # Adjacent kernels share callees, so each worker starts elsewhere in the list.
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


def worker_count(cores: int, memory: int) -> int:
    """Return how many workers to start. A board with four cores may have only 2 GB of memory."""
    return max(min(cores, memory // MEMORY_PER_WORKER, MOST_WORKERS), 1)


def _memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _work(names: list[str]) -> None:
    gc.disable()  # Garbage collection would take an eighth of the time.
    signatures, parent = listed_kernels(), os.getppid()
    for waits in (False, True):  # The first pass skips kernels that another process is compiling.
        for name in names:
            with claim(name, waits) as is_ours:
                if os.getppid() != parent:
                    return
                if is_ours and not is_cached(kernel := named(name)):
                    for signature in signatures[name]:
                        kernel.compile(tuple(map(type_of, signature)))


if __name__ == "__main__":
    _work(sys.argv[1:])
    os._exit(0)  # A normal shutdown would take a second.
