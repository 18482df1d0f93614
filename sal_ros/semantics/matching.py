"""Turns embeddings into names and scores, or decides that nothing fits.

SigLIP's own chances are far too low for small crops, and a blurred one is a little like anything.
So words count by how they compare with the best that the built-in vocabulary says of a picture.
"""

from typing import NamedTuple

import numpy as np

from sal_ros.mapping.labels import Label
from sal_ros.semantics.vocabulary import Vocabulary

LEAST_SCORE = 0.5  # of a match or a name


class MatchRules(NamedTuple):
    """Thresholds and weights for matching a question with candidates."""

    allowance: float = 2.2  # log-odds; a synonym or a wider term falls short of the best word
    reach: float = 2.5  # log-odds below the best match, within which others are given too
    # A photo matches by the chance that it has a candidate's name, and by their likeness.
    same_name: float = 8.0  # log-odds if that is certain
    likeness: float = 20.0  # log-odds for a cosine of 1
    photo_bias: float = -19.5


MATCHING = MatchRules()


def odds_of_words(pictures: np.ndarray, words: np.ndarray, known: Vocabulary) -> np.ndarray:
    """Return log-odds as pictures x words, relative to the built-in vocabulary `known`."""
    rivals = _log_sum(_logits(pictures, known.embeddings, known.scale))
    return _logits(pictures, words, known.scale) - rivals + MATCHING.allowance


def odds_of_photo(pictures: np.ndarray, photo: np.ndarray, known: Vocabulary) -> np.ndarray:
    """Return each picture's log-odds to fit a photo. Likeness alone would match any two blurs."""
    ours, theirs = (_name_chances(each, known) for each in (pictures, photo[None]))
    agreement, rules = np.sqrt(ours @ theirs[0]), MATCHING
    return rules.same_name * agreement + rules.likeness * pictures @ photo + rules.photo_bias


def matches(odds: np.ndarray) -> dict[int, float]:
    """Turn the log-odds that are positive and near the best into scores, by their index."""
    least = max(odds.max(initial=0) - MATCHING.reach, 0)
    near = np.flatnonzero(odds >= least)
    return {int(index): float(1 / (1 + np.exp(-odds[index]))) for index in near}


def best_name(picture: np.ndarray, known: Vocabulary, wanted: Vocabulary | None) -> Label | None:
    """Name a picture, or return None if in doubt, however short the `wanted` list is."""
    if wanted:
        odds = odds_of_words(picture[None], wanted.embeddings, known)[0]
        chances = _softmax(np.append(odds, 0))[:-1]
    else:
        chances = _name_chances(picture[None], known)[0]
    name, score = (wanted or known).names[chances.argmax()], round(float(chances.max()), 4)
    return Label(name, score, is_suggested=True) if score >= LEAST_SCORE else None


def _name_chances(pictures: np.ndarray, known: Vocabulary) -> np.ndarray:
    """Return each name's chance for each picture. The background has what they lack of 1."""
    return _softmax(_logits(pictures, known.embeddings, known.scale))[:, : len(known.names)]


def _logits(pictures: np.ndarray, words: np.ndarray, scale: float) -> np.ndarray:
    """Return SigLIP's log-odds without its bias, which cancels in every comparison."""
    return scale * pictures @ words.T


def _softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - _log_sum(logits))


def _log_sum(logits: np.ndarray) -> np.ndarray:
    """Return the log-sum-exp along the last axis. Importing SciPy's would delay each `find`."""
    return np.logaddexp.reduce(logits, axis=-1, keepdims=True)
