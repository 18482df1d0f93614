"""Declares, validates and updates settings."""

import dataclasses
import numbers
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple, TypeVar

from sal_ros.errors import InputError, unknown_name

Group = TypeVar("Group", bound="Settings")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
AUTO: Final = "auto"
Switch = bool | Literal["auto"]  # the type of a setting that sal_ros can decide by itself
_SWITCH_WORDS: dict[str, Switch] = {"true": True, "false": False, AUTO: AUTO}


class Setting(NamedTuple):
    """One setting, with its dotted name, its current value and its documentation."""

    name: str
    value: Any
    help: str
    unit: str
    limits: tuple[float, float] | None


def setting(
    default: Any, help: str, limits: tuple[float, float] | None = None, unit: str = ""
) -> Any:
    """Declare a dataclass field as a setting, with its help text, inclusive limits and unit."""
    return field(default=default, metadata={"help": help, "unit": unit, "limits": limits})


def _plain(value: Any) -> Any:
    """Convert a path or a NumPy scalar to the built-in Python type."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value


@dataclass(frozen=True)
class Settings:
    """An immutable group of settings, whose types and ranges are checked when it is created."""

    _prefix = ""

    def __post_init__(self) -> None:
        for entry in dataclasses.fields(self):
            if entry.metadata:
                object.__setattr__(self, entry.name, self._checked(entry))

    def _checked(self, entry: dataclasses.Field) -> Any:
        name, value, kind = self._prefix + entry.name, _plain(getattr(self, entry.name)), entry.type
        if kind == Switch:
            # ROS and quoted YAML deliver true and false as text.
            if (word := str(value).strip().lower()) not in _SWITCH_WORDS:
                raise InputError(f"The setting {name} must be true, false or auto, not {value!r}.")
            return _SWITCH_WORDS[word]
        if kind is float and isinstance(value, numbers.Real) and not isinstance(value, bool):
            value = float(value)
        if type(value) is not kind:
            raise InputError(f"The setting {name} must be {_KINDS[kind]}, not {value!r}.")  # type: ignore[index]
        limits = entry.metadata["limits"]
        if limits and not limits[0] <= value <= limits[1]:
            raise InputError(
                f"The setting {name} must be from {limits[0]} to {limits[1]}, not {value}."
            )
        return value

    def settings(self) -> Iterator[Setting]:
        """Yield every setting of this group and of its nested groups."""
        for entry in dataclasses.fields(self):
            value = getattr(self, entry.name)
            if isinstance(value, Settings):
                yield from value.settings()
            else:
                yield Setting(self._prefix + entry.name, value, **entry.metadata)

    def by_name(self) -> dict[str, Any]:
        """Return the values of all settings by their dotted names."""
        return {each.name: each.value for each in self.settings()}

    def updated(self: Group, values: Mapping[str, Any]) -> Group:
        """Return a copy in which the settings with these dotted names have new values."""
        known = self.by_name()
        for name in values:
            if name not in known:
                raise unknown_name("setting", name, known)
        changes = {}
        for entry in dataclasses.fields(self):
            name, value = self._prefix + entry.name, getattr(self, entry.name)
            if isinstance(value, Settings):
                own = {key: new for key, new in values.items() if key.startswith(f"{name}.")}
                changes[entry.name] = value.updated(own)
            elif name in values:
                changes[entry.name] = values[name]
        return dataclasses.replace(self, **changes)
