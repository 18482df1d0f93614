"""Finds the intrinsics and the depth unit among a folder's files."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.folders.depth_files import says_registered
from sal_ros.io.folders.layout import DepthCamera, Layout
from sal_ros.io.folders.listing import (
    folders_in,
    images_in,
    role_and_key,
    visible_entries,
    words_of,
)
from sal_ros.io.geometry.calibration import Calibration
from sal_ros.io.geometry.calibration_files import (
    READERS,
    read_calibration,
    read_depth_calibration,
    read_depth_scale,
)
from sal_ros.io.geometry.depth_unit import DepthUnit

MOST_FILES_TRIED = 20
_NAME = re.compile(r"camera|calib|intrinsic|(?<![a-z])(cam|k|ost)(?![a-z])")
_OTHER_NAME = re.compile(r"extrinsic|pose|traj|scene_camera|(?<![a-z])(ir|infra)(?![a-z])")
_LENS_NAME = re.compile(r"(?<![a-z])dist(ortion|coeffs?)?(?![a-z])|^d$")
_FOLDER = re.compile(r"(.*[-_ ])?(calib(ration)?s?|intrinsics?|camera(_?info)?)")


def with_calibration(layout: Layout, folder: Path, elsewhere: list[Path]) -> Layout:
    """Return the layout with the intrinsics that the folder's files state, if any do.

    `elsewhere` lists calibration files outside the folder, which are used if no file inside is
    named as a calibration.
    """
    keys = [role_and_key(files.name)[1] for files in layout.files]
    files = _candidates(folder)
    own = {role_and_key(file.stem)[1]: file for file in files}
    if all(keys) and {*keys} <= own.keys() and _is_named(own[keys[0]], folder):
        frames = [
            frame._replace(calibration=read_calibration(own[key]))
            for frame, key in zip(layout.files, keys, strict=True)
        ]
        origin = f"each frame's, as in {own[keys[0]].relative_to(folder)}"
        return dataclasses.replace(
            layout, files=frames, calibration=frames[0].calibration, calibration_origin=origin
        )
    of_depth = [file for file in files if "depth" in file.stem.lower()]
    of_color = [file for file in files if "depth" not in file.stem.lower()]
    lenses = [file for file in of_color if _LENS_NAME.search(words_of(file.stem))]
    named = [file for file in of_color if _is_named(file, folder) and file not in lenses]
    depth = _readable(file for file in of_depth if not says_registered(file.stem))
    file = (
        _color_camera_file(named)
        or _color_camera_file(elsewhere)
        or _color_camera_file([*_readable(of_color)])
    )
    if not file:
        return layout
    calibration = read_calibration(file, lenses[0] if len(lenses) == 1 else None)
    layout = dataclasses.replace(layout, calibration=calibration, calibration_origin=file.name)
    if not depth and (its_own := read_depth_calibration(file)) and its_own != calibration:
        depth = {file: its_own}
    first = next((files.depth for files in layout.files if files.depth), None)
    if len(depth) != 1 or not first or says_registered(f"{first.parent.name}/{first.name}"):
        return layout
    ((file, calibration),) = depth.items()
    return dataclasses.replace(layout, depth_camera=DepthCamera(calibration, None, file.name))


def stated_unit(folder: Path, elsewhere: list[Path]) -> DepthUnit | None:
    """Return the depth unit that files in the folder or in `elsewhere` state, if any do."""
    units: dict[str, DepthUnit] = {}  # keyed by the unit's rounded length
    for file in _candidates(folder)[:MOST_FILES_TRIED] + elsewhere:
        with contextlib.suppress(InputError):
            if metres := read_depth_scale(file):
                units.setdefault(f"{metres:.4g}", DepthUnit(metres, file.name))
    if len(units) > 1:
        raise InputError(
            f"{folder} states the depth unit as {' and as '.join(map(str, units.values()))}. "
            "Choose with --depth-scale, in metres."
        )
    return next(iter(units.values()), None)


def unread_calibration(folder: Path) -> str:
    """Return a remark that names a file which looks like a calibration but was not used, or ""."""
    names = [each.name for each in visible_entries(folder) if _NAME.search(words_of(each.stem))]
    return f" ({names[0]} is not read as the colour camera's)" if names else ""


def _candidates(folder: Path) -> list[Path]:
    """Return the files that may hold a calibration, without the numbered ones beside each image."""
    homes = [home for home in folders_in(folder) if _FOLDER.fullmatch(home.name.lower())]
    files = [
        file
        for file in images_in(folder, {*READERS})
        if _NAME.search(words_of(file.stem)) or not re.search(r"\d", file.stem) or _is_yaml(file)
    ]
    files += [file for home in homes for file in images_in(home, {*READERS})]
    return [file for file in files if not _OTHER_NAME.search(words_of(file.stem))]


def _is_yaml(file: Path) -> bool:
    """Return whether a file is YAML, which RTAB-Map and ROS name after a camera's serial number."""
    return file.suffix.lower() in (".yaml", ".yml")


def _is_named(file: Path, folder: Path) -> bool:
    return file.parent != folder or _NAME.search(words_of(file.stem)) is not None


def _readable(files: Iterable[Path]) -> dict[Path, Calibration]:
    found = {}
    for file in itertools.islice(files, MOST_FILES_TRIED):
        with contextlib.suppress(InputError):
            found[file] = read_calibration(file)
    return found


def _color_camera_file(files: list[Path]) -> Path | None:
    files = [file for file in files if file.stem.lower() == "camera_info"] or files
    files = [file for file in files if role_and_key(file.stem)[0] == "color"] or files
    if not files:
        return None
    # If no file is readable, reading the first one again raises the error that says why.
    found = _readable(files) or {files[0]: read_calibration(files[0])}
    if len({calibration.camera for calibration in found.values()}) > 1:
        raise InputError(
            f"{files[0].parent} has different intrinsics in "
            f"{' and '.join(file.name for file in found)}. "
            "Choose the colour camera's with --intrinsics FILE."
        )
    return next(iter(found))
