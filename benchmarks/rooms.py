"""The inventories of real rooms, and what their scores mean: `python -m benchmarks.rooms DATA`.

Each figure is the mean over several starts.
"""

import itertools
import sys
from collections.abc import Container, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import MODES, STARTS
from benchmarks.tables import print_rows
from sal_ros import Config, Discovery, Frame
from sal_ros.data.candidate import Candidate
from sal_ros.evaluation.inventory import InventoryTally
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.io.sources import open_source
from training.workers import for_each

ROOMS = ("redkitchen", "desk")
MEASURES = ("inventory_recall", "inventory_strict_precision", "inventory_strict_f")
SCORE_BINS = (0, 0.6, 0.75, 0.9, 1)


class Inventory(NamedTuple):
    """One run's `MEASURES`, and a row of (score, 1 if right) for each of its candidates."""

    measures: list[float]
    entries: np.ndarray


def labelled_frames(folder: Path) -> dict[str, Masks]:
    """Return the true masks in a folder, by the name of their frame."""
    truth, names = Truth(folder), (path.stem for path in folder.glob("labels/*.png"))
    return {name: masks for name in names if isinstance(masks := truth.of(name), Masks)}


def run(
    frames: Iterable[Frame], config: Config, kept: Container[str] | None = None
) -> tuple[list[Candidate], dict[str, np.ndarray]]:
    """Return the candidates, and by frame an image of their ids; of all frames or those `kept`."""
    discovery = Discovery(config)
    results = ((str(each.frame.name), each.labels) for each in map(discovery.process, frames))
    labels = {name: image for name, image in results if kept is None or name in kept}
    candidates, owners = discovery.candidates(), np.zeros(discovery.next_id, np.int32)
    for each in candidates:
        owners[[each.id, *each.merged]] = each.id
    return candidates, {name: owners[image] for name, image in labels.items()}


def tally(
    candidates: list[Candidate], labels: dict[str, np.ndarray], truth: dict[str, Masks]
) -> InventoryTally:
    """Compare a run with the truth. The objects of a frame that it has skipped still count."""
    counts = InventoryTally([each.id for each in candidates])
    for name, masks in truth.items():
        image = labels.get(name, np.zeros_like(masks.labels))
        ids = np.union1d(0, image)
        counts.add(masks, np.searchsorted(ids, image), ids)
    return counts


def inventory(data: Path, room: str, learned: bool, start: int) -> Inventory:
    """Run discovery on a room from its frame number `start`, and score the candidates."""
    truth = labelled_frames(data / "model-labelled" / room)
    frames = itertools.islice(open_source(data / room).frames(), start, None)
    candidates, labels = run(frames, Config(learned=learned, threads=1), truth)
    counts = tally(candidates, labels, truth)
    scores, right = counts.scores(), counts.right_ids()
    entries = np.array([(each.score, each.id in right) for each in candidates])
    return Inventory([scores[name] for name in MEASURES], entries)


def calibration_row(entries: np.ndarray) -> list[str]:
    """Return for each of `SCORE_BINS` the mean score, the share that is right, and the count."""
    bins = np.digitize(entries[:, 0], SCORE_BINS[1:-1])
    groups = (entries[bins == number] for number in range(len(SCORE_BINS) - 1))
    return [
        "{:.2f}, {:.2f} ({})".format(*group.mean(axis=0), len(group)) if len(group) else ""
        for group in groups
    ]


def main(data: Path) -> None:
    """Print the table of inventories, and the table of scores against the shares that are right."""
    runs = {
        (room, mode): for_each(partial(inventory, data, room, learned), range(STARTS))
        for room, (mode, learned) in itertools.product(ROOMS, MODES.items())
    }
    rows = []
    for (room, mode), starts in runs.items():
        columns = np.transpose([[*each.measures, len(each.entries)] for each in starts])
        rows.append(
            [room, mode, *(f"{c.mean():.1f} ({c.min():.0f} to {c.max():.0f})" for c in columns)]
        )
    print_rows(["room", "mode", "recall", "strict precision", "strict F", "candidates"], rows)
    ranges = [f"{low} to {high}" for low, high in itertools.pairwise(SCORE_BINS)]
    entries = {
        mode: [each.entries for room in ROOMS for each in runs[room, mode]] for mode in MODES
    }
    print_rows(
        ["score", *ranges], ([m, *calibration_row(np.vstack(e))] for m, e in entries.items())
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
