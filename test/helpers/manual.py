"""Extracts the code blocks and the shell commands from the README and the manual."""

import itertools
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PROGRAM = re.compile(r"sal-ros|ros2|make|pip|python3?")
OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>"}


class Command(NamedTuple):
    page: str
    words: list[str]
    is_inline: bool  # A sentence may name a command without all of its arguments.


def blocks(language):
    """Return a pytest parameter with the text of each code block in that language."""
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for kind, text in FENCE.findall(page.read_text())
        if kind == language
    ]


def commands(*starts):
    """Return a pytest parameter for each command that begins in one of these ways."""
    found = {
        f"{each.page}: {shlex.join(each.words)}": each
        for page in PAGES
        for each in commands_in(page.read_text(), page.name)
        if f"{' '.join(each.words)} ".startswith(tuple(f"{start} " for start in starts))
    }
    assert found, f"The manual shows none of {starts}."
    return [pytest.param(command, id=name) for name, command in found.items()]


def commands_in(markdown, page=""):
    """Yield the commands of shell blocks, of transcripts and of inline code."""
    for language, text in FENCE.findall(markdown):
        for line in text.replace("\\\n", " ").splitlines():
            if language in ("bash", "sh") or line.startswith("$ "):
                yield from (Command(page, words, False) for words in _split(line))
    for span in re.findall(r"`([^`]+)`", FENCE.sub("", markdown)):
        if PROGRAM.fullmatch(span.partition(" ")[0]):
            # A synopsis such as `[--storage mcap|sqlite3]` stands for its first alternative.
            line = re.sub(r"\[(--[^]|\\]*)[^]]*\]", r"\1", span)
            yield from (Command(page, words, True) for words in _split(line))


def _split(line):
    """Yield each command of a line, from its program on, which may follow `docker run`."""
    words = shlex.split(line, comments=True)
    for _, group in itertools.groupby(words, OPERATORS.__contains__):
        own = list(itertools.dropwhile(lambda w: not PROGRAM.fullmatch(Path(w).name), group))
        if own:
            yield [Path(own[0]).name, *own[1:]]
