"""Names candidates and finds them by words or a photo, for the commands and the node."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.mapping.labels import LONGEST_LABEL, Label, is_one_line
from sal_ros.networks.hub import loading, model_folder
from sal_ros.semantics.matching import best_name, matches, odds_of_photo, odds_of_words
from sal_ros.semantics.vocabulary import Vocabulary, caption, subject_of

if TYPE_CHECKING:
    from sal_ros.networks.siglip import Siglip

VIEWS = 2  # of a candidate, the best; a third adds nothing
SAME_MODEL = 0.99  # the cosine between two embeddings of one word

Question = str | np.ndarray  # words, or an RGB photo
Views = Sequence[np.ndarray]  # the embeddings of one candidate's views


class Recogniser:
    """Finds and names candidates with SigLIP. It chooses among `names`, or the built-in ones."""

    def __init__(self, config: Config, names: Sequence[str] = ()) -> None:
        self._network = load_network(config)
        self._known = Vocabulary.built_in(scale := self._network.scale)
        probe, expected = self._embed_words(self._known.names[:1])[0], self._known.embeddings[0]
        if probe @ expected < SAME_MODEL:
            raise InputError(
                f"{config.networks.language} is not the model that the vocabulary was made with. "
                f"Give {Config().networks.language}, or a copy of it."
            )
        self._wanted = Vocabulary([*names], self._embed_words(names), scale) if names else None

    def embed(self, rgb: np.ndarray) -> np.ndarray:
        """Return the embedding of an RGB picture."""
        return self._network.of_picture(rgb)

    def name(self, views: Views) -> Label | None:
        """Suggest a label from the embeddings of a candidate's views, or None if in doubt."""
        return best_name(_with_mean(views)[-1], self._known, self._wanted)

    def find(
        self, question: Question, embeddings: Mapping[int, Views], labels: Mapping[int, str]
    ) -> dict[int, float]:
        """Score the candidates that fit, by id and best first. Users' `labels` are trusted."""
        ids, groups = [*embeddings], [*map(_with_mean, embeddings.values())]
        pictures = np.vstack([self._known.embeddings[:0], *groups])
        if isinstance(question, str):
            odds = odds_of_words(pictures, self._embed_words([question]), self._known)[:, 0]
            named = [id for id, label in labels.items() if _is_called(label, question)]
        else:
            odds, named = odds_of_photo(pictures, self.embed(question), self._known), []
        # A title or a label may show from one side only, so a candidate's best picture counts.
        best = np.full(len(ids), -np.inf)
        np.maximum.at(
            best, np.repeat(np.arange(len(ids)), np.array([*map(len, groups)], int)), odds
        )
        scores = {ids[n]: score for n, score in matches(best).items()} | dict.fromkeys(named, 1.0)
        return dict(sorted(scores.items(), key=lambda each: -each[1]))

    def _embed_words(self, texts: Sequence[str]) -> np.ndarray:
        return self._network.of_texts([*map(caption, texts)])


def load_network(config: Config) -> "Siglip":
    """Load the SigLIP that the settings name, and download it if it is missing."""
    folder = model_folder(config, "language")
    with loading(folder):  # The extra's packages are imported only now.
        from sal_ros.networks.siglip import Siglip

        return Siglip(folder, config.threads)


def check_words(text: str) -> None:
    """Refuse a question that is too long, is no text, or has no letter, digit or emoji."""
    categories = [unicodedata.category(character) for character in text[: LONGEST_LABEL + 1]]
    if len(text) > LONGEST_LABEL or not any(each[0] in "LN" or each == "So" for each in categories):
        raise InputError(f'Say what to find in at most {LONGEST_LABEL} characters: "red mug".')
    if not is_one_line("".join(text.split())):
        raise InputError("The question holds characters that are no text. Type it as UTF-8.")


def _with_mean(views: Views) -> np.ndarray:
    """Stack the views' embeddings, followed by their normalised mean."""
    total = (rows := np.array(views, np.float32)).sum(axis=0)
    return np.vstack([rows, total / np.linalg.norm(total)])


def _is_called(label: str, words: str) -> bool:
    """True if the label ends in the words: an "office mug" is a "mug", a "mug rack" is not."""
    return f" {subject_of(label)}".endswith(f" {subject_of(words)}")
