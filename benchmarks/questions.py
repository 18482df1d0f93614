"""How often `find` and `count` are right: `python -m benchmarks.questions DATA`."""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import sal_ros
from benchmarks.command import run_command
from benchmarks.tables import print_rows
from sal_ros.evaluation.overlaps import label_ious
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Masks, Truth
from sal_ros.io.images import read_image
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import read_listing
from sal_ros.io.text_files import read_yaml

# Each scene's recording and true labels.
SCENES = {
    "kitchen": ("washington/kitchen_small/kitchen_small_1", "washington-masks/kitchen_small_1"),
    "red kitchen": ("redkitchen", "model-labelled/redkitchen"),
}
QUESTIONS = read_yaml(Path(__file__).with_suffix(".yaml"))


class Scene:
    """A scene's result from `sal-ros run`, which is named and can then be asked."""

    def __init__(self, result: Path, truth: Path) -> None:
        sal_ros.name(result)
        self.result = result
        self._covered = covered_objects(result, Truth(truth))

    def is_right(self, text: str, expected: str | dict[str, Any]) -> bool:
        """Return whether the answer to `text` is as `questions.yaml` expects."""
        answer = sal_ros.find(self.result, text)
        covered = [self._covered[each["id"]] for each in answer.matches]
        if isinstance(expected, str):
            return not covered and answer.is_answered == (expected == "absent")
        if "number" in expected:
            return len(covered) == expected["number"]
        if "first" in expected:
            return any(each & {*expected["first"]} for each in covered[:1])
        return {*expected["all"]} <= set().union(*covered) <= {*expected["all"], *expected["only"]}


def covered_objects(folder: Path, truth: Truth) -> dict[int, set[int]]:
    """Return for each candidate the true objects that it covers in some frame."""
    covered, owners = defaultdict(set), owners_of(read_listing(folder)[1])
    for line in read_frame_lines(folder):
        if isinstance(true := truth.of(line["source"]), Masks):
            ids = np.union1d(0, image := read_image(folder / line["labels"]))
            ious = label_ious(true, np.searchsorted(ids, image))
            for row, column in np.argwhere(ious >= RIGHT_IOU):
                covered[owners.get(ids[column + 1], 0)].add(int(true.names[row]))
    return covered


def judge(scenes: dict[str, Scene], half: str) -> list[str]:
    """Ask one half of the questions, print those that are answered wrongly, and return a row."""
    questions = QUESTIONS[half]
    wrong = [each for each in questions if not scenes[each[0]].is_right(*each[1:])]
    answered = 0
    for name, text, expected in wrong:
        matches, message, _ = sal_ros.find(scenes[name].result, text)
        print(f"Wrong in the {name}: {text} {[(e['id'], e['label']) for e in matches]} {message}")
        answered += expected == "absent" and bool(matches)
    absent = sum(expected == "absent" for *_, expected in questions)
    return [half, f"{len(questions) - len(wrong)} of {len(questions)}", f"{answered} of {absent}"]


def main(data: Path) -> None:
    """Run both scenes with the pretrained networks, and judge both halves of the questions."""
    with tempfile.TemporaryDirectory() as path:
        scenes = {}
        for name, (recording, truth) in SCENES.items():
            run_command("run", data / recording, "--out", result := Path(path, name), "--learned")
            scenes[name] = Scene(result, data / truth)
        print_rows(["", "right", "absent, but answered"], [judge(scenes, h) for h in QUESTIONS])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
