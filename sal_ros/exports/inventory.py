"""What the exports take from a result's candidates."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sal_ros.geometry.box import Box
from sal_ros.io.results.entries import box_of
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_file
from sal_ros.io.results.ply import decode_ply
from sal_ros.runtime.progress import tracked

UNNAMED = "object"

logger = logging.getLogger(__name__)


class Placed(NamedTuple):
    """A candidate that has a place in the world, with its box and its coloured point cloud."""

    id: int
    box: Box
    points: np.ndarray  # Nx3 metres, in the coordinate frame `box.frame_id`
    colors: np.ndarray  # Nx3 RGB


class Inventory:
    """A result's candidates with their captions and classes.

    Each label is a class, whatever its letter case. `class_of` maps a candidate's id to its index
    in `classes`. The unnamed candidates are `ignored` and have no class, unless they are to be kept
    or no candidate has a name.
    """

    def __init__(
        self, folder: Path, entries: list[Entry], run: dict[str, Any], keep_unnamed: bool
    ) -> None:
        self.folder, self.entries, self.run = folder, entries, run
        self.are_stills = bool(run.get("stills"))
        self.captions = {e["id"]: f"{e['id']} {e['label'] or ''}".strip() for e in entries}
        keep_unnamed = keep_unnamed or not any(entry["label"] for entry in entries)
        names = {e["id"]: e["label"] or UNNAMED for e in entries if e["label"] or keep_unnamed}
        self.ignored = [entry["id"] for entry in entries if entry["id"] not in names]
        spellings = {name.casefold(): name for name in reversed(names.values())}
        numbers = {key: number for number, key in enumerate(sorted(spellings))}
        self.classes = [spellings[key] for key in numbers] or [UNNAMED]
        self.class_of = {id: numbers[name.casefold()] for id, name in names.items()}

    def placed(self) -> Iterator[Placed]:
        """Yield the candidates that have a box and are not gone; stills have no common world."""
        for entry in () if self.are_stills else tracked(self.entries, "Exporting the clouds"):
            if entry["state"] != "gone" and (box := box_of(entry["box"])):
                yield Placed(entry["id"], box, *self._cloud(entry))

    def _cloud(self, entry: Entry) -> tuple[np.ndarray, np.ndarray]:
        try:
            if entry["points"]:
                return decode_ply(read_own_file(self.folder, entry["points"]))
        except ValueError as error:
            logger.warning("The cloud of candidate %d is left out: %s", entry["id"], error)
        return np.empty((0, 3)), np.empty((0, 3), np.uint8)
