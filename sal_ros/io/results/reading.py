"""Reads and checks a result's JSON files. Nothing here imports Numba, so `find` starts quickly."""

import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.results.files import CANDIDATES, FORMAT, GENERATOR, RUN
from sal_ros.mapping.labels import Label, checked_label

# These defaults fill in the fields that an earlier release's entry may lack.
LATER_FIELDS: dict[str, Any] = {
    **dict.fromkeys(
        ["unscaled_box", "rests_on", "surface", "label", "label_score", "suggested_label"]
    ),
    **dict.fromkeys(["held", "handled", "triangulated"], False),
    **dict.fromkeys(["where", "viewpoint", "last_seen", "last_seen_image"]),
    "handling": (),
}


class BadLabelError(InputError):
    """Somebody has typed an unusable label into a result, which is otherwise whole."""


class NoMapError(InputError):
    """The folder has no result, or its run stopped before saving a map. Nothing is damaged."""


class _NewerFormatError(InputError):
    pass


@contextlib.contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    """Turn any error from reading a result into an `InputError` that says what is wrong with it."""
    try:
        yield
    except (NoMapError, _NewerFormatError, BadLabelError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename}. Check its permissions.") from error
    except Exception as error:  # JSON, zip and NumPy raise many kinds.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"The result in {folder} is damaged: {cause}. Restore it, or give another."
        ) from error


def read_run(folder: Path) -> dict[str, Any]:
    """Return the content of a result's `run.json`, and refuse one that sal_ros did not write."""
    if not (folder / RUN).exists():
        raise NoMapError(f"{folder} holds no result. Give the --out folder of 'sal-ros run'.")
    run = read_versioned(folder, RUN)
    if run.get("generator") != GENERATOR:
        raise ValueError(f"{RUN} was not written by sal_ros")
    return run


def read_versioned(folder: Path, name: str) -> dict[str, Any]:
    """Read one of a result's JSON files, and refuse a format from a newer release."""
    try:
        content = json.loads((folder / name).read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise ValueError(f"{name} is missing or is no JSON") from error
    check_format(folder, name, content["format"], FORMAT)
    return content


def check_format(folder: Path, name: str, format: int, newest: int) -> None:
    """Refuse a result's file whose format is newer than the newest that this release reads."""
    if format > newest:
        raise _NewerFormatError(
            f"{folder} is from a newer release: {name} has format {format}, "
            f"and this one reads up to {newest}. Upgrade sal_ros."
        )


def label_of(entry: dict[str, Any], kind: str = "candidate") -> Label | None:
    """Return an entry's label. A suggested one that somebody has edited since counts as given."""
    text, score = entry.get("label") or "", entry.get("label_score")
    try:
        return checked_label(
            text, 1 if score is None else score, text == entry.get("suggested_label")
        )
    except InputError as error:
        raise BadLabelError(f"Correct {kind} {entry['id']} in {CANDIDATES}. {error}") from error


def box_fields(entry: dict[str, Any]) -> tuple[str, list[float], list[float], list[float]]:
    """Return the frame id, centre, orientation and size of a box's JSON form, or raise an error."""
    center, orientation, size = (
        [*map(float, entry[name])] for name in ("center", "orientation", "size")
    )
    if (len(center), len(orientation), len(size)) != (3, 4, 3) or not math.hypot(*orientation) > 0:
        raise ValueError("a box lacks its centre, its orientation or its size")
    return str(entry["frame_id"]), center, orientation, size
