"""Fits boosted trees with CatBoost, and writes them in the package's own JSON format."""

import json
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catboost import CatBoostClassifier
from scipy.optimize import minimize
from scipy.special import logit

from sal_ros.models.boosted_trees import DEPTH, Trees
from sal_ros.runtime.records import as_matrix

SEED = 0


class Samples(NamedTuple):
    """Rows of training data, each with its features, its target and its weight."""

    features: np.ndarray  # float32 records
    targets: np.ndarray  # probabilities
    weights: np.ndarray


def fit(
    path: Path,
    parts: list[Samples],
    tree_count: int,
    without: str = "",
    seed: int = SEED,
    slopes: dict[str, int] | None = None,
    rate: float | None = None,
    depth: int = DEPTH,
) -> Trees:
    """Fit boosted trees, write them to `path` and return them.

    Features whose names match the regular expression `without` are not used. The prediction never
    falls with a feature that has 1 in `slopes`, and never rises with one that has -1. `rate` is the
    learning rate, and `depth` the number of features that one tree can combine.
    """
    features, targets, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    booster = CatBoostClassifier(
        loss_function="CrossEntropy",
        iterations=tree_count,
        learning_rate=rate or min(45 / tree_count, 0.3),
        monotone_constraints=slopes
        and [slopes.get(name, 0) for name in features.dtype.names or ()],
        depth=depth,
        border_count=63,
        l2_leaf_reg=20,
        leaf_estimation_iterations=1,
        ignored_features=[
            n
            for n, name in enumerate(features.dtype.names or ())
            if without and re.search(without, name)
        ],
        random_seed=seed,
        verbose=False,
        allow_writing_files=False,
    )
    booster.fit(as_matrix(features), targets, sample_weight=weights / weights.mean())
    model = {"features": features.dtype.names, **_trees(booster)}
    _write(path, model)

    trees, check = Trees.read(path), features[:: len(features) // 1000 + 1].copy()
    difference = np.abs(trees.predict(check) - booster.predict_proba(as_matrix(check))[:, 1])
    assert difference.mean() < 1e-3, "our kernel disagrees with CatBoost"
    print(
        f"{path.stem}: {len(features)} samples, "
        f"loss {booster.best_score_['learn']['CrossEntropy']:.4f}"
    )
    return trees


def calibrate(
    path: Path, predictions: np.ndarray, is_right: np.ndarray, weights: np.ndarray | None = None
) -> None:
    """Add to the model at `path` a logistic curve from prediction to chance of being right."""
    log_odds = logit(predictions.astype(float))

    def loss(curve: np.ndarray) -> float:
        signed = (curve[0] * log_odds + curve[1]) * np.where(is_right, 1, -1)
        return float(np.average(np.logaddexp(0, -signed), weights=weights))

    model = json.loads(path.read_text(encoding="utf-8"))
    _write(path, {**model, "calibration": minimize(loss, (1, 0)).x.round(3).tolist()})


def _write(path: Path, model: dict) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(model, separators=(",", ":")) + "\n", encoding="utf-8")


def _trees(booster: CatBoostClassifier) -> dict[str, list]:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(f"{folder}/model.json", format="json")
        exported = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
    assert booster.get_scale_and_bias() == (1, 0)
    trees = exported["oblivious_trees"]
    for tree in trees:  # CatBoost leaves out levels without a split; our kernel needs them all.
        missing = DEPTH - len(tree["splits"])
        tree["splits"] += [{"float_feature_index": 0, "border": 0}] * missing
        tree["leaf_values"] *= 2**missing
    return {
        "splits": [[split["float_feature_index"] for split in tree["splits"]] for tree in trees],
        "thresholds": [[float(f"{s['border']:.7g}") for s in tree["splits"]] for tree in trees],
        "leaves": [np.round(tree["leaf_values"], 4).tolist() for tree in trees],
    }
