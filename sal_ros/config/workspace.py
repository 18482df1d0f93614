"""Defines the workspace: the box in the world outside which nothing is reported."""

from collections.abc import Iterable
from dataclasses import dataclass

from sal_ros.config.base import Settings, setting
from sal_ros.errors import InputError

FARTHEST = 10_000_000  # metres; beyond any map's coordinates, UTM's included
_ANYWHERE = (-FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Workspace(Settings):
    """An axis-aligned box in the world frame, in metres. Objects outside it are not reported."""

    _prefix = "workspace."

    min_x: float = setting(-FARTHEST, "The workspace's lowest x in world_frame", _ANYWHERE, "m")
    max_x: float = setting(FARTHEST, "The workspace's highest x in world_frame", _ANYWHERE, "m")
    min_y: float = setting(-FARTHEST, "The workspace's lowest y in world_frame", _ANYWHERE, "m")
    max_y: float = setting(FARTHEST, "The workspace's highest y in world_frame", _ANYWHERE, "m")
    min_z: float = setting(-FARTHEST, "The workspace's lowest z in world_frame", _ANYWHERE, "m")
    max_z: float = setting(FARTHEST, "The workspace's highest z in world_frame", _ANYWHERE, "m")

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis, (low, high) in zip("xyz", self.spans, strict=True):
            if high <= low:
                raise InputError(
                    f"workspace.max_{axis} ({high}) must be above workspace.min_{axis} ({low})."
                )

    @property
    def is_bounded(self) -> bool:
        """True if any limit differs from its default."""
        return any(span != _ANYWHERE for span in self.spans)

    def contains(self, point: Iterable[float]) -> bool:
        """Return whether a point (x, y, z) lies inside the workspace or on its boundary."""
        return all(low <= x <= high for x, (low, high) in zip(point, self.spans, strict=True))

    def joined(self, other: "Workspace") -> "Workspace":
        """Return the smallest workspace that contains both."""
        pairs = zip(self.spans, other.spans, strict=True)
        return Workspace(*(end(*a, *b) for a, b in pairs for end in (min, max)))

    @property
    def spans(self) -> list[tuple[float, float]]:
        """The lowest and the highest value of x, y and z."""
        return [(self.min_x, self.max_x), (self.min_y, self.max_y), (self.min_z, self.max_z)]
