"""Reads settings from presets, files and KEY=VALUE pairs, and writes them as a parameter file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sal_ros.config import Config
from sal_ros.config.migration import migrated
from sal_ros.errors import InputError, unknown_name
from sal_ros.io.camera_parameters import is_node_parameter
from sal_ros.io.text_files import parse_yaml, read_yaml

PRESETS = Path(__file__).parent.parent / "presets"
ROS_WRAPPER = "ros__parameters"
_GROUPS = {setting.name.rpartition(".")[0] for setting in Config().settings()}


def load_config(
    preset: str | None = None, file: Path | None = None, assignments: Sequence[str] = ()
) -> Config:
    """Return the defaults, overridden by the preset, the file and the assignments in turn."""
    values = read_preset(preset) if preset else {}
    if file:
        values |= read_settings(file)
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"The setting {assignment!r} has no value. Write it as KEY=VALUE.")
        values[name.strip().lower()] = parse_yaml(value, f"The value in {assignment!r}")
    return Config().updated(values)


def preset_names() -> list[str]:
    """Return the names of the built-in presets in alphabetical order."""
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def read_preset(name: str) -> dict[str, Any]:
    """Return a built-in preset's values by their dotted names."""
    if name not in preset_names():
        raise unknown_name("preset", name, preset_names())
    return read_settings(PRESETS / f"{name}.yaml")


def read_settings(path: Path) -> dict[str, Any]:
    """Return the settings in a plain YAML file or a ROS parameter file, by their dotted names.

    The nodes' own parameters are left out, and settings of earlier releases are migrated.
    """
    content = read_yaml(path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no settings. Write one 'name: value' to a line.")
    values: dict[str, Any] = {}
    for name, value in _flattened(content):
        name = name.rpartition(f"{ROS_WRAPPER}.")[2]
        if values.setdefault(name, value) != value:
            raise InputError(f"{path} sets {name} to both {values[name]} and {value}. Remove one.")
    return migrated({name: each for name, each in values.items() if not is_node_parameter(name)})


def as_ros_yaml(config: Config) -> str:
    """Return the text of a ROS parameter file that lists every setting with its help."""
    lines = ["/**:", f"  {ROS_WRAPPER}:"]
    for name, value, help, unit, limits in config.settings():
        details = ", ".join(filter(None, [unit, limits and f"{limits[0]} to {limits[1]}"]))
        lines += [
            f"    # {help}" + (f" ({details})" if details else ""),
            f"    {name}: {json.dumps(value)}",
        ]
    return "\n".join(lines) + "\n"


def _flattened(content: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        name = prefix + str(key).lower()
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.")
        elif value is not None or not (name.endswith(ROS_WRAPPER) or str(key) in _GROUPS):
            yield name, value
