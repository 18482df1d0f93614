"""The rules of a user's corrections, which are the same for a running map and a finished result."""

import abc
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sal_ros.data.marks import Marks
from sal_ros.errors import InputError
from sal_ros.mapping.labels import Label, checked_label, preferred_label

MOST_EDITS = 1000  # that can be undone; the oldest becomes final


class Annotation(NamedTuple):
    """All that users and recognisers have said about one object."""

    label: Label | None
    marks: Marks

    def marked(self, **marks: Any) -> "Annotation":
        """Return the annotation with some fields of its marks replaced."""
        return self._replace(marks=self.marks._replace(**marks))

    def labelled(self, label: Label | None, is_cleared: bool) -> "Annotation":
        """Return the annotation with another label, or none."""
        return Annotation(label, self.marks._replace(label_cleared=is_cleared and not label))

    @property
    def must_be_kept(self) -> bool:
        """True if a user's work would be lost with the object, so that it is never withdrawn."""
        return bool(self.label and not self.label.is_suggested) or self.marks.must_be_kept

    @property
    def is_decided(self) -> bool:
        """True if somebody has given or cleared the label, so that no suggestion replaces it."""
        return self.marks.label_cleared or bool(self.label and not self.label.is_suggested)

    @property
    def naming(self) -> tuple[Label | None, bool]:
        """The arguments with which `labelled` gives another annotation this one's label."""
        return self.label, self.marks.label_cleared


class Edit(NamedTuple):
    """One correction, with what is needed to undo it."""

    message: str  # says what was done
    changes: dict[int, tuple[Annotation, Annotation]]  # by object id: before and after


class Editor(abc.ABC):
    """Labels, merges and rejects candidates, and undoes that.

    Each correction returns a sentence that says what was done. It accepts any id that a candidate
    has had, and changes nothing if it raises InputError.

    Attributes:
        edits: The corrections that can be undone, the oldest first.
    """

    def __init__(self, edits: list[Edit]) -> None:
        self.edits = edits

    @abc.abstractmethod
    def _object_ids(self) -> Iterable[int]:
        """Return the ids of all listed objects, including rejected ones and parts."""

    @abc.abstractmethod
    def _owner(self, id: int) -> int | None:
        """Return the listed object that has this id or has absorbed it, or None."""

    @abc.abstractmethod
    def _annotation(self, id: int) -> Annotation:
        """Return an object's annotation."""

    @abc.abstractmethod
    def _annotate(self, id: int, annotation: Annotation) -> None:
        """Replace an object's annotation."""

    def label(self, id: int, text: str, score: float = 1.0) -> str:
        """Give a candidate a label. An empty `text` clears it, and none is suggested again."""
        parts, label = self.parts_of(id), checked_label(text, score)
        message = (
            f'Named {parts[0]} "{label.text}".' if label else f"Cleared the name of {parts[0]}."
        )
        return self._apply(message, {p: self._annotation(p).labelled(label, True) for p in parts})

    def suggest_label(self, id: int, text: str, score: float = 1.0) -> bool:
        """Set a suggested label, or remove one with an empty `text`, and return whether it is set.

        A label that somebody has given or cleared stays so. This is no correction to undo.
        """
        parts = self.parts_of(id)
        if self._annotation(parts[0]).is_decided:
            return False
        label = checked_label(text, score, is_suggested=True)
        for part in parts:
            self._annotate(part, self._annotation(part).labelled(label, False))
        return True

    def merge(self, id: int, other: int, *more: int) -> str:
        """List several candidates as one, under the first one's id.

        A given label outranks a suggested one. Among equals, the first is kept.
        """
        candidates = {parts[0]: parts for parts in map(self.parts_of, (id, other, *more))}
        kept, *ended = candidates
        if not ended:
            raise InputError(f"These ids all belong to candidate {kept}. Give two different ones.")
        naming = shared_naming([*map(self._annotation, candidates)])
        annotations = {
            part: self._annotation(part).labelled(*naming).marked(part_of=kept)
            for parts in candidates.values()
            for part in parts
        }
        return self._apply(f"Merged {_listed(ended)} into {kept}.", annotations)

    def split(self, id: int) -> str:
        """List again one by one the candidates that `merge` has joined. Each keeps the label."""
        if len(parts := self.parts_of(id)) < 2:
            raise InputError(f"Nobody has merged candidate {id} with another. Check the id.")
        annotations = {part: self._annotation(part).marked(part_of=0) for part in parts}
        return self._apply(f"Split {parts[0]} into {_listed(parts)}.", annotations)

    def reject(self, id: int, *more: int) -> str:
        """Take candidates off the list, also for later visits."""
        candidates = {parts[0]: parts for parts in map(self.parts_of, (id, *more))}
        message = f"Rejected {_listed(candidates)}."
        return self._mark(message, candidates.values(), max(self._object_ids()))

    def restore(self, id: int, *more: int) -> str:
        """Put rejected candidates back on the list."""
        candidates = {parts[0]: parts for parts in map(self._parts, (id, *more))}
        for each in candidates:
            if not self._annotation(each).marks.rejected_among:
                raise InputError(f"The candidate {each} is not rejected. Check the id.")
        return self._mark(f"Restored {_listed(candidates)}.", candidates.values(), 0)

    def undo(self) -> str:
        """Take back the latest correction. What has changed again since, by other means, stays."""
        if not self.edits:
            raise InputError("There is no correction to undo.")
        message, changes = self.edits.pop()
        overtaken = []
        for id, (before, after) in changes.items():
            owner = self._owner(id)
            if owner is None or (owner != id and owner in changes):
                overtaken.append(id)  # Discovery has dropped it, or has made the same merge.
                continue
            now = self._annotation(owner)
            self._annotate(owner, reverted := _reverted(now, before, after))
            overtaken += [id] * (reverted == now != before)
        note = f" What has happened to {_listed(overtaken)} since then stays." if overtaken else ""
        return f"Undone: {message}{note}"

    def parts_of(self, id: int) -> list[int]:
        """Return the objects that make up a candidate, the one whose id it has first."""
        parts = self._parts(id)
        if self._annotation(parts[0]).marks.rejected_among:
            raise InputError(f"The candidate {id} was rejected. Restore it first.")
        return parts

    def _parts(self, id: int) -> list[int]:
        if (owner := self._owner(id)) is None:
            raise InputError(f"There is no candidate {id!r}. List the candidates for their ids.")
        if not (whole := self._annotation(owner).marks.part_of):
            return [owner]
        parts = (p for p in self._object_ids() if self._annotation(p).marks.part_of == whole)
        return sorted(parts, key=lambda part: (part != whole, part))

    def _mark(self, message: str, candidates: Iterable[list[int]], rejected_among: int) -> str:
        annotations = {
            part: self._annotation(part).marked(rejected_among=rejected_among)
            for parts in candidates
            for part in parts
        }
        return self._apply(message, annotations)

    def _apply(self, message: str, annotations: dict[int, Annotation]) -> str:
        changes = {id: (self._annotation(id), after) for id, after in annotations.items()}
        for id, after in annotations.items():
            self._annotate(id, after)
        if any(operator.ne(*change) for change in changes.values()):
            self.edits.append(Edit(message, changes))
            del self.edits[:-MOST_EDITS]
        return message


def shared_naming(annotations: Sequence[Annotation]) -> tuple[Label | None, bool]:
    """Return the `naming` of merged objects. Given outranks cleared, and cleared suggested."""
    label = preferred_label(*(each.label for each in annotations))
    is_cleared = any(each.marks.label_cleared for each in annotations)
    return None if is_cleared and label and label.is_suggested else label, is_cleared


def _reverted(now: Annotation, before: Annotation, after: Annotation) -> Annotation:
    """Return `now` with each thing set back that is still as the edit has left it."""
    is_as_left = now.naming == after.naming or not (now.is_decided or after.is_decided)
    if is_as_left and before.naming != after.naming:
        now = now.labelled(*before.naming)
    unchanged = (
        name
        for name in ("rejected_among", "part_of")
        if getattr(now.marks, name) == getattr(after.marks, name)
    )
    return now.marked(**{name: getattr(before.marks, name) for name in unchanged})


def _listed(ids: Iterable[int]) -> str:
    *others, last = map(str, ids)
    return f"{', '.join(others)} and {last}" if others else last
