"""Describes the tables of `map.sqlite`, and writes and reads their rows with checksums."""

import json
import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.io.results.files import MAP
from sal_ros.io.results.reading import check_format

MAP_FORMAT = 1

Row = dict[str, Any]
Revisions = dict[str, Mapping[Any, object]]  # by table and key: what the rows were made from

_SQL_TYPES = {int: "INTEGER", float: "REAL", str: "TEXT", bytes: "BLOB"}

logger = logging.getLogger(__name__)


class Table(NamedTuple):
    """A table's name and columns. Every table also gets a column `checksum`."""

    name: str
    key: dict[str, type]  # the primary key's columns, each an int, float, str or bytes
    columns: dict[str, type]  # the other columns, which may hold None
    is_dispensable: bool = False  # If rows are missing, the map loads with a warning.


META = Table("meta", {"name": str}, {"value": str})  # Each value is JSON.


class TableWriter:
    """Brings tables up to date within one transaction."""

    def __init__(self, connection: sqlite3.Connection, written: Revisions) -> None:
        self._connection = connection
        self.revisions = dict(written)
        self.meta: dict[str, Any] = {}  # JSON values for the table `meta`

    def sync(
        self, table: Table, revisions: Mapping[Any, object], row_of: Callable[[Any], Row]
    ) -> None:
        """Make the table hold one row for each key of `revisions`, and no others.

        A key is a tuple if it has several columns. `row_of` returns a key's other columns, and is
        called only if the key's revision differs from that of the last checkpoint.
        """
        kinds = table.key | table.columns
        if table.name not in self.revisions:
            columns = ", ".join(f"{name} {_SQL_TYPES[kind]}" for name, kind in kinds.items())
            self._connection.execute(
                f"CREATE TABLE IF NOT EXISTS {table.name} "
                f"({columns}, checksum INTEGER, PRIMARY KEY ({', '.join(table.key)}))"
            )

        def key_values(key: Any) -> list[Any]:
            parts = key if len(table.key) > 1 else [key]
            return [*map(_as_stored, parts, table.key.values())]

        def values(key: Any) -> list[Any]:
            row = row_of(key)
            return key_values(key) + [_as_stored(row[n], k) for n, k in table.columns.items()]

        known = self.revisions.get(table.name, {})
        changed = [key for key, now in revisions.items() if key not in known or known[key] != now]
        condition = " AND ".join(f"{name} = ?" for name in table.key)
        self._connection.executemany(
            f"DELETE FROM {table.name} WHERE {condition}",
            (key_values(key) for key in known if key not in revisions),
        )
        self._insert(table, map(values, changed))
        self.revisions[table.name] = revisions

    def finish(self) -> None:
        """Write the table `meta`, with the format and the number of rows in each other table."""
        counts = {name: len(rows) for name, rows in self.revisions.items() if name != META.name}
        counts = self.meta.get("row_counts", {}) | counts
        meta = {"format": MAP_FORMAT, **self.meta, "row_counts": counts}
        texts = {name: json.dumps(value) for name, value in meta.items()}
        self.sync(META, texts, lambda name: {"value": texts[name]})

    def _insert(self, table: Table, rows: Iterable[list[Any]]) -> None:
        places = "?, " * (len(table.key) + len(table.columns))
        self._connection.executemany(
            f"INSERT OR REPLACE INTO {table.name} VALUES ({places}?)",
            ([*values, checksum(values)] for values in rows),
        )


class TableUpdater(TableWriter):
    """Changes single rows of a map that an earlier process wrote. Damage raises ValueError."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        super().__init__(connection, {})
        self._reader = TableReader(connection, folder)
        self.meta = self._reader.meta

    def column(self, table: Table, name: str) -> list[tuple[Any, Any]]:
        """Return each row's key with its value in one column, unchecked."""
        (key,) = table.key
        return self._connection.execute(f"SELECT {key}, {name} FROM {table.name}").fetchall()

    def row(self, table: Table, key: Any) -> Row:
        """Return the row with that key."""
        (row,) = self._reader.checked_rows(table, key)
        return row

    def replace(self, table: Table, row: Row) -> None:
        """Write a row in place of the one with its key."""
        kinds = table.key | table.columns
        self._insert(table, [[_as_stored(row[name], kind) for name, kind in kinds.items()]])

    def drop(self, table: Table) -> None:
        """Delete a table, so that `sync` can write it anew."""
        self._connection.execute(f"DROP TABLE IF EXISTS {table.name}")


class TableReader:
    """Reads the tables of one checkpoint. Damage raises ValueError."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self.folder = connection, folder
        # A newer format may have other checksums, so the format is read without one.
        for (format,) in connection.execute("SELECT value FROM meta WHERE name = 'format'"):
            check_format(folder, MAP, int(format), MAP_FORMAT)
        self.meta = {row["name"]: json.loads(row["value"]) for row in self.checked_rows(META)}

    def rows(self, table: Table) -> Iterator[Row]:
        """Yield a table's rows in the order of their keys, or none if the file predates it."""
        expected, count = self.meta["row_counts"].get(table.name, 0), 0
        for row in self.checked_rows(table) if expected else ():
            count += 1
            yield row
        if count < expected and table.is_dispensable:
            missing = expected - count
            logger.warning("%s lacks %d of its %d %s.", self.folder, missing, expected, table.name)
        elif count != expected:
            raise ValueError(f"{MAP} has {count} rows of {table.name} in place of {expected}")

    def checked_rows(self, table: Table, *key: Any) -> Iterator[Row]:
        """Yield a table's rows or, if a `key` is given, only that one. Checksums are verified."""
        keys = ", ".join(table.key)
        choice = f"WHERE ({keys}) = ({', '.join('?' * len(key))})" if key else f"ORDER BY {keys}"
        cursor = self._connection.execute(f"SELECT * FROM {table.name} {choice}", key)
        names = [column[0] for column in cursor.description[:-1]]
        for *values, expected in cursor:
            if checksum(values) != expected:
                raise ValueError(f"a row of {table.name} in {MAP} has changed")
            yield dict(zip(names, values, strict=True))


def checksum(values: Iterable[Any]) -> int:
    """Return the CRC-32 of a row's values, as SQLite returns them."""
    total = 0
    for value in values:
        total = zlib.crc32(value if isinstance(value, bytes) else f"{value}\0".encode(), total)
    return total


def _as_stored(value: Any, kind: type) -> Any:
    """Convert a value to what SQLite will return for it, so that its checksum holds."""
    if value is None:
        return None
    if kind is float:  # SQLite stores NaN as NULL, and drops the sign of a zero.
        return float(value) + 0.0 if value == value else None
    return str(value).encode(errors="replace").decode() if kind is str else kind(value)
