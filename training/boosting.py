"""Fitting with CatBoost, and writing its trees in the package's own JSON."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catboost import CatBoostClassifier

from sal_ros.proposals.trees import DEPTH, MODELS, Trees
from sal_ros.segmentation.sums import as_matrix

SEED = 0


class Samples(NamedTuple):
    features: np.ndarray  # float32 records
    targets: np.ndarray  # probabilities
    weights: np.ndarray


def fit(name: str, parts: list[Samples], tree_count: int) -> Trees:
    """Fit a model, and store it in the package under `name`."""
    features, targets, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    booster = CatBoostClassifier(
        loss_function="CrossEntropy",
        iterations=tree_count,
        learning_rate=min(45 / tree_count, 0.3),
        depth=DEPTH,
        border_count=63,
        l2_leaf_reg=20,
        leaf_estimation_iterations=1,
        random_seed=SEED,
        verbose=False,
        allow_writing_files=False,
    )
    booster.fit(as_matrix(features), targets, sample_weight=weights / weights.mean())
    path = MODELS / f"{name}.json"
    model = {"features": features.dtype.names, **_trees(booster)}
    path.write_text(json.dumps(model, separators=(",", ":")) + "\n", encoding="utf-8")

    trees, check = Trees.read(path), features[:: len(features) // 1000 + 1].copy()
    difference = np.abs(trees.predict(check) - booster.predict_proba(as_matrix(check))[:, 1])
    assert difference.mean() < 1e-3, "our kernel disagrees with CatBoost"
    print(
        f"{name}: {len(features)} samples, loss {booster.best_score_['learn']['CrossEntropy']:.4f}"
    )
    return trees


def _trees(booster: CatBoostClassifier) -> dict[str, list]:
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(f"{folder}/model.json", format="json")
        exported = json.loads(Path(folder, "model.json").read_text(encoding="utf-8"))
    assert booster.get_scale_and_bias() == (1, 0)
    trees = exported["oblivious_trees"]
    return {
        "splits": [[split["float_feature_index"] for split in tree["splits"]] for tree in trees],
        "thresholds": [[float(f"{s['border']:.7g}") for s in tree["splits"]] for tree in trees],
        "leaves": [np.round(tree["leaf_values"], 4).tolist() for tree in trees],
    }
