"""The words that candidates are compared with: the built-in ones, or a user's list."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros import models
from sal_ros.io.text_files import read_yaml

WORDS = Path(__file__).with_name("words.yaml")
EMBEDDINGS = Path(models.__file__).parent / "learned/vocabulary.npy"
_ASKING = re.compile(
    r"^(?:(?:where(?:['\u2019]s| is| are)|is there|find|show me) )?(?:(?:the|my|our|an?|any) )?"
)


class Vocabulary(NamedTuple):
    """Names that a picture may be given, with their embeddings."""

    names: list[str]
    embeddings: np.ndarray  # of the names, and then of the background's words if it has any
    scale: float  # the model's factor from the cosine of two embeddings to log-odds

    @classmethod
    def built_in(cls, scale: float) -> "Vocabulary":
        """Load the packaged vocabulary."""
        return cls(built_in_words()[0], np.load(EMBEDDINGS).astype(np.float32), scale)


def built_in_words() -> tuple[list[str], list[str]]:
    """Return the built-in names of things, and the words for background."""
    words = read_yaml(WORDS)
    return [name for group in words["things"].values() for name in group], words["background"]


def caption(words: str) -> str:
    """Turn a name or a question into the text that the network is given."""
    return f"a photo of a {subject_of(words)}"


def subject_of(words: str) -> str:
    """Reduce a question to what it asks for: "Where is the red mug?" becomes "red mug"."""
    plain = " ".join(words.replace("_", " ").lower().split()).strip("?!. ")
    return _ASKING.sub("", plain) or plain
