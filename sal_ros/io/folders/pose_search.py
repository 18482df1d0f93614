"""Finds the camera's poses among a folder's files, and gives each frame its own."""

import dataclasses
import functools
import itertools
import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from sal_ros.errors import InputError
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import (
    folders_in,
    images_in,
    number_in,
    role_and_key,
    visible_entries,
    words_of,
)
from sal_ros.io.folders.stamps import seconds_in_name, stamp_of
from sal_ros.io.geometry.pose_files import POSE_SUFFIXES, PoseEntry, read_pose, read_poses
from sal_ros.io.geometry.poses import Trajectory

# Other names, such as FoundationPose's annotated_poses, are as likely to mean an object's poses.
_LIST = re.compile(
    r"(?!.*(obj|_in_cam|_to_cam))"
    r"((.+[-_ ])?cam(era)?[-_ ]?|gt[-_ ]?)?(poses?|traj(ectory)?|ground_?truth|odom(etry)?)"
    r"([-_ ]?(list|gt|tum|kitti|c2w|w_c))?|c2w|cam(era)?_?(2|to)_?world"
)
_SUGGESTIVE = re.compile("pose|traj|extrinsic|odom|transforms|ground_?truth.txt|freiburg|w2c|2cam")
SPARE_POSES = 2  # poses that a recorder may write after its last image
_NO_POSES_REMEDY = "or use --no-poses to have the motion estimated."


def with_poses(layout: Layout, folder: Path, path: Path | None, columns: str = "") -> Layout:
    """Return the layout with poses, if the folder has any.

    Files with one pose for each frame come first, then the list at `path`, then any list in the
    folder. `columns` is the heading of a list that has none.
    """
    own = _files_per_frame(folder)
    found = [own.get(role_and_key(files.name)[1]) for files in layout.files]
    if first := next(filter(None, found), None):
        frames = [
            files._replace(pose=functools.partial(read_pose, file) if file else None)
            for files, file in zip(layout.files, found, strict=True)
        ]
        origin = f"{first.relative_to(folder)} and its like"
        return dataclasses.replace(layout, files=frames, pose_origin=origin)
    if path := path or _list_in(folder):
        try:
            entries = read_poses(path, columns)
        except InputError as error:
            raise InputError(f"{error} To do without the file, use --no-poses.") from error
        frames = _assigned(entries, layout.files, path)
        return dataclasses.replace(layout, files=frames, pose_origin=path.name)
    return layout


def unread_poses(folder: Path) -> str:
    """Return a remark that names a file which may hold poses but is not read, or ""."""
    found = visible_entries(folder, lambda entry: bool(_SUGGESTIVE.search(entry.name.lower())))
    found += sorted(folder.glob("*/traj*"))  # Open3D's reconstruction leaves its poses there.
    remark = "is not read: the camera's would be matrices or quaternions in poses.txt"
    return f" ({found[0].relative_to(folder)} {remark})" if found else ""


def _files_per_frame(folder: Path) -> dict[str, Path]:
    files = [file for file in images_in(folder, POSE_SUFFIXES) if "pose" in file.stem.lower()]
    for entry in folders_in(folder):
        if _LIST.fullmatch(words_of(entry.name)):
            files += images_in(entry, POSE_SUFFIXES)
    return {key: file for file in files if (key := role_and_key(file.stem)[1])}


def _list_in(folder: Path) -> Path | None:
    found = [
        file for file in images_in(folder, POSE_SUFFIXES) if _LIST.fullmatch(words_of(file.stem))
    ]
    found = [file for file in found if file.name.lower() == "groundtruth.txt"] or found
    found = [file for file in found if "cam" in file.stem.lower()] or found
    if len(found) > 1:
        raise InputError(
            f"Both {found[0]} and {found[1].name} look like the camera's poses. Rename one, "
            + _NO_POSES_REMEDY
        )
    return found[0] if found else None


def _assigned(entries: list[PoseEntry], frames: list[FrameFiles], path: Path) -> list[FrameFiles]:
    """Give each frame its pose from a list, matching by time, else by name, else by order."""
    stamps = [stamp for entry in entries if (stamp := stamp_of(entry.label)) is not None]
    if 0 < len(stamps) < len(entries):
        odd = next(entry.label for entry in entries if stamp_of(entry.label) is None)
        raise InputError(f"{path} has {odd!r} among its times or frame numbers. Correct it.")
    are_counters = all(entry.label.isdecimal() and len(entry.label) < 10 for entry in entries)
    are_times = len(stamps) == len(entries) and not are_counters
    times = [seconds_in_name(f.color) if f.stamp_ns is None else f.stamp_ns for f in frames]
    if are_times and None not in times:
        return _by_time(dict(zip(stamps, entries, strict=True)), frames, times, path)

    places = _places_by_name(entries, frames) or _places_by_order(
        len(entries), frames, path, are_times
    )
    frames = [
        files._replace(pose=None if place is None else functools.partial(_pose_of, entries[place]))
        for files, place in zip(frames, places, strict=True)
    ]
    # Whole seconds are more likely frame numbers that were saved as floats.
    is_clock = are_times and any(stamp % 10**9 for stamp in stamps) and None not in places
    if is_clock and all(early < late for early, late in itertools.pairwise(stamps)):
        return [f._replace(stamp_ns=stamps[n or 0]) for f, n in zip(frames, places, strict=True)]
    return frames


def _pose_of(entry: PoseEntry) -> np.ndarray | None:
    return entry.pose


def _by_time(
    entries: dict[int, PoseEntry], frames: list[FrameFiles], times: list[int | None], path: Path
) -> list[FrameFiles]:
    trajectory, stamps = Trajectory(), [time or 0 for time in times]
    for stamp, entry in sorted(entries.items()):
        if (pose := entry.pose) is not None:
            trajectory.add(stamp, [*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()])
    if all(trajectory.at(stamp) is None for stamp in stamps):
        raise InputError(
            f"{path} has no pose at the time of any image: its first is "
            f"{(min(entries) - stamps[0]) / 1e9:+.3f} s from theirs. Put both on one clock, "
            + _NO_POSES_REMEDY
        )
    return [
        files._replace(pose=functools.partial(trajectory.at, stamp))
        for files, stamp in zip(frames, stamps, strict=True)
    ]


def _places_by_name(entries: list[PoseEntry], frames: list[FrameFiles]) -> list[int | None]:
    """Return each frame's index in `entries`, or [] unless these have frame names or numbers."""
    names = [entry.frame or entry.label for entry in entries]
    labels = {number_in(name): place for place, name in enumerate(names) if name}
    numbers = [number_in(files.name) for files in frames]
    places = [labels.get(number) for number in numbers]
    named = {*places} - {None}
    if len(named) < len(places) - places.count(None):
        return []
    # One side counts from 1, the other from 0.
    is_shifted = len(entries) == len(frames) and None in places
    if all(entry.frame for entry in entries):
        # Ids have gaps, and need not be the same in both; RTAB-Map's begin at 1.
        is_shifted &= 0 in [*labels, *numbers]
        return places if len(named) > min(len(entries), len(frames)) / 2 and not is_shifted else []
    return places if len(named) > len(entries) / 2 and not is_shifted else []


def _places_by_order(
    count: int, frames: list[FrameFiles], path: Path, are_times: bool
) -> list[int | None]:
    """Return each frame's index in a list of `count` poses, by its position or its number.

    If frames were taken out, the numbers of the others still give their rows. But stamped poses
    that go on well past the last frame's number may have a rate of their own, and are refused.
    """
    numbers = [int(number_in(files.name) or 0) for files in frames]
    if count == len(frames):
        return list(range(count))
    if min(numbers) > 0 and max(numbers) == count:
        return [number - 1 for number in numbers]
    step = (max(numbers) - min(numbers)) / max(len(frames) - 1, 1)
    has_own_rate = are_times and count > max(numbers) + step + SPARE_POSES
    if max(numbers) < count and len({*numbers}) == len(frames) and not has_own_rate:
        return list(numbers)
    raise InputError(
        f"{path} has {count} poses for {len(frames)} frames, the last being {frames[-1].name}. "
        f"Give one for each, name the images by the poses' times, {_NO_POSES_REMEDY}"
    )
