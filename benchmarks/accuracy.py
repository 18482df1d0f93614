"""Accuracy on the public datasets: `python -m benchmarks.accuracy DATA`."""

import dataclasses
import functools
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tables import print_scores
from sal_ros import Config, Discovery, Frame
from sal_ros.evaluation.results import evaluate
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.io.sources import open_source

PROPOSALS = 50
STARTS = 4  # of a sequence, each a frame later, since a single run varies by about five points
MODES = {"with the networks": True, "`--no-learned`": False}
OBJECT_MEASURES = ("overlap_f", "boundary_f", "percent_75", "precision")
PROPOSAL_MEASURES = ("recall_at_10", "recall_at_20", "recall_at_50")
SEQUENCE_MEASURES = (
    "mask_recall",
    "found_per_frame",
    "live_id_recall",
    "id_recall",
    "objects_in_a_best_view",
    "duplicate_candidates",
    "candidates",
    "views_sent",
    "sightings",
)

Scores = dict[str, float]


class Datasets:
    """The frames of OSD, the kitchen and the red kitchen, with the paths of their ground truth."""

    def __init__(self, data: Path) -> None:
        kitchen = data / "washington/kitchen_small/kitchen_small_1"
        self.osd_truth = data / "osd-test"
        self.kitchen_truth = data / "washington-masks/kitchen_small_1"
        self.kitchen_boxes = kitchen.with_suffix(".mat")
        self.osd = list(open_source(self.osd_truth).frames())
        self.kitchen = list(open_source(kitchen).frames())
        self.room_truth = data / "model-labelled/redkitchen"
        self._room = data / "redkitchen"

    @functools.cached_property
    def room(self) -> list[Frame]:
        """The red kitchen's frames, which are read on first use."""
        return list(open_source(self._room).frames())


def measure(
    frames: Iterable[Frame], truth: Path, config: Config, stills: bool = False, proposals: int = 0
) -> Scores:
    """Return the scores that `sal-ros run` and `sal-ros evaluate` would give.

    The result also counts the views sent, the sightings, the CPU seconds and the frames.
    """
    config = config.updated({"max_proposals": proposals}) if proposals else config
    discovery = Discovery(config, tracking=not stills)
    counts: Scores = defaultdict(float)
    with tempfile.TemporaryDirectory() as path:
        folder = ResultFolder(
            Path(path), config, {"stills": stills, "proposals": proposals}, proposals
        )
        for frame in frames:
            start = time.process_time()
            result = discovery.process(frame)
            counts["cpu_seconds"] += time.process_time() - start
            counts["all_frames"] += 1
            counts["detected_frames"] += not result.is_propagated
            folder.add(result)
            counts["views_sent"] += len(result.views)
            counts["sightings"] += len(result.objects)
        folder.save(Checkpoint(discovery.candidates()), finished=True)
        return evaluate(folder.path, truth) | dict(counts)


def mean_scores(runs: Iterable[Scores]) -> Scores:
    """Return the mean of each score that all the runs have."""
    first, *others = runs
    shared = set(first).intersection(*others)
    return {name: float(np.mean([run[name] for run in (first, *others)])) for name in shared}


def over_starts(frames: list[Frame], run: Callable[[list[Frame]], Scores]) -> Scores:
    """Return a run's mean scores over the starts. The objects of skipped frames still count."""
    runs = [run(frames[start:]) for start in range(STARTS)]
    objects = runs[0]["inventory_objects"]
    for scores in runs:
        found = scores["inventory_found"]
        scores["inventory_recall"] = 100 * found / objects
        scores["inventory_strict_f"] = 200 * found / (objects + scores["candidates"])
    return mean_scores(runs)


def with_sparse_depth(frame: Frame) -> Frame:
    """Return the frame with depth at only every third pixel."""
    assert frame.depth is not None
    return dataclasses.replace(
        frame, depth=np.where(np.indices(frame.depth.shape).sum(axis=0) % 3, 0, frame.depth)
    )


def with_shifted_depth(frame: Frame, right: int = 12, down: int = 0) -> Frame:
    """Return the frame with its depth shifted against its colour by so many pixels."""
    assert frame.depth is not None
    motion, size = np.array([[1.0, 0, right], [0, 1, down]]), frame.depth.shape[::-1]
    depth = cv2.warpAffine(frame.depth, motion, size, flags=cv2.INTER_NEAREST)
    return dataclasses.replace(frame, depth=depth)


def without_pose(frame: Frame) -> Frame:
    """Return the frame without its pose, so that odometry has to find it."""
    return dataclasses.replace(frame, pose=None)


def backwards(frames: list[Frame]) -> list[Frame]:
    """Return the frames in reverse order, without their stamps."""
    return [dataclasses.replace(frame, stamp_ns=None) for frame in frames[::-1]]


def main(data: Datasets) -> None:
    """Print the accuracy tables for OSD and the kitchen."""
    default, no_depth = Config(learned=False), Config(learned=False, use_depth=False)
    truth = data.kitchen_truth
    stills = {
        **{
            mode: measure(data.osd, data.osd_truth, Config(learned=learned), stills=True)
            for mode, learned in MODES.items()
        },
        "a third of the depth": measure(
            map(with_sparse_depth, data.osd), data.osd_truth, default, stills=True
        ),
        "the depth shifted by 12 pixels": measure(
            map(with_shifted_depth, data.osd), data.osd_truth, default, stills=True
        ),
    }
    print_scores("OSD", stills, OBJECT_MEASURES)
    proposals = {
        "with depth": measure(data.kitchen, truth, default, True, PROPOSALS),
        "colour only": measure(data.kitchen, truth, no_depth, True, PROPOSALS),
    }
    print_scores("kitchen proposals", proposals, PROPOSAL_MEASURES)
    runs = {mode: (data.kitchen, Config(learned=learned)) for mode, learned in MODES.items()}
    runs["the same backwards"] = backwards(data.kitchen), default
    sequences = {
        name: over_starts(frames, functools.partial(measure, truth=truth, config=config))
        for name, (frames, config) in runs.items()
    }
    print_scores("kitchen", sequences, SEQUENCE_MEASURES)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Datasets(Path(sys.argv[1])))
