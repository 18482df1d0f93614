"""What larger images, reading and writing, and starting up cost.

python -m benchmarks.costs SEQUENCE
"""

import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.command import in_own_process, run_command
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.io.sources import open_source
from sal_ros.simulation.warm_up import warm_up

ROUNDS = 3  # Each measurement is repeated so often, and the median is reported.
BATCH = 10  # frames that each size takes in turn
LARGE = (1280, 720)
LOADING_FRAMES = 10  # the first frames of a run, in which kernels are still being loaded


def enlarged(frame: Frame) -> Frame:
    """Return the RGB-D frame and its camera resized to 1280x720."""
    assert frame.depth is not None and frame.camera is not None
    across, down = (
        frame.camera.scaled(side / own)
        for side, own in zip(LARGE, frame.depth.shape[::-1], strict=True)
    )
    return dataclasses.replace(
        frame,
        color=cv2.resize(frame.color, LARGE, interpolation=cv2.INTER_CUBIC),
        depth=cv2.resize(frame.depth, LARGE, interpolation=cv2.INTER_NEAREST_EXACT),
        camera=dataclasses.replace(across, fy=down.fy, cy=down.cy),
    )


def time_process(sequence: Path) -> np.ndarray:
    """Return the mean seconds of `Discovery.process` on the original and the enlarged frames."""
    warm_up(Config())
    frames, seconds = list(open_source(sequence).frames()), np.zeros(2)
    discoveries = Discovery(Config(learned=False)), Discovery(Config(learned=False))
    for first in range(0, len(frames), BATCH):
        batch = frames[first : first + BATCH]
        for size, sized in enumerate([batch, [*map(enlarged, batch)]]):
            start = time.perf_counter()
            for frame in sized:
                discoveries[size].process(frame)
            seconds[size] += time.perf_counter() - start
    return seconds / len(frames)


def time_run(sequence: Path) -> tuple[float, float, float]:
    """Return the seconds per frame, seconds to the first frame and peak MB of `sal-ros run`.

    The times come from the modification times of the label files.
    """
    with tempfile.TemporaryDirectory() as folder:
        usage = run_command("run", sequence, "--out", folder, "--no-learned")
        written = sorted(file.stat().st_mtime for file in Path(folder, "labels").iterdir())
    per_frame = np.diff(written[LOADING_FRAMES:]).mean()
    return per_frame, written[0] - usage.started_at, usage.megabytes


def time_compiling(statement: str) -> float:
    """Return the seconds that a Python statement takes with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", f"from sal_ros.nodes.kernels import *; {statement}"]
        start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main(sequence: Path) -> None:
    """Measure the costs on the sequence, and print their table."""
    rounds = []
    for _ in range(ROUNDS):
        own, large = in_own_process(time_process, sequence)
        per_frame, first, memory = time_run(sequence)
        rounds.append(
            [own, large / own, per_frame / own, memory, first, run_command("--help").seconds]
        )
    own, large, per_frame, memory, first, help = np.median(rounds, axis=0)
    ahead, in_turn = map(time_compiling, ["load_kernels(Config())", "warm_up(Config())"])
    print_rows(
        ["", "measured"],
        [
            ["`Discovery.process`, mean", f"{1000 * own:.1f} ms"],
            ["The same at 1280x720", f"{large:.2f} times that"],
            ["`sal-ros run` per frame, with reading and writing", f"{per_frame:.2f} times that"],
            ["Its peak resident memory", f"{memory:.0f} MB"],
            ["From its start to the first label file", f"{first:.1f} s"],
            ["A node's kernels, with an empty cache", f"{ahead:.0f} s"],
            ["The same one at a time, at their first calls", f"{in_turn:.0f} s"],
            ["`sal-ros --help`", f"{help:.2f} s"],
        ],
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
