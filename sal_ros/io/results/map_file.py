"""Opens `map.sqlite` so that it survives a kill, and can be read while it is written.

The first checkpoint is written to a temporary file, so the map appears whole. Later ones go through
SQLite's write-ahead log, with which readers and the writer do not block each other. Closing removes
the log, so a finished map is one plain file.

While the file is open, nothing but SQLite may open it in the same process: closing any descriptor
of a file releases all of the process's POSIX locks on it.
"""

import contextlib
import errno
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from sal_ros.errors import InputError
from sal_ros.io.results.files import MAP, MAP_LOGS
from sal_ros.io.results.map_tables import Revisions, TableReader, TableUpdater, TableWriter
from sal_ros.io.results.ownership import OwnedFiles

PATIENCE = 2.0  # seconds for which the writer waits for a reader, and a reader for the writer
PAUSE = 0.02  # seconds between two attempts
READ_ATTEMPTS = 5  # An attempt fails only if the writer opens or closes the file meanwhile.
LOG_HEADER = 32  # bytes at the start of SQLite's log

T = TypeVar("T")


class _FileState(NamedTuple):
    size: int
    changed_ns: int


class MapFile:
    """The map file of a result that is being written. Any one thread at a time may use it."""

    def __init__(self, files: OwnedFiles) -> None:
        self._files, self._path = files, files.folder / MAP
        self._connection: sqlite3.Connection | None = None
        self._written: Revisions = {}

    def __del__(self) -> None:
        self._disconnect()

    def write(self, fill: Callable[[TableWriter], None]) -> None:
        """Write a checkpoint in one transaction. `fill` must sync every table."""
        with _explaining_errors(self._path):
            if not (self._written and self._path.exists()):  # The user may have removed it.
                self._create(fill)
                self._connected()
                return
            connection = self._connected()
            self._written = _transact(connection, self._written, fill)
            # Until the log is moved into the file and emptied, both still hold deleted rows.
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def update(self, change: Callable[[TableUpdater], None]) -> None:
        """Change some rows of a finished result's map in one transaction, and close it."""
        try:
            with _explaining_errors(self._path), self._connected() as connection:
                connection.execute("BEGIN IMMEDIATE")
                change(tables := TableUpdater(connection, self._files.folder))
                tables.finish()
        finally:
            self.close()

    def close(self) -> None:
        """Make the map one plain file, and record its digest. A later `write` opens it again.

        If another program keeps the file open, the log stays. The map is valid all the same.
        """
        if not self._connection:
            return
        with _explaining_errors(self._path):
            try:
                is_plain = self._path.exists() and _leave_log(self._connection)
            finally:
                self._disconnect()
        if is_plain:
            self._files.end_changes(MAP)

    def _create(self, fill: Callable[[TableWriter], None]) -> None:
        self._disconnect()
        self._written = {}
        for name in MAP_LOGS:  # SQLite would apply a leftover log to the new file.
            self._files.check(name)
            self._files.remove(name)
        with self._files.partial_file() as partial:
            with contextlib.closing(_connect_to_write(partial)) as connection:
                connection.execute("PRAGMA auto_vacuum = FULL")
                connection.execute("PRAGMA journal_mode = MEMORY")
                written = _transact(connection, {}, fill)
            self._files.begin_changes(MAP, partial)
        self._written = written

    def _connected(self) -> sqlite3.Connection:
        if not self._connection:
            for name in (MAP, *MAP_LOGS):
                self._files.begin_changes(name)
            with contextlib.ExitStack() as on_failure:
                connection = _connect_to_write(self._path)
                on_failure.callback(connection.close)
                if _journal_mode(connection) != "wal":
                    # Only the header changes, so no journal file is needed, which a kill could
                    # leave behind and a reader without write access could not roll back.
                    _journal_mode(connection, "MEMORY")
                    if _journal_mode(connection, "WAL") != "wal":
                        raise sqlite3.OperationalError("SQLite cannot keep a log there")
                connection.execute("SELECT count(*) FROM meta").fetchall()  # This makes the log.
                on_failure.pop_all()
            self._connection = connection
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def read_map_file(folder: Path, read: Callable[[TableReader], T]) -> T:
    """Return what `read` makes of the last checkpoint, without changing any file in the folder.

    `read` may be called again if a writer gets in the way. A damaged file raises ValueError.
    """
    path = (folder / MAP).resolve()
    if not os.access(path, os.R_OK) and path.exists():
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    cause = "it keeps changing"
    for _ in range(READ_ATTEMPTS):
        before = _settled_state_of(path)
        is_shared = _can_share(before)
        try:
            with _connect_to_read(path, is_shared) as connection:
                connection.execute("BEGIN")
                found = read(TableReader(connection, folder))
            if is_shared or _state_of(path) == before:
                return found
        except sqlite3.Error as error:
            cause = str(error)
        except (ValueError, KeyError):
            if is_shared or _state_of(path) == before:
                raise
        time.sleep(PAUSE)
    raise ValueError(f"{MAP} cannot be read ({cause})")


@contextlib.contextmanager
def _connect_to_read(path: Path, is_shared: bool) -> Iterator[sqlite3.Connection]:
    log = Path(f"{path}-wal")
    with contextlib.ExitStack() as stack:
        if is_shared:
            uri = f"{path.as_uri()}?mode=ro&readonly_shm=1"
        elif (state := _state_of(path)[1]) and state.size > LOG_HEADER:
            # The log has lost its index. SQLite would write a new one, so it gets a copy.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, log):
                shutil.copyfile(file, copy / file.name)
            uri = (copy / path.name).as_uri()
        else:
            uri = f"{path.as_uri()}?immutable=1"
        connection = sqlite3.connect(uri, PATIENCE, isolation_level=None, uri=True)
        yield stack.enter_context(contextlib.closing(connection))


def _can_share(state: list[_FileState | None]) -> bool:
    """Return whether SQLite can read through the log and its index, which is safe from a writer."""
    _, log, index = state
    # A kill can leave a log that has only its header, on which a read-only connection fails.
    return bool(log and index and log.size != LOG_HEADER)


def _settled_state_of(path: Path) -> list[_FileState | None]:
    """Return the files' state once a living writer has got past the header of its log."""
    deadline = time.monotonic() + PATIENCE
    while True:
        _, log, _ = state = _state_of(path)
        if not log or log.size != LOG_HEADER or time.monotonic() > deadline:
            return state
        time.sleep(PAUSE)


def _state_of(path: Path) -> list[_FileState | None]:
    """Return the state of the file, its log and the log's index, or None for a missing one."""
    states: list[_FileState | None] = []
    for suffix in ("", "-wal", "-shm"):
        try:
            stat = os.stat(f"{path}{suffix}")
            states.append(_FileState(stat.st_size, stat.st_mtime_ns))
        except FileNotFoundError:
            states.append(None)
    return states


def _connect_to_write(path: Path) -> sqlite3.Connection:
    uri = path.absolute().as_uri()
    connection = sqlite3.connect(
        uri, PATIENCE, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.execute("PRAGMA secure_delete = ON")  # A deleted picture may be private.
    connection.execute("PRAGMA synchronous = FULL")
    return connection


def _transact(
    connection: sqlite3.Connection, written: Revisions, fill: Callable[[TableWriter], None]
) -> Revisions:
    tables = TableWriter(connection, written)
    with connection:  # This commits, or rolls back after an error.
        connection.execute("BEGIN IMMEDIATE")
        fill(tables)
        tables.finish()
    return tables.revisions


def _journal_mode(connection: sqlite3.Connection, new: str = "") -> str:
    return connection.execute(f"PRAGMA journal_mode{new and ' = '}{new}").fetchall()[0][0]


def _leave_log(connection: sqlite3.Connection) -> bool:
    """Move the log into the file and remove it. Return False if a reader keeps the file open."""
    deadline = time.monotonic() + PATIENCE
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    while True:
        with contextlib.suppress(sqlite3.OperationalError):  # SQLite does not wait here by itself.
            if _journal_mode(connection, "MEMORY") != "wal":
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE)


@contextlib.contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        remedy = "Free some space or choose another folder"
        if "locked" in str(error):
            remedy = f"Close the program that has {path.name} open"
        raise InputError(f"Cannot write to {path.parent}: {error}. {remedy}.") from error
