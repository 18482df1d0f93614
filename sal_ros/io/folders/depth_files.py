"""Tells which files are depth images, by their names and by their content."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.folders.listing import (
    folders_in,
    frame_keys,
    images_in,
    role_and_key,
    role_of_folder,
    series_of,
    visible_entries,
    words_of,
)
from sal_ros.io.images import DEPTH_SUFFIXES, holds_measurements, read_depth
from sal_ros.io.results.files import earlier_run

SAMPLES = 3  # files of a series that are tried, in case the first is damaged
SEARCH_DEPTH = 3  # levels of folders
LARGEST_USUAL_ID = 20  # A label image's median is at most this; no depth unit gives so little.
_TITLE = re.compile(r"[^\W\d_]+([-_ ][^\W\d_]+){2,}\.(txt|png|jpe?g)", re.IGNORECASE)
_SURE_NAME = re.compile("depth|disparit")
_SHORT_NAME = re.compile("(?<![a-z])(d|dep|dpt)(?![a-z])")  # Photos may be called that too.
_ARRAY_SUFFIXES = {".exr", ".pfm", ".dpt", ".npz", ".h5", ".hdf5", ".pcd", ".raw", ".bin"}
_PROSE_SUFFIXES = {".md", ".pdf", ".html", ".py", ".sh", ".yaml", ".yml", ".json", ".xml"}


def is_measured(series: list[Path]) -> bool:
    """Return whether a series of files holds measurements, judging by its first few."""
    return any(map(holds_measurements, series[:SAMPLES]))


def says_registered(name: str) -> bool:
    """Return whether a name says that its images are aligned or registered."""
    return re.search("(?<!un)(aligned|registered)", name.lower()) is not None


def find_depth(folder: Path, color_home: Path) -> list[Path]:
    """Return the depth files in a sub-folder of `folder`, or else those in `color_home`."""
    homes = {
        entry: files
        for entry in folders_in(folder)
        if entry != color_home and is_named_depth(entry.name)
        if (files := images_in(entry, DEPTH_SUFFIXES))
    }
    usual = [home for home in homes if role_of_folder(home.name) == "depth"]
    measured = [home for home in homes if any(map(is_measured, series_of(homes[home])))]
    found = [home for home in usual if home in measured] or measured or usual
    found = [home for home in found if says_registered(home.name)] or found
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1].name} look like depth images. "
            "Call the one to use 'depth', or move the other away."
        )
    if found:
        return _without_pictures(homes[found[0]])
    beside = [
        series
        for series in series_of(images_in(color_home, DEPTH_SUFFIXES))
        if (role_and_key(series[0].stem)[0] == "depth" and not is_titled(series[0]))
        or (_SHORT_NAME.search(words_of(series[0].stem)) and is_measured(series))
    ]
    return _without_pictures([file for series in beside for file in series])


def refuse_unused_depth(path: Path, frame_count: int) -> None:
    """Raise an error if an input that was read as colour only seems to have depth."""
    if path.is_dir() and (found := next(_lookalikes(path, frame_count, SEARCH_DEPTH), None)):
        raise InputError(
            f"{found} looks like depth, but cannot be read as that of the colour images. Give "
            "16-bit PNG, TIFF or .npy files in a folder 'depth', named as the colour images are; "
            "or use --no-depth."
        )
    if path.is_file() and holds_measurements(path):
        raise InputError(
            f"{path} looks like depth. Give the folder that holds it and its colour image; "
            "if it is a grey picture, use --no-depth."
        )
    if found := next(_depth_beside(path.absolute()), None):
        raise InputError(
            f"{found} looks like the depth of {path}. Give the folder that holds both (as rgb/ and "
            "depth/, if they are folders), or use --no-depth."
        )


def is_named_depth(name: str) -> bool:
    """Return whether a folder's name contains "depth" or is short for it."""
    return "depth" in name.lower() or _SHORT_NAME.fullmatch(name.lower()) is not None


def is_depth_of(home: Path, keys: set[str]) -> bool:
    """Return whether a folder holds only depth images, some of them for frames with these keys."""
    files = images_in(home, DEPTH_SUFFIXES)
    return bool(keys & frame_keys(files)) and all(map(_may_be_depth, series_of(files)))


def is_titled(file: Path) -> bool:
    """Return whether a file is a photo or note with a title for a name, as in "depth of field"."""
    return _TITLE.fullmatch(file.name) is not None and not holds_measurements(file)


def _may_be_depth(series: list[Path]) -> bool:
    """Return whether a series holds measurements, rather than pictures or a label image's ids."""
    if not is_measured(series):
        return False
    try:
        raw = read_depth(series[0])
    except DamagedFrameError:
        return True
    return raw.dtype.kind == "f" or not raw.any() or np.median(raw[raw != 0]) > LARGEST_USUAL_ID


def _without_pictures(files: list[Path]) -> list[Path]:
    """Drop the previews that people save beside depth images, and arrays that duplicate them."""
    measured = [file for series in series_of(files) if is_measured(series) for file in series]
    return [file for file in measured if file.suffix.lower() != ".npy"] or measured or files


def _lookalikes(
    folder: Path, frame_count: int, levels: int, is_named: bool = False
) -> Iterator[Path]:
    entries = visible_entries(folder)
    for series in series_of(entry for entry in entries if entry.is_file()):
        first, suffix = series[0], series[0].suffix.lower()
        says_depth = _SURE_NAME.search(first.name.lower()) and not is_titled(first)
        if role_and_key(first.stem)[0] != "label" and (
            (suffix not in _PROSE_SUFFIXES and (is_named or says_depth))
            or (suffix in _ARRAY_SUFFIXES and len(series) > frame_count / 2)
            or (suffix in DEPTH_SUFFIXES and _may_be_depth(series))
        ):
            yield first
    for entry in entries:
        is_label = role_and_key(entry.name)[0] == "label"
        if levels > 1 and entry.is_dir() and not is_label and not earlier_run(entry):
            is_depth = is_named or bool(_SURE_NAME.search(entry.name.lower()))
            yield from _lookalikes(entry, frame_count, levels - 1, is_depth)


def _depth_beside(path: Path) -> Iterator[Path]:
    """Yield the depth beside a path such as `scan/rgb`, `scan/rgb.mp4` or `scan/rgb/7.png`."""
    role, key = role_and_key(path.stem)
    is_color = role_of_folder(path.stem) == "color" or path.stem.lower() == "video"
    for entry in visible_entries(path.parent):
        its_role, its_key = role_and_key(entry.stem)
        is_partner = its_key == key or (is_color and not its_key)
        is_usable = any(entry.iterdir()) if its_role == "depth" and entry.is_dir() else True
        if its_role == "depth" != role and is_partner and is_usable:
            yield entry
    if path.is_dir():
        keys = frame_keys(images_in(path))
        for home in folders_in(path.parent):
            may_be = is_named_depth(home.name) or (is_color and not role_of_folder(home.name))
            if may_be and home != path and os.access(home, os.R_OK) and is_depth_of(home, keys):
                yield home
    if role_of_folder(path.parent.name) == "color":
        yield from _depth_beside(path.parent)
