"""Reads TUM RGB-D's lists of stamped colour and depth files."""

from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.folders.depth_files import find_depth
from sal_ros.io.folders.generic import left_out
from sal_ros.io.folders.layout import Layout
from sal_ros.io.folders.listing import find_file, role_and_key
from sal_ros.io.folders.stamps import pair_by_time, seconds_in_name, stamp_in_name, stamp_of
from sal_ros.io.text_files import read_rows


def listed_layout(folder: Path) -> Layout:
    """Read the frames of a folder with `rgb.txt`, pairing colour and depth by their stamps."""
    color_list, depth_list = find_file(folder, "rgb.txt"), find_file(folder, "depth.txt")
    assert color_list
    colors = read_list(color_list)
    depths = read_list(depth_list) if depth_list else _unlisted_depth(folder, colors)
    frames = pair_by_time(colors, depths)
    if not frames:
        offset = (min(depths) - min(colors)) / 1e9
        raise InputError(
            f"No depth image's stamp is near one in {color_list}; the first ones are "
            f"{offset:+.3f} s apart. Put both on one clock."
        )
    used = [files.color for files in frames]
    return Layout(frames, warnings=left_out([*colors.values()], used, "without depth"))


def read_list(path: Path) -> dict[int, Path]:
    """Return the files that a list such as `rgb.txt` names, by their stamps in ns."""
    files = {}
    for row in read_rows(path):
        if len(row.fields) != 2 or (stamp := stamp_of(row.fields[0])) is None:
            raise row.error("is not a time in seconds and a file name")
        files[stamp] = path.parent / row.fields[1].replace("\\", "/")
    if not files:
        raise InputError(f"{path} lists no images. Each line needs a time stamp and a file name.")
    return files


def _unlisted_depth(folder: Path, colors: dict[int, Path]) -> dict[int, Path]:
    """Find depth files, and stamp each as the colour image of its name is, or by its own name."""
    stamps = {role_and_key(file.stem)[1]: stamp for stamp, file in colors.items()}
    home = next(iter(colors.values())).parent
    stamped = {
        file: stamps.get(role_and_key(file.stem)[1], stamp_in_name(file) or seconds_in_name(file))
        for file in find_depth(folder, home if home.is_dir() else folder)
    }
    return {stamp: file for file, stamp in stamped.items() if stamp is not None}
