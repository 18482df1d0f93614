"""Reads a user's list of names. `docs/finding.md` states the rule."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.io.text_files import Row, read_text
from sal_ros.mapping.labels import LONGEST_LABEL, checked_label, is_one_line

MOST_NAMES = 2000  # Each takes the network its time.
LARGEST_FILE = 2**20  # bytes
SEPARATORS = ",;\t\uff0c\uff1b\u3001"  # The last three are those of Chinese and Japanese.
HEADINGS = ("name", "names", "label", "labels", "class", "classes")  # The first one present counts.
# Bullets, numbering, comments, captions, Markdown, JSON and Excel's separator line.
_MARKUP = re.compile(r"(?:[-*•]|#+|\d+[.):]) |[\[{|]|```|sep=|.*:$")


def read_names(path: Path) -> list[str]:
    """Return the names of a plain list, or those in a table's column `name`, without repeats."""
    names: dict[str, str] = {}
    for place, cell in _name_cells(_rows(path)):
        name = " ".join(cell.split())
        if "\n" in cell or not is_one_line(name):
            raise InputError(
                f"{place} has {name[:40]!r}, which is not one line of text of at most "
                f"{LONGEST_LABEL} characters. Correct it, and check its quotes."
            )
        if _MARKUP.match(name):
            raise InputError(
                f"{place} has {name[:40]!r}. Write the names alone, without bullets, numbering, "
                "brackets, captions or comments."
            )
        if name:
            names.setdefault(name.replace("_", " ").casefold(), name)
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"{path} has {len(names)} names. Give from 1 to {MOST_NAMES}.")
    return [*names.values()]


def checked_names(names: Sequence[str]) -> list[str]:
    """Return a list of names without repeats, or raise InputError if it is unfit."""
    for name in names:
        if not checked_label(name, 1):
            raise InputError("The vocabulary has an empty name. Remove it.")
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"The vocabulary has {len(names)} names. Give from 1 to {MOST_NAMES}.")
    return [*dict.fromkeys(name.strip() for name in names)]


def _rows(path: Path) -> list[Row]:
    """Return the rows that are not blank, parted by the separator that fits the file best."""
    text = read_text(path, LARGEST_FILE)

    def parse(separator: str, is_strict: bool) -> list[Row]:
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=is_strict
        )
        rows, line = [], 1
        try:
            for cells in reader:
                rows.append(Row(f"{path}, line {line},", [cell.strip() for cell in cells]))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}, is not valid CSV: {error}. Close or remove its quotes."
            ) from error
        return [row for row in rows if any(row.fields)]

    def fitness(separator: str) -> tuple[bool, int, int]:
        rows = parse(separator, is_strict=False)
        cells = [cell for row in rows for cell in row.fields]
        return _is_table(rows), sum(map(bool, cells)), len(cells)

    present = [each for each in SEPARATORS if each in text]
    return parse(max(present, key=fitness, default=","), is_strict=True)


def _is_table(rows: list[Row]) -> bool:
    """Return whether the first row with several cells heads a table with a column of names."""
    for number, row in enumerate(rows):
        if len(_filled(row)) > 1:
            # In a plain list, a line such as "label, sticky" must not make a title of all above it.
            is_heading = number == 0 or any(len(each.fields) > 1 for each in rows[number + 1 :])
            return is_heading and _name_column(row) is not None
    return False


def _name_cells(rows: list[Row]) -> list[tuple[str, str]]:
    """Return each name with its place in the file."""
    if _is_table(rows):
        return _cells_of_table([*itertools.dropwhile(lambda row: len(_filled(row)) < 2, rows)])
    if len(rows) == 1 and len(cells := _filled(rows[0])) > 1:
        if any(separator in cell for cell in cells for separator in SEPARATORS):
            raise InputError(f"{rows[0].place} mixes separators. Write one name to a line.")
        return [(rows[0].place, cell) for cell in cells]
    if rows and _name_column(rows[0]) is not None:
        rows = rows[1:]
    for row in rows:
        if len(cells := _filled(row)) > 1:
            raise InputError(
                f"{row.place} has several cells, and no column is headed 'name'. Add that heading, "
                "or write one name to a line, in double quotes if it holds a comma."
            )
        if cells[0].casefold() == HEADINGS[0]:
            raise InputError(f"{row.place} has the heading {cells[0]!r}. Make it the first line.")
    return [(row.place, _filled(row)[0]) for row in rows]


def _cells_of_table(rows: list[Row]) -> list[tuple[str, str]]:
    heading, *rows = rows
    column = _name_column(heading)
    assert column is not None
    for row in rows:
        if len(row.fields) <= column or any(row.fields[len(heading.fields) :]):
            raise InputError(
                f"{row.place} does not have the heading's {len(heading.fields)} cells. Complete or "
                "remove it, and put a cell that holds the separator in double quotes."
            )
    return [(row.place, row.fields[column]) for row in rows if row.fields != heading.fields]


def _name_column(row: Row) -> int | None:
    cells = [cell.casefold() for cell in row.fields]
    return next((cells.index(heading) for heading in HEADINGS if heading in cells), None)


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.fields if cell]
