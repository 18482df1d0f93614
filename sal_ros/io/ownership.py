"""Which files in an output folder are ours, so that nothing else is ever replaced or deleted."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from sal_ros.errors import InputError
from sal_ros.io.result_files import GENERATOR, earlier_run, read_frame_lines

PLOT = "evaluation.png"
# `run.json` comes last, so that a clean-up that is cut short can be done again.
FILES = (PLOT, "candidates.json", "proposals.jsonl", "report.html", "frames.jsonl", "run.json")
VIDEO = "overlay.mp4"
FOLDERS = ("labels", "candidates")
_CANDIDATE_FILE = re.compile(r"view_\d+(_mask)?\.png|(points|mesh)\.ply")


def check_output(folder: Path, overwrite: bool, with_video: bool = False) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the result.")
    earlier = earlier_run(folder)
    if earlier and not overwrite:
        raise InputError(
            f"{folder} holds an earlier result. Choose another folder, or add --overwrite."
        )
    ours = _names(earlier) + FOLDERS if earlier else ()
    for name in FILES + FOLDERS + (VIDEO,) * with_video:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} exists and is not part of a sal_ros result. "
                "Choose another folder."
            )


def check_page(path: Path) -> None:
    if (
        path.exists()
        and f'<meta name="generator" content="{GENERATOR}">'.encode() not in path.read_bytes()
    ):
        raise InputError(f"{path} exists and was not written by sal_ros. Choose another folder.")


def remove_earlier_run(folder: Path) -> None:
    earlier = earlier_run(folder)
    if not earlier:
        return
    for name in _label_files(folder):
        (folder / "labels" / name).unlink(missing_ok=True)
    for candidate in folder.glob("candidates/*"):
        if candidate.name.isdecimal() and not candidate.is_symlink():
            _remove_candidate_files(candidate)
    for name in FOLDERS:
        remove_if_empty(folder / name)
    for name in _names(earlier):
        (folder / name).unlink(missing_ok=True)


def _remove_candidate_files(folder: Path) -> None:
    for file in folder.glob("*"):
        if _CANDIDATE_FILE.fullmatch(file.name):
            file.unlink()
    remove_if_empty(folder)


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):  # It stays if the user has put something in.
        folder.rmdir()


def _names(run: dict[str, Any]) -> tuple[str, ...]:
    return (VIDEO, *FILES) if run.get("video") else FILES


def _label_files(folder: Path) -> list[str]:
    return [Path(line["labels"]).name for line in read_frame_lines(folder) if line.get("labels")]
