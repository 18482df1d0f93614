"""From embeddings to names and scores, and to the verdict that nothing fits.

SigLIP's own chances are far too low for small crops, and a blurred one is a little like anything.
So words count by how they compare with the best that the built-in vocabulary says of a picture.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from sal_ros.mapping.labels import Label
from sal_ros.semantics.vocabulary import Vocabulary

SCALE, BIAS = 115.5, -12.94  # SigLIP's own, from a cosine to log-odds
LEAST_SCORE = 0.5  # of a match or a name


class MatchRules(NamedTuple):
    allowance: float = 2.2  # log-odds; a synonym or a wider term falls short of the best word
    reach: float = 2.5  # log-odds below the best match, within which others are given too
    # A photo matches by the chance that it has a candidate's name, and by their likeness.
    same_name: float = 8.0  # log-odds if that is certain
    likeness: float = 20.0  # log-odds for a cosine of 1
    photo_bias: float = -19.5


MATCHING = MatchRules()


def odds_of_words(pictures: np.ndarray, words: np.ndarray, known: Vocabulary) -> np.ndarray:
    """Log-odds, as pictures x words. `known` is the built-in vocabulary."""
    rivals = logsumexp(_logits(pictures, known.embeddings), axis=1, keepdims=True)
    return _logits(pictures, words) - rivals + MATCHING.allowance


def odds_of_photo(pictures: np.ndarray, photo: np.ndarray, known: Vocabulary) -> np.ndarray:
    """Log-odds for each picture. Likeness alone would match any two blurs."""
    ours, theirs = (_name_chances(each, known) for each in (pictures, photo[None]))
    agreement, rules = np.sqrt(ours @ theirs[0]), MATCHING
    return rules.same_name * agreement + rules.likeness * pictures @ photo + rules.photo_bias


def matches(odds: np.ndarray) -> dict[int, float]:
    """The scores of those that fit, by their index."""
    least = max(odds.max(initial=0) - MATCHING.reach, 0)
    return {int(index): float(expit(odds[index])) for index in np.flatnonzero(odds >= least)}


def best_name(picture: np.ndarray, known: Vocabulary, wanted: Vocabulary | None) -> Label | None:
    """None if it is doubtful. A short `wanted` list forces none of its names on anything."""
    if wanted:
        odds = odds_of_words(picture[None], wanted.embeddings, known)[0]
        chances = softmax(np.append(odds, 0))[:-1]
    else:
        chances = _name_chances(picture[None], known)[0]
    name, score = (wanted or known).names[chances.argmax()], round(float(chances.max()), 4)
    return Label(name, score, is_suggested=True) if score >= LEAST_SCORE else None


def _name_chances(pictures: np.ndarray, known: Vocabulary) -> np.ndarray:
    """They fall short of 1 by the background's share."""
    return softmax(_logits(pictures, known.embeddings), axis=1)[:, : len(known.names)]


def _logits(pictures: np.ndarray, words: np.ndarray) -> np.ndarray:
    return SCALE * pictures @ words.T + BIAS
