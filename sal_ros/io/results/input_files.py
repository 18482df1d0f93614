"""Notices when a run's input files change, and keeps output from being mistaken for input."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.folders.datasets import DATASETS
from sal_ros.io.folders.listing import OUTPUT_MARK, is_output, role_of_folder, visible_entries
from sal_ros.io.results.claim import files_of_result
from sal_ros.io.results.files import INDEX, earlier_run


def files_below(inputs: Iterable[Path]) -> Iterator[Path]:
    """Yield the inputs' real file paths in a fixed order, without hidden files and results."""
    visited: set[Path] = set()
    for path in inputs:
        real = Path(os.path.realpath(path))
        # A bag's folder may hold its own result.
        own = {Path(name).parts[0] for name in files_of_result(real)} if real.is_dir() else set()
        yield from _walk(real, visited, own)


def fingerprint(inputs: Iterable[Path]) -> str:
    """Return a digest of the inputs' names, sizes and modification times, without reading them."""
    running = hashlib.sha256()
    for file, status in _statuses(inputs):
        running.update(repr((str(file), status.st_size, status.st_mtime_ns)).encode())
    return running.hexdigest()


def has_changed_since(inputs: Iterable[Path], moment_ns: int) -> bool:
    """Return whether any input file's status has changed after a Unix time in ns."""
    return any(status.st_ctime_ns > moment_ns for _, status in _statuses(inputs))


def check_apart(out: Path, folder: Path, with_parent: bool = True) -> None:
    """Refuse an output folder whose files would be read as part of the input `folder`."""
    real = Path(os.path.realpath(out))
    for dataset in _datasets(folder)[: 2 if with_parent else 1]:
        # A bag reads only its own files.
        if real.is_relative_to(dataset) and not (dataset / "metadata.yaml").exists():
            parts = real.relative_to(dataset).parts
            if not parts or role_of_folder(parts[0]):
                raise InputError(
                    f"What is written to {out} would be read as part of the input {dataset}. "
                    "Choose another folder."
                )


def mark_if_within(out: Path, folders: Iterable[Path]) -> None:
    """Mark an empty output folder inside an input, so that readers skip it. Call before writing."""
    real = Path(os.path.realpath(out))
    is_within = any(dataset in real.parents for folder in folders for dataset in _datasets(folder))
    if is_within and not visible_entries(out):
        (out / OUTPUT_MARK).parent.mkdir(exist_ok=True)
        (out / OUTPUT_MARK).touch()


def _datasets(folder: Path) -> list[Path]:
    """Return a folder's real path, and also its parent's if it is named like `color`."""
    if not folder.is_dir():
        return []
    real = folder.resolve()
    return [real, real.parent] if role_of_folder(real.name) else [real]


def _walk(path: Path, visited: set[Path], left_out: set[str]) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
    elif path not in visited:
        visited.add(path)
        with contextlib.suppress(PermissionError):  # A reader cannot enter the folder either.
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                real = Path(os.path.realpath(entry) if entry.is_symlink() else entry)
                is_result = entry.is_dir() and (is_output(real) or earlier_run(real))
                if not (
                    entry.name.startswith(".") or entry.name in (INDEX, *left_out) or is_result
                ):
                    yield from _walk(real, visited, set())


def _sidecars(folder: Path) -> list[Path]:
    """Return the calibration and pose files that some datasets keep outside a sequence's folder."""
    patterns = {name for each in DATASETS for name in (each.calibration_file, each.pose_file)}
    return sorted(file for name in patterns if name for file in folder.glob(name.format("*")))


def _statuses(inputs: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    paths = list(inputs)
    for file in files_below([*paths, *(file for path in paths for file in _sidecars(path))]):
        with contextlib.suppress(OSError):  # A broken link is the reader's to report.
            yield file, file.stat()
