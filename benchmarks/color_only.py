"""Inventories from colour alone, without poses: `python -m benchmarks.color_only DATA`.

Each figure is the mean over four starts, each a used frame later.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy import MODES, STARTS, Scores, mean_scores, measure
from benchmarks.rooms import labelled_frames, run, tally
from benchmarks.tables import print_scores
from sal_ros import Config, Frame
from sal_ros.evaluation.inventory import FAULTS
from sal_ros.evaluation.truth import SMALLEST_OBJECT, Masks
from sal_ros.io.sources import open_source
from training.workers import for_each

WALK_RATE = 6  # Hz; the HoloLens walk has no stamps


def plain(recording: Path, start: int, every: int = 1, fps: float = 10) -> Iterator[Frame]:
    """Yield every so-manyth frame from number `start`, without depth and pose."""
    for number, frame in enumerate(
        open_source(recording, Config(use_depth=False, fps=fps)).frames()
    ):
        if number >= start and (number - start) % every == 0:
            yield dataclasses.replace(frame.completed(number, fps, use_depth=False), pose=None)


def together(counts: list[Scores]) -> Scores:
    """Return the measures of several recordings' inventories, taken as one."""
    total = {name: sum(each[name] for each in counts) for name in counts[0]}
    found, objects = total["inventory_found"], total["inventory_objects"]
    return {
        "recall": 100 * found / objects,
        "strict_precision": 100 * found / total["candidates"],
        "strict_f": 200 * found / (objects + total["candidates"]),
        **{name: total[f"inventory_{name}"] for name in FAULTS},
    }


def inventory(frames: Iterator[Frame], truth: dict[str, Masks], config: Config) -> Scores:
    """Return the counts of one run's inventory."""
    candidates, labels = run(frames, config, truth)
    return tally(candidates, labels, truth).scores() | {"candidates": len(candidates)}


def red_kitchen(data: Path, every: int, config: Config, start: int) -> Scores:
    """Score the red kitchen. The objects of skipped labelled frames still count."""
    truth = labelled_frames(data / "model-labelled/redkitchen")
    return together([inventory(plain(data / "redkitchen", start * every, every), truth, config)])


def first_person(data: Path, config: Config, start: int) -> Scores:
    """Score the first-person clips together."""
    truths = [each.parent for each in data.glob("model-labelled/first-person/*/labels")]
    clips = {each: plain(data / f"first-person/{each.name}.mp4", start) for each in truths}
    return together([inventory(clips[each], labelled_frames(each), config) for each in truths])


def kitchen(data: Path, config: Config, start: int) -> Scores:
    """Score the ids on the kitchen's table."""
    frames = plain(data / "washington/kitchen_small/kitchen_small_1", start)
    return measure(frames, data / "washington-masks/kitchen_small_1", config)


def walk(data: Path, truth: dict[str, Masks], config: Config, start: int) -> Scores:
    """Score every third frame of the HoloLens walk."""
    return together([inventory(plain(data / "hololens", start, 3, WALK_RATE), truth, config)])


def walk_with_depth(data: Path, config: Config) -> dict[str, Masks]:
    """Return the masks of the candidates that all frames give with depth and poses."""
    frames = open_source(data / "hololens", Config(fps=WALK_RATE)).frames()
    truth = {}
    for name, labels in run(frames, config.updated({"fps": WALK_RATE}))[1].items():
        labels[np.bincount(labels.ravel())[labels] < SMALLEST_OBJECT] = 0
        ids = np.union1d(0, labels)
        indices = np.searchsorted(ids, labels).astype(np.uint8)
        truth[name] = Masks([*map(str, ids[1:])], indices, np.ones(labels.shape, bool))
    return truth


def mean(job: Callable[[int], Scores]) -> Scores:
    """Return the mean of a job's scores over the starts."""
    return mean_scores(for_each(job, range(STARTS)))


def main(data: Path) -> None:
    """Print the table of inventories, and that of the kitchen's ids."""
    inventories: dict[str, Scores] = {}
    tracks = {}
    for mode, learned in MODES.items():
        config = Config(learned=learned, threads=1)
        jobs = {
            "red kitchen": partial(red_kitchen, data, 1),
            "its every second frame": partial(red_kitchen, data, 2),
            "first-person clips": partial(first_person, data),
            "HoloLens walk": partial(walk, data, walk_with_depth(data, config)),
        }
        inventories |= {f"{name}, {mode}": mean(partial(job, config)) for name, job in jobs.items()}
        tracks[mode] = mean(partial(kitchen, data, config))
    print_scores("", inventories, ("recall", "strict_precision", "strict_f", *FAULTS))
    print_scores("kitchen", tracks, ("mask_recall", "id_recall", "duplicate_candidates"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
