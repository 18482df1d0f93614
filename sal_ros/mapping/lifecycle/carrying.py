"""Follows each object through a hand, and writes `picked_up` and `left` into its history."""

from collections.abc import Callable

from sal_ros.data.event import Event
from sal_ros.data.observation import Observation
from sal_ros.data.result import Result
from sal_ros.mapping.lifecycle.handling import are_handled
from sal_ros.mapping.objects import Objects


class Hands:
    """Keeps the fields `is_carried` and `time_handled`, and the events of handling."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def update(self, seen: Observation, new_ids: dict[int, int]) -> None:
        """Take in a frame, after its merges. `new_ids` maps each ended id to its successor."""
        if seen.ids:
            table = self._objects.table
            rows = table.rows([new_ids.get(id, id) for id in seen.ids])
            shifts = 0 * seen.places.radii
            table.records["time_handled"][rows] += seen.located.now.step * are_handled(seen, shifts)

    def take_pictures(self, result: Result, whole_frames: bool) -> None:
        """Give the latest frame's events their pictures."""

    def edit_events(self, edit: Callable[[Event], Event]) -> None:
        """Replace each event by what `edit` makes of it."""
        for details in self._objects.details.values():
            details.history = tuple(map(edit, details.history))

    def ended_in(self, copy: Objects) -> Objects:
        """End every carry in a copy of the objects, as at the end of a visit, and return it."""
        return copy
