"""An entry in an object's history."""

from typing import NamedTuple


class Event(NamedTuple):
    """Something that happened to an object, or was decided about it."""

    kind: str
    visit: int
    stamp_ns: int
    reason: str = ""
    other_id: int = 0  # the other object that took part, or 0 if there is none
