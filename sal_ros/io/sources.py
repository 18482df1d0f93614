"""Works out what kind of recording a path is, and opens it."""

import os
from collections.abc import Iterator
from pathlib import Path

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.io.folders.datasets import Dataset, recognise
from sal_ros.io.folders.depth_files import refuse_unused_depth
from sal_ros.io.folders.file_source import FileSource
from sal_ros.io.folders.generic import COVER_IMAGES
from sal_ros.io.folders.layout import FrameFiles, Layout
from sal_ros.io.folders.listing import role_of_folder, visible_entries
from sal_ros.io.folders.record3d import R3D_SUFFIX, record3d_archive
from sal_ros.io.images import IMAGE_SUFFIXES
from sal_ros.io.source import ReadOptions, Source
from sal_ros.io.video import VIDEO_SUFFIXES, VideoSource
from sal_ros.runtime.progress import activity

ROS2_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_SUFFIXES = (".bag", ".bag.active")
SEARCH_DEPTH = 4  # levels of folders that are searched for sequences


class SeveralSequencesError(InputError):
    """The given folder is no sequence itself, but contains the sequences that the message lists."""

    def __init__(self, folder: Path, sequences: list[Path]) -> None:
        listing = "".join(f"\n  {sequence}" for sequence in sequences)
        super().__init__(f"{folder} is not a sequence itself. Give one or more of these:{listing}")


@activity("Opening the recording")
def open_source(
    path: str | os.PathLike[str],
    config: Config | None = None,
    options: ReadOptions | None = None,
    one_camera: bool = False,
) -> Source:
    """Open a bag, folder, phone scan, video or image.

    With `one_camera`, a bag that has several cameras is refused unless the options choose one.
    """
    config, options = config or Config(), options or ReadOptions()
    try:
        return _open(Path(path), config, options, one_camera)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path."
        ) from error


def _open(path: Path, config: Config, options: ReadOptions, one_camera: bool) -> Source:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if bag_files := _bag_files(path):
        # The nodes do without `rosbags`.
        from sal_ros.io.bags.several_cameras import open_cameras
        from sal_ros.io.bags.world_frame import open_camera

        return (open_camera if one_camera else open_cameras)(path, bag_files, config, options)
    if options.color_topic or options.depth_topic or options.info_topic:
        raise InputError(f"{path} is not a bag, so it has no topics. Leave out the topic options.")
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        source: Source = VideoSource(path, config, options)
    else:
        source = FileSource(path, *_layout(path), config, options)
    if config.use_depth and not source.unit:
        refuse_unused_depth(path, source.frame_count or 0)
    return source


def _layout(path: Path) -> tuple[Dataset, Layout]:
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return Dataset("one image", ""), Layout([FrameFiles(path)])
    if path.is_file() and path.suffix.lower() == R3D_SUFFIX:
        return Dataset("Record3D", ""), record3d_archive(path)
    if path.is_file() and path.suffix.lower() == ".zip":
        raise InputError(f"{path} is an archive. Unpack it, and give the folder.")
    if not path.is_dir():
        raise InputError(
            f"{path} is no bag, video or image. Give one of those, or a folder of frames."
        )
    found = recognise(path)
    if found and (
        len(found[1].files) > COVER_IMAGES or found[1].has_depth or found[1].depth_problem
    ):
        return found
    if sequences := list(_sequences_below(path, SEARCH_DEPTH)):
        raise SeveralSequencesError(path, sequences)
    if not found:
        raise InputError(
            f"{path} holds no frames. Give a bag, a video, or a folder with color/NAME.png "
            "and depth/NAME.png."
        )
    return found


def _bag_files(path: Path) -> list[Path]:
    """Return the files of one bag in order, or none for a folder of unrelated bags."""
    if path.is_file():
        return [path] if path.name.lower().endswith(ROS2_SUFFIXES + ROS1_SUFFIXES) else []
    if not path.is_dir():
        return []
    files = [
        file
        for file in visible_entries(path)
        if file.is_file() and file.name.lower().endswith(ROS2_SUFFIXES)
    ]
    # The recorder leaves NAME beside NAME.zstd if it is stopped while compressing.
    files = [file for file in files if file.with_suffix("") not in files]
    recordings = {
        file.name.removesuffix(".zstd").rpartition(".")[0].rstrip("0123456789") for file in files
    }
    is_split = len(recordings) == 1 and recordings.pop().endswith("_")
    return files if len(files) == 1 or is_split or (path / "metadata.yaml").exists() else []


def _sequences_below(folder: Path, depth: int) -> Iterator[Path]:
    for entry in visible_entries(folder):
        if entry.is_file():
            if _bag_files(entry) or entry.suffix.lower() in {*VIDEO_SUFFIXES, R3D_SUFFIX}:
                yield entry
        elif entry.is_dir() and role_of_folder(entry.name) in (None, "color"):
            try:
                is_sequence = bool(_bag_files(entry) or recognise(entry))
            except InputError:
                is_sequence = True  # Opening the sequence will report what is wrong.
            if is_sequence and not role_of_folder(entry.name):
                yield entry
            elif depth > 1:
                yield from _sequences_below(entry, depth - 1)
