"""The built-in kinds of things, with their synonyms, wider words and sizes. No model is needed."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.io.text_files import read_yaml
from sal_ros.semantics.words import key_of

WORDS = Path(__file__).with_name("kinds.yaml")
UNNAMED = "unnamed"
_COMPLEMENT = re.compile(r" (?:of|with|for|from|in|on) .*| \d+$")  # "box of screws", "mug 2"


class Thing(NamedTuple):
    """An entry of the vocabulary."""

    name: str
    kind: str  # the name of the thing that it is a sort of, or its own
    words: tuple[str, ...]  # its name and its synonyms
    least: float  # metres of its longest side or, for a surface, above the floor
    most: float


class Taxonomy:
    """Some things, and the words that stand for one or several of them."""

    def __init__(
        self, groups: Mapping[str, Mapping[str, list[Any]]], wider: Mapping[str, list[str]]
    ) -> None:
        self.things = [_thing(*each) for group in groups.values() for each in group.items()]
        self._by_word = {word: thing for thing in self.things for word in thing.words}
        self._by_key = {key_of(word): thing for word, thing in reversed(self._by_word.items())}
        sorts = defaultdict(set)
        for thing in self.things:
            sorts[thing.kind].add(thing.name)
            sorts[thing.name].add(thing.name)
        members = [(word, [thing.name]) for word, thing in self._by_word.items()]
        members += [(words, [p.split("/")[-1] for p in group]) for words, group in groups.items()]
        self._meanings: dict[str, set[str]] = defaultdict(set)
        self._exact_meanings: dict[str, set[str]] = defaultdict(set)
        for words, names in [*members, *wider.items()]:
            for word in words.split(", "):
                self._exact_meanings[word].update(*(sorts[name] for name in names))
                self._meanings[key_of(word)] |= self._exact_meanings[word]

    def meaning(self, words: str) -> set[str]:
        """Return the names of all things that some words stand for; none if they are unknown."""
        # "Glasses" and "glass" share a key, so the very words are tried first.
        return self._exact_meanings.get(words) or self._meanings.get(key_of(words), set())

    def knows(self, key: str) -> bool:
        """Return whether some words, as `key_of` gives them, stand for any thing."""
        return key in self._meanings

    def words_for(self, name: str) -> list[str]:
        """Return the keys of all words that stand for the thing of that name."""
        return [key for key, names in self._meanings.items() if name in names]

    def head(self, words: str) -> str:
        """Return the known words that a phrase is about, as "mug" in "red mugs with dots"."""
        key = key_of(words)
        for phrase in (key.split(), _COMPLEMENT.sub("", key).split()):
            endings = (" ".join(phrase[start:]) for start in range(len(phrase)))
            known = next(filter(self.knows, endings), "")
            if known and not _COMPLEMENT.search(" ".join(phrase).removesuffix(known)):
                return known
        return ""

    def thing(self, label: str) -> Thing | None:
        """Return the thing that a label names, as the mug for "Anna's coffee cup"."""
        last = label.casefold().rpartition(" ")[2]  # "Glasses" are not the plural of "glass".
        head = self.head(label)
        return (key_of(last) == head and self._by_word.get(last)) or self._by_key.get(head)


class BuiltIn(NamedTuple):
    """The content of the packaged vocabulary."""

    objects: Taxonomy
    surfaces: Taxonomy
    background: list[str]  # words for what is no whole thing


@functools.cache
def built_in() -> BuiltIn:
    """Load the packaged vocabulary."""
    words = read_yaml(WORDS)
    return BuiltIn(
        Taxonomy(words["things"], words["wider"]),
        Taxonomy({"surface": words["surfaces"]}, {}),
        words["background"],
    )


@functools.lru_cache(maxsize=4096)
def kind_of(label: str) -> str:
    """Return the plain kind under which a label is counted, as "chair" for "Anna's armchair".

    A label that names no built-in thing is a kind of its own, in lower case.
    """
    if thing := built_in().objects.thing(label):
        return thing.kind if thing.kind in thing.name else thing.name
    return " ".join(label.lower().split())


def count_kinds(entries: Iterable[Mapping[str, Any]]) -> dict[str, list[int]]:
    """Return by kind the ids of the entries that are not gone.

    The most frequent kind comes first. The last key is always "unnamed".
    """
    ids = defaultdict(list)
    for entry in entries:
        if entry["state"] != "gone":
            ids[kind_of(entry["label"]) if entry.get("label") else UNNAMED].append(entry["id"])
    unnamed = ids.pop(UNNAMED, [])
    return dict(sorted(ids.items(), key=lambda each: (-len(each[1]), each[0]))) | {UNNAMED: unnamed}


def _thing(path: str, fields: list[Any]) -> Thing:
    least, most, *synonyms = fields
    name = path.split("/")[-1]
    return Thing(name, path.split("/")[0], (name, *synonyms), least / 100, most / 100)
