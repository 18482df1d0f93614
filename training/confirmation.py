"""Fits the confirmation model, which scores whole tracks, by running discovery on walks."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np

from sal_ros import Config, Discovery
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION, CONFIRMATION_MODEL, TRACK_FEATURES
from sal_ros.models.boosted_trees import MODELS, model_path
from training import walks
from training.boosting import Samples, calibrate, fit
from training.sources import (
    COLOR_WALK_SEEDS,
    HELD_OUT_COLOR_WALK_SEEDS,
    HELD_OUT_WALK_SEEDS,
    WALK_SEEDS,
    Sources,
)
from training.workers import for_each

TREES = 200
# The seeds for fitting and for calibrating, by whether the frames have depth.
SEEDS = {
    True: (WALK_SEEDS, HELD_OUT_WALK_SEEDS),
    False: (COLOR_WALK_SEEDS, HELD_OUT_COLOR_WALK_SEEDS),
}
RIGHT_SHARE = 0.5  # A track is right if this share of its sightings fits one true object.
# The score may only rise or only fall with these features, whatever the simulator suggests.
RISING = ("time_seen", "quality", "peak_quality", "found", "side_quality", "best_side_quality")
FALLING = ("covered", "split")


def write_provisional_confirmation(has_depth: bool) -> None:
    """Write a provisional confirmation model that scores by mean quality and share found.

    Confirmation steers tracking, so the walks need some model before the real one is fitted.
    """
    features = np.zeros(20_000, TRACK_FEATURES)
    features["quality"], features["found"] = np.random.default_rng(0).random((2, len(features)))
    guess = features["quality"] * np.sqrt(features["found"])
    path = model_path(MODELS, CONFIRMATION_MODEL, has_depth)
    fit(path, [Samples(features, guess, np.ones(len(guess)))], 30)


def fit_confirmation(sources: Sources, has_depth: bool) -> None:
    """Run discovery on the simulated walks, and fit the confirmation model on their tracks."""
    fitted, held_out = (
        for_each(partial(track_samples, sources, has_depth), seeds) for seeds in SEEDS[has_depth]
    )
    fit_tracks(fitted, held_out, has_depth)


def fit_tracks(fitted: list[Samples], held_out: list[Samples], has_depth: bool) -> None:
    """Fit and write the confirmation model on `fitted`, and calibrate it on `held_out`."""
    path = model_path(MODELS, CONFIRMATION_MODEL, has_depth)
    slopes = dict.fromkeys(RISING, 1) | dict.fromkeys(FALLING, -1)
    model = fit(path, fitted, TREES, slopes=slopes, rate=0.05)
    features, is_right, weights = (np.concatenate(each) for each in zip(*held_out, strict=True))
    calibrate(path, model.predict(features), is_right, weights)


def track_samples(sources: Sources, has_depth: bool, seed: int) -> Samples:
    """Return each track's features after each sighting in one walk, and whether it was right."""
    discovery = Discovery(Config(use_depth=has_depth, threads=1))
    evidence: dict[int, list[np.void]] = defaultdict(list)
    fits: dict[int, Counter[int]] = defaultdict(Counter)  # sightings, by the true object
    for shot in (walks.simulated_walk if has_depth else walks.color_walk)(sources, seed):
        result = discovery.process(shot.frame)
        ids = [found.id for found in result.objects]
        for id, features in zip(ids, discovery.evidence(ids), strict=True):
            evidence[id].append(features)
            fits[id][_true_object(result.labels == id, shot.labels)] += 1
    rows, targets, weights = [], [], []
    for id, history in evidence.items():
        best = max((count for label, count in fits[id].items() if label), default=0)
        usable = history[CONFIRMATION.fewest_sightings - 2 :]
        rows += usable
        targets += [best >= RIGHT_SHARE * len(history)] * len(usable)
        weights += [len(usable) ** -0.5 for _ in usable]  # so that long tracks do not dominate
    return Samples(np.array(rows, TRACK_FEATURES), np.array(targets, float), np.array(weights))


def _true_object(mask: np.ndarray, truth: np.ndarray) -> int:
    """Return the label of the true object that the mask fits, or 0 if there is none."""
    counts = np.bincount(truth[mask].clip(0), minlength=2)
    label = int(counts[1:].argmax()) + 1
    union = counts.sum() + np.count_nonzero(truth == label) - counts[label]
    return label if union and counts[label] >= RIGHT_IOU * union else 0
