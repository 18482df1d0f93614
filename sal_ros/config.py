"""Every setting, defined once. The CLI, ROS parameters and the docs derive from these classes."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from sal_ros.errors import InputError, unknown_name

Group = TypeVar("Group", bound="_Settings")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}


class Setting(NamedTuple):
    """A setting under its dotted name, with the value that it has in one `Config`."""

    name: str
    value: Any
    help: str
    unit: str
    limits: tuple[float, float] | None


def _setting(
    default: Any, help: str, limits: tuple[float, float] | None = None, unit: str = ""
) -> Any:
    return field(default=default, metadata={"help": help, "unit": unit, "limits": limits})


@dataclass(frozen=True)
class _Settings:
    """A group of settings that checks itself."""

    _prefix = ""

    def __post_init__(self) -> None:
        for entry in dataclasses.fields(self):
            if entry.metadata:
                object.__setattr__(self, entry.name, self._checked(entry))

    def _checked(self, entry: dataclasses.Field) -> Any:
        name, value, kind = self._prefix + entry.name, getattr(self, entry.name), entry.type
        if kind is float and isinstance(value, int | float) and not isinstance(value, bool):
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
            if isinstance(value, _Settings):
                yield from value.settings()
            else:
                yield Setting(self._prefix + entry.name, value, **entry.metadata)

    def updated(self: Group, values: Mapping[str, Any]) -> Group:
        """A copy with some settings, given by their dotted names, changed."""
        known = [setting.name for setting in self.settings()]
        for name in values:
            if name not in known:
                raise unknown_name("setting", name, known)
        changes = {}
        for entry in dataclasses.fields(self):
            name, value = self._prefix + entry.name, getattr(self, entry.name)
            if isinstance(value, _Settings):
                own = {key: new for key, new in values.items() if key.startswith(f"{name}.")}
                changes[entry.name] = value.updated(own)
            elif name in values:
                changes[entry.name] = values[name]
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class SaliencyConfig(_Settings):
    _prefix = "saliency."

    method: str = _setting("vocus2-fast", "The saliency method: vocus2-fast or vocus2")
    center_sigma: float = _setting(3.0, "VOCUS2's centre blur", (0.1, 20), "pixels at 640x480")
    surround_sigma: float = _setting(
        13.0, "VOCUS2's surround blur", (0.2, 100), "pixels at 640x480"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.surround_sigma <= self.center_sigma:
            raise InputError(
                f"The setting saliency.surround_sigma ({self.surround_sigma}) must be above "
                f"saliency.center_sigma ({self.center_sigma})."
            )


@dataclass(frozen=True)
class TrackingConfig(_Settings):
    _prefix = "tracking."

    confirm_time: float = _setting(
        0.5, "How long a track must be in sight to become a candidate", (0, 60), "s"
    )
    forget_time: float = _setting(
        1.0, "How long an unconfirmed track outlives its last sighting", (0, 60), "s"
    )
    max_views: int = _setting(3, "The most views that a candidate keeps", (1, 20))
    max_candidates: int = _setting(
        300, "The most candidates in memory; those unseen for longest retire", (1, 10_000)
    )


@dataclass(frozen=True)
class OutputConfig(_Settings):
    _prefix = "output."

    labels_every: int = _setting(
        1, "Write a label image for every n-th frame; 0 writes none", (0, 1_000_000)
    )


@dataclass(frozen=True)
class Config(_Settings):
    min_score: float = _setting(0.45, "The lowest score that makes a proposal an object", (0, 1))
    min_depth: float = _setting(0.0, "Nearer proposals are left out", (0, 100), "m")
    max_depth: float = _setting(6.0, "Farther proposals are left out", (0, 100), "m")
    max_proposals: int = _setting(
        20, "Proposals reported per frame; objects are reported regardless", (1, 1000)
    )
    use_depth: bool = _setting(True, "Use depth; false works from colour alone")
    depth_scale: float = _setting(
        0.0, "The depth unit; 0 means millimetres for integers and metres for floats", (0, 10), "m"
    )
    depth_registered: bool = _setting(
        False, "Take depth as registered to colour even if its frame id or intrinsics differ"
    )
    pair_tolerance: float = _setting(
        0.0,
        "How far apart a pair's stamps may be; 0 means half a period, at most 0.1 s",
        (0, 5),
        "s",
    )
    fps: float = _setting(10.0, "The frame rate of input without time stamps", (0.01, 1000), "Hz")
    threads: int = _setting(2, "With 2 or more, independent stages run side by side", (1, 64))
    saliency: SaliencyConfig = field(default_factory=SaliencyConfig)
    tracking: TrackingConfig = field(default_factory=TrackingConfig)
    output: OutputConfig = field(default_factory=OutputConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_depth <= self.min_depth:
            raise InputError(
                f"The setting max_depth ({self.max_depth}) must be above "
                f"min_depth ({self.min_depth})."
            )
