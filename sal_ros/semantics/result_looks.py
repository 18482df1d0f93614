"""Embeds the pictures of a result's candidates, and keeps the embeddings with its map."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2

from sal_ros.data.look import Look, Subject
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.map_looks import read_looks, write_looks
from sal_ros.io.results.own_files import read_own_image
from sal_ros.io.results.reading import refusing_damage
from sal_ros.semantics.looks import VIEWS, LazyView, crop_of, embed_views, is_current
from sal_ros.semantics.recogniser import Recogniser

Progress = Callable[[Sequence[Entry]], Iterable[Entry]]

logger = logging.getLogger(__name__)


class ResultLooks:
    """Embeds the pictures of one result. `result_looks` provides one.

    Attributes:
        kept: The looks of all models, which are saved at the end.
    """

    def __init__(self, folder: Path, entries: list[Entry], recogniser: Recogniser) -> None:
        self._folder, self._entries, self._recogniser = folder, entries, recogniser
        self._saved = read_looks(folder)
        self.kept = dict(self._saved)

    def of_candidates(self, progress: Progress) -> dict[int, Look]:
        """Return by id the look of each candidate that has a view which can be read."""
        subjects = {e["id"]: Subject(self._recogniser.model, e["id"]) for e in self._entries}
        with refusing_damage(self._folder):
            due = [e for e in self._entries if not is_current(self.kept.get(subjects[e["id"]]), e)]
        for entry in progress(due):
            subject, views = subjects[entry["id"]], entry["views"][:VIEWS]
            lazy = [self._lazy_view(entry["id"], each) for each in views]
            before = self.kept.get(subject)
            look = embed_views(self._recogniser.embed, lazy, entry["sightings"], before)
            if not (before and before.crops == look.crops):  # A lost view is tried every time.
                self.kept[subject] = look
        return {id: self.kept[each] for id, each in subjects.items() if self.kept[each].crops}

    def save(self) -> None:
        """Write the embeddings into the result, if there are new ones."""
        try:
            if self.kept != self._saved:
                write_looks(self._folder, self.kept)
        except OSError as error:
            logger.warning("Cannot keep the embeddings in %s: %s.", self._folder, error.strerror)

    def _lazy_view(self, id: int, view: Entry) -> LazyView:
        return LazyView(
            crop_of(view),
            float(view.get("quality", 1)),
            lambda: read_own_image(self._folder, view["image"]),
            lambda: read_own_image(self._folder, str(view.get("mask")), cv2.IMREAD_GRAYSCALE),
            lambda: self._orientations.get((id, view.get("frame"), view.get("stamp_ns"))),
        )

    @cached_property
    def _orientations(self) -> dict[tuple[Any, ...], list[float]]:
        """The boxes' orientations in the camera's frame, by a view's candidate, frame and stamp."""
        from sal_ros.io.results.entries import owners_of  # This brings in Numba.

        owners = owners_of(self._entries)
        wanted = {
            (e["id"], v.get("frame"), v.get("stamp_ns")) for e in self._entries for v in e["views"]
        }
        return {
            key: each["box"]["orientation"]
            for line in read_frame_lines(self._folder)
            for each in line["objects"]
            if (key := (owners.get(each["id"]), line["frame"], line["stamp_ns"])) in wanted
            and each.get("box")
        }


@contextlib.contextmanager
def result_looks(
    folder: Path, entries: list[Entry], recogniser: Recogniser
) -> Iterator[ResultLooks]:
    """Provide the looks of a result, on which the caller holds a lock, and keep them at the end."""
    looks = ResultLooks(folder, entries, recogniser)
    try:
        yield looks
    finally:  # After Ctrl-C too, as a large map takes many minutes.
        looks.save()
