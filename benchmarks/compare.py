"""Accuracy and time beside the peers, on the same frames in one run.

python -m benchmarks.compare DATA [PLOT.png]
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.accuracy import Datasets
from benchmarks.peers.clouds import Labelling
from benchmarks.peers.lccp import lccp
from benchmarks.peers.plane_clusters import plane_clusters
from benchmarks.peers.selective_search import selective_search
from benchmarks.plot import plot_comparison
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.evaluation.objects import ObjectScores, score_objects
from sal_ros.evaluation.overlaps import label_ious, proposal_ious
from sal_ros.evaluation.recall import RIGHT_IOU, RecallCurves
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.simulation.warm_up import warm_up

OURS, ONE_THREAD, LCCP = "sal_ros", "sal_ros, one thread", "PCL LCCP"
PEERS = {LCCP: lccp, "Open3D plane removal and DBSCAN": plane_clusters}
BATCH = 10  # frames per turn of each method, so that all meet the same load on the machine
BOX_FRAMES = slice(None, None, 6)  # Selective Search takes seconds for each.
BOX_COUNTS = (10, 20, 50, 200)
MOST_BOXES = 10_000

Segmenter = Callable[[Frame], Labelling]


@dataclass
class Tally:
    """One method's times and scores, collected frame by frame."""

    seconds: list[float] = field(default_factory=list)
    scores: list[ObjectScores] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)  # for each true object in each frame
    found: list[int] = field(default_factory=list)

    def add(self, labelling: Labelling, truth: Masks) -> None:
        """Score one frame's labelling against its true masks."""
        ids = np.union1d(0, labelling.labels)
        labels = np.searchsorted(ids, labelling.labels)
        self.seconds.append(labelling.seconds)
        self.scores.append(score_objects(truth, labels))
        ious = label_ious(truth, labels, with_unlabelled=True)
        self.hits += (ious.max(axis=1, initial=0) >= RIGHT_IOU).tolist()
        self.found.append(len(ids) - 1)

    @property
    def recall(self) -> float:
        """The percentage of true objects that a mask fits, over all frames."""
        return float(100 * np.mean(self.hits))

    def milliseconds(self, percentile: float = 50) -> float:
        """Return a percentile of the time per frame, by default the median."""
        return float(1000 * np.percentile(self.seconds, percentile))


def our_segmenter(config: Config, tracking: bool) -> Segmenter:
    """Return a function that labels a frame with sal_ros and times it."""
    discovery = Discovery(config, tracking)

    def segment(frame: Frame) -> Labelling:
        start = time.perf_counter()
        labels = discovery.process(frame).labels
        return Labelling(labels, time.perf_counter() - start)

    return segment


def run_in_turns(
    segmenters: dict[str, Segmenter], frames: list[Frame], truth: Truth
) -> dict[str, Tally]:
    """Run the segmenters on the frames, batch by batch in turn, and return each one's tally."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for first in range(0, len(frames), BATCH):
        batch = frames[first : first + BATCH]
        masks = [truth.of(str(frame.name)) for frame in batch]
        for name, segment in segmenters.items():
            for labelling, true in zip([*map(segment, batch)], masks, strict=True):
                assert isinstance(true, Masks)
                tallies[name].add(labelling, true)
    return tallies


def our_boxes(config: Config) -> Callable[[Frame], tuple[np.ndarray, float]]:
    """Return a function that gives a frame's proposed boxes from sal_ros, and its seconds."""
    discovery = Discovery(config.updated({"max_proposals": 1000}), tracking=False)

    def propose(frame: Frame) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        boxes = [proposal.roi for proposal in discovery.process(frame).proposals]
        return np.array(boxes), time.perf_counter() - start

    return propose


def box_recalls(frames: list[Frame], truth: Truth) -> Iterator[tuple[str, np.ndarray, int, float]]:
    """Yield each method's name, recall curve, median number of boxes and median milliseconds."""
    proposers = {
        OURS: our_boxes(Config(learned=False)),
        "sal_ros, colour only": our_boxes(Config(learned=False, use_depth=False)),
        "OpenCV Selective Search": selective_search,
    }
    for name, propose in proposers.items():
        curves, costs = RecallCurves(MOST_BOXES), []
        for frame in frames:
            (boxes, seconds), true = propose(frame), truth.of(str(frame.name))
            assert true
            curves.add(true.names, proposal_ious(true, [{"bbox": box} for box in boxes]))
            costs.append((len(boxes), 1000 * seconds))
        count, milliseconds = np.median(costs, axis=0)
        yield name, curves.curves()["recall"], round(count), milliseconds


def main(data: Datasets, plot: Path) -> None:
    """Print the comparison's tables, and write its picture to `plot`."""
    warm_up(Config())
    osd = run_in_turns(
        {OURS: our_segmenter(Config(learned=False), False), **PEERS},
        data.osd,
        Truth(data.osd_truth),
    )
    print_rows(
        ["OSD", "overlap F", "boundary F", "percent 75", "median ms"],
        ([name, *100 * np.mean(t.scores, axis=0), t.milliseconds()] for name, t in osd.items()),
    )

    tracked = {
        OURS: our_segmenter(Config(learned=False), True),
        ONE_THREAD: our_segmenter(Config(learned=False, threads=1), True),
    }
    kitchen = run_in_turns(tracked | PEERS, data.kitchen, Truth(data.kitchen_truth))
    lccp_ms = kitchen[LCCP].milliseconds()
    print_rows(
        ["kitchen", "mask recall", "found per frame", "median ms", "p95 ms", "times LCCP's speed"],
        (
            [name, t.recall, np.mean(t.found), ms, t.milliseconds(95), lccp_ms / ms]
            for name, t in kitchen.items()
            for ms in [t.milliseconds()]
        ),
    )

    boxes = list(box_recalls(data.kitchen[BOX_FRAMES], Truth(data.kitchen_boxes)))
    print_rows(
        ["kitchen, box recall", *(f"at {n}" for n in BOX_COUNTS), "of all", "boxes", "median ms"],
        (
            [name, *(curve[n - 1] for n in BOX_COUNTS), curve[-1], *rest]
            for name, curve, *rest in boxes
        ),
    )
    plot_comparison(
        {name: (tally.milliseconds(), tally.recall) for name, tally in kitchen.items()},
        {name: curve[:count] for name, curve, count, _ in boxes},
        plot,
    )
    print(f"\nThe plot is in {plot}.")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Datasets(Path(sys.argv[1])), Path([*sys.argv, "comparison.png"][2]))
