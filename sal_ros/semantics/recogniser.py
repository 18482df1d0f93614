"""Embeds pictures and words with SigLIP, and names candidates, for the commands and the node."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sal_ros.config import Config
from sal_ros.data.look import EMBEDDING_WIDTH, Look
from sal_ros.errors import InputError
from sal_ros.mapping.labels import Label
from sal_ros.networks.hub import loading, model_folder
from sal_ros.semantics.kinds import Thing, built_in
from sal_ros.semantics.vocabulary import Vocabulary, built_in_words, caption, softmax
from sal_ros.semantics.words import is_personal

if TYPE_CHECKING:
    from sal_ros.networks.siglip import Siglip

Entry = Mapping[str, Any]  # a candidate as in `candidates.json`
SAME_MODEL = 0.99  # the cosine between two embeddings of one word
KEPT_QUESTIONS = 100  # whose embeddings are kept


class NamingRules(NamedTuple):
    """The chances from which a name is given."""

    built_in: float = 0.3  # of a kind, times the candidate's score
    own_list: float = 0.5
    surface: float = 0.4
    sort: float = 2 / 3  # share of one sort, such as "armchair", among the sorts of its kind


class LikenessRules(NamedTuple):
    """When a candidate is so like a labelled one that it is given the same label."""

    cosine: float = 0.91
    # The Bhattacharyya coefficient of their names' chances, since any two blurs have a high cosine.
    agreement: float = 0.8
    length_ratio: float = 2.0
    color: float = 20.0  # distance in CIELAB


NAMING, LIKENESS = NamingRules(), LikenessRules()


class Recogniser:
    """Names candidates with SigLIP. It chooses among `names`, or the built-in ones.

    Attributes:
        model: The name under which the map keeps this model's embeddings.
        pictures_embedded: The number of pictures that have gone through the network.
    """

    def __init__(self, config: Config, names: Sequence[str] = ()) -> None:
        self._network, self._model = load_network(config), config.networks.language
        self.version = self._network.version
        # A robot repeats its questions, and a description with a colour takes most of a second.
        self._of_texts = functools.lru_cache(KEPT_QUESTIONS)(self._network.of_texts)
        self.model, self.pictures_embedded = f"siglip{self.version}", 0
        self.vocabulary = Vocabulary(self.version, self._network.scale)
        self._names, self._wanted = [*names], self.embed_words(names) if names else None
        self._things = _Kinds(self.vocabulary.things)
        self._surfaces = _Kinds(self.vocabulary.surfaces)
        self._is_checked = False

    def check_model(self) -> None:
        """Refuse a model that the vocabulary was not made with. The first call takes seconds."""
        if not self._is_checked:
            probe = self.embed_words(built_in_words()[:1])[0]
            if probe @ self.vocabulary.embeddings[0] < SAME_MODEL:
                raise InputError(
                    f"{self._model} is not the model that the vocabulary was made with. "
                    f"Give {Config().networks.language}, or a copy of it."
                )
            self._is_checked = True

    def embed(self, rgb: np.ndarray) -> np.ndarray:
        """Return the embedding of an RGB picture, rounded as it is when it is stored."""
        self.check_model()
        self.pictures_embedded += 1
        return self._network.of_picture(rgb).astype(np.float16)

    def embed_words(self, texts: Sequence[str]) -> np.ndarray:
        """Return the embeddings of some names or descriptions, as rows."""
        return self._of_texts(tuple(map(caption, texts)))

    def chances(self, entries: Sequence[Entry], looks: Mapping[int, Look]) -> np.ndarray:
        """Return as candidates x things the chances of the built-in things, by look and size."""
        means = np.array([looks[each["id"]].mean for each in entries], np.float32)
        lengths = np.array([_length(each) or np.nan for each in entries])
        return self.vocabulary.chances(means.reshape(-1, EMBEDDING_WIDTH), lengths)

    def suggest(
        self, entries: Iterable[Entry], looks: Mapping[int, Look]
    ) -> dict[int, Label | None]:
        """Return by id a name, or None if in doubt, for each candidate that is open to one.

        Those that a user has labelled teach their look. Candidates without a look are left out.
        """
        seen = [each for each in entries if each["id"] in looks]
        teachers = _Teachers(self, [*filter(has_given_label, seen)], looks)
        asked, names = [*filter(is_open_to_suggestion, seen)], {}
        for entry, chances in zip(asked, self.chances(asked, looks), strict=True):
            look = looks[entry["id"]]
            if self._wanted is None:
                own = self._things.best_name(entry["score"] * chances, NAMING.built_in)
            else:
                own = self._name_from_list(look, self._wanted)
            names[entry["id"]] = teachers.label_for(entry, look, chances) or own
        return names

    def name_surface(self, picture: np.ndarray, height: float | None) -> Label | None:
        """Name a surface by an embedding and its height above the floor; None if in doubt."""
        chances = self.vocabulary.surface_chances(picture, height)
        return self._surfaces.best_name(chances, NAMING.surface)

    def _name_from_list(self, look: Look, wanted: np.ndarray) -> Label | None:
        """The vocabulary competes as one more name, so that a short list fits not everything."""
        odds = self.vocabulary.odds(look.mean[None], wanted)[0]
        chances = softmax(np.append(odds, 0))[:-1]
        return _label(self._names[chances.argmax()], chances.max(), NAMING.own_list)


class _Kinds:
    """Some things, grouped by the kinds that they are sorts of."""

    def __init__(self, things: Sequence[Thing]) -> None:
        self._names = [each.name for each in things]
        self._kinds = np.array([self._names.index(each.kind) for each in things])

    def best_name(self, chances: np.ndarray, least: float) -> Label | None:
        """Return the likeliest kind, or the one sort of it that stands out."""
        totals = np.bincount(self._kinds, chances)
        kind = int(totals.argmax())
        sort = int(np.argmax(chances * (self._kinds == kind)))
        stands_out = chances[sort] >= NAMING.sort * (totals[kind] - chances[kind])
        return _label(self._names[sort if stands_out else kind], totals[kind], least)


class _Teachers:
    """The candidates that a user has labelled, with their looks."""

    def __init__(
        self, recogniser: Recogniser, entries: list[Entry], looks: Mapping[int, Look]
    ) -> None:
        entries = [each for each in entries if _shared_label(each["label"])]
        self._labels = [_shared_label(each["label"]) for each in entries]
        self._means = np.array([looks[each["id"]].mean for each in entries])
        self._colors = np.array([looks[each["id"]].color for each in entries])
        self._roots = np.sqrt([*map(_whole, recogniser.chances(entries, looks))])
        self._lengths = np.log([_length(each) or np.nan for each in entries])

    def label_for(self, entry: Entry, look: Look, chances: np.ndarray) -> Label | None:
        """Return the label of the one most like a candidate, if any is like enough."""
        if not self._labels:
            return None
        cosines, agreements = self._means @ look.mean, self._roots @ np.sqrt(_whole(chances))
        ratios = np.exp(np.abs(self._lengths - np.log(_length(entry) or np.nan)))
        is_like = (
            (cosines >= LIKENESS.cosine)
            & (agreements >= LIKENESS.agreement)
            & ~(ratios > LIKENESS.length_ratio)  # What is unknown is NaN, and so no objection.
            & ~(np.linalg.norm(self._colors - look.color, axis=1) > LIKENESS.color)
        )
        best = np.argmax(cosines * is_like)
        return (
            _label(self._labels[best], agreements[best] * cosines[best], 0)
            if is_like[best]
            else None
        )


def load_network(config: Config) -> "Siglip":
    """Open the SigLIP that the settings name, and download it if it is missing."""
    folder = model_folder(config, "language")
    with loading(folder):  # The extra's packages are imported only now.
        from sal_ros.networks.siglip import Siglip

        return Siglip(folder, config.threads)


def has_given_label(entry: Entry) -> bool:
    """Return whether an entry's label comes from a user, and not from a recogniser."""
    return entry.get("label") not in (None, entry.get("suggested_label"))


def is_open_to_suggestion(entry: Entry) -> bool:
    """Return whether no user has labelled an entry, cleared its label or erased a suggestion."""
    return not entry.get("label_cleared") and entry.get("label") == entry.get("suggested_label")


def _label(text: str, chance: float, least: float) -> Label | None:
    score = min(round(float(chance), 4), 1.0)
    return Label(text, score, is_suggested=True) if score >= least else None


def _length(entry: Entry) -> float | None:
    """Return a candidate's longest side in metres, unless its box is missing or only rough."""
    return max(entry["box"]["size"]) if entry["box"] and not entry.get("triangulated") else None


def _whole(chances: np.ndarray) -> np.ndarray:
    """Append the background's chance to those of the things."""
    return np.append(chances, max(1 - chances.sum(), 0))


@functools.lru_cache(maxsize=4096)
def _shared_label(label: str) -> str:
    """Return what a label says of similar things: one like "Ann's mug" is only a "mug"."""
    if not is_personal(label):
        return label
    thing = built_in().objects.thing(label)
    return thing.name if thing else ""
