"""Converts labels, marks and the list of corrections to their JSON in a result, and back."""

from typing import Any

from sal_ros.data.marks import Marks
from sal_ros.io.results.reading import label_of
from sal_ros.mapping.editor import Annotation, Edit
from sal_ros.mapping.labels import Label, checked_label

Entry = dict[str, Any]


def annotation_of(entry: Entry) -> Annotation:
    """Return an entry's label and marks. A suggestion that somebody has erased is cleared."""
    is_cleared = bool(entry.get("label_cleared") or entry.get("suggested_label"))
    marks = Marks(False, int(entry.get("rejected_among", 0)), int(entry.get("part_of", 0)))
    return Annotation(None, marks).labelled(label_of(entry), is_cleared)


def annotated(entry: Entry, annotation: Annotation) -> Entry:
    """Return a copy of an entry with this label and these marks. Unset marks are left out."""
    marks = {name: value for name, value in annotation.marks._asdict().items() if value}
    others = {name: value for name, value in entry.items() if name not in Marks._fields}
    return others | label_fields(annotation.label) | marks


def label_fields(label: Label | None) -> Entry:
    """Return the fields in which a candidate's or a surface's entry holds its label."""
    text, score, is_suggested = label or (None, None, False)
    return {"label": text, "label_score": score, "suggested_label": text if is_suggested else None}


def surface_labels(surfaces: list[Entry]) -> dict[int, Label]:
    """Return the labels of those surfaces' entries that have one, by id."""
    return {each["id"]: label for each in surfaces if (label := label_of(each, "surface"))}


def edit_entry(edit: Edit) -> Entry:
    """Convert a correction to its JSON form."""
    changes = [
        {"object": id, "before": before, "after": after}
        for id, (before, after) in edit.changes.items()
    ]
    return {"message": edit.message, "changes": changes}


def edit_of(entry: Entry) -> Edit:
    """Convert the JSON form of a correction back."""

    def annotation(label: list[Any] | None, marks: list[Any]) -> Annotation:
        is_cleared, *ids = marks
        return Annotation(
            checked_label(*label) if label else None, Marks(bool(is_cleared), *map(int, ids))
        )

    changes = {
        int(each["object"]): (annotation(*each["before"]), annotation(*each["after"]))
        for each in entry["changes"]
    }
    return Edit(str(entry["message"]), changes)
