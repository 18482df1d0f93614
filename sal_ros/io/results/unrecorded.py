"""Infers which files are ours in the folders of version 0.1.0, which kept no record of them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import PIL.Image

from sal_ros.io.results import files as names
from sal_ros.io.results.files import earlier_run, read_all_entries, read_frame_lines

_PAGE_MARK = f'<meta name="generator" content="{names.GENERATOR}">'.encode()
_MESH_HEAD = b"ply\nformat binary_little_endian 1.0\ncomment Created by Open3D\n"
_PLOT_SIZE = (960, 600)


def result_files(folder: Path) -> Iterator[str]:
    """Yield the files that a result itself lists, and plots or meshes that look like 0.1.0's."""
    if not (run := earlier_run(folder)):
        return
    yield from (names.RUN, names.CANDIDATES, names.FRAMES)
    yield from (line["labels"] for line in read_frame_lines(folder) if line.get("labels"))
    if _is_our_page(folder / names.REPORT):
        yield names.REPORT
    if run.get("has_map"):  # This is a later version's result, copied without its record.
        yield from _map_files(folder)
    if run.get("video"):
        yield names.VIDEO
    if run.get("proposals"):
        yield names.PROPOSALS
        if _is_plot(folder / names.PLOT):
            yield names.PLOT
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):
        for entry in read_all_entries(folder):
            yield from names.files_of_candidate(entry)
            mesh = f"candidates/{entry['id']}/{names.MESH}"
            if _head(folder / mesh).startswith(_MESH_HEAD):
                yield mesh


def index_files(folder: Path) -> list[str]:
    """Return the name of a batch's index page in a list, if sal_ros wrote that page."""
    return [names.INDEX] if _is_our_page(folder / names.INDEX) else []


def _map_files(folder: Path) -> list[str]:
    if (folder / names.MAP).exists():
        return [names.MAP, *names.MAP_LOGS]
    parts = folder.glob(f"{names.OLD_MAP_FOLDER}/{'[0-9a-f]' * 32}.npz")
    return [names.OLD_MAP, *(f"{names.OLD_MAP_FOLDER}/{part.name}" for part in parts)]


def _is_our_page(path: Path) -> bool:
    return _PAGE_MARK in _head(path)


def _is_plot(path: Path) -> bool:
    with contextlib.suppress(OSError), PIL.Image.open(path) as image:
        return image.size == _PLOT_SIZE and "Matplotlib" in image.info.get("Software", "")
    return False


def _head(path: Path) -> bytes:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(256)
    return b""
