"""Runs `sal-ros` as a process of its own, and measures its time and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class Usage(NamedTuple):
    """The time and memory that a command took."""

    seconds: float
    cpu_seconds: float
    megabytes: float  # resident, at the peak


def run_command(
    *arguments: object, meanwhile: "Callable[[subprocess.Popen[str]], None] | None" = None
) -> Usage:
    """Run `sal-ros` with these arguments and return its usage. Exit if it fails.

    `meanwhile` gets the running process, and can read its output.
    """
    start, command = time.monotonic(), [sys.executable, "-m", "sal_ros", *map(str, arguments)]
    output = subprocess.PIPE if meanwhile else subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=output, text=True)
    if meanwhile:
        meanwhile(process)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def in_own_process(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call `function` in a child process and return its result.

    Use this for work that takes memory, since a command's peak starts at that of its parent.
    """
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()
