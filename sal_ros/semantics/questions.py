"""Reads what an English question asks for: which things, where, and whether to count them.

Users' labels and the vocabulary's terms are recognised first. The small words of `phrases.yaml`
then cut the rest into noun phrases, so that no wording around a thing reaches the network.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.errors import InputError
from sal_ros.io.text_files import read_yaml
from sal_ros.mapping.labels import LONGEST_LABEL, is_one_line
from sal_ros.semantics.kinds import built_in
from sal_ros.semantics.words import is_word, key_of, singular, tokens_of

PHRASES = Path(__file__).with_name("phrases.yaml")
LONGEST_QUESTION = 2 * LONGEST_LABEL  # characters; the longest label fits into a sentence
_CONTRACTION = re.compile(r"(n't|'(s|m|d|ll|re|ve))$|(?<=where|.what)s$")
_COUNTING = re.compile(r"\b(how many|count|number of)\b")
_NO_NOUN = re.compile(r"\w{3}(ed|ing|ly)$")  # after a thing, as in "Has the mug vanished?"

# The roles of a question's pieces. A determiner and a filler stand outside any noun phrase.
LABEL, TERM, WORD, DETERMINER, FILLER = "label", "term", "word", "determiner", "filler"


class Phrase(NamedTuple):
    """The words for one thing."""

    text: str  # such as "red mug"
    head: str = ""  # the vocabulary's term for its kind, such as "mug", if it has one
    is_label: bool = False  # whether the words are somebody's label


class Question(NamedTuple):
    """What a text asks for."""

    subjects: Sequence[Phrase] = ()  # none for everything
    places: Sequence[tuple[str, Phrase]] = ()  # relations such as "on", each with its landmark
    is_count: bool = False
    room: str = ""  # a room that was named, which the map cannot tell from any other
    refusal: str = ""  # why it cannot be answered


class _Piece(NamedTuple):
    text: str
    role: str


class _Span(NamedTuple):
    start: int
    end: int
    phrase: Phrase


def check_words(text: str) -> None:
    """Refuse a question that is too long, is no text, or has no letter, digit or emoji."""
    categories = [unicodedata.category(character) for character in text[: LONGEST_QUESTION + 1]]
    if len(text) > LONGEST_QUESTION or not any(c[0] in "LN" or c == "So" for c in categories):
        raise InputError(f'Say what to find in at most {LONGEST_QUESTION} characters: "red mug".')
    if not all(map(is_one_line, "".join(text.split()))):
        raise InputError("The question holds characters that are no text. Type it as UTF-8.")


def colours() -> list[str]:
    """Return the basic colours' names."""
    return sorted(_words("colours"))


def parse(text: str, labels: Iterable[str] = ()) -> Question:
    """Read a question. Any of the `labels` is recognised wherever it stands."""
    check_words(text)
    own = {key for key in map(key_of, {*labels}) if not _is_term(key)}
    if key_of(text) in own:
        return Question([Phrase(text.strip(), is_label=True)])
    # A label such as "A" must not capture the sentence's own small words, unless nothing else fits.
    question = _parse(_pieces(text, {key for key in own if not all(map(_is_small, key.split()))}))
    if not (question.subjects or question.places):
        labelled = _parse(_pieces(text, own))
        return labelled if labelled.subjects else question
    return question


def _parse(pieces: list[_Piece]) -> Question:
    words = [each.text for each in pieces]
    outline = " ".join("_" if role in (LABEL, TERM) else w for w, role in pieces if is_word(w))
    for reason, patterns in _phrases()["refusals"].items():
        if any(re.search(pattern, outline) for pattern in patterns):
            return Question(refusal=f"{reason}.")
    free, places, room = [], [], ""
    for span in _noun_phrases(pieces):
        relation = _relation_before(pieces, span.start)
        if not span.phrase.is_label and span.phrase.text.split()[-1] in _words("rooms"):
            room = span.phrase.text if relation else room
        elif relation:
            places.append((relation, span.phrase))
        else:
            free.append(span)
    subjects, is_count = _subjects(pieces, free), bool(_COUNTING.search(outline))
    is_listing = not _words("listing").isdisjoint(words) or _opens_with_relation(outline)
    if not (subjects or is_listing):
        if not places:
            return Question(refusal="It names no thing to look for.")
        subjects = [places.pop(0)[1]]  # "Look at the mug."
    is_unknown = subjects and not any(each.head or each.is_label for each in subjects)
    if is_unknown and not places and re.match(r"what (is|are|was|time)\b", outline):
        return Question(refusal="It asks for no thing's place.")
    return Question(subjects, places, is_count, room)


def _pieces(text: str, labels: set[str]) -> list[_Piece]:
    """Split a text into pieces. A label or a term of several words is one piece."""
    pieces = [_Piece(token, WORD) for token in tokens_of(text)]
    pieces = _joined(pieces, labels.__contains__, LABEL)
    pieces = [part for each in pieces for part in _expanded(each)]
    pieces = _joined(pieces, _is_term, TERM)
    texts = ["", *(each.text for each in pieces), ""]
    return [
        _Piece(each.text, _role(each, before, after))
        for before, each, after in zip(texts, pieces, texts[2:], strict=False)
    ]


def _joined(pieces: list[_Piece], is_known: Callable[[str], bool], role: str) -> list[_Piece]:
    """Join the longest runs of plain words whose key is known, from left to right."""
    joined, start = [], 0
    while start < len(pieces):
        end, key = start, list[str]()
        for index, (text, old_role) in enumerate(pieces[start:], start + 1):
            if old_role != WORD or not (is_word(text) or (key and role == LABEL)):
                break
            if is_word(text):
                key.append(singular(text))
                if is_known(" ".join(key)) or is_known(" ".join(key).removesuffix("'s")):
                    end = index
        words = " ".join(each.text for each in pieces[start:end])
        if words and not is_known(key_of(words)):
            words = words.removesuffix("'s")  # "the mug's place"
        joined.append(_Piece(words, role) if words else pieces[start])
        start = max(end, start + 1)
    return joined


def _expanded(piece: _Piece) -> list[_Piece]:
    """Write out "where's" as "where is", and drop the ending of other contractions."""
    stem = _CONTRACTION.sub("", piece.text)
    if piece.role != WORD or stem == piece.text:
        return [piece]
    if piece.text.endswith("n't"):
        return [piece._replace(role=FILLER)]
    if not _is_small(stem):
        return [_Piece(piece.text, WORD if _is_term(stem) else DETERMINER)]  # "Ann's"
    return [_Piece(stem, FILLER), *[_Piece("is", FILLER)] * piece.text.endswith("s")]


def _role(piece: _Piece, before: str, after: str) -> str:
    text, role = piece
    subjects, determiners = _words("subjects"), _words("determiners")
    if role == TERM and text in _words("verbs") and before not in determiners:
        is_verb = before in subjects or after in subjects or after in determiners or after == "be"
        return FILLER if is_verb else TERM
    if role != WORD:
        return role
    if text in determiners:
        return DETERMINER
    return FILLER if _is_small(text) or not is_word(text) or before in subjects else WORD


def _noun_phrases(pieces: list[_Piece]) -> Iterator[_Span]:
    """Yield each run of words for a thing, with a complement such as "with red dots"."""
    runs = []
    for is_noun, group in itertools.groupby(range(len(pieces)), lambda n: _is_noun(pieces[n])):
        if is_noun:
            indices = [*group]
            runs.append((indices[0], indices[-1] + 1))
    while runs:
        start, end = runs.pop(0)
        phrase = _phrase(pieces[start:end])
        if runs and not phrase.is_label:
            link = " ".join(each.text for each in pieces[end : runs[0][0]])
            other = _phrase(pieces[slice(*runs[0])])
            if re.fullmatch(r"of (the|my|our)", link) or (link == "of" and other.is_label):
                continue  # "a picture of the mug"
            if re.fullmatch(r"of|with( an?| the)?", link) and not other.is_label:
                text, end = f"{phrase.text} {link} {other.text}", runs.pop(0)[1]
                phrase = Phrase(text, phrase.head or (other.head if link == "of" else ""))
        yield _Span(start, end, phrase)


def _phrase(run: list[_Piece]) -> Phrase:
    if labels := [each.text for each in run if each.role == LABEL]:
        return Phrase(max(labels, key=len), is_label=True)
    last = max((index for index, each in enumerate(run) if each.role == TERM), default=None)
    words = [each.text.replace("gray", "grey") if each.role == WORD else each.text for each in run]
    if last is not None:
        tints = [each for each in words[last + 1 :] if each in _words("colours")]
        if all(each in tints or _NO_NOUN.search(each) for each in words[last + 1 :]):
            return Phrase(" ".join([*tints, *words[: last + 1]]), words[last])
    return Phrase(" ".join(words))


def _relation_before(pieces: list[_Piece], start: int) -> str:
    """Return the relation that leads up to a noun phrase, or "" if there is none."""
    while start and (pieces[start - 1].role == DETERMINER or pieces[start - 1].text == "other"):
        start -= 1
    before = " ".join(["", *(each.text for each in pieces[:start])])
    found = (name for name, forms in _relations() if any(before.endswith(f" {f}") for f in forms))
    return next(found, "")


def _opens_with_relation(outline: str) -> bool:
    return any(outline.startswith(f"{form} ") for _, forms in _relations() for form in forms)


def _subjects(pieces: list[_Piece], spans: list[_Span]) -> list[Phrase]:
    """Choose the phrase that is asked for, and those that "and" or "or" joins to it."""
    cue = max((n for n, each in enumerate(pieces) if each.text in _words("cues")), default=-1)

    def rank(span: _Span) -> tuple[bool, ...]:
        is_definite = span.start > 0 and pieces[span.start - 1].role == DETERMINER
        is_known = bool(span.phrase.head)
        return (
            span.phrase.is_label,
            span.start > cue and (is_known or is_definite),
            is_known,
            is_definite,
        )

    if not spans:
        return []
    lists, links = [[spans[0]]], [""]
    for earlier, span in itertools.pairwise(spans):
        between = pieces[earlier.end : span.start]
        link = "".join(each.text for each in between if each.role != DETERMINER)
        if not re.fullmatch(r",|,?(and|or)", link):
            lists.append([])
            links.append("")
        lists[-1].append(span)
        links[-1] = link
    best = max(spans, key=rank)
    group, link = next(each for each in zip(lists, links, strict=True) if best in each[0])
    return [each.phrase for each in (group if link.endswith(("and", "or")) else [best])]


def _is_noun(piece: _Piece) -> bool:
    return piece.role in (LABEL, TERM, WORD)


def _is_term(key: str) -> bool:
    return built_in().objects.knows(key) or built_in().surfaces.knows(key)


def _is_small(word: str) -> bool:
    return word in _small_words()


@functools.cache
def _small_words() -> frozenset[str]:
    groups = map(_words, ("determiners", "subjects", "cues", "listing", "fillers"))
    relations = (word for _, forms in _relations() for form in forms for word in form.split())
    return frozenset(relations).union(*groups)


def _relations() -> Iterable[tuple[str, list[str]]]:
    return _phrases()["relations"].items()


@functools.cache
def _words(group: str) -> frozenset[str]:
    return frozenset(_phrases()[group].split())


@functools.cache
def _phrases() -> dict[str, Any]:
    return read_yaml(PHRASES)
