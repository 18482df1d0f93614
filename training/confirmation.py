"""Fits the confirmation model, which scores whole tracks, by running discovery on walks."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np

from sal_ros import Config, Discovery
from sal_ros.evaluation.recall import RIGHT_IOU
from sal_ros.mapping.lifecycle.confirmation import CONFIRMATION, CONFIRMATION_MODEL, TRACK_FEATURES
from sal_ros.models.boosted_trees import MODELS, model_path
from training.boosting import SEED, Samples, calibrate, fit
from training.collages import Labelled
from training.pictures import FIRST_PERSON, UNKNOWN
from training.sources import (
    COLOR_WALK_SEEDS,
    HELD_OUT_COLOR_WALK_SEEDS,
    HELD_OUT_WALK_SEEDS,
    WALK_SEEDS,
    Sources,
)
from training.walks import kind_of, labelled_walk
from training.workers import for_each

# Small trees, since larger ones learn the simulator and do worse in real rooms.
TREES, TREE_DEPTH, RATE = 150, 2, 0.1
KIND_WEIGHTS = {"photo": 2.0, "desk": 2.0}  # Other walks have 1; rooms have by far the most tracks.
# Each track weighs the same. This share goes to its last state, which is the one that is listed.
LAST_STATE_SHARE = 0.9
STATES = 6  # about so many of a track's states are used
# An object is cut off if it has this many pixels on the image's rim, for each of its own width.
CUT_OFF = 0.5
GLIMPSE = 15  # sightings, below which an object that is always cut off makes no entry
# Few tracks lie on people, too few to learn from, so wrong ones are made up with these shares.
ON_PERSON, ON_PERSON_WEIGHT = (0.4, 1.0), 0.1
# The score may only rise or only fall with these features, whatever the examples suggest.
RISING = ("time_seen", "quality", "peak_quality", "found", "affinity", "network_score")
FALLING = ("covered", "split", "truncated", "person", "background", "part", "embedding_change")


def refit_confirmation(sources: Sources, has_depth: bool) -> None:
    """Fit, calibrate and write the model for frames with or without depth.

    Confirmation steers tracking, so the walks run with the model that is being replaced.
    """

    def tracks(seeds: range, held_out: bool) -> list[Samples]:
        job = partial(_walk_samples, sources, has_depth, held_out)
        return [each for walk in for_each(job, seeds) for each in walk]

    fitted = tracks(sources.seeds(WALK_SEEDS if has_depth else COLOR_WALK_SEEDS), False)
    held_out = tracks(
        sources.seeds(HELD_OUT_WALK_SEEDS if has_depth else HELD_OUT_COLOR_WALK_SEEDS), True
    )
    fitted.append(_on_people(fitted))
    path = model_path(MODELS, CONFIRMATION_MODEL, has_depth)
    slopes = dict.fromkeys(RISING, 1) | dict.fromkeys(FALLING, -1)
    model = fit(path, fitted, TREES, slopes=slopes, rate=RATE, depth=TREE_DEPTH)
    features, is_right, weights = (np.concatenate(each) for each in zip(*held_out, strict=True))
    calibrate(path, model.predict(features), is_right, weights)


def _on_people(tracks: list[Samples]) -> Samples:
    """Return copies of the tracks that lie mostly on a person, and are therefore wrong."""
    features, targets, weights = (np.concatenate(each) for each in zip(*tracks, strict=True))
    features["person"] = np.random.default_rng(SEED).uniform(*ON_PERSON, len(features))
    return Samples(features, 0 * targets, ON_PERSON_WEIGHT * weights)


def _walk_samples(sources: Sources, has_depth: bool, held_out: bool, seed: int) -> list[Samples]:
    """Return the samples of one walk's tracks, without the pretrained networks and with them."""
    walk = labelled_walk(sources, has_depth, held_out, seed)
    configs = [Config(learned=learned, threads=1) for learned in (False, True)]
    weight = KIND_WEIGHTS.get(kind_of(has_depth, seed), 1)
    return [samples for config in configs for samples in _track_samples(walk, config, weight)]


def _track_samples(walk: list[Labelled], config: Config, weight: float) -> list[Samples]:
    """Return each track's features over time, and whether the track belongs in the inventory."""
    discovery = Discovery(config)
    histories: dict[int, list[np.void]] = defaultdict(list)
    fits: dict[int, Counter[int]] = defaultdict(Counter)  # sightings, by the true object
    for frame, truth in walk:
        result = discovery.process(frame)
        for found in result.objects:
            fits[found.id][_true_object(result.labels == found.id, truth)] += 1
        for id, features in discovery.evidence().items():
            is_new = not histories[id] or histories[id][-1] != features
            if is_new and fits[id].total() >= CONFIRMATION.fewest_sightings:
                histories[id].append(features)
    for candidate in discovery.candidates():
        for id in candidate.merged:
            fits[candidate.id] += fits.pop(id, Counter())
            histories.pop(id, None)

    right, samples = _right_tracks(fits, _seen_whole(walk)), []
    for id, history in histories.items():
        if history and fits[id][UNKNOWN] < fits[id].total() / 2:
            states = np.array(history[:: -max(len(history) // STATES, 1)], TRACK_FEATURES)
            shares = np.full(len(states), (1 - LAST_STATE_SHARE) / len(states))
            shares[0] += LAST_STATE_SHARE
            samples.append(
                Samples(states, np.full(len(states), float(id in right)), weight * shares)
            )
    return samples


def _right_tracks(fits: dict[int, Counter[int]], seen_whole: np.ndarray) -> set[int]:
    """Return the track that fits each true object most often. Any other would list it twice.

    Nobody could tell an object from a glimpse of its edge, so that is no right track.
    """
    best: dict[int, tuple[int, int]] = {}
    for id, counts in fits.items():
        for label, count in counts.items():
            needed = CONFIRMATION.fewest_sightings if seen_whole[label] else GLIMPSE
            if label not in (0, UNKNOWN) and count >= needed:
                best[label] = max(best.get(label, (0, 0)), (count, id))
    return {id for _, id in best.values()}


def _seen_whole(walk: list[Labelled]) -> np.ndarray:
    """Return for each true label whether some frame shows that object without cutting it off."""
    is_whole = np.zeros(UNKNOWN + 1, bool)
    for _, truth in walk:
        rim = np.concatenate([truth[0], truth[-1], truth[:, 0], truth[:, -1]])
        on_rim, areas = (np.bincount(each, minlength=UNKNOWN + 1) for each in (rim, truth.ravel()))
        is_whole |= on_rim < CUT_OFF * np.sqrt(areas)
    return is_whole


def _true_object(mask: np.ndarray, truth: np.ndarray) -> int:
    """Return the true object that the mask fits, `UNKNOWN` if it is unlabelled, or else 0."""
    counts = np.bincount(truth[mask], minlength=UNKNOWN + 1)
    if counts[UNKNOWN] > counts.sum() / 2:
        return UNKNOWN
    label = int(counts[1:FIRST_PERSON].argmax()) + 1
    union = counts[:UNKNOWN].sum() + np.count_nonzero(truth == label) - counts[label]
    return label if union and counts[label] >= RIGHT_IOU * union else 0
