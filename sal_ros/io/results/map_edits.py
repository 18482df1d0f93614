"""Writes and reads the user's corrections in `map.sqlite`, also in that of a finished result."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from sal_ros.io.results.annotations import annotated, annotation_of, edit_entry, edit_of
from sal_ros.io.results.map_objects import OBJECTS, annotation_columns
from sal_ros.io.results.map_tables import Table, TableReader, TableUpdater, TableWriter
from sal_ros.mapping.editor import Edit
from sal_ros.mapping.labels import Label, checked_label

EDITS = Table("edits", {"number": int}, {"message": str, "entry": str})


def write_edits(
    tables: TableWriter, edits: Iterable[Edit], surface_labels: Mapping[int, Label]
) -> None:
    """Make the file hold the corrections that can be undone, and the labels of the surfaces."""
    numbered = dict(enumerate(edits))

    def row_of(number: int) -> dict[str, Any]:
        edit = numbered[number]
        return {"message": edit.message, "entry": json.dumps(edit_entry(edit))}

    tables.sync(EDITS, numbered, row_of)
    tables.meta["surface_labels"] = surface_labels


def read_edits(tables: TableReader) -> tuple[list[Edit], dict[int, Label]]:
    """Return the corrections that can be undone, and the labels of the surfaces by id."""
    edits = [edit_of(json.loads(row["entry"])) for row in tables.rows(EDITS)]
    saved = tables.meta.get("surface_labels", {})
    return edits, {int(id): label for id, each in saved.items() if (label := checked_label(*each))}


def update_objects(tables: TableUpdater, entries: Mapping[int, dict[str, Any]]) -> None:
    """Give the objects' rows the labels, marks and words for places that these entries have."""
    for id, text in tables.column(OBJECTS, "entry"):
        if not (text and id in entries):
            continue
        saved, annotation = json.loads(text), annotation_of(entries[id])
        where = {"where": entries[id].get("where")} if "where" in saved else {}
        if annotation_of(saved) != annotation or saved | where != saved:
            row = tables.row(OBJECTS, id) | annotation_columns(id, annotation, saved["state"])
            row["entry"] = json.dumps(annotated(saved, annotation) | where)
            row["notes"] = json.dumps(json.loads(row["notes"]) | {"label": annotation.label})
            tables.replace(OBJECTS, row)
