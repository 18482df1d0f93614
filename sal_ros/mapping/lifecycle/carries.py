"""Keeps an object's `picked_up` and `left` events in a sensible order, also after a merge."""

from collections.abc import Iterable, Sequence

from sal_ros.data.event import FOUND_IN_HAND, LEFT, LOST_IN_HAND, PICKED_UP, Event
from sal_ros.mapping.lifecycle.handling import HANDLING

LONGEST_GAP = 10.0  # seconds after which an object that is in a hand again may have been put down


def in_sequence(history: Iterable[Event]) -> tuple[Event, ...]:
    """Return a history in which `picked_up` and `left` alternate.

    Carries that overlap become one, as do two between which the object was only out of sight.
    """
    kept: list[Event] = []
    for event in history:
        last = last_by_hand(kept)
        if event.is_by_hand and last and last.visit == event.visit:
            is_resumed = _is_resumed(last, event)
            if is_resumed or last.kind == event.kind == LEFT:
                kept.remove(last)
            if is_resumed or last.kind == event.kind == PICKED_UP:
                continue
        kept.append(event)
    return tuple(kept)


def last_by_hand(history: Sequence[Event]) -> Event | None:
    """Return the latest `picked_up` or `left` event, if there is one."""
    return next((each for each in reversed(history) if each.is_by_hand), None)


def open_carry(history: Sequence[Event]) -> Event | None:
    """Return the `picked_up` event that no `left` follows, if there is one."""
    last = last_by_hand(history)
    return last if last and last.kind == PICKED_UP else None


def _is_resumed(end: Event, start: Event) -> bool:
    """Return whether two events are only a gap in the sightings of one carry."""
    if (end.kind, start.kind) != (LEFT, PICKED_UP):
        return False
    unseen = end.reason == LOST_IN_HAND, start.reason == FOUND_IN_HAND
    longest = LONGEST_GAP if all(unseen) else HANDLING.lost_time
    return any(unseen) and start.stamp_ns - end.stamp_ns <= longest * 1e9
