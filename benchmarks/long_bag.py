"""Time and peak memory of `sal-ros run` on a bag, and on one ten times as long.

python -m benchmarks.long_bag SEQUENCE

The long bag plays the sequence forwards and backwards in turn. It needs about 3 GB in TMPDIR.
"""

import dataclasses
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.source import Reading
from sal_ros.io.sources import open_source

PERIOD_NS = 10**8


def write_laps(sequence: Path, bag: Path, laps: int) -> None:
    frames, writer = list(open_source(sequence).frames()), BagWriter(bag, "mcap")
    there_and_back = frames + frames[::-1]
    for number in range(laps * len(frames)):
        frame = there_and_back[number % len(there_and_back)]
        writer.add(Reading(dataclasses.replace(frame, stamp_ns=number * PERIOD_NS), None, False))
    writer.close()


def measure(sequence: Path, laps: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts at its parent's.
        writing = multiprocessing.Process(
            target=write_laps, args=(sequence, Path(folder, "bag"), laps)
        )
        writing.start()
        writing.join()
        start = time.perf_counter()
        command = [sys.executable, "-m", "sal_ros", "run", f"{folder}/bag", "--out", folder]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit("The run failed.")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(sequence: Path) -> None:
    measure(sequence, 1)  # fills the kernel cache
    short, long = measure(sequence, 1), measure(sequence, 10)
    print("| | once | ten times as long | ratio |\n|---|---|---|---|")
    for name, unit, a, b in zip(("time", "peak memory"), ("s", "MB"), short, long, strict=True):
        print(f"| {name} | {a:.0f} {unit} | {b:.0f} {unit} | {b / a:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
