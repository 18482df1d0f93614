"""Answers a question from the candidates and surfaces of a map, for the commands and the node."""

import functools
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sal_ros.errors import InputError
from sal_ros.io.results.where import PLACES, Scene, where_of
from sal_ros.mapping.labels import Label
from sal_ros.semantics.kinds import built_in, count_kinds, kind_of
from sal_ros.semantics.matching import Matcher, Scores
from sal_ros.semantics.questions import Phrase, Question, parse
from sal_ros.semantics.words import key_of

Entry = dict[str, Any]
IDS_SHOWN = 10
WHAT_CAN_BE_ASKED = "Ask where a thing is, how many there are, or what is on or next to something."


class Reply(NamedTuple):
    """The answer to a question."""

    scores: Scores  # of the candidates that fit, best first and those that are gone last
    message: str = ""  # what the list alone does not say
    is_answered: bool = True  # False if the question is beyond the map
    subjects: Sequence[Phrase] = ()  # what was asked for


class Oracle:
    """Answers questions about some entries of `candidates.json` and its surfaces.

    `when` returns the words for the time at which an entry was last seen, such as "at 10:15".
    `name_surfaces` may suggest names for unnamed surfaces, if a question needs them.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        surfaces: Sequence[Entry],
        matcher: Matcher,
        when: Callable[[Entry], str],
        name_surfaces: Callable[[list[Entry]], Mapping[int, Label | None]] = lambda _: {},
    ) -> None:
        self._entries = {each["id"]: each for each in entries}
        self._surfaces, self._matcher, self._when = surfaces, matcher, when
        self._name_surfaces = name_surfaces

    def answer(self, asked: str | np.ndarray, is_count: bool = False) -> Reply:
        """Answer some words, or find what an RGB photo shows. A count leaves out what is gone."""
        if not isinstance(asked, str):
            return self._reply(self._matcher.of_photo(asked), Question(), "the photo", [])
        labels = (each.get("label") for each in (*self._entries.values(), *self._surfaces))
        question = parse(asked, filter(None, labels))
        if question.refusal:
            return _refusal(question.refusal)
        question = question._replace(is_count=is_count or question.is_count)
        notes, nearness = [], dict.fromkeys(self._entries, 1.0)
        if question.room:
            notes.append(f"The map has no rooms, so this is not only the {question.room}.")
        for relation, landmark in question.places:
            if (placed := self._placed(relation, landmark)) is not None:
                nearness = {id: nearness[id] * placed[id] for id in nearness.keys() & placed}
            elif question.subjects:
                notes.append(f"The map has no {landmark.text!r}, so the place is not heeded.")
            else:
                names = ", ".join(sorted({*filter(None, self._surface_names.values())}))
                known = f" Its surfaces are: {names}." * bool(names)
                return _refusal(f"The map has no {landmark.text!r} to go by.{known}")
        # Of everything, the named things come first.
        scores = {id: 0.99 - 0.1 * (not self._entries[id]["label"]) for id in nearness}
        if question.subjects:
            scores = {}
            for phrase in question.subjects:
                found, note = self._subject(phrase, nearness, may_guess=not question.is_count)
                scores, notes = scores | found, [*notes, *filter(None, [note])]
        scores = {id: max(score * nearness[id], 0.5) for id, score in scores.items()}
        return self._reply(scores, question, _wording(question), notes)

    def count(self, text: str) -> dict[str, list[int]]:
        """Return by kind the ids that some words ask for. Words beyond the map raise InputError."""
        reply = self.answer(text, is_count=True)
        if not reply.is_answered:
            raise InputError(reply.message)
        absent = {kind_of(each.text): list[int]() for each in reply.subjects if not reply.scores}
        return absent | count_kinds(e for id, e in self._entries.items() if id in reply.scores)

    def _subject(
        self, phrase: Phrase, among: Container[int], may_guess: bool
    ) -> tuple[Scores, str]:
        """Return those among some candidates that a phrase asks for, and perhaps a note."""
        if found := {id: s for id, s in self._matcher.of_phrase(phrase).items() if id in among}:
            return found, ""
        if ids := ", ".join(map(str, self._surfaces_called(phrase))):
            return {}, f"Surfaces are listed apart, and these fit {phrase.text!r}: {ids}."
        guesses = self._matcher.guesses(phrase) if may_guess else {}
        if found := {id: score for id, score in guesses.items() if id in among}:
            return found, f"Nothing there is named {phrase.text!r}, so this is a guess."
        plain = self._matcher.of_phrase(Phrase(phrase.head, phrase.head)) if phrase.head else {}
        ids = ", ".join(map(str, [*plain][:IDS_SHOWN]))
        return {}, f"These fit only {phrase.head!r}: {ids}." * bool(ids)

    def _reply(self, scores: Scores, question: Question, wording: str, notes: list[str]) -> Reply:
        order = sorted(scores, key=lambda id: (-scores[id], id))
        gone = [id for id in order if self._entries[id]["state"] == "gone"]
        present = [id for id in order if self._entries[id]["state"] != "gone"]
        if question.places and not question.subjects:
            gone = []
        if question.is_count:
            notes.insert(0, f"Counted {len(present)} for {wording}.")
            notes += [f"Gone, and not counted: {len(gone)}."] * bool(gone)
        elif gone and not present:
            last = max((self._entries[id] for id in gone), key=lambda each: each["last_seen_ns"])
            where = last.get("where") or where_of(last, [*self._entries.values()], self._surfaces)
            place = f", {where}" if where else ""
            notes.insert(0, f"It is gone, and was last seen {self._when(last)}{place}.")
        elif not present and not any(map(self._surfaces_called, question.subjects)):
            notes.insert(0, f"Nothing fits {wording}: it was never seen, or not recognised.")
        listed = present if question.is_count else present + gone
        return Reply({id: scores[id] for id in listed}, " ".join(notes), True, question.subjects)

    def _placed(self, relation: str, landmark: Phrase) -> dict[int, float] | None:
        """Return how well each candidate lies so to a landmark, or None if there is no landmark."""
        levels = {*self._surfaces_called(landmark)}
        things = set() if levels else {*self._matcher.of_phrase(landmark)}
        things = {id for id in things if self._entries[id]["state"] != "gone"}
        if not (levels or things):
            return None
        gaps = {
            id: self._scene.gap_to(entry, relation, things, levels)
            for id, entry in self._entries.items()
        }
        found = {id: gap for id, gap in gaps.items() if gap is not None}
        # The farther neighbours count only where none is close.
        present = (gap for id, gap in found.items() if self._entries[id]["state"] != "gone")
        reach = max(PLACES.next_to, 2 * min(present, default=0))
        return {id: 1 - gap / PLACES.near / 4 for id, gap in found.items() if gap <= reach}

    def _surfaces_called(self, phrase: Phrase) -> list[int]:
        """Return the surfaces with that name, or else of its kind, or else unnamed and as high."""
        taxonomy, key = built_in().surfaces, key_of(phrase.head or phrase.text)
        wanted = taxonomy.meaning(key)
        if not (wanted or phrase.is_label):
            return []
        usual, ranks = [each for each in taxonomy.things if each.name in wanted], {}
        for surface in self._surfaces:
            label, height = self._surface_names[surface["id"]], surface.get("height_above_floor")
            thing = taxonomy.thing(label)
            if key_of(label) == key or (thing and thing.name in wanted):
                ranks[surface["id"]] = 0
            elif thing and any(thing.kind == each.kind for each in usual):
                ranks[surface["id"]] = 1  # People call one thing a desk or a table.
            elif (
                not label and height is not None and any(e.least <= height <= e.most for e in usual)
            ):
                ranks[surface["id"]] = 2
        best = min(ranks.values(), default=0)
        return [id for id, rank in ranks.items() if rank == best]

    @functools.cached_property
    def _surface_names(self) -> dict[int, str]:
        """Each surface's label or suggested name, which may be empty."""
        unnamed = [each for each in self._surfaces if not each.get("label")]
        new = self._name_surfaces(unnamed) if unnamed else {}
        names = {id: label.text for id, label in new.items() if label}
        return {e["id"]: e.get("label") or names.get(e["id"], "") for e in self._surfaces}

    @functools.cached_property
    def _scene(self) -> Scene:
        return Scene([*self._entries.values()], self._surfaces)


def _refusal(reason: str) -> Reply:
    return Reply({}, f"That cannot be answered. {reason} {WHAT_CAN_BE_ASKED}", is_answered=False)


def _wording(question: Question) -> str:
    """Repeat in quotes what a question was understood to ask for."""
    subject = " or ".join(each.text for each in question.subjects) or "anything"
    return repr(
        " ".join(
            [
                subject,
                *(
                    f"{how} {'the ' * (not each.is_label)}{each.text}"
                    for how, each in question.places
                ),
            ]
        )
    )
