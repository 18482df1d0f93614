"""The names that people give to colour, depth and label files and to their folders."""

import re
from pathlib import Path

from sal_ros.io.images import IMAGE_SUFFIXES

_FOLDER_WORDS = {
    "label": r"labels?|masks?|gt|ground_?truth|annotations?|seg|segmentations?|instances?",
    "depth": r"depths?|depth_?maps?",
    "color": r"colou?rs?|rgbs?|images?|imgs?|frames|jpegimages",
}
# "Image" and "frame" tell nothing in a file's name: depth files are called that too.
_FILE_WORDS = {**_FOLDER_WORDS, "color": r"colou?r|rgb"}


def visible_entries(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return sorted(entries, key=lambda entry: natural_order(entry.name))


def images_in(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if entry.suffix.lower() in IMAGE_SUFFIXES]


def find_file(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    return next((entry for entry in folder.iterdir() if entry.name.lower() == name), None)


def natural_order(name: str) -> list[str | int]:
    """Puts frame 9 before frame 10."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def role_of_folder(name: str) -> str | None:
    """Such as "depth" for `Depth`, `depth_images` or `aligned_depth_to_color`."""
    fillers = r"aligned|registered|raw|rect|to|images?|imgs?|frames|maps?|png|jpe?g|colou?r|rgb"
    for role, words in _FOLDER_WORDS.items():
        if re.fullmatch(rf"(({fillers})[-_ ]?)*({words})([-_ ]?({fillers}))*", name.lower()):
            return role
    return None


def role_and_key(stem: str) -> tuple[str | None, str]:
    """A file's role, if its name tells, and what it has in common with its frame's other files."""
    role, rest = None, stem.lower()
    for candidate, words in _FILE_WORDS.items():
        rest, count = re.subn(rf"(?<![a-z])({words})(?![a-z])", " ", rest)
        role = role or (candidate if count else None)
    parts = re.findall(r"[0-9]+|[^\W\d_]+", rest)
    telling = [part for part in parts if part not in ("image", "img", "frame")]
    return role, " ".join(str(int(part)) if part.isdecimal() else part for part in telling)
