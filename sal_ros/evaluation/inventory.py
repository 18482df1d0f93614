"""Measures how well the candidates list the true objects: each once and whole, and nothing else."""

from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from sal_ros.evaluation.overlaps import label_ious, shared_pixels
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.evaluation.truth import Masks

PERSON = 254  # The value that marks people in true label images.
FAULTS = ("duplicates", "parts", "on_structure", "on_people")


class InventoryTally:
    """Counts which true objects each candidate covers, and what the wrong candidates lie on.

    If two candidates cover one object, the earlier in `ranked_ids` is right and the other is a
    duplicate.
    """

    def __init__(self, ranked_ids: list[int]) -> None:
        self._ranked_ids = ranked_ids
        self._objects: set[object] = set()
        # The true objects that each candidate covers.
        self._covered: dict[int, set[object]] = defaultdict(set)
        # Each candidate's pixel counts, by what the truth shows at those pixels.
        self._pixels_by_kind: dict[int, Counter[str]] = defaultdict(Counter)

    def add(self, truth: Masks, labels: np.ndarray, ids: np.ndarray) -> None:
        """Count one frame. The HxW `labels` are indices into the candidates' `ids`, 0 first."""
        self._objects |= {*truth.names} - {PERSON}
        for row, column in np.argwhere(label_ious(truth, labels) > RIGHT_IOU):
            if truth.names[row] != PERSON:
                self._covered[ids[column + 1]].add(truth.names[row])
        kinds = ["on_structure", *("on_people" if n == PERSON else "parts" for n in truth.names)]
        shared, areas = shared_pixels(truth, labels), np.bincount(labels.ravel())
        for id, pixels, area in zip(ids[1:], shared.T[1:], areas[1:], strict=False):
            self._pixels_by_kind[id]["unlabelled"] += area - pixels.sum()
            for kind, count in zip(kinds, pixels, strict=True):
                self._pixels_by_kind[id][kind] += count

    def right_ids(self) -> set[int]:
        """Return the candidates that each stand for a true object of their own."""
        ids, names = [id for id in self._ranked_ids if id in self._covered], list(self._objects)
        covers = np.array([[name in self._covered[id] for name in names] for id in ids], bool)
        covers = covers.reshape(len(ids), len(names))
        # The weights only prefer better ranks. They depend on the row alone, so the number of
        # matched objects stays maximal.
        weights = np.arange(len(ids), 0, -1)[:, None]
        rows, columns = linear_sum_assignment(covers * weights, maximize=True)
        return {ids[row] for row in rows[covers[rows, columns]]}

    def scores(self) -> dict[str, float]:
        """Return recall, precision and F in per cent, and the counts of objects and faults."""
        right, names = self.right_ids(), self._objects
        faults = Counter(
            "duplicates" if id in self._covered else max(FAULTS[1:], key=by_kind.__getitem__)
            for id, by_kind in self._pixels_by_kind.items()
            if id not in right and by_kind["unlabelled"] < by_kind.total() / 2
        )
        recall = 100 * len(right) / max(len(names), 1)
        precision = 100 * len(right) / max(len(right) + faults.total(), 1)
        # Candidates that no labelled frame shows count as wrong, as most of them are.
        listed = len(self._ranked_ids)
        return {
            "inventory_objects": len(names),
            "inventory_found": len(right),
            "inventory_recall": recall,
            "inventory_strict_precision": 100 * len(right) / max(listed, 1),
            "inventory_strict_f": 200 * len(right) / max(len(names) + listed, 1),
            "inventory_precision": precision,
            "inventory_f": 2 * recall * precision / (recall + precision) if right else 0.0,
            **{f"inventory_{fault}": faults[fault] for fault in FAULTS},
        }
