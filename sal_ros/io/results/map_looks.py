"""Writes and reads the embeddings of a result's map.

They have a file of their own, so that a question can add to them while others read the result, and
so that a result without `map.sqlite` keeps them too.
"""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sal_ros.data.look import LOOK_RECORD, Look, Subject, pack_looks, unpack_looks
from sal_ros.io.results.claim import EMBEDDINGS
from sal_ros.io.results.ownership import replace_atomically


def write_looks(folder: Path, looks: Mapping[Subject, Look]) -> None:
    """Replace the result's embeddings in one step."""
    np.savez(content := io.BytesIO(), looks=pack_looks(looks))
    replace_atomically(folder / EMBEDDINGS, content.getvalue(), folder)


def read_looks(folder: Path) -> dict[Subject, Look]:
    """Return the result's embeddings, or none if they are damaged, as they can be made again."""
    with contextlib.suppress(Exception), np.load(folder / EMBEDDINGS) as arrays:
        if (records := arrays["looks"]).dtype == LOOK_RECORD:
            return unpack_looks(records.tobytes())
    return {}
