"""What a recogniser calls a candidate."""

from typing import NamedTuple

from sal_ros.errors import InputError

LONGEST_LABEL = 200  # characters


class Label(NamedTuple):
    text: str
    score: float
    is_suggested: bool = False  # by our own recogniser, so it gives way to any other


def checked_label(text: str, score: float, is_suggested: bool = False) -> Label | None:
    """None for an empty text."""
    if not isinstance(text, str) or len(text) > LONGEST_LABEL or not text.strip().isprintable():
        raise InputError(
            f"The label is no line of text of at most {LONGEST_LABEL} characters. Give a name."
        )
    if not 0 <= score <= 1:
        raise InputError(f"The label's score is {score}. Give a chance from 0 to 1.")
    return Label(text.strip(), float(score), is_suggested) if text.strip() else None


def surer(first: Label | None, second: Label | None) -> Label | None:
    labels = filter(None, (first, second))
    return max(labels, key=lambda label: (not label.is_suggested, label.score), default=None)
