"""`sal-ros` as a process of its own, timed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class Usage(NamedTuple):
    started_at: float  # as a file's time
    seconds: float
    megabytes: float  # resident, at the peak


def run_command(*arguments: object) -> Usage:
    start, command = time.time(), [sys.executable, "-m", "sal_ros", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return Usage(start, time.time() - start, usage.ru_maxrss / 1024)


def in_own_process(function: Callable[..., Value], *arguments: Any) -> Value:
    """For work that takes memory: a command's peak starts at that of the process that runs it."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()
