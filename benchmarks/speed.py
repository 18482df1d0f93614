"""Time a whole `Discovery.process` beside scikit-image's Felzenszwalb on the same frames.

python -m benchmarks.speed SEQUENCE
"""

import sys
import time
from pathlib import Path

import numpy as np
from skimage.segmentation import felzenszwalb

from sal_ros import Config, Discovery
from sal_ros.io.sources import open_source
from sal_ros.simulation.warm_up import warm_up

BATCH = 10  # frames that each takes in turn, so that both meet the same load on the machine


def main(sequence: Path) -> None:
    frames = list(open_source(sequence).frames())
    warm_up(Config())
    discovery, ours, peer = Discovery(), [], []
    for first in range(0, len(frames), BATCH):
        for frame in frames[first : first + BATCH]:
            start = time.perf_counter()
            discovery.process(frame)
            ours.append(time.perf_counter() - start)
        for frame in frames[first : first + BATCH]:
            start = time.perf_counter()
            felzenszwalb(frame.color)
            peer.append(time.perf_counter() - start)

    print(f"{len(frames)} frames\n\n| | median | 95th percentile |\n|---|---|---|")
    for name, seconds in [("`Discovery.process`", ours), ("`felzenszwalb`", peer)]:
        median, slow = 1000 * np.percentile(seconds, [50, 95])
        print(f"| {name} | {median:.1f} ms | {slow:.1f} ms |")
    print(
        f"\nTimes faster: {np.median(peer) / np.median(ours):.1f} by medians, "
        f"{sum(peer) / sum(ours):.1f} in total"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
