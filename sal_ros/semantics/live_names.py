"""Keeps the names of a running map up to date, and says what has to be looked at."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sal_ros.data.look import Look, Subject
from sal_ros.mapping.labels import Label
from sal_ros.semantics.looks import is_current
from sal_ros.semantics.recogniser import Recogniser, has_given_label, is_open_to_suggestion
from sal_ros.semantics.surface_names import name_surface, needs_look

Entry = dict[str, Any]
GROWTH = 3  # times its sightings, after which a visible candidate is looked at again


class Named(NamedTuple):
    """A suggested name, or None if in doubt, and what it was judged from."""

    name: Label | None
    basis: object


class LiveNames:
    """Names the entries of a map again only when there is a reason. Two threads may use it."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._named: dict[Subject, Named] = {}

    def by_subject(
        self, entries: Sequence[Entry], surfaces: Sequence[Entry]
    ) -> dict[Subject, Entry]:
        """Return the entries of candidates and surfaces by the keys of their looks."""
        model = self._recogniser.model
        return {Subject(model, each["id"]): each for each in entries} | {
            Subject(model, each["id"], is_surface=True): each for each in surfaces
        }

    def names(
        self, entries: Mapping[Subject, Entry], looks: Mapping[Subject, Look], only_unnamed: bool
    ) -> dict[Subject, Named]:
        """Return the names of those entries that are open to one and have been looked at."""
        seen = candidate_looks(looks)
        candidates = {s: entry for s, entry in entries.items() if not s.is_surface and s.id in seen}
        teachers = [*filter(has_given_label, candidates.values())]
        lesson = hash(tuple((each["label"], seen[each["id"]]) for each in teachers))
        bases: dict[Subject, object] = {}
        for subject, entry in entries.items():
            if not is_open_to_suggestion(entry):
                continue
            if subject.is_surface and (subject in looks or not needs_look(entry, None)):
                bases[subject] = looks.get(subject), round(entry["height_above_floor"] or 0, 1)
            elif subject in candidates:  # Its score and its size settle when it goes out of view.
                bases[subject] = seen[subject.id], lesson, _is_visible(entry) or entry["sightings"]
        named = self._named
        named = {
            s: named[s] for s, basis in bases.items() if s in named and named[s].basis == basis
        }
        due = [s for s in bases if s not in named and not (only_unnamed and entries[s]["label"])]
        asked = [candidates[each] for each in due if not each.is_surface]
        new = self._recogniser.suggest([*teachers, *asked], seen) if asked else {}
        for each in due:
            if each.is_surface:
                name = name_surface(entries[each], looks.get(each), self._recogniser)
            else:
                name = new[each.id]
            named[each] = Named(name, bases[each])
        self._named = named
        return named


def candidate_looks(looks: Mapping[Subject, Look]) -> dict[int, Look]:
    """Return by id the looks of the candidates that have any picture."""
    return {each.id: look for each, look in looks.items() if look.crops and not each.is_surface}


def wants_look(subject: Subject, entry: Entry, look: Look | None) -> bool:
    """Return whether a candidate or a surface is new, or may show better than in its look."""
    if subject.is_surface:
        return needs_look(entry, look) and not has_given_label(entry)
    if not look:
        return True
    has_grown = entry["sightings"] >= GROWTH * look.extent
    is_ripe = entry["views"] and (has_grown or not _is_visible(entry))
    return bool(is_ripe) and not is_current(look, entry)


def _is_visible(entry: Entry) -> bool:
    return entry["state"] == "visible"
