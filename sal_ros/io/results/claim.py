"""Locks a result folder, and replaces its result without ever losing both the old and the new.

A result that replaces another is written to a hidden folder. One rename then declares it ready, and
its files are moved into place. If the program is killed before that rename, the earlier result is
untouched; if after it, whoever next locks the folder finishes the move.
"""

import contextlib
import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.results import unrecorded
from sal_ros.io.results.files import (
    CANDIDATES,
    FOLDERS,
    FRAMES,
    MAP,
    MAP_LOGS,
    MESH,
    PLOT,
    REPORT,
    RUN,
)
from sal_ros.io.results.locks import locked
from sal_ros.io.results.ownership import (
    STATE,
    OwnedFiles,
    not_ours,
    remove_partial_files,
    writing_to,
)
from sal_ros.runtime.progress import activity

EMBEDDINGS = f"{STATE}/embeddings.npz"  # If it is deleted, the views are embedded again.
_STAGED = f"{STATE}/staged"
_READY = f"{STATE}/ready"


def files_of_result(folder: Path) -> OwnedFiles:
    """Return the record of the files that belong to the result in a folder."""
    return OwnedFiles(folder, "result", unrecorded.result_files)


@contextlib.contextmanager
def writing_result(folder: Path) -> Iterator[None]:
    """Lock a folder exclusively, and clean up or finish what a killed run has left in it."""
    with locked(folder):
        with writing_to(folder):
            remove_partial_files(folder)
            shutil.rmtree(folder / _STAGED, ignore_errors=True)
            _move_into_place(folder)
        yield


@contextlib.contextmanager
def reading_result(folder: Path, untouched: bool = False) -> Iterator[None]:
    """Hold a shared lock on a result folder, so that no run changes it meanwhile.

    If `untouched` is set, no lock file is made, so only a run that has already begun is noticed.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is no result folder. Give the --out folder of 'sal-ros run'.")
    if (folder / _READY).exists():
        with writing_result(folder):
            pass
    with locked(folder, shared=True, untouched=untouched):
        yield


@activity("Checking the result folder")
def check_output(
    folder: Path, overwrite: bool, extra_names: Collection[str], inputs: Iterable[Path]
) -> None:
    """Raise an error before a run if writing its result would harm any existing file.

    `extra_names` are further files that the run will write, and `inputs` are the real paths of the
    files that it reads.
    """
    earlier = files_of_result(folder)
    present = earlier.present()
    if present and not overwrite:
        raise InputError(
            f"{folder} holds an earlier result. Choose another folder, or add --overwrite."
        )
    real_folder = folder.resolve()
    replaced_files = {real_folder / name for name in present}
    if replaced_files and (
        needed := next((file for file in inputs if file in replaced_files), None)
    ):
        raise InputError(
            f"The input {needed} is part of the result that would be replaced. "
            "Choose another folder."
        )
    for name in FOLDERS:
        path = folder / name
        if path.is_symlink() or path.is_file() or (not present and any(path.glob("*"))):
            raise InputError(
                f"{path} exists and is not part of a sal_ros result. Choose another folder."
            )
    # A changed plot or mesh can stay, since a run writes none.
    rewritten = [name for name in present if Path(name).name not in (PLOT, MESH)]
    written = [RUN, CANDIDATES, MAP, *MAP_LOGS, FRAMES, REPORT, *extra_names]
    for name in dict.fromkeys([*written, *rewritten]):
        earlier.check(name)


@contextlib.contextmanager
def new_result(folder: Path) -> Iterator[Path]:
    """Yield the folder in which to write a new result.

    An earlier result is replaced only if the block ends without an error or `set_aside`.
    """
    if not files_of_result(folder).present():
        with writing_to(folder):
            files_of_result(folder).record.unlink(missing_ok=True)
        yield folder
        return
    staged = folder / _STAGED
    try:
        yield staged
        if not staged.exists():
            return
        with writing_to(folder):
            earlier = files_of_result(folder)
            for name in files_of_result(staged).present():
                earlier.check(name, None if name in earlier else (staged / name).read_bytes())
            earlier.keep_record()
            staged.rename(folder / _READY)
            _move_into_place(folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def set_aside(folder: Path) -> Path:
    """Move the result of a `new_result` block to a new sub-folder, and keep the earlier one."""
    places = (folder / f"unfinished_{number}" for number in itertools.count(1))
    with writing_to(folder):
        return (folder / _STAGED).rename(next(p for p in places if not os.path.lexists(p)))


@activity("Removing the earlier result")
def remove_result(files: OwnedFiles) -> None:
    """Delete a result's files, `run.json` first, so that a remainder never passes for a result."""
    for name in [RUN, *files]:
        files.remove(name)
    (files.folder / EMBEDDINGS).unlink(missing_ok=True)
    files.record.unlink(missing_ok=True)


def _move_into_place(folder: Path) -> None:
    """Move a ready result into the folder. Every step can be repeated after a crash.

    The new ownership record replaces the earlier one once the earlier files are gone.
    """
    ready = folder / _READY
    if not ready.exists():
        return
    if (record := OwnedFiles(ready, "result").record).exists():
        earlier = files_of_result(folder)
        remove_result(earlier)
        record.replace(earlier.record)
    files = files_of_result(folder)
    names = [name for name in files if (ready / name).exists()]
    for name in sorted(names, key=lambda name: name == RUN):
        if os.path.lexists(folder / name) and not files.owns(name):
            raise not_ours(folder / name)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (ready / name).replace(folder / name)
    with contextlib.suppress(FileNotFoundError):
        (ready / EMBEDDINGS).replace(folder / EMBEDDINGS)
    shutil.rmtree(ready)
