"""What larger images and compiling the kernels cost.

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

from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.io.sources import open_source
from sal_ros.simulation.warm_up import warm_up

BATCH = 10  # frames that each size takes in turn
LARGE = (1280, 720)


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


def time_compiling() -> float:
    """Return the seconds that loading a node's kernels takes with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [
            sys.executable,
            "-c",
            "from sal_ros.nodes.kernels import *; load_kernels(Config())",
        ]
        start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main(sequence: Path) -> None:
    """Measure the costs on the sequence, and print their table."""
    own, large = time_process(sequence)
    ahead = time_compiling()
    print_rows(
        ["", "measured"],
        [
            ["`Discovery.process`, mean", f"{1000 * own:.1f} ms"],
            ["The same at 1280x720", f"{large / own:.2f} times that"],
            ["A node's kernels, with an empty cache", f"{ahead:.0f} s"],
        ],
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
