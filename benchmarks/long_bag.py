"""Time and peak memory of `sal-ros run` on a bag, and on one ten times as long.

python -m benchmarks.long_bag SEQUENCE

The long bag plays the sequence forwards and backwards in turn. It needs about 3 GB in TMPDIR.
"""

import dataclasses
import sys
import tempfile
from pathlib import Path

from benchmarks.command import Usage, in_own_process, run_command
from benchmarks.tables import print_rows
from sal_ros.io.bags.writer import BagWriter
from sal_ros.io.source import Reading
from sal_ros.io.sources import open_source

PERIOD_NS = 10**8


def write_laps(sequence: Path, bag: Path, laps: int) -> None:
    """Write an MCAP bag that plays the sequence `laps` times, forwards and backwards in turn."""
    frames, writer = list(open_source(sequence).frames()), BagWriter(bag, "mcap")
    there_and_back = frames + frames[::-1]
    for number in range(laps * len(frames)):
        frame = there_and_back[number % len(there_and_back)]
        writer.add(Reading(dataclasses.replace(frame, stamp_ns=number * PERIOD_NS), None, False))
    writer.close()


def measure(sequence: Path, laps: int) -> Usage:
    """Return the time and memory of `sal-ros run` on a bag of `laps` times the sequence."""
    with tempfile.TemporaryDirectory() as folder:
        in_own_process(write_laps, sequence, Path(folder, "bag"), laps)
        return run_command("run", f"{folder}/bag", "--out", folder, "--no-learned")


def main(sequence: Path) -> None:
    """Print the time and peak memory for the short bag and the long one."""
    measure(sequence, 1)  # fills the kernel cache
    short, long = measure(sequence, 1), measure(sequence, 10)
    print_rows(
        ["", "once", "ten times as long"],
        [
            ["time", *(f"{each.seconds:.0f} s" for each in (short, long))],
            ["peak memory", *(f"{each.megabytes:.0f} MB" for each in (short, long))],
        ],
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
