"""The saved state from which a later run continues."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sal_ros.data.keyframe import Edge, Keyframe
from sal_ros.data.privacy import Privacy
from sal_ros.mapping.objects import Objects
from sal_ros.state.redaction import Redaction


class Origin(NamedTuple):
    """The result folder that a map was loaded from, which has the pictures."""

    folder: Path
    visit: int  # counts the runs that have built on each other, from 1
    fingerprint: str  # of its list of candidates
    entries: dict[int, str]  # each candidate's JSON entry in that list, by id
    with_views: set[int]  # the ids of the candidates whose views were loaded
    # What the run that goes on from the map has found to be private in those pictures, so far.
    redactions: Sequence[Redaction] = ()


@dataclass(frozen=True, eq=False)
class SavedMap:
    """A map to continue from, as returned by `load_map` and `Discovery.snapshot`.

    Nothing changes a saved map, so any thread may read it, and several runs may begin from it.
    """

    objects: Objects = field(default_factory=Objects, repr=False)  # the candidates
    keyframes: tuple[Keyframe, ...] = field(default=(), repr=False)
    next_id: int = 1
    next_world: int = 1  # the `CoordinateFrame.number` of the odometry's next frame
    origin: Origin | None = field(default=None, repr=False)
    privacy: Privacy = field(default=Privacy(), repr=False)  # Its pictures show no more than this.
    edges: tuple[Edge, ...] = field(default=(), repr=False)
    visit: int = 0  # the number of the last visit that went into it


class Numbers:
    """Counts upwards, like `itertools.count`, and tells what comes next."""

    def __init__(self, start: int) -> None:
        self.upcoming = start

    def __iter__(self) -> "Numbers":
        return self

    def __next__(self) -> int:
        self.upcoming += 1
        return self.upcoming - 1
