"""Embeds the pictures of a result's candidates, and keeps the embeddings in its folder."""

import contextlib
import hashlib
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.claim import EMBEDDINGS
from sal_ros.io.results.files import read_frame_lines
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_image
from sal_ros.io.results.ownership import replace_atomically
from sal_ros.semantics.looks import UNKNOWN_COLOR, VIEWS, Look, color_of, cut_out, upright
from sal_ros.semantics.recogniser import Recogniser

Progress = Callable[[Sequence[Entry]], Iterable[Entry]]

logger = logging.getLogger(__name__)


class ResultLooks:
    """Embeds the pictures of one result. `result_looks` provides one."""

    def __init__(self, folder: Path, entries: list[Entry], recogniser: Recogniser) -> None:
        self._folder, self._entries, self._recogniser = folder, entries, recogniser
        self._kept, self._has_grown = _read_kept(folder), False

    def of_candidates(self, progress: Progress) -> dict[int, Look]:
        """Return by id the look of each candidate that has a view which can be read."""
        looks = {entry["id"]: self._look(entry) for entry in progress(self._entries)}
        return {id: look for id, look in looks.items() if look}

    def embed(self, source: bytes, picture: Callable[[], np.ndarray]) -> np.ndarray:
        """Embed a picture, unless one that was made from the same `source` is kept."""
        digest = hashlib.sha256(b"%d:%b" % (self._recogniser.version, source)).hexdigest()
        if digest not in self._kept:
            self._kept[digest], self._has_grown = self._recogniser.embed(picture()), True
        return self._kept[digest]

    def save(self) -> None:
        """Write the embeddings into the result, if there are new ones."""
        if not self._has_grown:
            return
        np.savez(packed := io.BytesIO(), digests=[*self._kept], embeddings=[*self._kept.values()])
        try:
            replace_atomically(self._folder / EMBEDDINGS, packed.getvalue(), self._folder)
        except OSError as error:
            logger.warning("Cannot keep the embeddings in %s: %s.", self._folder, error.strerror)

    def _look(self, entry: Entry) -> Look | None:
        folder, embeddings, qualities = self._folder, [], []
        alone, color = None, UNKNOWN_COLOR
        for view in entry["views"][:VIEWS]:
            key = entry["id"], view.get("frame"), view.get("stamp_ns")
            try:
                rgb = read_own_image(folder, view["image"])
                embeddings.append(self._embed_upright(rgb.tobytes(), rgb.copy, key))
                qualities.append(float(view.get("quality", 1)))
                if alone is None:
                    mask = read_own_image(folder, str(view.get("mask")), cv2.IMREAD_GRAYSCALE)
                    if mask.shape != rgb.shape[:2]:
                        raise DamagedFrameError(f"{folder / view['mask']} has the wrong size.")
                    source, picture = rgb.tobytes() + mask.tobytes(), partial(cut_out, rgb, mask)
                    alone, color = self._embed_upright(source, picture, key), color_of(rgb, mask)
            except DamagedFrameError as error:
                logger.warning("A picture of candidate %d is left out: %s", entry["id"], error)
        return Look.of(embeddings, qualities, alone, color) if embeddings else None

    def _embed_upright(
        self, source: bytes, picture: Callable[[], np.ndarray], view: tuple[Any, ...]
    ) -> np.ndarray:
        return self.embed(source, lambda: upright(picture(), self._orientations.get(view)))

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


def _read_kept(folder: Path) -> dict[str, np.ndarray]:
    """Read the kept embeddings by their source's digest, so that none can be out of date."""
    with contextlib.suppress(Exception), np.load(folder / EMBEDDINGS) as arrays:  # or compute anew
        return dict(zip(arrays["digests"].tolist(), arrays["embeddings"], strict=True))
    return {}
