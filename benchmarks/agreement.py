"""Checks that two machines made the same inventories from the same recordings.

The arguments are two folders that hold result folders of the same names. Rounding differs between
processors, so the files are not expected to be equal.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from sal_ros.io.images import read_image
from sal_ros.io.results.files import read_candidates, read_frame_lines

LEAST_IOU = 0.9  # of a pair's masks, over all frames
MOST_OFFSET = 0.01  # metres, between a pair's centres, and between the lengths of their sides


class Agreement(NamedTuple):
    """The numbers of candidates in two results, and how much their worst pairs differ."""

    counts: tuple[int, int]
    iou: float
    offset: float | None  # metres; None if no candidate has a metric box

    @property
    def holds(self) -> bool:
        """Whether both results list something, and each candidate has a close partner."""
        is_close = self.iou >= LEAST_IOU and (self.offset or 0) <= MOST_OFFSET
        return self.counts[0] == self.counts[1] > 0 and is_close


def compare(first: Path, second: Path) -> Agreement:
    """Pair the candidates of two results by their masks, whatever their ids, and compare them."""
    ours, theirs = read_candidates(first), read_candidates(second)
    shared = np.zeros((len(ours) + 1, len(theirs) + 1))
    for line, other in zip(read_frame_lines(first), read_frame_lines(second), strict=True):
        rows = _numbered(read_image(first / line["labels"]), ours)
        np.add.at(shared, (rows, _numbered(read_image(second / other["labels"]), theirs)), 1)
    unions = shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared
    ious = (shared / np.maximum(unions, 1))[1:, 1:]
    pairs = list(zip(*linear_sum_assignment(ious, maximize=True), strict=True))
    boxes = [(ours[row]["box"], theirs[column]["box"]) for row, column in pairs]
    return Agreement(
        (len(ours), len(theirs)),
        min((ious[pair] for pair in pairs), default=0),
        max((_offset(*pair) for pair in boxes if any(pair)), default=None),
    )


def _numbered(labels: np.ndarray, candidates: list[dict[str, Any]]) -> np.ndarray:
    """Replace each id in a label image with its candidate's place in the list, from 1, or 0."""
    numbers = np.zeros(labels.shape, int)
    for number, candidate in enumerate(candidates, 1):
        numbers[np.isin(labels, [candidate["id"], *candidate["merged"]])] = number
    return numbers


def _offset(box: dict[str, Any] | None, other: dict[str, Any] | None) -> float:
    if not box or not other:
        return np.inf
    sides = np.abs(np.sort(box["size"]) - np.sort(other["size"]))
    return max(float(np.linalg.norm(np.subtract(box["center"], other["center"]))), *sides)


def main(first: Path, second: Path) -> int:
    """Print a table with a row for each result, and return 1 unless all of them agree."""
    names = sorted({folder.name for parent in (first, second) for folder in parent.iterdir()})
    results = {name: compare(first / name, second / name) for name in names}
    print("| run | candidates | lowest mask IoU | largest box difference | agree |")
    print("|---|---|---|---|---|")
    for name, each in results.items():
        counts = "{} and {}".format(*each.counts)
        offset = "no boxes" if each.offset is None else f"{1000 * each.offset:.1f} mm"
        print(
            f"| {name} | {counts} | {each.iou:.3f} | {offset} | {'yes' if each.holds else 'NO'} |"
        )
    return 0 if results and all(each.holds for each in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
