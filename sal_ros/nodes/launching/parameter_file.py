"""A ROS parameter file, read so that nothing in it is lost without a word."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sal_ros.config import Config
from sal_ros.config.migration import migrated
from sal_ros.errors import InputError, unknown_name
from sal_ros.io.camera_parameters import is_node_parameter
from sal_ros.io.node_parameters import NODE_PARAMETERS
from sal_ros.io.settings import ROS_WRAPPER
from sal_ros.io.text_files import read_yaml

MISSPELT = 0.8  # difflib's ratio: `min_scor` is that near to `min_score`, `max_speed` to nothing
_OURS = NODE_PARAMETERS | Config().by_name().keys()
_LAYOUT = f"Begin it with '/**:', put '{ROS_WRAPPER}:' under that, and the values under that."


class Section(NamedTuple):
    pattern: str  # a node's full name, in which * stands for one part and ** for any number
    values: dict[str, Any]

    def applies_to(self, node: str) -> bool:
        parts = {"*": r"/\w+", "**": r"(/\w+)*"}
        regex = "".join(parts.get(p, f"/{re.escape(p)}") for p in self.pattern.split("/")[1:])
        return re.fullmatch(regex, node) is not None

    @property
    def is_shared(self) -> bool:
        return self.pattern.endswith("*")


class ParameterFile:
    """Nodes go by their full names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = read_yaml(path)
        if not content or not isinstance(content, dict):
            raise InputError(f"{path} holds no parameters. {_LAYOUT}")
        self._sections = [*self._sections_in(content, "")]

    def values_for(self, node: str) -> dict[str, Any]:
        """A later section wins, as in ROS."""
        sections = (each for each in self._sections if each.applies_to(node))
        return migrated({name: value for each in sections for name, value in each.values.items()})

    def check(self, nodes: Sequence[str], arguments: Mapping[str, str]) -> list[str]:
        """Refuse what was meant for these nodes and would not reach them; return doubts.

        `arguments` has the parameter that each launch argument sets, since the two get mixed up.
        """
        used = [each for each in self._sections if any(map(each.applies_to, nodes))]
        unused = [each for each in self._sections if each not in used]
        wanted = " or ".join(nodes)
        misnamed = [each for each in unused if any(_misnames(each, node) for node in nodes)]
        if misnamed or not used:
            raise InputError(
                f"{self.path} has values for {', '.join(s.pattern for s in misnamed or unused)}, "
                f"but the node is {wanted}. Write that name there, or /** for any node."
            )
        for section in used:
            # Only in a file that other nodes read too can an unknown name be theirs.
            self._check_names(section, arguments, bool(unused) and section.is_shared)
        if not all(each.is_shared for each in used):
            return []
        return [
            f"The values for {each.pattern} in {self.path} do not apply to {wanted}."
            for each in unused
            if each.values.keys() & _OURS
        ]

    def _check_names(self, section: Section, arguments: Mapping[str, str], lenient: bool) -> None:
        for name, value in section.values.items():
            if name.startswith("qos_overrides."):  # ROS's own
                continue
            if name in _OURS or is_node_parameter(name):
                if value is None or (isinstance(value, list) and name != "cameras"):
                    raise InputError(f"{self.path} needs one value for {name}. Give or remove it.")
            elif name in arguments:
                raise InputError(f"In {self.path}, write {arguments[name]} in place of {name}.")
            elif not lenient or difflib.get_close_matches(name.lower(), _OURS, cutoff=MISSPELT):
                raise InputError(f"{self.path}: {unknown_name('parameter', name, _OURS)}")

    def _sections_in(self, content: dict, pattern: str) -> Iterator[Section]:
        """A namespace may be a level of its own."""
        for key, value in content.items():
            if key == ROS_WRAPPER and pattern and isinstance(value, dict | None):
                yield Section(pattern, dict(_flattened(value or {})))
            elif key != ROS_WRAPPER and value and isinstance(value, dict):
                yield from self._sections_in(value, f"{pattern}/{str(key).strip('/')}")
            else:
                raise InputError(
                    f"In {self.path}, {key} is not under a node's name and {ROS_WRAPPER}. {_LAYOUT}"
                )


def _misnames(section: Section, node: str) -> bool:
    """`discovry` and the executable's `discovery_node` do; `discovery2` is another camera's."""
    written, real = section.pattern.rpartition("/")[2], node.rpartition("/")[2]
    is_near = difflib.SequenceMatcher(None, written.lower(), real).ratio() >= MISSPELT
    is_typo = is_near and real in ("discovery", "saliency", "player") and real not in written
    return is_typo or written == f"{real}_node"


def _flattened(content: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
