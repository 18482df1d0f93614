"""How often `sal-ros find` is right, and how quick: `python -m benchmarks.questions DATA`."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.command import run_command
from benchmarks.tables import print_rows
from sal_ros import Config
from sal_ros.evaluation.overlaps import label_ious
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.io.images import read_image
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import read_listing
from sal_ros.semantics.recogniser import Recogniser
from sal_ros.semantics.result_embeddings import embed_candidates

# Each scene's recording and true labels.
SCENES = {
    "kitchen": ("washington/kitchen_small/kitchen_small_1", "washington-masks/kitchen_small_1"),
    "red kitchen": ("redkitchen", "model-labelled/redkitchen"),
}
# Questions, with the true labels that answer them.
KINDS = {
    "bowl": {3},
    "cap": {4},
    "cereal box": {8},
    "mug": {12},
    "flashlight": {15, 17},
    "can": {18, 22},
}
QUESTIONS = {
    "kitchen": {
        "a white dish for soup": {3},
        "baseball hat": {4},
        "breakfast cereal": {8},
        "Where is my coffee cup?": {12},
        "pink torch": {15},
        "Duracell flashlight": {17},
        "can of cola": {18},
        "orange drink can": {22},
    },
    "red kitchen": {
        "a white coffee cup": {7},
        "mug with flowers on it": {8},
        "red gamepad": {10},
        "Xbox controller": {10},
        "food container with a lid": {9},
        "wooden chair": {1, 2, 3, 4, 5, 6},
        "television": {21, 22},
        "an open magazine": {15, 38},
        "purple journal": {12, 14},
        "computer magazine": {11, 13},
        "the Being Human book": {20},
        "computer mouse": {24, 25},
    },
}
# Things that are in neither scene, so that any answer is wrong.
ABSENT = (
    *("watering can", "violin", "tennis racket", "cat", "pineapple"),
    *("hair dryer", "screwdriver", "suitcase", "frying pan", "wristwatch"),
)


class Scene:
    """A scene's result from `sal-ros run`, which can be asked for objects by text."""

    def __init__(self, data: Path, name: str, is_timed: bool = False) -> None:
        recording, truth = (data / each for each in SCENES[name])
        with tempfile.TemporaryDirectory() as path:
            run_command("run", recording, "--out", folder := Path(path), "--no-learned")
            self.seconds = [run_command("find", folder, "mug").seconds for _ in range(2 * is_timed)]
            entries = read_listing(folder)[1]
            self._recogniser = Recogniser(Config())
            self._embeddings = embed_candidates(folder, entries, self._recogniser)
            self._covered = _covered(folder, owners_of(entries), Truth(truth))

    def ask(self, text: str) -> list[int]:
        """Return the ids of the candidates that match `text`, best first."""
        return [*self._recogniser.find(text, self._embeddings, {})]

    def is_right(self, text: str, labels: set[int]) -> bool:
        """Return whether the best match for `text` covers one of the true `labels`."""
        return any(self._covered[id] & labels for id in self.ask(text)[:1])


def _covered(folder: Path, owners: dict[int, int], truth: Truth) -> dict[int, set[int]]:
    """Return for each candidate the true objects that it covers in some frame."""
    covered = defaultdict(set)
    for line in read_frame_lines(folder):
        if isinstance(true := truth.of(line["source"]), Masks):
            ids = np.union1d(0, image := read_image(folder / line["labels"]))
            ious = label_ious(true, np.searchsorted(ids, image))
            for row, column in np.argwhere(ious >= RIGHT_IOU):
                covered[owners.get(ids[column + 1], 0)].add(int(true.names[row]))
    return covered


def main(data: Path) -> None:
    """Ask every question about both scenes, and print the wrong answers and the totals."""
    rows = []
    for name, questions in QUESTIONS.items():
        scene, kinds = Scene(data, name, is_timed=True), KINDS if name == "kitchen" else {}
        missed = [
            text
            for text in kinds | questions
            if not scene.is_right(text, (kinds | questions)[text])
        ]
        invented = [*filter(scene.ask, ABSENT)]
        counts = [f"{len(each.keys() - missed)} of {len(each)}" for each in (kinds, questions)]
        rows.append([name, *counts, f"{len(invented)} of {len(ABSENT)}", *scene.seconds])
        wrong = {text: scene.ask(text)[:1] for text in missed + invented}
        print(f"Wrong in the {name}: {json.dumps(wrong)}")
    print_rows(
        ["", "kinds", "questions", "absent, but answered", "first answer, s", "next, s"], rows
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
