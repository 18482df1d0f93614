"""Embeds the views of a result's candidates, and keeps the embeddings in its folder."""

import contextlib
import hashlib
import io
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sal_ros.errors import DamagedFrameError
from sal_ros.io.results.claim import EMBEDDINGS
from sal_ros.io.results.listing import Entry
from sal_ros.io.results.own_files import read_own_file, read_own_image
from sal_ros.io.results.ownership import replace_atomically
from sal_ros.semantics.recogniser import VIEWS, Recogniser, Views

logger = logging.getLogger(__name__)


def embed_candidates(
    folder: Path, entries: Iterable[Entry], recogniser: Recogniser
) -> dict[int, Views]:
    """Return the embeddings of each candidate's best views by id, if any can be read."""
    kept, embeddings = _read_kept(folder), dict[int, Views]()
    count = len(kept)

    def embed(name: str) -> np.ndarray:
        if (digest := hashlib.sha256(read_own_file(folder, name)).hexdigest()) not in kept:
            kept[digest] = recogniser.embed(read_own_image(folder, name)).astype(np.float16)
        return kept[digest]

    try:
        for entry in entries:
            of_views = []
            for view in entry["views"][:VIEWS]:
                try:
                    of_views.append(embed(view["image"]))
                except DamagedFrameError as error:
                    logger.warning("A view of candidate %d is left out: %s", entry["id"], error)
            if of_views:
                embeddings[entry["id"]] = of_views
    finally:  # After Ctrl-C too, as a large map takes many minutes.
        if len(kept) > count:
            _keep(folder, kept)
    return embeddings


def _read_kept(folder: Path) -> dict[str, np.ndarray]:
    """Read the kept embeddings by their picture's digest, so that none can be out of date."""
    with contextlib.suppress(Exception), np.load(folder / EMBEDDINGS) as arrays:  # or compute anew
        return dict(zip(arrays["digests"].tolist(), arrays["embeddings"], strict=True))
    return {}


def _keep(folder: Path, kept: dict[str, np.ndarray]) -> None:
    np.savez(packed := io.BytesIO(), digests=[*kept], embeddings=[*kept.values()])
    try:
        replace_atomically(folder / EMBEDDINGS, packed.getvalue(), folder)
    except OSError as error:
        logger.warning("Cannot keep the embeddings in %s: %s.", folder, error.strerror)
