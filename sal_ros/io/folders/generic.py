"""Colour, depth and label images in folders of their own, or side by side."""

import re
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.folders.file_source import FrameFiles, Layout
from sal_ros.io.folders.listing import (
    images_in,
    natural_order,
    role_and_key,
    role_of_folder,
    visible_entries,
)
from sal_ros.io.folders.stamps import pair_by_time, stamp_in_name


def single_image_layout(file: Path) -> Layout:
    return Layout("one image", [FrameFiles(file)])


def generic_layout(folder: Path) -> Layout | None:
    colors, depths = files_of_role(folder, "color"), files_of_role(folder, "depth")
    if not colors:
        return None
    by_time = [
        {stamp: file for file in files if (stamp := stamp_in_name(file))}
        for files in (colors, depths)
    ]
    if len(by_time[0]) > len(colors) / 2 and bool(by_time[1]) == bool(depths):
        frames = pair_by_time(*by_time)
    elif depths:
        frames = _pair_by_name(colors, depths)
    else:
        frames = [FrameFiles(file) for file in colors]
    if not frames or (depths and not any(files.depth for files in frames)):
        raise InputError(
            f"In {folder}, no depth image (such as {depths[0].name}) belongs to a colour image "
            f"(such as {colors[0].name}). Give both the same name, number or time stamp."
        )
    unused = sorted(set(colors) - {files.color for files in frames})
    facts = (
        {"left out": f"{len(unused)} image(s) without depth, such as {unused[0].name}"}
        if unused
        else {}
    )
    return Layout("folder of images", frames, facts=facts)


def files_of_role(folder: Path, role: str) -> list[Path]:
    """From the role's sub-folder if there is one; otherwise from beside the colour images."""
    home = _sub_folder(folder, role)
    if home and role != "color":
        return images_in(home)
    named = {
        image: role_and_key(image.stem)
        for image in images_in(_sub_folder(folder, "color") or folder)
    }
    tagged = [image for image, (its_role, _) in named.items() if its_role == role]
    if tagged or role != "color":
        return tagged
    # A photo called "gas mask", with no "gas" beside it, is still a photo.
    plain = {key for its_role, key in named.values() if its_role is None}
    return [
        image
        for image, (its_role, key) in named.items()
        if its_role is None or (its_role == "label" and plain and key not in plain)
    ]


def by_key(files: list[Path]) -> dict[str, Path]:
    keyed: dict[str, Path] = {}
    for file in files:
        twin = keyed.setdefault(role_and_key(file.stem)[1], file)
        if twin != file:
            raise InputError(f"{twin} and {file.name} name the same frame. Remove one.")
    return keyed


def _sub_folder(folder: Path, role: str) -> Path | None:
    found = [
        entry
        for entry in visible_entries(folder)
        if role_of_folder(entry.name) == role and entry.is_dir() and images_in(entry)
    ]
    found = [
        entry for entry in found if re.search("aligned|registered", entry.name.lower())
    ] or found
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1].name} look like {role} images. Rename one."
        )
    return found[0] if found else None


def _pair_by_name(colors: list[Path], depths: list[Path]) -> list[FrameFiles]:
    """A colour image that is named unlike any depth image is a stray, not a frame without depth."""
    depth_of = by_key(depths)
    patterns = {_pattern(key) for key in depth_of}
    named_alike = [file for file in colors if _pattern(role_and_key(file.stem)[1]) in patterns]
    color_of = by_key(named_alike)
    return [
        FrameFiles(color_of[key], depth_of.get(key)) for key in sorted(color_of, key=natural_order)
    ]


def _pattern(key: str) -> str:
    return re.sub("[0-9]+", "#", key)
