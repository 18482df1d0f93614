"""What a user or a recogniser calls a candidate."""

import unicodedata
from typing import NamedTuple

from sal_ros.errors import InputError

LONGEST_LABEL = 200  # characters
# Control characters, line breaks, and bytes that were no UTF-8. `str.isprintable` would also refuse
# the spaces and joiners that many scripts need, and all that is newer than Python's tables.
_NO_TEXT = ("Cc", "Zl", "Zp", "Cs")


class Label(NamedTuple):
    """A candidate's name, and the chance that it is right."""

    text: str
    score: float
    is_suggested: bool = False  # A suggested label gives way to any other.


def is_one_line(text: str) -> bool:
    """Return whether `text` is one line in any script, and short enough for a label."""
    return len(text) <= LONGEST_LABEL and not any(
        unicodedata.category(character) in _NO_TEXT for character in text.strip()
    )


def checked_label(text: str, score: float, is_suggested: bool = False) -> Label | None:
    """Return the label, or None for an empty text. A bad text or score raises InputError."""
    if not (isinstance(text, str) and is_one_line(text)):
        raise InputError(
            f"The label {text!r:.50} is not one line of text of at most {LONGEST_LABEL} "
            "characters. Give a name."
        )
    if not 0 <= score <= 1:
        raise InputError(f"The label's score is {score}. Give a chance from 0 to 1.")
    return Label(text.strip(), float(score), is_suggested) if text.strip() else None


def contradict(first: Label | None, second: Label | None) -> bool:
    """Return whether both labels were given, not suggested, and differ beyond case and spacing."""
    given = (each.text for each in (first, second) if each and not each.is_suggested)
    return len({tuple(unicodedata.normalize("NFC", text).casefold().split()) for text in given}) > 1


def preferred_label(*labels: Label | None) -> Label | None:
    """Return the label that a merge keeps: a given one before a suggested one, then by score."""
    known = filter(None, labels)
    return max(known, key=lambda label: (not label.is_suggested, label.score), default=None)
