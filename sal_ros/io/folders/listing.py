"""The names that people give to colour, depth and label files and to their folders."""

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
_UNTELLING = {
    *("image", "img", "frame", "map", "pose", "intrinsic", "intrinsics", "cam", "camera"),
    *("c", "d", "dep", "dpt"),
}
_NUMBER = r"(?<![0-9]\.)(?<![0-9])[0-9]+\.[0-9]+(?!\.?[0-9])|[0-9]+"  # 12.05, but not 2024.1.5


def visible_entries(folder: Path, is_wanted: Callable[[Path], bool] = bool) -> list[Path]:
    shown = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return in_natural_order(entry for entry in shown if is_wanted(entry) and not is_output(entry))


def folders_in(folder: Path) -> list[Path]:
    return visible_entries(folder, Path.is_dir)


def is_output(entry: Path) -> bool:
    """A folder that one of our commands made within its own input."""
    return entry.suffix.lower() not in IMAGE_SUFFIXES and os.path.exists(entry / OUTPUT_MARK)


def images_in(folder: Path, suffixes: set[str] = IMAGE_SUFFIXES) -> list[Path]:
    return visible_entries(folder, lambda entry: entry.suffix.lower() in suffixes)


def find_file(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    return next((entry for entry in folder.iterdir() if entry.name.lower() == name), None)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Puts 9 before 10, and 12.05 before 12.1; but 1.9 before 1.10 if there is a 1.1 too."""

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
    """In lower case, with `DepthImage` as two words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def role_of_folder(name: str) -> str | None:
    """Such as "depth" for `Depth`, `depth_images` or `aligned_depth_to_color`."""
    fillers = r"aligned|registered|raw|rect|to|images?|imgs?|frames|maps?|png|jpe?g|colou?r|rgb"
    for role, words in _FOLDER_WORDS.items():
        if re.fullmatch(rf"(({fillers})[-_ ]?)*({words})([-_ ]?({fillers}))*", name.lower()):
            return role
    return None


def role_and_key(stem: str) -> tuple[str | None, str]:
    """A file's role, if its name tells, and what it has in common with its frame's other files."""
    role, rest = None, words_of(stem)
    for candidate, words in _FILE_WORDS.items():
        rest, count = re.subn(rf"(?<![a-z])({words})(image|img)?(?![a-z])", " ", rest)
        role = role or (candidate if count else None)
    parts = [part for part in re.findall(rf"{_NUMBER}|[^\W\d_]+", rest) if part not in _UNTELLING]
    return role, re.sub(r"(?<=[^\W\d]) (?=[^\W\d])|(?<![\d.])0+(?=\d)", "", " ".join(parts))


def frame_keys(files: Iterable[Path]) -> set[str]:
    return {role_and_key(file.stem)[1] for file in files}


def number_in(stem: str) -> Decimal | None:
    """The last one, which counts the frames or tells their time."""
    numbers = re.findall(_NUMBER, stem)
    return Decimal(numbers[-1]) if numbers else None


def name_pattern(name: str) -> str:
    """What the names of one series have in common."""
    return re.sub(_NUMBER, "#", name.lower())


def series_of(files: Iterable[Path]) -> list[list[Path]]:
    """The files grouped by the pattern of their names."""
    series: dict[str, list[Path]] = {}
    for file in files:
        series.setdefault(name_pattern(file.name), []).append(file)
    return list(series.values())
