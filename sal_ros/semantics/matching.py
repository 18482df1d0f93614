"""Decides which candidates a noun phrase or a photo stands for."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sal_ros.data.look import Look
from sal_ros.semantics.kinds import built_in
from sal_ros.semantics.questions import Phrase, colours
from sal_ros.semantics.recogniser import NAMING, Entry, Recogniser, has_given_label
from sal_ros.semantics.vocabulary import ALLOWANCE, softmax
from sal_ros.semantics.words import key_of

Scores = dict[int, float]  # from 0.5 to 1, by id
Sight = tuple[Recogniser, Mapping[int, Look]]


class MatchRules(NamedTuple):
    """Thresholds and weights for matching a question with candidates."""

    reach: float = 2.5  # log-odds below the best match, within which others are given too
    other_sort: float = 0.15  # chance of the asked sort, from which one of its kind is a guess
    description: float = -1.5  # log-odds by which a description may fit worse than its noun alone
    colour: float = 0.15  # chance of the asked colour among the basic ones
    # A photo matches by the chance that it has a candidate's name, and by their likeness.
    same_name: float = 8.0  # log-odds if that is certain
    likeness: float = 20.0  # log-odds for a cosine of 1


MATCHING = MatchRules()
PHOTO_BIAS = {1: -19.5, 2: -20.5}  # log-odds, by SigLIP's version
BATCH = 500  # candidates that are compared at once
BEST_SUGGESTION = 0.99  # Only a user's label scores 1.


class Matcher:
    """Matches phrases with candidates: by their labels and, where those fall short, their looks.

    `see` is called at most once, when the looks are first needed. With `names_unnamed`, a candidate
    without a label counts under the name that it would be given.
    """

    def __init__(
        self, entries: Sequence[Entry], see: Callable[[], Sight], names_unnamed: bool
    ) -> None:
        self._entries = {each["id"]: each for each in entries}
        self._embedded = functools.cache(self._embed)
        self._see, self._names_unnamed = functools.cache(see), names_unnamed

    def of_phrase(self, phrase: Phrase) -> Scores:
        """Return the candidates that a phrase stands for."""
        labelled = self._labelled(phrase.text)
        if phrase.text == phrase.head or (labelled and phrase.is_label):
            return labelled
        if not phrase.head:
            return labelled or self._described(phrase, None)
        return self._described(phrase, self._labelled(phrase.head)) | labelled

    def guesses(self, phrase: Phrase) -> Scores:
        """Return candidates that may be what a phrase asks for, though they are not named so."""
        if not phrase.head:
            return {}
        (recogniser, looks), objects = self._see(), built_in().objects
        wanted = objects.meaning(phrase.head)
        is_wanted = np.array([each.name in wanted for each in objects.things])
        kinds = {each.kind for each in objects.things if each.name in wanted}
        thing_of, least = functools.cache(objects.thing), {}
        for id in looks:
            entry, name = self._entries[id], self._names.get(id)
            thing = thing_of(name[0]) if name else None
            # A mug that is labelled "Bob" is still a mug, but a user's "bowl" is not doubted.
            is_other = thing and (thing.kind not in kinds or has_given_label(entry))
            if not (is_other or _is_cleared(entry)):
                least[id] = MATCHING.other_sort if thing else NAMING.built_in
        entries = [self._entries[id] for id in least]
        chances = recogniser.chances(entries, looks) @ is_wanted * [e["score"] for e in entries]
        found = {id: _score(c) for id, c in zip(least, chances, strict=True) if c >= least[id]}
        if phrase.text == phrase.head:
            return found
        # A description that fits better than any name outweighs the name.
        return self._described(phrase, found) or self._described(phrase, None, least=ALLOWANCE)

    def of_photo(self, rgb: np.ndarray) -> Scores:
        """Return those that look like a photo. Likeness alone would match any two blurs."""
        recogniser, looks = self._see()
        photo, chances = recogniser.embed(rgb).astype(np.float32), recogniser.vocabulary.chances
        theirs = np.sqrt(chances(photo[None])[0])

        def odds(pictures: np.ndarray) -> np.ndarray:
            agreement = np.sqrt(chances(pictures)) @ theirs
            return MATCHING.same_name * agreement + MATCHING.likeness * pictures @ photo

        best = _of_best_picture(odds, looks)
        return _near_best(
            {id: float(each) + PHOTO_BIAS[recogniser.version] for id, each in best.items()}
        )

    @functools.cached_property
    def _names(self) -> dict[int, tuple[str, float]]:
        """Each named candidate's name and score."""
        names = {
            id: (each["label"], 1 if has_given_label(each) else _score(each["label_score"]))
            for id, each in self._entries.items()
            if each["label"]
        }
        if not self._names_unnamed:
            return names
        recogniser, looks = self._see()
        asked = (e for e in self._entries.values() if not e["label"] or has_given_label(e))
        suggested = recogniser.suggest(asked, looks)
        return {id: (new.text, _score(new.score)) for id, new in suggested.items() if new} | names

    def _labelled(self, words: str) -> Scores:
        """Return those whose name means the words: "Ann's armchair" is a "seat"."""
        objects, key = built_in().objects, key_of(words)
        wanted = objects.meaning(words)

        @functools.cache
        def fits(name: str) -> bool:
            if wanted and (thing := objects.thing(name)):
                return thing.name in wanted  # A "trash can" is no "can".
            return f" {key_of(name)}".endswith(f" {key}")

        return {id: score for id, (name, score) in self._names.items() if fits(name)}

    def _described(self, phrase: Phrase, of_kind: Scores | None, least: float = 0) -> Scores:
        """Return those among `of_kind`, or else among all, whose look fits a description."""
        if of_kind == {}:
            return {}
        (recogniser, looks), texts, odds = self._see(), self._embedded(phrase), {}
        ids = looks.keys() & (of_kind or looks)
        asked = {
            id: looks[id] for id in ids if not (phrase.head and _is_cleared(self._entries[id]))
        }
        best = _of_best_picture(lambda each: recogniser.vocabulary.odds(each, texts), asked)
        for id, (whole, head, *rivals) in best.items():
            if not rivals or softmax(np.array([whole, *rivals]))[0] >= MATCHING.colour:
                odds[id] = whole - head - MATCHING.description if of_kind else whole - least
        return _near_best(odds)

    def _embed(self, phrase: Phrase) -> np.ndarray:
        """Embed a description, its noun alone, and the description in each other colour."""
        recogniser, words = self._see()[0], phrase.text.split()
        recogniser.check_model()
        colour = next((each for each in words[:-1] if each in colours()), None)
        others = [each for each in colours() if colour and each != colour]
        recoloured = [" ".join(other if w == colour else w for w in words) for other in others]
        return recogniser.embed_words([phrase.text, phrase.head or phrase.text, *recoloured])


def _of_best_picture(
    odds: Callable[[np.ndarray], np.ndarray], looks: Mapping[int, Look]
) -> dict[int, np.ndarray]:
    """Return by id the highest `odds` of a look's pictures, as a logo may show from one side."""
    ids, best = [*looks], dict[int, np.ndarray]()
    for start in range(0, len(ids), BATCH):
        pictures = [looks[id].pictures for id in ids[start : start + BATCH]]
        firsts = np.cumsum([0, *map(len, pictures[:-1])])
        highest = np.maximum.reduceat(odds(np.vstack(pictures)), firsts)
        best.update(zip(ids[start : start + BATCH], highest, strict=True))
    return best


def _is_cleared(entry: Entry) -> bool:
    return not entry["label"] and bool(entry.get("label_cleared") or entry.get("suggested_label"))


def _score(chance: float) -> float:
    return min(0.5 + float(chance) / 2, BEST_SUGGESTION)


def _near_best(odds: Mapping[int, float]) -> Scores:
    """Turn the log-odds that are positive and near the best into scores."""
    least = max(max(odds.values(), default=0) - MATCHING.reach, 0)
    return {id: _score(np.tanh(each / 2)) for id, each in odds.items() if each >= least}
