"""Finds colour, depth and label images, whether in folders of their own or side by side."""

import re
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.folders.depth_files import (
    find_depth,
    is_depth_of,
    is_measured,
    is_named_depth,
    is_titled,
    says_registered,
)
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import (
    folders_in,
    frame_keys,
    images_in,
    in_natural_order,
    name_pattern,
    number_in,
    role_and_key,
    role_of_folder,
    series_of,
    words_of,
)
from sal_ros.io.folders.stamps import pair_by_time, seconds_in_name, stamp_in_name
from sal_ros.io.video import VIDEO_SUFFIXES, open_video

COVER_IMAGES = 3  # So few images beside videos or sequences are taken for covers, not for frames.
_HINTS_AT_COLOR = re.compile(r"(?<![a-z])(colou?r|rgb|left|cam|images?|photos?)(?![a-z])")
MISCOUNTED_FRAMES = 2  # the most by which a video's frames and depth images may differ in number


def generic_layout(folder: Path, counts_hidden: bool = False) -> Layout | None:
    """Find a folder's frames, or return None if it has none.

    Set `counts_hidden` if the depth images beside a video are known to be numbered from 0, and to
    include the frames that an edit list hides.
    """
    home = (
        _sub_folder(folder, "color")
        or _grey_folder(folder)
        or _folder_with_depth_sibling(folder)
        or folder
    )
    depths = find_depth(folder, home)
    colors = _colors_in(home, {*depths})
    if len(colors) <= COVER_IMAGES and len(colors) < len(depths) and (video := _video_in(folder)):
        return _pair_with_video(video, depths, counts_hidden)
    if not colors:
        return None
    layout = paired_layout(folder, colors, depths)
    if not depths and home != folder:
        outside = _colors_in(folder, set())
        if len(outside) > len(layout.files):
            layout.warnings.extend(left_out(outside, [], f"outside {home.name}/"))
    return layout


def paired_layout(folder: Path, colors: list[Path], depths: list[Path]) -> Layout:
    """Pair a folder's colour images with its depth images, by their names or their times."""
    frames = _paired(colors, depths)
    if not frames or (depths and not any(files.depth for files in frames)):
        problem = (
            f"In {folder}, no depth image (such as {depths[0].name}) belongs to a colour image "
            f"(such as {colors[0].name}). Give both the same name, number or time stamp; "
            "or use --no-depth."
        )
        return Layout(_paired(colors, []), depth_problem=problem)
    warnings = left_out(colors, [files.color for files in frames], "without depth")
    if frames[0].stamp_ns is None:  # Streams that are paired by time may differ in their rates.
        warnings += left_out(depths, [files.depth for files in frames], "of depth without colour")
    return Layout(frames, warnings=warnings)


def left_out(found: list[Path], used: list[Path] | list[Path | None], why: str) -> list[str]:
    """Return a warning about the found images that are not used, in a list, or an empty list."""
    unused = sorted({*found} - {*used})
    return [f"Left out: {len(unused)} image(s) {why}, such as {unused[0].name}."] if unused else []


def label_files(folder: Path) -> list[Path]:
    """Return the label images in their own sub-folder, or else those beside the colour images."""
    if home := _sub_folder(folder, "label"):
        return images_in(home)
    images = images_in(_sub_folder(folder, "color") or folder)
    return [image for image in images if role_and_key(image.stem)[0] == "label"]


def by_key(files: list[Path]) -> dict[str, Path]:
    """Index files by their frame keys (see `role_and_key`), and refuse two files with one key."""
    keyed: dict[str, Path] = {}
    for file in files:
        twin = keyed.setdefault(role_and_key(file.stem)[1], file)
        if twin != file:
            raise InputError(f"{twin} and {file.name} name the same frame. Remove one.")
    return keyed


def _sub_folder(folder: Path, role: str) -> Path | None:
    found = [
        entry
        for entry in folders_in(folder)
        if role_of_folder(entry.name) == role and images_in(entry)
    ]
    found = [entry for entry in found if says_registered(entry.name)] or found
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1].name} look like {role} images. Rename one."
        )
    return found[0] if found else None


def _grey_folder(folder: Path) -> Path | None:
    found = (entry for entry in folder.iterdir() if entry.name.lower() in ("gray", "grey"))
    return next((entry for entry in found if entry.is_dir()), None)


def _folder_with_depth_sibling(folder: Path) -> Path | None:
    """Return the one folder, such as `left` or `color_0`, with its depth in a sibling folder."""
    homes = [home for home in folders_in(folder) if role_of_folder(home.name) != "label"]
    depths = [home for home in homes if is_named_depth(home.name)]
    colors = [h for h in homes if h not in depths and _HINTS_AT_COLOR.search(words_of(h.name))]
    if len(colors) != 1 or _video_in(folder) or len(images_in(folder)) > COVER_IMAGES:
        return None
    keys = frame_keys(images_in(colors[0]))
    return colors[0] if any(is_depth_of(home, keys) for home in depths) else None


def _colors_in(home: Path, depths: set[Path]) -> list[Path]:
    named = {image: role_and_key(image.stem) for image in images_in(home) if image not in depths}
    # One photo named "red colour" must not exclude the others, and "gas mask" is not a label.
    tagged = [image for image, (role, _) in named.items() if role == "color"]
    if len(tagged) > COVER_IMAGES or frame_keys(tagged) & frame_keys(depths):
        return tagged
    plain = {key for role, key in named.values() if role in (None, "color")}
    images = [
        image
        for image, (role, key) in named.items()
        if role in (None, "color")
        or (plain and key not in plain and (role == "label" or is_titled(image)))
    ]
    measured = {image for series in series_of(images) if is_measured(series) for image in series}
    return [image for image in images if image not in measured] or images


def _video_in(folder: Path) -> Path | None:
    videos = images_in(folder, VIDEO_SUFFIXES)
    videos = [video for video in videos if role_and_key(video.stem)[0] in ("color", None)]
    videos = [video for video in videos if role_and_key(video.stem)[0]] or videos
    return videos[0] if len(videos) == 1 else None


def _paired(colors: list[Path], depths: list[Path]) -> list[FrameFiles]:
    by_time = [
        {stamp: file for file in files if (stamp := stamp_in_name(file))}
        for files in (colors, depths)
    ]
    if len(by_time[0]) > len(colors) / 2 and bool(by_time[1]) == bool(depths):
        return pair_by_time(*by_time)
    if not depths:
        return [FrameFiles(file) for file in colors]
    frames = _pair_by_name(colors, depths)
    by_time = [
        {stamp: file for file in files if (stamp := seconds_in_name(file)) is not None}
        for files in (colors, depths)
    ]
    is_simulated_time = all(by_time) and not any(files.depth for files in frames)
    return pair_by_time(*by_time) if is_simulated_time else frames


def _pair_by_name(colors: list[Path], depths: list[Path]) -> list[FrameFiles]:
    """Pair images by frame key, leaving out colour images that are named unlike any depth image."""
    depth_of = by_key(depths)
    patterns = set(map(name_pattern, depth_of))
    alike = [file for file in colors if name_pattern(role_and_key(file.stem)[1]) in patterns]
    key_of = {file: key for key, file in by_key(alike).items()}
    return [FrameFiles(file, depth_of.get(key_of[file])) for file in in_natural_order(alike)]


def _pair_with_video(path: Path, depths: list[Path], counts_hidden: bool) -> Layout:
    """Pair by the depth images' order if there is one for each frame, or else by their numbers."""
    shown, stored = (open_video(path, with_hidden=each).frame_count for each in (False, True))
    with_hidden = shown != stored and (counts_hidden or len(depths) == stored)
    count = stored if with_hidden else shown
    numbers = [int(number_in(file.stem) or 0) for file in depths]
    counts_from_one = numbers[0] == 1 or (numbers[0] > 1 and numbers[-1] == count)
    places = [number - (counts_from_one and not counts_hidden) for number in numbers]
    if len(depths) == count:
        places = list(range(count))
    if abs(max(places) + 1 - count) > MISCOUNTED_FRAMES or len({*places}) < len(depths):
        raise InputError(
            f"{path} has {count} frames, but the {len(depths)} depth images go from "
            f"{depths[0].name} to {depths[-1].name}. Give one for each frame, or run the video "
            "alone with --no-depth."
        )
    depth_at = dict(zip(places, depths, strict=True))
    frames = [FrameFiles(path, depth_at.get(n), video_index=n) for n in range(max(places) + 1)]
    return Layout(frames, has_hidden_frames=with_hidden)
