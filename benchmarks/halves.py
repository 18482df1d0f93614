"""Resuming a saved map halfway through real sequences: `python -m benchmarks.halves DATA`."""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy import Datasets, Scores, without_pose
from benchmarks.tables import print_scores
from sal_ros import Config, Discovery, Frame, load_map
from sal_ros.evaluation.results import evaluate
from sal_ros.io.images import read_image
from sal_ros.io.results.change_list import compare_results
from sal_ros.io.results.files import FRAMES, read_candidates, read_frame_lines
from sal_ros.io.results.folder import Checkpoint, ResultFolder

GAP = 10  # frames that are left out of the kitchen: a second
NO_OBJECT = (0, 254, 255)


def run(frames: list[Frame], out: Path, earlier: Path | None = None) -> None:
    """Process the frames into the result folder `out`, resuming the map in `earlier` if given."""
    discovery = Discovery(Config(learned=False), map=load_map(earlier) if earlier else None)
    folder = ResultFolder(out, Config(learned=False), {}, origin=discovery.origin)
    for frame in frames:
        folder.add(discovery.process(frame))
    folder.save(Checkpoint.of(discovery, is_last=True), finished=True)


def in_two_runs(frames: list[Frame], truth: Path, gap: int = 0) -> Scores:
    """Process the frames in two runs with `gap` frames left out between them, and score both.

    The label images of both runs are scored with the second run's candidates.
    """
    with tempfile.TemporaryDirectory() as path:
        first, second, middle = Path(path, "first"), Path(path, "second"), len(frames) // 2
        run(frames[: middle - gap // 2], first)
        run(frames[middle + gap // 2 :], second, first)
        changes = compare_results(first, second).changes
        owners = {id: e["id"] for e in read_candidates(second) for id in (e["id"], *e["merged"])}
        before, after = (_main_candidates(each, truth, owners) for each in (first, second))
        both = before.keys() & after.keys()
        shutil.copytree(first / "labels", second / "labels", dirs_exist_ok=True)
        (second / FRAMES).write_bytes(
            (first / FRAMES).read_bytes() + (second / FRAMES).read_bytes()
        )
        return {
            **evaluate(second, truth),
            **{kind: len(found) for kind, found in changes.items()},
            "found_in_both": len(both),
            "with_one_id": sum(before[thing] == after[thing] for thing in both),
        }


def _main_candidates(result: Path, truth: Path, owners: dict[int, int]) -> dict[int, int]:
    """Return the id of the candidate that most often covers each true object."""
    votes: Counter[tuple[int, int]] = Counter()
    for line in read_frame_lines(result):
        if not (file := truth / "labels" / f"{line['frame']}.png").exists():
            continue
        things, labels = read_image(file), read_image(result / line["labels"])
        for thing in set(np.unique(things).tolist()) - {*NO_OBJECT}:
            id = int(np.bincount(labels[things == thing]).argmax())
            ours, theirs = labels == id, things == thing
            if id in owners and 2 * (ours & theirs).sum() > (ours | theirs).sum():
                votes[thing, owners[id]] += 1
    return dict(pair for pair, _ in reversed(votes.most_common()))


def main(data: Datasets) -> None:
    """Print the tables for the kitchen and the red kitchen."""
    kitchen = in_two_runs(data.kitchen, data.kitchen_truth, GAP)
    shared = ("found_in_both", "with_one_id", "moved", "gone")
    print_scores(
        "kitchen", {"without poses": kitchen}, ("id_recall", "duplicate_candidates", *shared)
    )
    rooms = {
        "as it is": in_two_runs(data.room, data.room_truth),
        "without poses": in_two_runs([*map(without_pose, data.room)], data.room_truth),
    }
    print_scores("red kitchen", rooms, ("inventory_recall", "inventory_strict_precision", *shared))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Datasets(Path(sys.argv[1])))
