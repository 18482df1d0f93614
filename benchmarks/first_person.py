"""Video with and without `--learned`: `python -m benchmarks.first_person DATA`.

Each figure is of a whole `sal-ros run`, from the start of its process to its report.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.accuracy import INVENTORY_MEASURES, Scores
from benchmarks.tables import print_scores
from sal_ros.evaluation.inventory import FAULTS
from sal_ros.evaluation.results import evaluate
from sal_ros.io.results.files import read_frame_lines

MODES = {"`--no-learned`": ("--no-learned",), "`--learned`": ("--learned",)}


def run(recording: Path, truth: Path, *options: str) -> Scores:
    """Return the scores of `sal-ros run`, and its time divided by the recording's length."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "sal_ros", "run", str(recording), "--out", folder]
        start = time.perf_counter()
        subprocess.run([*command, *options], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        first, second, *_, last = (
            line["stamp_ns"] / 1e9 for line in read_frame_lines(Path(folder))
        )
        length = last + second - 2 * first
        return evaluate(Path(folder), truth) | {"times_its_length": seconds / length}


def clips(data: Path, *options: str) -> Scores:
    """Return the scores of all clips together."""
    counts, slowest = Counter[str](), 0.0
    for truth in sorted(data.glob("model-labelled/first-person/*/labels")):
        scores = run(data / f"first-person/{truth.parent.name}.mp4", truth.parent, *options)
        names = "objects", "found", *FAULTS
        counts.update({name: int(scores[f"inventory_{name}"]) for name in names})
        counts.update(candidates=int(scores["candidates"]))
        slowest = max(slowest, scores["times_its_length"])
    return {
        "recall": 100 * counts["found"] / counts["objects"],
        "strict_precision": 100 * counts["found"] / counts["candidates"],
        "strict_f": 200 * counts["found"] / (counts["objects"] + counts["candidates"]),
        **{name: counts[name] for name in FAULTS},
        "times_its_length": slowest,
    }


def main(data: Path) -> None:
    """Print the tables for the first-person clips, the kitchen and the red kitchen."""
    scores = {mode: clips(data, *options) for mode, options in MODES.items()}
    print_scores("first-person clips", scores, tuple(scores["`--learned`"]))
    kitchen = data / "washington/kitchen_small/kitchen_small_1"
    truth = data / "washington-masks/kitchen_small_1"
    scores = {mode: run(kitchen, truth, "--no-depth", *options) for mode, options in MODES.items()}
    measures = "mask_recall", "id_recall", "duplicate_candidates", "candidates", "times_its_length"
    print_scores("kitchen, colour only", scores, measures)
    room = run(data / "redkitchen", data / "model-labelled/redkitchen", "--learned")
    of_room = *INVENTORY_MEASURES[:3], "candidates", "times_its_length"
    print_scores("red kitchen, with depth", {"`--learned`": room}, of_room)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
