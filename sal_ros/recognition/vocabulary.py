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
TITLE_ROWS = 4
_NOTES = ("#", "```", "sep=")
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
    lines = re.sub("[;\t]", ",", read_text(path, LARGEST_LIST)).splitlines(keepends=True)
    try:
        table = csv.reader(
            (line for line in lines if not line.startswith(_NOTES)), skipinitialspace=True
        )
        rows = [row for each in table if any(row := [" ".join(cell.split()) for cell in each])]
    except csv.Error as error:
        raise InputError(f"{path} is no list of names: {error}. Write one to a line.") from error
    names: dict[str, str] = {}
    for name in (_LIST_MARK.sub("", cell) for cell in _name_cells(rows)):
        if len(name) > LONGEST_LABEL or not name.isprintable():
            raise InputError(
                f"In {path}, {name[:40]!r} is not plain text of at most {LONGEST_LABEL} "
                "characters. Correct it."
            )
        if any(map(str.isalpha, name)):
            names.setdefault(subject_of(name), name)
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"{path} has {len(names)} names. Give from 1 to {MOST_NAMES}.")
    return [*names.values()]


def _name_cells(rows: list[list[str]]) -> list[str]:
    """There may be a title above the heading. Further down a plain list, "label" is a thing."""
    for number, row in enumerate(rows[:TITLE_ROWS]):
        headed = [column for column, cell in enumerate(row) if _HEADING.fullmatch(cell)]
        if headed and (number == 0 or len(row) > 1 or row[0].lower() not in ("label", "labels")):
            return [each[headed[0]] for each in rows[number + 1 :] if len(each) > headed[0]]
    return [cell for row in rows for cell in row if not cell.endswith(":")]
