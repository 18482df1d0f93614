"""Asks and names a finished result from Python: `sal_ros.find`, `sal_ros.count`, `sal_ros.name`."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.images import IMAGE_SUFFIXES, read_color
from sal_ros.io.results.claim import reading_result
from sal_ros.io.results.files import CANDIDATES, read_frame_lines
from sal_ros.io.results.listing import Entry, read_listing
from sal_ros.io.results.reading import read_versioned
from sal_ros.io.results.times import time_seen
from sal_ros.mapping.labels import Label
from sal_ros.report.moments import when_seen
from sal_ros.runtime.progress import activity, tracked
from sal_ros.semantics.answers import Oracle
from sal_ros.semantics.kinds import count_kinds
from sal_ros.semantics.matching import Matcher, Sight
from sal_ros.semantics.name_lists import checked_names, read_names
from sal_ros.semantics.questions import check_words
from sal_ros.semantics.recogniser import Recogniser, has_given_label
from sal_ros.semantics.result_looks import Progress, result_looks

Folder = str | os.PathLike[str]
_FIELDS = ("box", "label", "state", "last_seen_ns", "where", "viewpoint")


class Answer(NamedTuple):
    """What `find` returns.

    Attributes:
        matches: The candidates that fit, best first, as `sal-ros find --json` prints them.
        message: What the list alone does not say, such as that the thing is gone. It may be empty.
        is_answered: False if the map cannot answer the question; `message` then says why.
    """

    matches: list[dict[str, Any]]
    message: str
    is_answered: bool


def find(
    result: Folder,
    question: str | os.PathLike[str] | np.ndarray,
    *,
    config: Config | None = None,
    progress: Progress = iter,
) -> Answer:
    """Answer a question about a result folder. This needs the extra 'learned'.

    `question` is English text, an image file or an RGB array. `progress` wraps the list of the
    candidates while they are looked at, as `tqdm` does.
    """
    asked = _photo_or_words(question)
    with _opened(result, config, progress) as inventory:
        reply = inventory.oracle(names_unnamed=True).answer(asked)
        matches = [inventory.match(id, score) for id, score in reply.scores.items()]
    return Answer(matches, reply.message, reply.is_answered)


def count(
    result: Folder,
    text: str | None = None,
    *,
    config: Config | None = None,
    progress: Progress = iter,
) -> dict[str, list[int]]:
    """Return by kind the ids of the candidates that are not gone. The last key is "unnamed".

    The count goes by the labels, so call `name` first. With `text`, only what it asks for is
    counted. A description such as "red mugs" needs the extra 'learned', and a question that cannot
    be answered raises InputError.
    """
    with _opened(result, config, progress) as inventory:
        if text is None:
            return count_kinds(inventory.entries.values())
        return inventory.oracle(names_unnamed=False).count(text)


def name(
    result: Folder,
    vocabulary: str | os.PathLike[str] | Sequence[str] | None = None,
    *,
    config: Config | None = None,
    progress: Progress = iter,
) -> list[dict[str, Any]]:
    """Suggest labels for a result's candidates and surfaces. This needs the extra 'learned'.

    Labels that a user has given or cleared stay so. `vocabulary` is a list or a file of names to
    choose from in place of the built-in ones. Return the entries of all candidates with a label.
    """
    from sal_ros.editing.result_editor import edit  # It is slow to import, and `find` needs none.

    if isinstance(vocabulary, str | os.PathLike):
        names = read_names(Path(vocabulary).expanduser())
    else:
        names = [] if vocabulary is None else checked_names(vocabulary)
    with _opened(result, config, progress, names) as inventory:
        folder, (recogniser, looks) = inventory.folder, inventory.see()
        labels = recogniser.suggest(inventory.entries.values(), looks)
        free = [each for each in inventory.surfaces if not has_given_label(each)]
        surface_labels = inventory.name_surfaces(free)
    with edit(folder) as editor:
        for id in filter(editor.__contains__, labels):
            editor.suggest_label(id, *(labels[id] or ("", 0))[:2])
        for id, label in surface_labels.items():
            editor.suggest_surface_label(id, *(label or ("", 0))[:2])
    with reading_result(folder):
        return [entry for entry in read_listing(folder)[1] if entry["label"]]


class _Inventory:
    """A result that is locked for reading."""

    def __init__(
        self, folder: Path, config: Config, progress: Progress, names: Sequence[str]
    ) -> None:
        self.folder, self._config, self._progress, self._names = folder, config, progress, names
        self._run, entries = read_listing(folder)
        self.entries = {each["id"]: each for each in entries}
        self.surfaces = read_versioned(folder, CANDIDATES).get("surfaces", [])
        self._start_ns = next(read_frame_lines(folder), {}).get("stamp_ns", 0)

    def oracle(self, names_unnamed: bool) -> Oracle:
        entries = [*self.entries.values()]
        matcher = Matcher(entries, self.see, names_unnamed)
        if names_unnamed:
            return Oracle(entries, self.surfaces, matcher, self._when, self.name_surfaces)
        return Oracle(entries, self.surfaces, matcher, self._when)

    def match(self, id: int, score: float) -> dict[str, Any]:
        entry = self.entries[id]
        pictures = {
            "image": entry["views"][0]["image"] if entry["views"] else None,
            "last_seen_image": entry["last_seen_image"],
        }
        return (
            {"id": id, "score": round(score, 4)}
            | {field: entry[field] for field in _FIELDS}
            | {"when": self._when(entry)}
            | {field: path and str(self.folder / path) for field, path in pictures.items()}
        )

    def see(self) -> Sight:
        with result_looks(self.folder, [*self.entries.values()], self._recogniser) as looks:
            return self._recogniser, looks.of_candidates(
                lambda each: tracked(self._progress(each), "Looking at the candidates", len(each))
            )

    @activity("Naming the surfaces")
    def name_surfaces(self, surfaces: list[Entry]) -> dict[int, Label | None]:
        from sal_ros.semantics.surface_names import name_surfaces  # This brings in Numba.

        with result_looks(self.folder, [], self._recogniser) as looks:
            return name_surfaces(self.folder, surfaces, self._recogniser, looks)

    @functools.cached_property
    @activity("Loading the network")
    def _recogniser(self) -> Recogniser:
        return Recogniser(self._config, self._names)

    def _when(self, entry: Entry) -> str:
        words = when_seen(self._run, entry, "last_seen_ns", self._start_ns)
        return f"at {words}" if time_seen(self._run, entry, "last_seen_ns") else words


@contextlib.contextmanager
def _opened(
    result: Folder, config: Config | None, progress: Progress, names: Sequence[str] = ()
) -> Iterator[_Inventory]:
    with reading_result(folder := Path(result).expanduser()):
        yield _Inventory(folder, config or Config(), progress, names)


def _photo_or_words(question: object) -> str | np.ndarray:
    """Read the photo if the question names an image file, and otherwise check it."""
    if isinstance(question, np.ndarray):
        if question.dtype == np.uint8 and question.shape[2:] == (3,) and question.size:
            return question
    elif isinstance(question, os.PathLike):
        return read_color(Path(question))
    elif isinstance(question, str):
        suffix = Path(question).suffix.lower()
        if suffix in IMAGE_SUFFIXES or (suffix and os.path.isfile(question)):
            return read_color(Path(question))
        check_words(question)
        return question
    raise InputError("The question is no text, file or HxWx3 uint8 RGB array. Give one of those.")
