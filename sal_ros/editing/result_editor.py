"""The one way to change a finished result.

`candidates.json` has the last word on labels and corrections, so replacing that file commits an
edit. The map and the report are then brought into line with it. If a kill comes in between, nothing
is lost, and the next edit catches up.
"""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sal_ros.editing.turns import exclusive_turn
from sal_ros.errors import InputError
from sal_ros.io.results.annotations import (
    annotated,
    annotation_of,
    edit_of,
    label_fields,
    surface_labels,
)
from sal_ros.io.results.claim import files_of_result
from sal_ros.io.results.entries import owners_of
from sal_ros.io.results.files import CANDIDATES, MAP, REPORT
from sal_ros.io.results.listing import checked_entry
from sal_ros.io.results.map_edits import EDITS, update_objects, write_edits
from sal_ros.io.results.map_file import MapFile
from sal_ros.io.results.map_tables import TableUpdater
from sal_ros.io.results.ownership import STATE, OwnedFiles, replace_atomically, writing_to
from sal_ros.io.results.parts import encode_listing, listed_entries, object_entries
from sal_ros.io.results.reading import label_of, read_run, read_versioned, refusing_damage
from sal_ros.mapping.editor import Annotation, Editor
from sal_ros.mapping.labels import checked_label
from sal_ros.report.page import render_report, snapshots_in
from sal_ros.runtime.progress import activity

UNFINISHED = f"{STATE}/unfinished_edit"  # exists while the map and the report may lag behind

logger = logging.getLogger(__name__)


class ResultEditor(Editor):
    """Labels, merges and rejects the candidates of a result folder. `edit` provides one."""

    @activity("Reading the result")
    def __init__(self, folder: Path) -> None:
        with refusing_damage(folder):
            self._listing = read_versioned(folder, CANDIDATES)
            self._entries = {each["id"]: each for each in object_entries(self._listing)}
            self._annotations = {id: annotation_of(each) for id, each in self._entries.items()}
            for entry in self._entries.values():
                checked_entry(entry)
            self._owners = owners_of([*self._entries.values()])
            self._surfaces = {each["id"]: each for each in self._listing.get("surfaces", ())}
            surface_labels([*self._surfaces.values()])
            super().__init__([*map(edit_of, self._listing.get("edits", ()))])
        self._folder = folder

    def __contains__(self, id: int) -> bool:
        """Return whether the id belongs to a candidate that is not rejected."""
        owner = self._owner(id)
        return owner is not None and not self._annotation(owner).marks.rejected_among

    def suggest_surface_label(self, id: int, text: str, score: float = 1.0) -> bool:
        """Set or remove a surface's suggested label, unless somebody has typed one in."""
        if id not in self._surfaces:
            raise InputError(f"There is no surface {id!r}. See `surfaces` in {CANDIDATES}.")
        label = label_of(self._surfaces[id], "surface")
        if is_free := not label or label.is_suggested:
            self._surfaces[id].update(label_fields(checked_label(text, score, is_suggested=True)))
        return is_free

    def _object_ids(self) -> Iterable[int]:
        return self._entries

    def _owner(self, id: int) -> int | None:
        return self._owners.get(id)

    def _annotation(self, id: int) -> Annotation:
        return self._annotations[id]

    def _annotate(self, id: int, annotation: Annotation) -> None:
        self._annotations[id] = annotation
        self._entries[id] = annotated(self._entries[id], annotation)

    @activity("Saving the changes")
    def _save(self) -> None:
        folder = self._folder
        with refusing_damage(folder):
            listed = listed_entries(self._entries.values(), [*self._surfaces.values()])
            content = encode_listing(listed, self.edits, self._listing)
        for entry in listed.candidates:
            self._entries[entry["id"]]["where"] = entry["where"]
        with writing_to(folder):
            files, unfinished = files_of_result(folder), folder / UNFINISHED
            is_ours = files.owns(CANDIDATES)
            if (
                is_ours
                and not unfinished.exists()
                and content == (folder / CANDIDATES).read_bytes()
            ):
                return
            unfinished.touch()
            if is_ours:
                files.commit(CANDIDATES, content)
            else:  # The file holds what somebody typed, so it must go on blocking --overwrite.
                replace_atomically(folder / CANDIDATES, content, folder, is_durable=True)
            if self._update_others(files):
                unfinished.unlink()

    def _update_others(self, files: OwnedFiles) -> bool:
        """Bring the map and the report into line, and return whether that has worked."""
        folder, has_worked = self._folder, True
        for name, update in ((MAP, self._update_map), (REPORT, self._update_report)):
            try:
                with writing_to(folder):
                    if (folder / name).exists():
                        update(files)
            except InputError as error:
                logger.warning("%s is saved, but %s stays as it was. %s", CANDIDATES, name, error)
                has_worked = False
        return has_worked

    def _update_map(self, files: OwnedFiles) -> None:
        def change(tables: TableUpdater) -> None:
            update_objects(tables, self._entries)
            tables.drop(EDITS)
            write_edits(tables, self.edits, surface_labels([*self._surfaces.values()]))

        try:
            MapFile(files).update(change)
        except InputError:
            raise
        except (ValueError, KeyError) as error:
            raise InputError(f"It is damaged: {error}. Restore it, or delete it.") from error

    def _update_report(self, files: OwnedFiles) -> None:
        files.check(REPORT)
        with refusing_damage(folder := self._folder):
            page = render_report(
                folder, snapshots_in(folder / REPORT), read_run(folder)["finished"]
            )
        files.commit(REPORT, page)  # No other file has the report's frames.


@contextlib.contextmanager
def edit(result: str | os.PathLike[str]) -> Iterator[ResultEditor]:
    """Open a result folder for corrections, and save them together at the end of the block.

    If the block raises an error, nothing is saved. Other editors wait until it has ended.

        with sal_ros.edit("result") as editor:
            editor.label(7, "Ann's mug")
    """
    folder = Path(result).expanduser()
    with exclusive_turn(folder):
        yield (editor := ResultEditor(folder))
        editor._save()
