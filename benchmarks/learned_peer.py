"""Beside SAM 2.1's automatic masks, on a few frames: `python -m benchmarks.learned_peer DATA`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers.automatic_masks import AutomaticMasks
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.evaluation.overlaps import label_ious
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.io.sources import open_source

FRAMES = slice(0, None, 3)  # of the labelled ones; SAM takes about a minute for each
BEST, MOST_PROPOSALS, TIGHT_IOU = 20, 100, 0.75

Proposer = Callable[[Frame], list[np.ndarray]]


def labelled_frames(recording: Path, masks: Path) -> list[tuple[Frame, Masks]]:
    """Return the frames of a recording that have true masks, each with them."""
    truth = Truth(masks)
    pairs = ((frame, truth.of(str(frame.name))) for frame in open_source(recording).frames())
    return [(frame, true) for frame, true in pairs if isinstance(true, Masks)]


def ours(config: Config, sample: Frame) -> Proposer:
    """Return a function that proposes masks with sal_ros, warmed up on the `sample`."""
    discovery = Discovery(config.updated({"max_proposals": MOST_PROPOSALS}), tracking=False)

    def propose(frame: Frame) -> list[np.ndarray]:
        return [each.mask for each in discovery.process(frame).proposals]

    propose(sample)  # Kernels and networks are loaded.
    return propose


def figures(propose: Proposer, labelled: list[tuple[Frame, Masks]]) -> list[float]:
    """Return three recalls, the mean number of masks, and the median seconds for a frame."""
    of_best, of_all, counts, seconds = [], [], [], []
    for frame, true in labelled:
        start = time.perf_counter()
        masks = propose(frame)
        seconds.append(time.perf_counter() - start)
        ious = np.hstack([label_ious(true, mask.astype(int)) for mask in masks if mask.any()])
        of_best += ious[:, :BEST].max(axis=1).tolist()
        of_all += ious.max(axis=1).tolist()
        counts.append(len(masks))
    hits = np.array(of_best) >= RIGHT_IOU, *(np.array(of_all) >= [[RIGHT_IOU], [TIGHT_IOU]])
    return [*100 * np.mean(hits, axis=1), float(np.mean(counts)), float(np.median(seconds))]


def main(data: Path) -> None:
    """Print the recall and time of sal_ros and of SAM's automatic masks on labelled frames."""
    labelled = labelled_frames(data / "redkitchen", data / "model-labelled/redkitchen")[FRAMES]
    sam, sample = AutomaticMasks(Config()), labelled[0][0]
    proposers: dict[str, Proposer] = {
        "sal_ros": ours(Config(learned=False), sample),
        "sal_ros, colour only": ours(Config(learned=False, use_depth=False), sample),
        "sal_ros `--learned`": ours(Config(learned=True), sample),
        "sal_ros `--learned`, colour only": ours(Config(learned=True, use_depth=False), sample),
        "SAM 2.1 tiny": lambda frame: sam.of(frame.color),
    }
    rows = {name: figures(propose, labelled) for name, propose in proposers.items()}
    pace, count = rows["SAM 2.1 tiny"][-1], sum(len(true.names) for _, true in labelled)
    print_rows(
        [
            *(f"{count} objects in {len(labelled)} frames", f"recall at {BEST}", "of all"),
            *(f"of all, at IoU {TIGHT_IOU}", "masks", "median ms", "times SAM's speed"),
        ],
        ([name, *rest, 1000 * seconds, pace / seconds] for name, (*rest, seconds) in rows.items()),
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
