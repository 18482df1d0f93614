"""The cost of a 30 Hz stream, beside LCCP's on the same frames.

python -m benchmarks.stream DATA ALL_FRAMES_OF_THE_RED_KITCHEN

Each figure is the mean over several starts, each a frame later.
"""

import dataclasses
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import Scores, measure, over_starts, without_pose
from benchmarks.peers.lccp import lccp
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.geometry.depth_noise import USUAL_NOISE
from sal_ros.io.sources import open_source
from sal_ros.simulation.warm_up import warm_up

CONFIG = Config(learned=False, fps=30)
PEER_EVERY = 200  # LCCP runs on one frame in so many, in between ours, to meet the same load.
PEER_STEP = 7
MEASURES = ("inventory_recall", "inventory_strict_precision", "inventory_strict_f")
STILL_PLACES, STILL_FRAMES = slice(100, None, 400), 600
NOISY_COPIES = 16
COLOR_NOISE = 3.0  # RGB levels


def with_peer(frames: list[Frame], seconds: list[float]) -> Iterator[Frame]:
    """Yield the frames, and meanwhile run LCCP on some and append its times to `seconds`."""
    offset = PEER_STEP * len(seconds)  # so that the runs together cover the whole room
    for number, frame in enumerate(frames):
        if (number + offset) % PEER_EVERY == 0:
            seconds.append(lccp(frame).seconds)
        yield frame


def still_cost(frame: Frame) -> tuple[float, int]:
    """Return the CPU seconds and the number of detected frames for noisy copies of one frame."""
    assert frame.depth is not None
    rng, discovery, detected = np.random.default_rng(0), Discovery(CONFIG), 0
    copies = [
        dataclasses.replace(
            frame,
            color=np.rint(rng.normal(frame.color, COLOR_NOISE)).clip(0, 255).astype(np.uint8),
            depth=rng.normal(frame.depth, USUAL_NOISE * frame.depth**2),
            stamp_ns=None,
        )
        for _ in range(NOISY_COPIES)
    ]
    start = time.process_time()
    for number in range(STILL_FRAMES):
        detected += not discovery.process(copies[number % NOISY_COPIES]).is_propagated
    return time.process_time() - start, detected


def main(truth: Path, stream: Path) -> None:
    """Print the cost and accuracy on the stream, for a still camera, and for LCCP."""
    warm_up(CONFIG)
    frames, peer = list(open_source(stream, CONFIG).frames()), list[float]()
    learned, every_frame = CONFIG.updated({"learned": True}), {"detect_period": 0}
    runs = {
        "`--no-learned`": (frames, CONFIG),
        "the same without poses": ([*map(without_pose, frames)], CONFIG),
        "`--no-learned`, every frame detected": (frames, CONFIG.updated(every_frame)),
        "with the networks": (frames, learned),
        "with the networks, every frame detected": (frames, learned.updated(every_frame)),
    }

    def measured(config: Config, frames: list[Frame]) -> Scores:
        return measure(with_peer(frames, peer), truth, config)

    rows: list[tuple[Any, ...]] = []
    for name, (given, config) in runs.items():
        scores = over_starts(given, partial(measured, config))
        costs = [scores[key] / scores["all_frames"] for key in ("detected_frames", "cpu_seconds")]
        rows.append((name, *costs, *(scores[key] for key in MEASURES)))
    seconds, detected = np.mean([*map(still_cost, frames[STILL_PLACES])], axis=0) / STILL_FRAMES
    rows.append(("`--no-learned`, a still camera", detected, seconds, "", "", ""))
    lccp_seconds = float(np.mean(peer))
    print_rows(
        [
            *("red kitchen at 30 Hz", "frames detected, %", "mean CPU ms", "times LCCP's speed"),
            *("inventory recall", "strict precision", "strict F"),
        ],
        [
            *(
                [name, 100 * share, 1000 * cpu, lccp_seconds / cpu, *rest]
                for name, share, cpu, *rest in rows
            ),
            ["PCL LCCP", 100.0, 1000 * lccp_seconds, 1.0, "", "", ""],
        ],
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if Path(sys.argv[2]).exists():
        main(Path(sys.argv[1], "model-labelled/redkitchen"), Path(sys.argv[2]))
    else:
        print(f"\nThe 30 Hz stream is left out: {sys.argv[2]} is not there. Set STREAM.")
