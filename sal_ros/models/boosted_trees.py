"""Boosted oblivious trees, stored as JSON. `training/` fits them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit, logit

from sal_ros.errors import InputError
from sal_ros.runtime.kernel import kernel
from sal_ros.runtime.records import as_matrix

MODELS = Path(__file__).parent
DEPTH = 6  # fixed, since the kernel evaluates all levels of a tree in one loop


@dataclass(frozen=True)
class Trees:
    """Boosted oblivious trees. All nodes of a level share one test, so evaluation is vectorised."""

    features: tuple[str, ...]
    splits: np.ndarray  # TxDEPTH: the feature that each level tests
    thresholds: np.ndarray  # TxDEPTH
    leaves: np.ndarray  # Tx2^DEPTH log-odds; bit k of a leaf's index is the answer at level k
    calibration: tuple[float, float]  # the slope and offset, in log-odds, of `calibrated`

    @classmethod
    def read(cls, path: Path) -> "Trees":
        """Read trees from a JSON file. Raise ValueError if their shapes or values are wrong."""
        model = json.loads(path.read_text(encoding="utf-8"))
        slope, offset = model.get("calibration", (1, 0))
        trees = cls(
            tuple(model["features"]),
            np.array(model["splits"], np.uint32),
            np.array(model["thresholds"], np.float32),
            np.array(model["leaves"], np.float32),
            (float(slope), float(offset)),
        )
        shapes = [trees.splits.shape, trees.thresholds.shape, trees.leaves.shape]
        expected = [(len(trees.splits), width) for width in (DEPTH, DEPTH, 2**DEPTH)]
        is_finite = np.isfinite(trees.leaves).all() and np.isfinite(trees.calibration).all()
        # The kernel checks no index.
        if shapes != expected or not is_finite or trees.splits.max() >= len(trees.features):
            raise ValueError("The trees are malformed.")
        return trees

    def check_features(self, record: np.dtype) -> None:
        """Raise InputError unless the record's fields are those that the trees were fitted on."""
        if record.names != self.features:
            raise InputError(
                "A model in proposals.models was fitted on other features. "
                "Refit it with 'make models'."
            )

    def predict(self, records: np.ndarray) -> np.ndarray:
        """Return a probability for each record of float32 features."""
        self.check_features(records.dtype)
        rows = as_matrix(records)
        columns = cv2.transpose(rows) if len(rows) else rows.T  # NumPy takes five times as long.
        return expit(_log_odds(columns, self.splits, self.thresholds, self.leaves))

    def calibrated(self, predictions: np.ndarray) -> np.ndarray:
        """Return how often proposals with these predictions are right, at an IoU of 0.5."""
        slope, offset = self.calibration
        return expit(slope * logit(predictions.astype(float)) + offset)


def model_path(folder: Path, name: str, has_depth: bool) -> Path:
    """Return a model's path. Frames with and without depth each have their own set of models."""
    return folder / ("with_depth" if has_depth else "color_only") / f"{name}.json"


@functools.cache
def load_trees(name: str, folder: str, has_depth: bool) -> Trees:
    """Load the named model from `folder`, or the packaged one if `folder` is an empty string."""
    path = model_path(Path(folder or MODELS), name, has_depth)
    try:
        return Trees.read(path)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise unusable_model(path, error) from error


def unusable_model(path: Path, error: Exception) -> InputError:
    """Return the error to raise for a model file that is missing or cannot be read."""
    fault = "is missing" if isinstance(error, FileNotFoundError) else "is no model"
    return InputError(f"{path} {fault}. Set proposals.models to a folder that training wrote.")


@kernel
def _log_odds(
    columns: np.ndarray, splits: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Return the sum of all trees' leaves for each row, given features x rows `columns`."""
    count = columns.shape[1]
    totals = np.zeros(count, np.float32)
    reached = np.empty(count, np.uint32)
    for tree in range(len(splits)):
        a, b, c, d, e, f = splits[tree]
        limit_a, limit_b, limit_c, limit_d, limit_e, limit_f = thresholds[tree]
        for row in range(count):
            reached[row] = (
                1 * (columns[a, row] > limit_a)
                + 2 * (columns[b, row] > limit_b)
                + 4 * (columns[c, row] > limit_c)
                + 8 * (columns[d, row] > limit_d)
                + 16 * (columns[e, row] > limit_e)
                + 32 * (columns[f, row] > limit_f)
            )
        for row in range(count):
            totals[row] += leaves[tree, reached[row]]
    return totals
