"""Lists a folder's files, and interprets the names of colour, depth and label files."""

import os
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path

from sal_ros.io.images import IMAGE_SUFFIXES

OUTPUT_MARK = ".sal_ros/output"
_FOLDER_WORDS = {
    "label": r"labels?|masks?|gt|ground_?truth|annotations?|seg|segmentations?|instances?",
    "depth": r"depths?|depth_?maps?",
    "color": r"colou?rs?|rgbs?|images?|imgs?|frames|jpegimages",
}
# "Image" and "frame" tell nothing in a file's name: depth files are called that too.
_FILE_WORDS = {**_FOLDER_WORDS, "color": r"colou?r|rgb"}
_FILLER_WORDS = {
    *("image", "img", "frame", "map", "pose", "intrinsic", "intrinsics", "cam", "camera"),
    *("c", "d", "dep", "dpt"),
}
# 12.05 is one number, but 2024.1.5 is three.
_NUMBER = r"(?<![0-9]\.)(?<![0-9])[0-9]+\.[0-9]+(?!\.?[0-9])|[0-9]+"


def visible_entries(folder: Path, is_wanted: Callable[[Path], bool] = bool) -> list[Path]:
    """Return a folder's wanted entries in natural order, without hidden ones and our own output."""
    shown = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return in_natural_order(entry for entry in shown if is_wanted(entry) and not is_output(entry))


def folders_in(folder: Path) -> list[Path]:
    """Return the visible sub-folders in natural order."""
    return visible_entries(folder, Path.is_dir)


def is_output(entry: Path) -> bool:
    """Return whether an entry is an output folder that a command made within its own input."""
    return entry.suffix.lower() not in IMAGE_SUFFIXES and os.path.exists(entry / OUTPUT_MARK)


def images_in(folder: Path, suffixes: set[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Return the visible entries with these lower-case suffixes, in natural order."""
    return visible_entries(folder, lambda entry: entry.suffix.lower() in suffixes)


def find_file(folder: Path, name: str) -> Path | None:
    """Return the entry with this lower-case name, in any letter case, or None."""
    return next((entry for entry in folder.iterdir() if entry.name.lower() == name), None)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sort paths by name, with numbers compared by value.

    So 9 comes before 10, and 12.05 before 12.1. If two names would be equal as decimals, as 1.1 and
    1.10 are, the parts are compared as integers instead.
    """

    def keys(number: str) -> dict[Path, tuple[str | Decimal, ...]]:
        split = {path: re.split(f"({number})", path.name.lower()) for path in paths}
        return {
            path: tuple(Decimal(part) if place % 2 else part for place, part in enumerate(parts))
            for path, parts in split.items()
        }

    paths = sorted(paths)
    order = keys(_NUMBER)
    if len(set(order.values())) < len(paths):
        order = keys("[0-9]+")
    return sorted(paths, key=order.__getitem__)


def words_of(name: str) -> str:
    """Return a name in lower case with camel case split, so `DepthImage` gives `depth_image`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def role_of_folder(name: str) -> str | None:
    """Return "color", "depth" or "label" if a folder's name says so, as `depth_images` does."""
    fillers = r"aligned|registered|raw|rect|to|images?|imgs?|frames|maps?|png|jpe?g|colou?r|rgb"
    for role, words in _FOLDER_WORDS.items():
        if re.fullmatch(rf"(({fillers})[-_ ]?)*({words})([-_ ]?({fillers}))*", name.lower()):
            return role
    return None


def role_and_key(stem: str) -> tuple[str | None, str]:
    """Return a file's role ("color", "depth", "label" or None) and its frame key.

    The key is what the names of one frame's files share: `rgb_007` and `depth-7` both give "7".
    """
    role, rest = None, words_of(stem)
    for candidate, words in _FILE_WORDS.items():
        rest, count = re.subn(rf"(?<![a-z])({words})(image|img)?(?![a-z])", " ", rest)
        role = role or (candidate if count else None)
    parts = [
        part for part in re.findall(rf"{_NUMBER}|[^\W\d_]+", rest) if part not in _FILLER_WORDS
    ]
    return role, re.sub(r"(?<=[^\W\d]) (?=[^\W\d])|(?<![\d.])0+(?=\d)", "", " ".join(parts))


def frame_keys(files: Iterable[Path]) -> set[str]:
    """Return the frame keys (see `role_and_key`) of these files."""
    return {role_and_key(file.stem)[1] for file in files}


def number_in(stem: str) -> Decimal | None:
    """Return the last number in a name, which is the frame's number or time, or None."""
    numbers = re.findall(_NUMBER, stem)
    return Decimal(numbers[-1]) if numbers else None


def name_pattern(name: str) -> str:
    """Return a name in lower case with # for each number, which is the same throughout a series."""
    return re.sub(_NUMBER, "#", name.lower())


def series_of(files: Iterable[Path]) -> list[list[Path]]:
    """Group files into series whose names differ only in their numbers."""
    series: dict[str, list[Path]] = {}
    for file in files:
        series.setdefault(name_pattern(file.name), []).append(file)
    return list(series.values())
