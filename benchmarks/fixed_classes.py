"""Beside DETR, a detector of fixed classes: `python -m benchmarks.fixed_classes DATA`.

Each method gets each frame as a still, on one thread. A true object counts as found if a box has
an IoU of at least 0.5 with the box around its true mask, whatever class DETR gives it.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.ndimage

from benchmarks.learned_peer import labelled_frames
from benchmarks.peers.detr import Detr
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.evaluation.overlaps import proposal_ious
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Boxes, Masks

# Each scene's recording and true masks, and the step from one compared labelled frame to the next.
SCENES = {
    "red kitchen": ("redkitchen", "model-labelled/redkitchen", 1),
    "kitchen": ("washington/kitchen_small/kitchen_small_1", "washington-masks/kitchen_small_1", 6),
}
MOST_BOXES = 100  # as many as DETR has queries
THRESHOLDS = (0.9, 0.5)  # of DETR's model card, and the default of transformers

# A method gives one or more lists of boxes (x, y, width, height), each under its description.
Method = Callable[[Frame], dict[str, np.ndarray]]


def ours(learned: bool, use_depth: bool) -> Method:
    """Return a method that gives the objects which sal_ros reports, and its best proposals."""
    config = Config(learned=learned, use_depth=use_depth, threads=1, max_proposals=MOST_BOXES)
    discovery = Discovery(config, tracking=False)

    def boxes(frame: Frame) -> dict[str, np.ndarray]:
        result = discovery.process(frame)
        lists = {"its objects": result.objects, f"best {MOST_BOXES}": result.proposals[:MOST_BOXES]}
        return {name: np.array([each.roi for each in found]) for name, found in lists.items()}

    return boxes


def detr() -> Method:
    """Return a method that gives DETR's boxes above each threshold, and all of them."""
    network = Detr(threads=1)

    def lists(frame: Frame) -> dict[str, np.ndarray]:
        boxes, scores = network.of(frame.color)
        above = {f"score above {least}": boxes[scores > least] for least in THRESHOLDS}
        return above | {f"all {MOST_BOXES}": boxes}

    return lists


def are_found(truth: Masks, boxes: np.ndarray) -> list[bool]:
    """Return for each true object whether one of the boxes fits the box around its mask."""
    windows = scipy.ndimage.find_objects(truth.labels)
    corners = np.reshape([(x.start, y.start, x.stop, y.stop) for y, x in windows], (-1, 4))
    ious = proposal_ious(Boxes(truth.names, corners), [{"bbox": box} for box in boxes])
    return (ious.max(axis=1, initial=0) >= RIGHT_IOU).tolist()


def compare(title: str, labelled: list[tuple[Frame, Masks]], methods: dict[str, Method]) -> None:
    """Print each method's recall, number of boxes and time. They take turns on each frame."""
    hits: dict[tuple[str, str], list[bool]] = defaultdict(list)
    counts, seconds = defaultdict(list), defaultdict(list)
    for frame, truth in labelled:
        for name, method in methods.items():
            start = time.process_time()
            lists = method(frame)
            seconds[name].append(time.process_time() - start)
            for which, boxes in lists.items():
                hits[name, which] += are_found(truth, boxes)
                counts[name, which].append(len(boxes))
    count, pace = sum(len(truth.names) for _, truth in labelled), np.median(seconds["DETR"])
    print_rows(
        [
            *(f"{title}: {count} sightings in {len(labelled)} frames", "boxes"),
            *("box recall", "boxes a frame", "median CPU ms", "times DETR's speed"),
        ],
        (
            [*key, 100 * np.mean(hits[key]), np.mean(counts[key]), 1000 * own, pace / own]
            for key in hits
            for own in [np.median(seconds[key[0]])]
        ),
    )


def main(data: Path) -> None:
    """Print a table for each scene. The median leaves out the first frame's loading."""
    methods = {
        "sal_ros `--no-learned`": ours(learned=False, use_depth=True),
        "sal_ros `--learned`": ours(learned=True, use_depth=True),
        "sal_ros `--no-learned --no-depth`": ours(learned=False, use_depth=False),
        "sal_ros `--learned --no-depth`": ours(learned=True, use_depth=False),
        "DETR": detr(),
    }
    for title, (recording, truth, step) in SCENES.items():
        compare(title, labelled_frames(data / recording, data / truth)[::step], methods)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
