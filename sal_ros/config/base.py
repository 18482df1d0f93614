"""How a setting is declared, checked and changed."""

import dataclasses
import numbers
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from sal_ros.errors import InputError, unknown_name

Group = TypeVar("Group", bound="Settings")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}


class Setting(NamedTuple):
    """A setting under its dotted name, with the value that it has in one `Config`."""

    name: str
    value: Any
    help: str
    unit: str
    limits: tuple[float, float] | None


def setting(
    default: Any, help: str, limits: tuple[float, float] | None = None, unit: str = ""
) -> Any:
    return field(default=default, metadata={"help": help, "unit": unit, "limits": limits})


def _plain(value: Any) -> Any:
    """A path or a NumPy scalar as Python's own type."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if getattr(value, "shape", None) == () else value


@dataclass(frozen=True)
class Settings:
    """A group of settings that checks itself."""

    _prefix = ""

    def __post_init__(self) -> None:
        for entry in dataclasses.fields(self):
            if entry.metadata:
                object.__setattr__(self, entry.name, self._checked(entry))

    def _checked(self, entry: dataclasses.Field) -> Any:
        name, value, kind = self._prefix + entry.name, _plain(getattr(self, entry.name)), entry.type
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
        for entry in dataclasses.fields(self):
            value = getattr(self, entry.name)
            if isinstance(value, Settings):
                yield from value.settings()
            else:
                yield Setting(self._prefix + entry.name, value, **entry.metadata)

    def by_name(self) -> dict[str, Any]:
        return {each.name: each.value for each in self.settings()}

    def updated(self: Group, values: Mapping[str, Any]) -> Group:
        """A copy with some settings, given by their dotted names, changed."""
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
