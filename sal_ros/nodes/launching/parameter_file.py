"""Reads a ROS parameter file, and reports values in it that would silently have no effect."""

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

# The difflib ratio from which a name counts as a misspelling. `min_scor` is that near to
# `min_score`, and `max_speed` is that near to none of our names.
MISSPELT = 0.8
_OURS = NODE_PARAMETERS | Config().by_name().keys()
_LAYOUT = f"Begin it with '/**:', put '{ROS_WRAPPER}:' under that, and the values under that."


class Section(NamedTuple):
    """The values that a parameter file gives to the nodes that match one name pattern."""

    pattern: str  # a node's full name, in which * stands for one part and ** for any number
    values: dict[str, Any]

    def applies_to(self, node: str) -> bool:
        """Return whether the pattern matches a node's full name."""
        parts = {"*": r"/\w+", "**": r"(/\w+)*"}
        regex = "".join(parts.get(p, f"/{re.escape(p)}") for p in self.pattern.split("/")[1:])
        return re.fullmatch(regex, node) is not None

    @property
    def is_shared(self) -> bool:
        """True if the pattern ends in a wildcard, so that nodes of any name may read it."""
        return self.pattern.endswith("*")


class ParameterFile:
    """A parsed ROS parameter file. Its methods take fully qualified node names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        content = read_yaml(path)
        if not content or not isinstance(content, dict):
            raise InputError(f"{path} holds no parameters. {_LAYOUT}")
        self._sections = [*self._sections_in(content, "")]

    def values_for(self, node: str) -> dict[str, Any]:
        """Return a node's values by dotted name. A later section wins, as in ROS."""
        sections = (each for each in self._sections if each.applies_to(node))
        return migrated({name: value for each in sections for name, value in each.values.items()})

    def check(self, nodes: Sequence[str], arguments: Mapping[str, str]) -> list[str]:
        """Raise InputError for values that were meant for these nodes but would not reach them.

        Returns warnings for the uncertain cases. `arguments` maps each launch argument to the
        parameter that it sets, since users mix the two up.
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
            # An unknown name may belong to another node only if other nodes read this file too.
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
            if name.startswith("qos_overrides."):  # ROS itself reads these.
                continue
            if name in _OURS or is_node_parameter(name):
                if value is None or (isinstance(value, list) and name != "cameras"):
                    raise InputError(f"{self.path} needs one value for {name}. Give or remove it.")
            elif name in arguments:
                raise InputError(f"In {self.path}, write {arguments[name]} in place of {name}.")
            elif not lenient or difflib.get_close_matches(name.lower(), _OURS, cutoff=MISSPELT):
                raise InputError(f"{self.path}: {unknown_name('parameter', name, _OURS)}")

    def _sections_in(self, content: dict, pattern: str) -> Iterator[Section]:
        """Yield the sections below `pattern`, where a namespace may be a YAML level of its own."""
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
    """Return whether a section's name is a mistake for the node's name.

    `discovry` and the executable's name `discovery_node` are mistakes, but `discovery2` is taken
    for another camera's node.
    """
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
