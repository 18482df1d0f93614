"""Boosted oblivious trees, stored as JSON. `training/` fits them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from sal_ros.kernel import kernel
from sal_ros.segmentation.sums import as_matrix

MODELS = Path(__file__).parent / "models"
DEPTH = 6  # fixed, so that the compiler unrolls a tree


@dataclass(frozen=True)
class Trees:
    """Each level of a tree asks all rows the same question, so a tree runs as vector code."""

    features: tuple[str, ...]
    splits: np.ndarray  # TxDEPTH: the feature that each level tests
    thresholds: np.ndarray  # TxDEPTH
    leaves: np.ndarray  # Tx2^DEPTH log-odds; bit k of a leaf's index is the answer at level k

    @classmethod
    def read(cls, path: Path) -> "Trees":
        model = json.loads(path.read_text(encoding="utf-8"))
        return cls(
            tuple(model["features"]),
            np.array(model["splits"], np.uint32),
            np.array(model["thresholds"], np.float32),
            np.array(model["leaves"], np.float32),
        )

    def predict(self, records: np.ndarray) -> np.ndarray:
        """A probability for each float32 record."""
        if records.dtype.names != self.features:
            raise RuntimeError("A model was fitted on other features. Run 'make models'.")
        columns = np.ascontiguousarray(as_matrix(records).T)
        return expit(_log_odds(columns, self.splits, self.thresholds, self.leaves))


@functools.cache
def packaged_trees(name: str) -> Trees:
    return Trees.read(MODELS / f"{name}.json")


@kernel
def _log_odds(
    columns: np.ndarray, splits: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    count = columns.shape[1]
    totals = np.zeros(count, np.float32)
    reached = np.empty(count, np.uint32)
    for tree in range(len(splits)):
        reached[:] = 0
        for level in range(DEPTH):
            feature, threshold, bit = splits[tree, level], thresholds[tree, level], 1 << level
            for row in range(count):
                reached[row] |= np.uint32(bit if columns[feature, row] > threshold else 0)
        for row in range(count):
            totals[row] += leaves[tree, reached[row]]
    return totals
