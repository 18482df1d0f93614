"""Compares embeddings of pictures with those of the built-in vocabulary.

SigLIP's own chances are far too low for small crops, and a blurred one is a little like anything.
So words count by how they compare with all else that the vocabulary says of a picture.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros import models
from sal_ros.semantics.kinds import Thing, built_in


class SizeRules(NamedTuple):
    """How much a length outside a thing's usual range counts against it.

    Slacks are natural logarithms of a ratio, and slopes are log-odds for each unit beyond them.
    """

    small_slack: float = 0.5  # A box often holds only the part that was seen.
    small_slope: float = 3.0
    large_slack: float = 0.25
    large_slope: float = 6.0
    most: float = 6.0  # log-odds; a box can be plain wrong


SIZES = SizeRules()
HEIGHT_SLOPE = 30.0  # log-odds for each metre by which a surface lies outside its usual heights
ALLOWANCE = 2.2  # log-odds by which other words may fall short of the vocabulary's


def embeddings_file(version: int) -> Path:
    """Return the packaged file with a SigLIP version's embeddings of `built_in_words`."""
    return Path(models.__file__).parent / f"learned/vocabulary_siglip{version}.npy"


def built_in_words() -> list[str]:
    """Return the words for things, for background and for surfaces, in that order."""
    objects, surfaces, background = built_in()
    return [*_words(objects.things), *background, *_words(surfaces.things)]


def caption(words: str) -> str:
    """Turn a name or a description into the text that the network is given."""
    return f"a photo of a {' '.join(words.replace('_', ' ').lower().split())}"


class Vocabulary:
    """The built-in vocabulary as one version of SigLIP sees it."""

    def __init__(self, version: int, scale: float) -> None:
        objects, surfaces, background = built_in()
        self.things, self.surfaces, self.scale = objects.things, surfaces.things, scale
        self.embeddings = np.load(embeddings_file(version)).astype(np.float32)
        # Each word for the background is a group of its own, after the things' groups of synonyms.
        self._counts = [*(len(each.words) for each in self.things), *[1] * len(background)]
        self._objects, self._surfaces = np.split(self.embeddings, [sum(self._counts)])
        self._least, self._most = np.log(
            [(each.least, each.most) for each in self.things], dtype=np.float32
        ).T

    def chances(self, pictures: np.ndarray, lengths: np.ndarray | None = None) -> np.ndarray:
        """Return the chances as pictures x things. The background has what a row lacks of 1.

        `lengths` has the longest side of each pictured object in metres, or NaN if it is unknown.
        """
        logits = self.scale * (pictures @ self._objects.T)
        odds = _pooled(np.add, np.exp(logits - logits.max(axis=1, keepdims=True)), self._counts)
        if lengths is not None:
            logs = np.log(lengths, dtype=np.float32)[:, None]
            small = np.fmax(self._least - logs - SIZES.small_slack, 0)
            large = np.fmax(logs - self._most - SIZES.large_slack, 0)
            misfit = SIZES.small_slope * small + SIZES.large_slope * large
            odds[:, : len(self.things)] *= np.exp(-np.minimum(misfit, SIZES.most))
        return odds[:, : len(self.things)] / odds.sum(axis=1, keepdims=True)

    def surface_chances(self, picture: np.ndarray, height: float | None) -> np.ndarray:
        """Return each surface's chance for a picture, and a height above the floor if known."""
        counts = [len(each.words) for each in self.surfaces]
        logits = _pooled(np.logaddexp, self.scale * self._surfaces @ picture, counts)
        if height is not None:
            misfits = [max(each.least - height, height - each.most, 0) for each in self.surfaces]
            logits -= HEIGHT_SLOPE * np.array(misfits)
        return softmax(logits)

    def odds(self, pictures: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return as pictures x words the log-odds that words fit as well as the vocabulary's."""
        rivals = _pooled(np.maximum, self.scale * (pictures @ self._objects.T), self._counts)
        return self.scale * pictures @ words.T - _log_sum(rivals) + ALLOWANCE


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn log-odds into chances along the last axis."""
    return np.exp(logits - _log_sum(logits))


def _log_sum(logits: np.ndarray) -> np.ndarray:
    most = logits.max(axis=-1, keepdims=True)
    return most + np.log(np.exp(logits - most).sum(axis=-1, keepdims=True))


def _pooled(how: np.ufunc, logits: np.ndarray, counts: Sequence[int]) -> np.ndarray:
    """Reduce runs of so many values along the last axis to one each."""
    return how.reduceat(logits, np.cumsum(counts) - counts, axis=-1)


def _words(things: Sequence[Thing]) -> list[str]:
    return [word for thing in things for word in thing.words]
