"""Keeps two runs out of one folder, with an operating system lock that ends with its process."""

import contextlib
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sal_ros.errors import InputError
from sal_ros.io.results.ownership import STATE, remove_if_empty, writing_to

ATTEMPTS = 10  # An attempt fails only if another holder releases the lock at that very moment.

logger = logging.getLogger(__name__)


class InUseError(InputError):
    """Another run holds the folder's lock."""


@contextlib.contextmanager
def locked(folder: Path, shared: bool = False, untouched: bool = False) -> Iterator[None]:
    """Lock a folder, exclusively or `shared` with other readers, or raise if it is in use.

    A missing folder is made, and removed again if nothing is put in. A shared lock that is
    `untouched` writes nothing, so it notices only a run that has already begun.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the result.")
    path = folder / STATE / "lock"
    is_writable = os.access(path.parent if path.parent.exists() else folder, os.W_OK)
    if shared and (untouched or not is_writable):
        with contextlib.ExitStack() as held:
            # Without a lock file, nobody holds the lock.
            with contextlib.suppress(FileNotFoundError):
                _lock(held.enter_context(path.open("rb")), folder, shared)
            yield
        return
    with writing_to(folder):
        new_folders = [each for each in path.parents[1:] if not each.exists()]
        file = _acquire(path, folder, shared)
    try:
        yield
    finally:
        with file, contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Only the last holder tidies up.
            if _is_at(file, path):
                path.unlink()
        for each in (path.parent, *new_folders):
            remove_if_empty(each)


def _acquire(path: Path, folder: Path, shared: bool) -> BinaryIO:
    for _ in range(ATTEMPTS):
        with contextlib.ExitStack() as on_failure, contextlib.suppress(FileNotFoundError):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = on_failure.enter_context(path.open("a+b"))  # NFS locks only what is writable.
            _lock(file, folder, shared)
            if _is_at(file, path):  # The last holder has not removed it meanwhile.
                on_failure.pop_all()
                return file
    raise InputError(f"Cannot make {folder}. Check the path.")


def _lock(file: BinaryIO, folder: Path, shared: bool) -> None:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise InUseError(
            f"{folder} is in use by another run. Wait for it to end, or choose another folder."
        ) from error
    except OSError as error:  # Some clusters' file systems have no locks.
        logger.warning("Cannot lock %s: %s. Start no second run on it.", folder, error.strerror)


def _is_at(file: BinaryIO, path: Path) -> bool:
    return os.path.samestat(os.fstat(file.fileno()), path.stat())
