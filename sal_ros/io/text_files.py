"""Reads text files that people typed or exported: YAML, JSON, and rows of fields."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sal_ros.errors import InputError

LARGEST_YAML = 2**20  # bytes
LARGEST_LIST = 2**28  # bytes


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as ROS does, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few nested aliases can expand to gigabytes.
            raise yaml.MarkedYAMLError(None, None, "aliases are not read", self.get_mark())
        return super().compose_node(parent, index)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)
_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_yaml_map)  # type: ignore[type-var]


class Row(NamedTuple):
    """One line of a text table, split into fields."""

    place: str  # the file and line, for messages
    fields: list[str]

    def numbers(self, count: int | None = None) -> list[float]:
        """Return the fields as finite numbers, and refuse a row that has not `count` of them."""
        if count is not None and len(self.fields) != count:
            raise self.error(f"has {len(self.fields)} values, not {count}")
        if not all(map(is_number, self.fields)):
            raise self.error("holds something other than finite numbers")
        return [float(field) for field in self.fields]

    def error(self, problem: str) -> InputError:
        """Return an error that quotes the row. `problem` is a predicate, such as "is too short"."""
        return InputError(
            f"{self.place} {problem}: {' '.join(self.fields)[:80]!r}. Correct or remove it."
        )


def read_text(path: Path, limit: int) -> str:
    """Read a UTF-8 text file of at most `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is above the limit of {limit:,} bytes. Is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def parse_yaml(text: str, origin: object) -> Any:
    """Parse YAML without aliases or repeated keys. `origin` names the text in error messages."""
    try:
        # YAML forbids tabs, which editors put in all the same.
        return yaml.load(text.expandtabs(), _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        place = f" at line {mark.line + 1}" if mark else ""
        cause = problem or str(error).partition("\n")[0]
        raise InputError(f"{origin} is not valid YAML{place}: {cause}. Correct it.") from error


def read_yaml(path: Path) -> Any:
    """Read a YAML file of at most `LARGEST_YAML` bytes."""
    return parse_yaml(read_text(path, LARGEST_YAML), path)


def read_json(path: Path, limit: int) -> Any:
    """Read a JSON file of at most `limit` bytes."""
    try:
        return json.loads(read_text(path, limit))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it.") from error


def read_rows(path: Path) -> list[Row]:
    """Return the rows of a text table, without its heading, blank lines and comments."""
    return read_table(path)[1]


def read_table(path: Path, limit: int = LARGEST_LIST) -> tuple[list[str], list[Row]]:
    """Return a text table's column names in lower case, and its rows without blanks and comments.

    The names come from the last heading above the first row, and are empty if there is none.
    """
    heading: list[str] = []
    rows: list[Row] = []
    for number, line in enumerate(read_text(path, limit).splitlines(), 1):
        content, _, comment = line.partition("#")
        fields = _fields(content)
        if not rows and _is_heading(words := _words(content if fields else comment)):
            heading = [word.lower() for word in words]
        elif fields:
            rows.append(Row(f"{path}, line {number},", fields))
    return heading, rows


def _fields(text: str) -> list[str]:
    """Split a line at blanks, commas or semicolons, dropping quotes and enclosing brackets."""
    text = re.sub("[\"']", "", text).strip().strip("[], ")
    # A comma separates fields only where nothing else does; otherwise it may be a decimal comma.
    separators = r",?[\s;]+|,$" if re.search(r"[^,\s][\s;]", text) else r"[,\s]+"
    return [field for field in re.split(separators, text) if field]


def _words(heading: str) -> list[str]:
    """Split a heading, dropping units such as `[m]` and the leading `%` of `rostopic echo -p`."""
    return _fields(re.sub(r"^%| ?\[[^\d\[\]]*\]", "", heading))


def _is_heading(fields: list[str]) -> bool:
    """Tell a heading from a row, which may begin with a file name but then has a pose's numbers."""
    return (
        bool(fields)
        and fields[0][0].isalpha()
        and fields[0].lower() not in ("nan", "inf")
        and sum(map(is_number, fields)) < 7
    )


def is_number(field: str) -> bool:
    """Return whether a text is a finite number."""
    try:
        return math.isfinite(float(field))
    except ValueError:
        return False
