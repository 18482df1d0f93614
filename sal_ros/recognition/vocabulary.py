"""The words that candidates are compared with: the built-in ones, or a user's list."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.errors import InputError
from sal_ros.io.text_files import read_text, read_yaml
from sal_ros.mapping.labels import LONGEST_LABEL
from sal_ros.trees import MODELS

WORDS = Path(__file__).with_name("words.yaml")
EMBEDDINGS = MODELS / "learned/vocabulary.npy"
MOST_NAMES = 2000  # Each takes the network its time.
LARGEST_LIST = 2**20  # bytes
_HEADING = re.compile(
    r"((object|class|category)[ _])?(name|label|word|object|class|thing|item|term)(e?s)?:?"
    r"|categor(y|ies)|vocabulary",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^(?:[-*•]|\d+[.):])\s+")
_ASKING = re.compile(
    r"^(?:(?:where(?:['\u2019]s| is| are)|is there|find|show me) )?(?:(?:the|my|our|an?|any) )?"
)


class Vocabulary(NamedTuple):
    names: list[str]
    embeddings: np.ndarray  # of the names, and then of the background's words if it has any

    @classmethod
    def built_in(cls) -> "Vocabulary":
        return cls(built_in_words()[0], np.load(EMBEDDINGS).astype(np.float32))


def built_in_words() -> tuple[list[str], list[str]]:
    """The things, and the background."""
    words = read_yaml(WORDS)
    return [name for group in words["things"].values() for name in group], words["background"]


def caption(words: str) -> str:
    """What the network is given for a name or a question."""
    return f"a photo of a {subject_of(words)}"


def subject_of(words: str) -> str:
    """Of "Where is the red mug?" it is "red mug"."""
    plain = " ".join(words.replace("_", " ").lower().split()).strip("?!. ")
    return _ASKING.sub("", plain) or plain


def read_names(path: Path) -> list[str]:
    """One to a line, or parted by commas, semicolons or tabs. Of a table, the column of names."""
    lines = re.sub("[;\t]", ",", read_text(path, LARGEST_LIST)).splitlines()
    try:
        table = csv.reader((line for line in lines if line[:1] != "#"), skipinitialspace=True)
        rows = [row for each in table if any(row := [" ".join(cell.split()) for cell in each])]
    except csv.Error as error:
        raise InputError(f"{path} is no list of names: {error}. Write one to a line.") from error
    headed = [n for n, cell in enumerate(rows[0]) if _HEADING.fullmatch(cell)] if rows[1:] else []
    cells = [cell for row in rows for cell in row]
    if headed:
        cells = [row[headed[0]] for row in rows[1:] if len(row) > headed[0]]
    names: dict[str, str] = {}
    for name in (_LIST_MARK.sub("", cell) for cell in cells):
        if len(name) > LONGEST_LABEL or not name.isprintable():
            raise InputError(
                f"In {path}, {name[:40]!r} is no name of at most {LONGEST_LABEL} characters. "
                "Write one to a line."
            )
        if any(map(str.isalpha, name)):
            names.setdefault(subject_of(name), name)
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"{path} has {len(names)} names. Give from 1 to {MOST_NAMES}.")
    return [*names.values()]
