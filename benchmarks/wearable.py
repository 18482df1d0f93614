"""A head-worn colour camera at 30 Hz, recorded with default settings.

python -m benchmarks.wearable [MINUTES]

It runs without the pretrained networks. The gaze wanders over one simulated room after another,
so new objects never stop coming.
"""

import itertools
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sal_ros import Config, Discovery, Frame
from sal_ros.io.results.folder import CheckpointTimer
from sal_ros.report.recorder import Recorder
from sal_ros.simulation.shots import HEIGHT, WIDTH, random_still
from sal_ros.simulation.warm_up import warm_up

FPS = 30
ROOM_TIME = 15  # seconds
FIRST_SEED = 1_000_000  # No model was fitted on the stills of these seeds.
REPORTS = 6


def gaze() -> Iterator[Frame]:
    """Yield colour frames without end, which pan, turn and zoom over one still after another."""
    for seed in itertools.count(FIRST_SEED):
        room = random_still(seed).frame.color
        for seconds in np.arange(ROOM_TIME * FPS) / FPS:
            turn, zoom = 5 * np.sin(0.9 * seconds), 1.45 + 0.1 * np.sin(0.5 * seconds)
            view = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), turn, zoom)
            view[:, 2] += (90 * np.sin(0.7 * seconds), 50 * np.sin(1.1 * seconds))
            yield Frame(cv2.warpAffine(room, view, (WIDTH, HEIGHT)))


def resident_megabytes() -> float:
    """Return this process's resident memory in MB. This works only on Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(minutes: float) -> None:
    """Record so many minutes of video, and print the rate, the memory and the files' sizes."""
    warm_up(Config())
    discovery = Discovery(Config(learned=False, fps=FPS))
    frames = gaze()
    count = round(minutes * 60 * FPS / REPORTS)
    print("| minute | frames a second | memory | candidates so far |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(Path(folder), discovery.config, {"input": "wearable"})
        checkpoints = CheckpointTimer(discovery)
        for report in range(1, REPORTS + 1):
            start = time.perf_counter()
            for frame in itertools.islice(frames, count):
                recorder.add(discovery.process(frame))
                if checkpoints.is_due:
                    recorder.folder.save(checkpoints.take())
            recorder.folder.save(checkpoints.take())
            minute = minutes * report / REPORTS
            rate, found = count / (time.perf_counter() - start), len(recorder.folder.store)
            print(
                f"| {minute:g} | {rate:.0f} | {resident_megabytes():.0f} MB | {found} |",
                flush=True,
            )
        recorder.save(checkpoints.take(), finished=True)
        for entry in sorted(Path(folder).iterdir()):
            size = sum(file.stat().st_size for file in [entry, *entry.rglob("*")] if file.is_file())
            print(f"{entry.name}: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
