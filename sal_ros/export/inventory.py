"""What the exports take from a result's candidates."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sal_ros.geometry.box import Box
from sal_ros.io.results.entries import box_of, read_own_file
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.ply import decode_ply

UNNAMED = "object"

logger = logging.getLogger(__name__)


class Placed(NamedTuple):
    id: int
    box: Box
    points: np.ndarray  # Nx3, in the box's frame
    colors: np.ndarray


class Inventory:
    def __init__(self, folder: Path, entries: list[Entry], are_stills: bool) -> None:
        self.folder, self.entries, self.are_stills = folder, entries, are_stills
        self.captions = {e["id"]: f"{e['id']} {e['label'] or ''}".strip() for e in entries}
        names = {entry["id"]: entry["label"] or UNNAMED for entry in entries}
        spellings = {name.casefold(): name for name in reversed(names.values())}
        numbers = {key: number for number, key in enumerate(sorted(spellings))}
        self.classes = [spellings[key] for key in numbers] or [UNNAMED]
        self.class_of = {id: numbers[name.casefold()] for id, name in names.items()}

    def placed(self) -> Iterator[Placed]:
        """Those that are in the world now. Stills share none."""
        for entry in () if self.are_stills else self.entries:
            if entry["state"] != "gone" and (box := box_of(entry["box"])):
                yield Placed(entry["id"], box, *self._cloud(entry))

    def _cloud(self, entry: Entry) -> tuple[np.ndarray, np.ndarray]:
        try:
            if entry["points"]:
                return decode_ply(read_own_file(self.folder, entry["points"]))
        except ValueError as error:
            logger.warning("The cloud of candidate %d is left out: %s", entry["id"], error)
        return np.empty((0, 3)), np.empty((0, 3), np.uint8)
